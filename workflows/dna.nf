include { PYGPU_DEPTH       } from '../modules/pygpu/pygpu/depth/main'
include { mappingMayMeasure } from '../subworkflows/utils/depth'
include { taskLogs          } from '../subworkflows/utils/findings'
include { MAP_READS         } from '../subworkflows/map_reads'
include { stamp             } from '../subworkflows/utils/stamps'

workflow DNA {
    take:
    ch_reads   // channel: [meta, [file, ...]], one item per sample
    ch_fasta   // value channel: [meta, fasta]
    ch_control // value channel: the id of the control sample, or ''
    options    // map: as for MAP_READS, with depth (a boolean) and multi_mappers

    main:
    // A sample that is compared with a control needs the control's file, and so a task of its own.
    def is_joined = options.depth && mappingMayMeasure(options.multi_mappers)
    MAP_READS(ch_reads, ch_fasta, ch_control.map { control -> !is_joined ? [:] : control ? [id: control] : [all: true] }, options)
    // channel: [meta, file], for pygpu's report and for MultiQC
    ch_metrics = MAP_READS.out.metrics
    ch_multiqc = MAP_READS.out.multiqc
    ch_logs = MAP_READS.out.logs

    if (options.depth) {
        // channel: [meta, alignments]
        ch_mapped = MAP_READS.out.alignments
        // channel: [meta, alignments, the control's alignments or []]; only samples that have a control wait for it
        ch_roles = ch_mapped.filter { meta, _alignments -> !meta.depth }.combine(ch_control).branch { meta, alignments, control ->
            alone: !control || meta.id == control
            return [meta, alignments, []]
            compared: true
            return [control, meta, alignments]
        }
        ch_compared = ch_roles.compared
            .combine(ch_mapped.map { meta, alignments -> [meta.id, alignments] }, by: 0)
            .map { _id, meta, alignments, control -> [meta, alignments, control] }

        PYGPU_DEPTH(ch_roles.alone.mix(ch_compared), MAP_READS.out.reference, [stamp([options.regions]), options.regions ?: []])
        ch_metrics = ch_metrics.mix(PYGPU_DEPTH.out.json)
        ch_multiqc = ch_multiqc.mix(PYGPU_DEPTH.out.summary_txt, PYGPU_DEPTH.out.global_txt, PYGPU_DEPTH.out.regions_txt)
        ch_logs = ch_logs.mix(taskLogs('depth', PYGPU_DEPTH.out.json))
    }

    emit:
    metrics = ch_metrics
    multiqc = ch_multiqc
    logs = ch_logs
}
