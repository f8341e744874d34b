// The data of the `test` profile. It has no stub, because a stub run reads the sample sheet too.
process PYGPU_EXAMPLE {
    label 'process_single'

    output:
    path 'example/samplesheet.csv', emit: samplesheet
    path 'example/reference.fa', emit: fasta
    path 'example/*.fastq.gz', emit: reads

    script:
    """
    pygpu example example
    """
}
