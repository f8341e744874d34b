include { PYGPU_SEARCH } from '../modules/pygpu/pygpu/search/main'
include { metaOfFile   } from '../subworkflows/names'

workflow SEARCH {
    take:
    ch_queries  // channel: the file of queries
    ch_database // value channel: [meta, fasta]
    options     // map: matrix_file (a path or null)

    main:
    PYGPU_SEARCH(ch_queries.map { queries -> [metaOfFile(queries, 'queries'), queries] }, ch_database, [[:], options.matrix_file ?: []])
}
