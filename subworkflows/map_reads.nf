include { PYGPU_GATHER } from '../modules/pygpu/pygpu/gather/main'
include { PYGPU_INDEX  } from '../modules/pygpu/pygpu/index/main'
include { PYGPU_MAP    } from '../modules/pygpu/pygpu/map/main'
include { TRIM_LANES   } from './trim_lanes'

workflow MAP_READS {
    take:
    ch_reads // channel: [meta, [fastq, ...]], one item per sample
    ch_fasta // value channel: [meta, fasta]
    options  // map: index (a path or null), output_format, trim_first (a boolean), shards (a number)

    main:
    // channel: [meta, json]
    ch_lane_metrics = channel.empty()

    // -resume is blind to the order of a task's files, and would miss that mates or lanes have changed places.
    ch_to_map = ch_reads.map { meta, reads -> [meta + [order: reads*.toUriString()], reads] }

    // Otherwise PYGPU_MAP trims as it maps.
    if (options.trim_first) {
        TRIM_LANES(ch_to_map)
        ch_to_map = TRIM_LANES.out.reads
        ch_lane_metrics = TRIM_LANES.out.json
    }

    // value channel: [meta, index]
    ch_index = options.index ? channel.value([[id: options.index.name], options.index]) : PYGPU_INDEX(ch_fasta).index

    def shards = options.shards
    if (shards > 1) {
        // conf/modules.config turns meta.shard into --shard.
        ch_shares = ch_to_map.flatMap { meta, reads -> (1..shards).collect { number -> [meta + [shard: "${number}/${shards}".toString()], reads] } }
        PYGPU_MAP(ch_shares, ch_fasta, ch_index, 'shard')
        // channel: [meta, [shard, ...]], in an order that -resume can count on
        ch_shards = PYGPU_MAP.out.shard
            .map { meta, shard -> [meta.findAll { key, _value -> key != 'shard' }, shard] }
            .groupTuple(size: shards, sort: true)
        PYGPU_GATHER(ch_shards, ch_fasta, options.output_format)
    }
    else {
        PYGPU_MAP(ch_to_map, ch_fasta, ch_index, options.output_format)
    }
    def mapped = shards > 1 ? PYGPU_GATHER.out : PYGPU_MAP.out
    ch_alignments = mapped.bam.mix(mapped.cram)
    ch_qc = ch_lane_metrics.mix(mapped.qc_json)
    ch_metrics = ch_qc.mix(mapped.json)
    ch_multiqc = ch_qc.mix(mapped.flagstat, mapped.duplicate_metrics, mapped.bismark_report)

    emit:
    alignments = ch_alignments // channel: [meta, alignments]
    metrics = ch_metrics // channel: [meta, file], for pygpu's report
    multiqc = ch_multiqc
}
