// The data of the `test` profile. It has no stub, because a stub run reads the sample sheet too.
process PYGPU_EXAMPLE {
    label 'process_single'

    input:
    val analysis

    output:
    path "example/${[dna: 'samplesheet.csv', bisulfite: 'bisulfite.csv', snps: 'markers.tsv'][analysis]}", emit: input
    path 'example/reference.fa', emit: fasta
    path 'example/*.fastq.gz', emit: reads

    script:
    """
    pygpu example example
    """
}
