include { MULTIQC      } from '../modules/local/multiqc'
include { PYGPU_REPORT } from '../modules/pygpu/pygpu/report/main'
include { taskLogs     } from './utils/findings'
include { onPath       } from './utils/stamps'

workflow REPORTS {
    take:
    ch_metrics   // channel: [meta, json]
    ch_multiqc   // channel: [meta, file]
    with_multiqc // boolean

    main:
    PYGPU_REPORT(allFiles(ch_metrics).map { metrics -> [[id: 'report'], metrics] })
    ch_logs = channel.empty()

    if (with_multiqc) {
        MULTIQC(allFiles(ch_multiqc), projectDir.resolve('conf/multiqc.yml'), onPath('multiqc') != null)
        ch_logs = taskLogs('report', MULTIQC.out.report.map { report -> [[id: 'multiqc'], report] })
        MULTIQC.out.versions_multiqc.subscribe { _process, _tool, version ->
            if (!version) {
                log.warn("There is no MultiQC report, because the tasks have no `multiqc` on their PATH. Run `pip install multiqc` and add -resume, or pass --skip_multiqc.")
            }
        }
    }

    emit:
    ch_logs.mix(taskLogs('report', PYGPU_REPORT.out.html))
}

// In one order, whichever task finished first.
def allFiles(ch_files) {
    return ch_files.map { _meta, path -> path }.collect().map { paths -> paths.toSorted { path -> path.name } }
}
