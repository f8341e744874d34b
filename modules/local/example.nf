// The data of the `test` profile. It has no stub, because a stub run reads the sample sheet too.
process PYGPU_EXAMPLE {
    label 'process_single'

    input:
    val analysis

    output:
    path "example/${exampleInput(analysis)}", emit: input
    path "example/${analysis in ['align', 'search'] ? 'proteins.fa' : 'reference.fa'}", emit: fasta
    path 'example/*.fastq.gz', emit: reads
    tuple path('example/interactions.tsv'), path('example/classes.tsv'), emit: network
    path 'example/pattern.lg', emit: pattern

    script:
    """
    pygpu example example
    """
}

def exampleInput(analysis) {
    return [
        dna: 'samplesheet.csv',
        bisulfite: 'bisulfite.csv',
        snps: 'markers.tsv',
        align: 'queries.fa',
        search: 'queries.fa',
        consensus: 'amplicon.fastq',
        paths: 'network.tsv',
        network: 'interactions.tsv',
    ][analysis]
}
