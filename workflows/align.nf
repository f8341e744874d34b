include { PYGPU_ALIGN } from '../modules/pygpu/pygpu/align/main'
include { metaOfFile  } from '../subworkflows/names'

workflow ALIGN {
    take:
    ch_queries // channel: the file of queries
    ch_targets // value channel: [meta, fasta]
    options    // map: matrix_file (a path or null)

    main:
    PYGPU_ALIGN(ch_queries.map { queries -> [metaOfFile(queries, 'queries'), queries] }, ch_targets, [[:], options.matrix_file ?: []])
}
