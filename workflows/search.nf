include { PYGPU_SEARCH } from '../modules/pygpu/pygpu/search/main'
include { taskLogs     } from '../subworkflows/utils/findings'
include { metaOfFile   } from '../subworkflows/utils/names'
include { stamp        } from '../subworkflows/utils/stamps'

workflow SEARCH {
    take:
    ch_queries  // channel: the file of queries
    ch_database // value channel: [meta, fasta]
    options     // map: matrix_file (a path or null)

    main:
    PYGPU_SEARCH(ch_queries.map { queries -> [metaOfFile(queries, 'queries'), queries] }, ch_database, [stamp([options.matrix_file]), options.matrix_file ?: []])

    emit:
    taskLogs('search', PYGPU_SEARCH.out.tsv.mix(PYGPU_SEARCH.out.txt))
}
