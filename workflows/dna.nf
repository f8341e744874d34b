include { PYGPU_INDEX } from '../modules/pygpu/pygpu/index/main'
include { PYGPU_MAP   } from '../modules/pygpu/pygpu/map/main'

workflow DNA {
    take:
    ch_reads      // channel: [meta, [fastq, ...]], one item per sample
    ch_fasta      // value channel: [meta, fasta]
    index         // a folder written by `pygpu index`, or null to build one
    output_format // 'bam' or 'cram'

    main:
    // value channel: [meta, index]
    ch_index = index ? channel.value([[id: index.name], index]) : PYGPU_INDEX(ch_fasta).index

    PYGPU_MAP(ch_reads, ch_fasta, ch_index, output_format)
}
