include { PYGPU_GRAPHPATHS } from '../modules/pygpu/pygpu/graphpaths/main'
include { taskLogs         } from '../subworkflows/utils/findings'
include { metaOfFile       } from '../subworkflows/utils/names'

workflow PATHS {
    take:
    ch_network // channel: the network's file
    options    // map: distances (a format) and save_closeness (a boolean)

    main:
    PYGPU_GRAPHPATHS(ch_network.map { network -> [metaOfFile(network, 'network'), network] }, options.distances, options.save_closeness)

    emit:
    taskLogs('paths', PYGPU_GRAPHPATHS.out.tsv.mix(PYGPU_GRAPHPATHS.out.npy, PYGPU_GRAPHPATHS.out.closeness).first())
}
