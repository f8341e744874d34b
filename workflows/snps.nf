include { PYGPU_SNPMAP } from '../modules/pygpu/pygpu/snpmap/main'
include { withAltList  } from '../subworkflows/utils/alt_contigs'
include { taskLogs     } from '../subworkflows/utils/findings'
include { metaOfFile   } from '../subworkflows/utils/names'
include { stamp        } from '../subworkflows/utils/stamps'

workflow SNPS {
    take:
    ch_markers // channel: the file of markers
    ch_fasta   // value channel: [meta, fasta]
    options    // map: index and old_fasta (paths or null), and those of withAltList

    main:
    // channel: [meta, markers, the old reference or []]
    ch_chips = ch_markers.map { markers -> [metaOfFile(markers, 'markers'), markers, options.old_fasta ?: []] }
    // One task uses the index, so with none given it builds its own.
    PYGPU_SNPMAP(ch_chips, withAltList(ch_fasta, options), [stamp([options.index, options.old_fasta]), options.index ?: []])

    emit:
    metrics = PYGPU_SNPMAP.out.json
    logs = taskLogs('snpmap', PYGPU_SNPMAP.out.json)
}
