#!/usr/bin/env nextflow

include { PYGPU_EXAMPLE                                } from './modules/local/example'
include { checkCluster                                 } from './subworkflows/cluster'
include { checkParameters; findControl; helpText; isOn } from './subworkflows/parameters'
include { REPORTS                                      } from './subworkflows/reports'
include { readSamplesheet                              } from './subworkflows/samplesheet'
include { BISULFITE                                    } from './workflows/bisulfite'
include { DNA                                          } from './workflows/dna'
include { SNPS                                         } from './workflows/snps'

workflow {
    if (isOn(params.help)) {
        println(helpText())
        return
    }

    def use_example = workflow.profile.tokenize(',').contains('test') && !params.input && !params.fasta
    checkParameters(params, args, use_example ? ['input', 'fasta'] : [])
    checkCluster(params)

    def of_reads = params.analysis != 'snps'
    if (use_example) {
        PYGPU_EXAMPLE(params.analysis)
        ch_input = of_reads ? PYGPU_EXAMPLE.out.input.flatMap { sheet -> readSamplesheet(sheet) } : PYGPU_EXAMPLE.out.input
        ch_reference = PYGPU_EXAMPLE.out.fasta
        ch_control = ch_input.toList().map { samples -> findControl(samples, params.control) }
    }
    else {
        // Read here and not in an operator, so that a bad sheet stops the run before any job starts.
        def input = file(params.input.toString())
        def items = of_reads ? readSamplesheet(input) : [input]
        ch_input = channel.fromList(items)
        ch_reference = channel.value(file(params.fasta.toString()))
        ch_control = channel.value(findControl(items, params.control))
    }

    ch_fasta = ch_reference.map { fasta -> [[id: fasta.simpleName], fasta] }
    def options = ['index', 'regions', 'old_fasta'].collectEntries { name -> [name, params[name] ? file(params[name].toString()) : null] } + [
        output_format: params.output_format,
        trim_first: isOn(params.save_trimmed) || isOn(params.dedup_reads),
        shards: params.shards.toString().toInteger(),
        depth: !isOn(params.skip_depth),
    ]
    if (of_reads) {
        def results = params.analysis == 'dna' ? DNA(ch_input, ch_fasta, ch_control, options) : BISULFITE(ch_input, ch_fasta, options)
        REPORTS(results.metrics, results.multiqc, !isOn(params.skip_multiqc))
    }
    else {
        SNPS(ch_input, ch_fasta, options)
        REPORTS(SNPS.out.metrics, channel.empty(), false)
    }

    channel.topic('versions')
        .filter { _name, _tool, version -> version }
        .map { name, tool, version -> "${name.tokenize(':').last()}:\n  ${tool}: \"${version}\"\n".toString() }
        .unique()
        .collectFile(name: 'versions.yml', storeDir: "${params.outdir}/pipeline_info", sort: true)
}
