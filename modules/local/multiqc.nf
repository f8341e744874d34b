// MultiQC is optional. Only a task can tell whether tasks have it: without it, the version is empty.
process MULTIQC {
    label 'process_single'

    input:
    path metrics, stageAs: 'metrics?/*'
    path config
    val installed // unused, but part of the cache key: -resume runs the task again once MultiQC is installed

    output:
    path 'multiqc_report.html', emit: report, optional: true
    path 'multiqc_data', emit: data, optional: true
    tuple val("${task.process}"), val('multiqc'), eval("multiqc --version 2>/dev/null | sed 's/.* //'"), topic: versions, emit: versions_multiqc

    script:
    def args = task.ext.args ?: ''
    """
    if command -v multiqc > /dev/null; then
        multiqc --config ${config} --no-version-check --no-ai ${args} .
    fi
    """

    stub:
    """
    mkdir multiqc_data
    touch multiqc_report.html
    """
}
