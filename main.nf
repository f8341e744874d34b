#!/usr/bin/env nextflow

include { PYGPU_EXAMPLE                } from './modules/local/example'
include { checkCluster                 } from './subworkflows/utils/cluster'
include { readNetworks                 } from './subworkflows/utils/networks'
include { checkParameters; isOn        } from './subworkflows/utils/parameters'
include { REPORTS                      } from './subworkflows/reports'
include { endRunWith                   } from './subworkflows/utils/run_end'
include { findControl; readSamplesheet } from './subworkflows/utils/samplesheet'
include { helpText                     } from './subworkflows/utils/schema'
include { stamp                        } from './subworkflows/utils/stamps'
include { ALIGN                        } from './workflows/align'
include { BISULFITE                    } from './workflows/bisulfite'
include { CONSENSUS                    } from './workflows/consensus'
include { DNA                          } from './workflows/dna'
include { NETWORK                      } from './workflows/network'
include { PATHS                        } from './workflows/paths'
include { SEARCH                       } from './workflows/search'
include { SNPS                         } from './workflows/snps'

workflow {
    if (isOn(params.help)) {
        println(helpText())
        return
    }

    def use_example = workflow.profile.tokenize(',').contains('test') && !params.input && !params.fasta
    checkParameters(params, args, use_example ? ['input', 'fasta', 'pattern'] : [])
    checkCluster(params)

    def of_reads = params.analysis in ['dna', 'bisulfite']
    def paths = ['input', 'fasta', 'index', 'alt', 'cram_reference', 'regions', 'old_fasta', 'matrix_file', 'labels', 'pattern'].collectEntries { name ->
        [name, params[name] != null ? file(params[name].toString(), glob: false) : null]
    }
    ch_pattern = paths.pattern ? channel.value(paths.pattern) : channel.empty()
    def inputs = paths.values().findAll()
    if (use_example) {
        PYGPU_EXAMPLE(params.analysis)
        ch_input = of_reads ? PYGPU_EXAMPLE.out.input.flatMap { sheet -> readSamplesheet(sheet, params) } : PYGPU_EXAMPLE.out.input
        ch_reference = PYGPU_EXAMPLE.out.fasta
        ch_networks = PYGPU_EXAMPLE.out.network.flatMap { network, classes -> readNetworks(network, paths.labels ?: classes) }
        ch_pattern = paths.pattern ? ch_pattern : PYGPU_EXAMPLE.out.pattern
        ch_control = ch_input.toList().map { samples -> findControl(samples, params.control) }
    }
    else {
        // Read here and not in an operator, so that a bad sheet stops the run before any job starts.
        def items = of_reads ? readSamplesheet(paths.input, params) : [paths.input]
        def networks = params.analysis == 'network' ? readNetworks(paths.input, paths.labels) : []
        inputs += (of_reads ? items : networks).collectMany { item -> item.drop(1).flatten() }
        ch_input = channel.fromList(items)
        ch_networks = channel.fromList(networks)
        ch_reference = paths.fasta ? channel.value(paths.fasta) : channel.empty()
        ch_control = channel.value(findControl(items, params.control))
    }

    ch_fasta = ch_reference.map { fasta -> [[id: fasta.simpleName] + stamp([fasta]), fasta] }
    def options = paths + [
        output_format: params.output_format,
        save_trimmed: isOn(params.save_trimmed),
        dedup_reads: isOn(params.dedup_reads),
        ignore_alt: isOn(params.ignore_alt),
        use_umis: params.umi != 'none' && !isOn(params.skip_markduplicates),
        shards: params.shards.toString().toInteger(),
        depth: !isOn(params.skip_depth),
        multi_mappers: params.multi_mappers,
        save_msa: isOn(params.save_msa),
        save_gfa: isOn(params.save_gfa),
        distances: params.distances,
        save_closeness: isOn(params.save_closeness),
        steps: params.steps.tokenize(',').unique(),
        gmt: isOn(params.gmt),
    ] + ['min_size', 'gamma', 'plex_k', 'support'].collectEntries { name -> [name, params[name]] }
    if (of_reads) {
        def results = params.analysis == 'dna' ? DNA(ch_input, ch_fasta, ch_control, options) : BISULFITE(ch_input, ch_fasta, options)
        ch_logs = results.logs.mix(REPORTS(results.metrics, results.multiqc, !isOn(params.skip_multiqc)))
    }
    else if (params.analysis in ['snps', 'network']) {
        def results = params.analysis == 'snps' ? SNPS(ch_input, ch_fasta, options) : NETWORK(ch_networks, ch_pattern, options)
        ch_logs = results.logs.mix(REPORTS(results.metrics, channel.empty(), false))
    }
    else if (params.analysis == 'align') {
        ch_logs = ALIGN(ch_input, ch_fasta, options)
    }
    else if (params.analysis == 'search') {
        ch_logs = SEARCH(ch_input, ch_fasta, options)
    }
    else if (params.analysis == 'consensus') {
        ch_logs = CONSENSUS(ch_input, options)
    }
    else {
        ch_logs = PATHS(ch_input, options)
    }
    endRunWith(ch_logs, params.outdir, inputs)
}
