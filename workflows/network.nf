include { PYGPU_GRAPHCLIQUES      } from '../modules/pygpu/pygpu/graphcliques/main'
include { PYGPU_GRAPHFREQUENT     } from '../modules/pygpu/pygpu/graphfrequent/main'
include { PYGPU_GRAPHMATCH        } from '../modules/pygpu/pygpu/graphmatch/main'
include { PYGPU_GRAPHMERGE        } from '../modules/pygpu/pygpu/graphmerge/main'
include { PYGPU_GRAPHMOTIFS       } from '../modules/pygpu/pygpu/graphmotifs/main'
include { PYGPU_GRAPHPLEXES       } from '../modules/pygpu/pygpu/graphplexes/main'
include { PYGPU_GRAPHQUASICLIQUES } from '../modules/pygpu/pygpu/graphquasicliques/main'
include { taskLogs                } from '../subworkflows/utils/findings'
include { stamp                   } from '../subworkflows/utils/stamps'

workflow NETWORK {
    take:
    ch_networks // channel: [meta, network, labels or []]
    ch_pattern  // value channel: a file or a folder; empty unless the steps include match
    options     // map: steps (a list), shards (a number), gmt (a boolean), min_size, gamma, plex_k and support

    main:
    def shards = options.shards
    def whole = shards == 1
    // conf/modules.config turns meta.shard into --shard.
    ch_tasks = ch_networks
        .flatMap { meta, network, labels ->
            def stamped = meta + stamp([network, labels])
            [options.steps, 1..shards].combinations().collect { step, number ->
                [stamped + [step: step] + (whole ? [:] : [shard: "${number}/${shards}".toString()]), network, labels]
            }
        }
        .branch { meta, _network, _labels ->
            cliques: meta.step == 'cliques'
            quasi_cliques: meta.step == 'quasi-cliques'
            plexes: meta.step == 'plexes'
            match: meta.step == 'match'
            motifs: meta.step == 'motifs'
            frequent: meta.step == 'frequent'
        }
    def tables = whole ? 'tsv' : 'shard'
    def sets = whole && options.gmt ? 'gmt' : tables
    PYGPU_GRAPHCLIQUES(ch_tasks.cliques, options.min_size, sets, whole)
    PYGPU_GRAPHQUASICLIQUES(ch_tasks.quasi_cliques, options.gamma, options.min_size, sets, whole)
    PYGPU_GRAPHPLEXES(ch_tasks.plexes, options.plex_k, options.min_size, sets, whole)
    PYGPU_GRAPHMATCH(ch_tasks.match, ch_pattern.map { pattern -> [stamp([pattern]), pattern] }, tables)
    PYGPU_GRAPHMOTIFS(ch_tasks.motifs, tables, whole)
    PYGPU_GRAPHFREQUENT(ch_tasks.frequent, options.support ?: '', tables)

    ch_shards = PYGPU_GRAPHCLIQUES.out.shard
        .mix(PYGPU_GRAPHQUASICLIQUES.out.shard, PYGPU_GRAPHPLEXES.out.shard, PYGPU_GRAPHMATCH.out.shard, PYGPU_GRAPHMOTIFS.out.shard, PYGPU_GRAPHFREQUENT.out.shard)
    // channels: [meta, [shard, ...]], in an order that -resume can count on, and what to make of each
    ch_merge = ch_shards
        .map { meta, shard -> [meta.findAll { key, _value -> key != 'shard' }, shard] }
        .groupTuple(size: shards, sort: true)
        .multiMap { meta, files ->
            shards: [meta, files]
            format: options.gmt && meta.step in ['cliques', 'quasi-cliques', 'plexes'] ? 'gmt' : 'tsv'
            report: !(meta.step in ['match', 'frequent'])
        }
    PYGPU_GRAPHMERGE(ch_merge.shards, ch_merge.format, ch_merge.report)

    ch_tables = PYGPU_GRAPHMERGE.out.tsv
        .mix(PYGPU_GRAPHCLIQUES.out.tsv, PYGPU_GRAPHQUASICLIQUES.out.tsv, PYGPU_GRAPHPLEXES.out.tsv, PYGPU_GRAPHMATCH.out.tsv, PYGPU_GRAPHMOTIFS.out.tsv, PYGPU_GRAPHFREQUENT.out.tsv)
        .mix(PYGPU_GRAPHMERGE.out.gmt, PYGPU_GRAPHCLIQUES.out.gmt, PYGPU_GRAPHQUASICLIQUES.out.gmt, PYGPU_GRAPHPLEXES.out.gmt)

    emit:
    // channel: [meta, json]
    metrics = PYGPU_GRAPHMERGE.out.json.mix(PYGPU_GRAPHCLIQUES.out.json, PYGPU_GRAPHQUASICLIQUES.out.json, PYGPU_GRAPHPLEXES.out.json, PYGPU_GRAPHMOTIFS.out.json)
    logs = taskLogs(null, ch_tables.mix(ch_shards))
}
