include { PYGPU_INDEX } from '../modules/pygpu/pygpu/index/main'
include { PYGPU_MAP   } from '../modules/pygpu/pygpu/map/main'
include { TRIM_LANES  } from './trim_lanes'

workflow MAP_READS {
    take:
    ch_reads // channel: [meta, [fastq, ...]], one item per sample
    ch_fasta // value channel: [meta, fasta]
    options  // map: index (a path or null), output_format, trim_first (a boolean)

    main:
    // channel: [meta, json]
    ch_lane_metrics = channel.empty()

    // Otherwise PYGPU_MAP trims as it maps.
    ch_to_map = ch_reads
    if (options.trim_first) {
        TRIM_LANES(ch_reads)
        ch_to_map = TRIM_LANES.out.reads
        ch_lane_metrics = TRIM_LANES.out.json
    }

    // value channel: [meta, index]
    ch_index = options.index ? channel.value([[id: options.index.name], options.index]) : PYGPU_INDEX(ch_fasta).index

    PYGPU_MAP(ch_to_map, ch_fasta, ch_index, options.output_format)
    ch_qc = ch_lane_metrics.mix(PYGPU_MAP.out.qc_json)

    emit:
    alignments = PYGPU_MAP.out.bam.mix(PYGPU_MAP.out.cram) // channel: [meta, alignments]
    metrics = ch_qc.mix(PYGPU_MAP.out.json) // channel: [meta, file], for pygpu's report
    multiqc = ch_qc.mix(PYGPU_MAP.out.flagstat, PYGPU_MAP.out.duplicate_metrics, PYGPU_MAP.out.bismark_report)
}
