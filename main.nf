#!/usr/bin/env nextflow

include { PYGPU_EXAMPLE             } from './modules/local/example'
include { checkParameters; helpText } from './subworkflows/parameters'
include { readSamplesheet           } from './subworkflows/samplesheet'
include { DNA                       } from './workflows/dna'

workflow {
    if (params.help.toString().toBoolean()) {
        println(helpText())
        return
    }

    def use_example = workflow.profile.tokenize(',').contains('test') && !params.input && !params.fasta
    checkParameters(params, args, use_example ? ['input', 'fasta'] : [])

    if (use_example) {
        PYGPU_EXAMPLE()
        ch_reads = PYGPU_EXAMPLE.out.samplesheet.flatMap { sheet -> readSamplesheet(sheet) }
        ch_fasta = PYGPU_EXAMPLE.out.fasta
    }
    else {
        // Read here and not in an operator, so that a bad sheet stops the run before any job starts.
        ch_reads = channel.fromList(readSamplesheet(file(params.input.toString())))
        ch_fasta = channel.value(file(params.fasta.toString()))
    }

    DNA(
        ch_reads,
        ch_fasta.map { fasta -> [[id: fasta.simpleName], fasta] },
        params.index ? file(params.index.toString()) : null,
        params.output_format,
    )

    channel.topic('versions')
        .map { name, tool, version -> "${name.tokenize(':').last()}:\n  ${tool}: \"${version}\"\n".toString() }
        .unique()
        .collectFile(name: 'versions.yml', storeDir: "${params.outdir}/pipeline_info", sort: true)
}
