include { PYGPU_QC } from '../modules/pygpu/pygpu/qc/main'
include { taskLogs } from './utils/findings'

// Runs `pygpu qc` on each lane, so that the lanes stay read groups. conf/modules.config gives each step its options.
workflow CLEAN_LANES {
    take:
    ch_reads // channel: [meta, [fastq, ...]], lane after lane
    step     // 'qc', which trims and filters, or 'dedup', which only removes duplicates

    main:
    // channel: [meta, [fastq] or [fastq_1, fastq_2]]; one of several lanes is named as its read group will be
    ch_lanes = ch_reads.flatMap { meta, reads ->
        def lanes = reads.collate(meta.single_end ? 1 : 2)
        lanes.withIndex().collect { files, i ->
            def lane = lanes.size() == 1 ? meta.id : "${meta.id}.${meta.lanes ? meta.lanes[i] : i + 1}".toString()
            // In the reports, these figures stand beside those of the sample's trimming, and so need another name.
            def id = step == 'dedup' ? lane + '.dedup' : lane
            [[id: id, lane: lane, step: step, sample: meta, position: i, lane_count: lanes.size()], files]
        }
    }

    PYGPU_QC(ch_lanes)

    ch_cleaned = PYGPU_QC.out.reads
        .map { lane, files -> [groupKey(lane.sample, lane.lane_count), [position: lane.position, files: files]] }
        .groupTuple()
        .map { key, lanes -> [key.getGroupTarget(), lanes.toSorted { lane -> lane.position }.collectMany { lane -> lane.files }] }

    emit:
    reads = ch_cleaned // channel: as ch_reads
    json = PYGPU_QC.out.json // channel: [meta, json], one item per lane
    logs = taskLogs(step, PYGPU_QC.out.json)
}
