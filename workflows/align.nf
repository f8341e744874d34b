include { PYGPU_ALIGN } from '../modules/pygpu/pygpu/align/main'
include { taskLogs    } from '../subworkflows/utils/findings'
include { metaOfFile  } from '../subworkflows/utils/names'
include { stamp       } from '../subworkflows/utils/stamps'

workflow ALIGN {
    take:
    ch_queries // channel: the file of queries
    ch_targets // value channel: [meta, fasta]
    options    // map: matrix_file (a path or null)

    main:
    PYGPU_ALIGN(ch_queries.map { queries -> [metaOfFile(queries, 'queries'), queries] }, ch_targets, [stamp([options.matrix_file]), options.matrix_file ?: []])

    emit:
    taskLogs('align', PYGPU_ALIGN.out.tsv.mix(PYGPU_ALIGN.out.txt))
}
