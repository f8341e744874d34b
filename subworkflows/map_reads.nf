include { PYGPU_GATHER               } from '../modules/pygpu/pygpu/gather/main'
include { PYGPU_INDEX                } from '../modules/pygpu/pygpu/index/main'
include { PYGPU_MAP                  } from '../modules/pygpu/pygpu/map/main'
include { CLEAN_LANES as DEDUP_LANES } from './clean_lanes'
include { CLEAN_LANES as TRIM_LANES  } from './clean_lanes'
include { withAltList                } from './utils/alt_contigs'
include { taskLogs                   } from './utils/findings'
include { showsUmis                  } from './utils/read_files'
include { stamp                      } from './utils/stamps'

workflow MAP_READS {
    take:
    ch_reads // channel: [meta, [file, ...]], one item per sample
    ch_fasta // value channel: [meta, fasta]
    ch_depth // value channel: the samples whose depth is written with their alignments: [all: true], [id: id] or [:]
    options  // map: index, cram_reference and regions (paths or null), output_format, save_trimmed, dedup_reads and
             // use_umis (booleans), shards (a number), and those of withAltList

    main:
    // channel: [meta, json]
    ch_lane_metrics = channel.empty()
    ch_logs = channel.empty()

    // -resume is blind to the order of a task's files, and would miss that mates or lanes have changed places.
    ch_raw = ch_reads.map { meta, reads -> [meta + [order: reads*.toUriString()] + stamp(reads), reads] }
    ch_to_map = ch_raw.map { meta, reads -> forMapping(meta, reads, options.cram_reference) }
    ch_reference = withAltList(ch_fasta, options)

    if (options.dedup_reads) {
        // UMIs that differ in one base are told from errors by their numbers of copies, which mapping must therefore see.
        ch_kinds = ch_raw.branch { _meta, reads ->
            with_umis: options.use_umis && reads.any { path -> showsUmis(path) }
            plain: true
        }
        ch_kinds.with_umis.subscribe { meta, _reads -> log.warn("${meta.id} has UMIs, so --dedup_reads leaves its reads in. Their duplicates are marked by molecule.") }
        DEDUP_LANES(ch_kinds.plain, 'dedup')
        ch_to_map = DEDUP_LANES.out.reads.mix(ch_kinds.with_umis)
        ch_lane_metrics = DEDUP_LANES.out.json
        ch_logs = ch_logs.mix(DEDUP_LANES.out.logs)
    }

    // value channel: [meta, index]
    ch_index = options.index ? channel.value([stamp([options.index]), options.index]) : PYGPU_INDEX(ch_fasta).index
    ch_logs = options.index ? ch_logs : ch_logs.mix(taskLogs('index', ch_index))

    def shards = options.shards
    if (shards > 1) {
        // conf/modules.config turns meta.shard into --shard.
        ch_shares = ch_to_map.flatMap { meta, reads -> (1..shards).collect { number -> [meta + [shard: "${number}/${shards}".toString()], reads] } }
        PYGPU_MAP(ch_shares, ch_reference, ch_index, 'shard')
        // channel: [meta, [shard, ...]], in an order that -resume can count on
        ch_shards = PYGPU_MAP.out.shard
            .map { meta, shard -> [meta.findAll { key, _value -> key != 'shard' }, shard] }
            .groupTuple(size: shards, sort: true)
        PYGPU_GATHER(withDepth(ch_shards, ch_depth, options.regions), ch_fasta, options.output_format)
        ch_logs = ch_logs.mix(taskLogs('map', PYGPU_MAP.out.shard))
    }
    else {
        PYGPU_MAP(withDepth(ch_to_map, ch_depth, options.regions), ch_reference, ch_index, options.output_format)
    }

    // These files lack the reads that fail, so they are not the ones that are mapped. The step comes last, because
    // -resume runs a process again when another has been put before it.
    if (options.save_trimmed) {
        TRIM_LANES(ch_raw, 'qc')
        ch_logs = ch_logs.mix(TRIM_LANES.out.logs)
    }

    def mapped = shards > 1 ? PYGPU_GATHER.out : PYGPU_MAP.out
    ch_alignments = mapped.bam.mix(mapped.cram)
    // The report gives each name a status, so a lane's own figures would stand there as a sample that passed.
    ch_metrics = mapped.qc_json.mix(mapped.json, mapped.depth_json)
    ch_multiqc = ch_lane_metrics.mix(mapped.qc_json, mapped.flagstat, mapped.duplicate_metrics, mapped.bismark_report)
        .mix(mapped.depth_summary_txt, mapped.depth_global_txt, mapped.depth_regions_txt)

    emit:
    alignments = ch_alignments // channel: [meta, alignments]
    metrics = ch_metrics // channel: [meta, file], for pygpu's report
    multiqc = ch_multiqc
    reference = ch_reference // value channel: [meta, fasta], with its list of ALT contigs
    logs = ch_logs.mix(taskLogs(shards > 1 ? 'gather' : 'map', mapped.json), taskLogs('depth', mapped.depth_json))
}

// conf/modules.config turns meta.depth into --depth, and names a sample's first file as --depth-regions.
def withDepth(ch_samples, ch_depth, regions) {
    return ch_samples.combine(ch_depth).map { meta, files, wanted ->
        wanted.all || wanted.id == meta.id ? [meta + [depth: stamp([regions])], (regions ? [regions] : []) + files] : [meta, files]
    }
}

// A sample as PYGPU_MAP takes it. conf/modules.config names its last file as --cram-reference.
def forMapping(meta, reads, cram_reference) {
    if (meta.has_cram && cram_reference) {
        return [meta + stamp(reads + [cram_reference]), reads + [cram_reference]]
    }
    // Told nothing of a lone file, pygpu finds any mates in it, also where the sheet's check could not read it.
    return [reads.size() == 1 ? meta + [single_end: false] : meta, reads]
}
