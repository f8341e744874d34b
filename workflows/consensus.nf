include { PYGPU_CONSENSUS } from '../modules/pygpu/pygpu/consensus/main'
include { taskLogs        } from '../subworkflows/utils/findings'
include { metaOfFile      } from '../subworkflows/utils/names'

workflow CONSENSUS {
    take:
    ch_reads // channel: the file of reads
    options  // map: save_msa and save_gfa (booleans)

    main:
    PYGPU_CONSENSUS(ch_reads.map { reads -> [metaOfFile(reads, 'reads'), reads] }, options.save_msa, options.save_gfa)

    emit:
    taskLogs('consensus', PYGPU_CONSENSUS.out.fasta)
}
