include { PYGPU_METHYLATION } from '../modules/pygpu/pygpu/methylation/main'
include { taskLogs          } from '../subworkflows/utils/findings'
include { MAP_READS         } from '../subworkflows/map_reads'

// conf/modules.config gives --bisulfite to indexing and mapping.
workflow BISULFITE {
    take:
    ch_reads // channel: [meta, [file, ...]], one item per sample
    ch_fasta // value channel: [meta, fasta]
    options  // map: as for MAP_READS

    main:
    MAP_READS(ch_reads, ch_fasta, channel.value([:]), options)
    PYGPU_METHYLATION(MAP_READS.out.alignments, ch_fasta)

    emit:
    metrics = MAP_READS.out.metrics.mix(PYGPU_METHYLATION.out.json)
    multiqc = MAP_READS.out.multiqc.mix(PYGPU_METHYLATION.out.splitting_report, PYGPU_METHYLATION.out.mbias)
    logs = MAP_READS.out.logs.mix(taskLogs('methylation', PYGPU_METHYLATION.out.json))
}
