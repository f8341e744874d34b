include { PYGPU_DEPTH } from '../modules/pygpu/pygpu/depth/main'
include { PYGPU_INDEX } from '../modules/pygpu/pygpu/index/main'
include { PYGPU_MAP   } from '../modules/pygpu/pygpu/map/main'
include { TRIM_LANES  } from '../subworkflows/trim_lanes'

workflow DNA {
    take:
    ch_reads   // channel: [meta, [fastq, ...]], one item per sample
    ch_fasta   // value channel: [meta, fasta]
    ch_control // value channel: the id of the control sample, or ''
    options    // map: index and regions (paths or null), output_format, trim_first and depth (booleans)

    main:
    // channel: [meta, file], for pygpu's report and for MultiQC
    ch_metrics = channel.empty()
    ch_multiqc = channel.empty()

    // Otherwise PYGPU_MAP trims as it maps.
    ch_to_map = ch_reads
    if (options.trim_first) {
        TRIM_LANES(ch_reads)
        ch_to_map = TRIM_LANES.out.reads
        ch_metrics = ch_metrics.mix(TRIM_LANES.out.json)
        ch_multiqc = ch_multiqc.mix(TRIM_LANES.out.json)
    }

    // value channel: [meta, index]
    ch_index = options.index ? channel.value([[id: options.index.name], options.index]) : PYGPU_INDEX(ch_fasta).index

    PYGPU_MAP(ch_to_map, ch_fasta, ch_index, options.output_format)
    ch_metrics = ch_metrics.mix(PYGPU_MAP.out.qc_json, PYGPU_MAP.out.json)
    ch_multiqc = ch_multiqc.mix(PYGPU_MAP.out.qc_json, PYGPU_MAP.out.flagstat, PYGPU_MAP.out.duplicate_metrics)

    if (options.depth) {
        // channel: [meta, alignments]
        ch_mapped = PYGPU_MAP.out.bam.mix(PYGPU_MAP.out.cram)
        // channel: [meta, alignments, the control's alignments or []]; only samples that have a control wait for it
        ch_roles = ch_mapped.combine(ch_control).branch { meta, alignments, control ->
            alone: !control || meta.id == control
            return [meta, alignments, []]
            compared: true
            return [control, meta, alignments]
        }
        ch_compared = ch_roles.compared
            .combine(ch_mapped.map { meta, alignments -> [meta.id, alignments] }, by: 0)
            .map { _id, meta, alignments, control -> [meta, alignments, control] }

        PYGPU_DEPTH(ch_roles.alone.mix(ch_compared), ch_fasta, [[:], options.regions ?: []])
        ch_metrics = ch_metrics.mix(PYGPU_DEPTH.out.json)
        ch_multiqc = ch_multiqc.mix(PYGPU_DEPTH.out.summary_txt, PYGPU_DEPTH.out.global_txt, PYGPU_DEPTH.out.regions_txt)
    }

    emit:
    metrics = ch_metrics
    multiqc = ch_multiqc
}
