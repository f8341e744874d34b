include { MULTIQC      } from '../modules/local/multiqc'
include { PYGPU_REPORT } from '../modules/pygpu/pygpu/report/main'

workflow REPORTS {
    take:
    ch_metrics   // channel: [meta, json]
    ch_multiqc   // channel: [meta, file]
    with_multiqc // boolean

    main:
    PYGPU_REPORT(allFiles(ch_metrics).map { metrics -> [[id: 'report'], metrics] })

    if (with_multiqc) {
        def installed = System.getenv('PATH').tokenize(':').any { folder -> file(folder, glob: false).resolve('multiqc').exists() }
        MULTIQC(allFiles(ch_multiqc), projectDir.resolve('conf/multiqc.yml'), installed)
        MULTIQC.out.versions_multiqc.subscribe { _process, _tool, version ->
            if (!version) {
                log.warn("There is no MultiQC report, because the tasks have no `multiqc` on their PATH. Run `pip install multiqc` and add -resume, or pass --skip_multiqc.")
            }
        }
    }
}

// In one order, whichever task finished first.
def allFiles(ch_files) {
    return ch_files.map { _meta, path -> path }.collect().map { paths -> paths.toSorted { path -> path.name } }
}
