include { showFindings                                           } from './findings'
include { closeStaging; errorHeading; openStaging; stagingFolder } from './outdir'

// Gathers the logs and versions as the tasks finish. When the run ends, publishes the results and prints the findings.
// `ch_logs` is from taskLogs, and `inputs` are the files and folders that no result may replace.
def endRunWith(ch_logs, outdir, inputs) {
    def logs = new java.util.concurrent.ConcurrentLinkedQueue()
    def versions = new java.util.concurrent.ConcurrentSkipListSet()
    ch_logs.subscribe { task -> logs.add(task) }
    channel.topic('versions')
        .filter { _name, _tool, version -> version }
        .subscribe { name, tool, version -> versions.add("${name.tokenize(':').last()}:\n  ${tool}: \"${version}\"\n".toString()) }

    def run = workflow // a handler cannot see that name
    if (run.preview) {
        return
    }
    def staging = stagingFolder(outdir)
    openStaging(staging)
    workflow.onComplete {
        def texts = logs.collectEntries { task -> ["logs/${task.name}".toString(), task.text] }
        texts += run.success ? ['pipeline_info/versions.yml': versions.join('')] : ['logs/error.log': "${errorHeading()}${run.errorReport}\n".toString()]
        if (!run.stubRun) {
            showFindings(logs.toList(), run.success)
        }
        closeStaging(staging, texts, run, inputs)
    }
}
