include { PYGPU_QC } from '../modules/pygpu/pygpu/qc/main'

// Trims each lane to files of its own, so that the lanes stay read groups.
workflow TRIM_LANES {
    take:
    ch_reads // channel: [meta, [fastq, ...]], lane after lane

    main:
    // channel: [meta, [fastq] or [fastq_1, fastq_2]]; one of several lanes is named as its read group will be
    ch_lanes = ch_reads.flatMap { meta, reads ->
        def lanes = reads.collate(meta.single_end ? 1 : 2)
        lanes.withIndex().collect { files, i ->
            def id = lanes.size() == 1 ? meta.id : "${meta.id}.${meta.lanes ? meta.lanes[i] : i + 1}".toString()
            [[id: id, sample: meta, position: i, lane_count: lanes.size()], files]
        }
    }

    PYGPU_QC(ch_lanes)

    ch_trimmed = PYGPU_QC.out.reads
        .map { lane, files -> [groupKey(lane.sample, lane.lane_count), [position: lane.position, files: files]] }
        .groupTuple()
        .map { key, lanes -> [key.getGroupTarget(), lanes.toSorted { lane -> lane.position }.collectMany { lane -> lane.files }] }

    emit:
    reads = ch_trimmed // channel: as ch_reads
    json = PYGPU_QC.out.json // channel: [meta, json], one item per lane
}
