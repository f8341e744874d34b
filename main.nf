#!/usr/bin/env nextflow

include { PYGPU_EXAMPLE                                } from './modules/local/example'
include { checkParameters; findControl; helpText; isOn } from './subworkflows/parameters'
include { REPORTS                                      } from './subworkflows/reports'
include { readSamplesheet                              } from './subworkflows/samplesheet'
include { DNA                                          } from './workflows/dna'

workflow {
    if (isOn(params.help)) {
        println(helpText())
        return
    }

    def use_example = workflow.profile.tokenize(',').contains('test') && !params.input && !params.fasta
    checkParameters(params, args, use_example ? ['input', 'fasta'] : [])

    if (use_example) {
        PYGPU_EXAMPLE()
        ch_reads = PYGPU_EXAMPLE.out.samplesheet.flatMap { sheet -> readSamplesheet(sheet) }
        ch_fasta = PYGPU_EXAMPLE.out.fasta
        ch_control = ch_reads.toList().map { samples -> findControl(samples, params.control) }
    }
    else {
        // Read here and not in an operator, so that a bad sheet stops the run before any job starts.
        def samples = readSamplesheet(file(params.input.toString()))
        ch_reads = channel.fromList(samples)
        ch_fasta = channel.value(file(params.fasta.toString()))
        ch_control = channel.value(findControl(samples, params.control))
    }

    def options = [
        index: params.index ? file(params.index.toString()) : null,
        regions: params.regions ? file(params.regions.toString()) : null,
        output_format: params.output_format,
        trim_first: isOn(params.save_trimmed) || isOn(params.dedup_reads),
        depth: !isOn(params.skip_depth),
    ]
    DNA(ch_reads, ch_fasta.map { fasta -> [[id: fasta.simpleName], fasta] }, ch_control, options)
    REPORTS(DNA.out.metrics, DNA.out.multiqc, !isOn(params.skip_multiqc))

    channel.topic('versions')
        .filter { _name, _tool, version -> version }
        .map { name, tool, version -> "${name.tokenize(':').last()}:\n  ${tool}: \"${version}\"\n".toString() }
        .unique()
        .collectFile(name: 'versions.yml', storeDir: "${params.outdir}/pipeline_info", sort: true)
}
