process PYGPU_REPORT {
    tag "${fileName(meta.id)}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(metrics, stageAs: 'metrics?/*', arity: '1..*')

    output:
    tuple val(meta), path("*.html"), emit: html
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    """
    pygpu report \\
        ${metrics.collect { json -> shellWord(json) }.join(' ')} \\
        -o ${shellWord(prefix + '.html')} \\
        ${args}
    """

    stub:
    def prefix = task.ext.prefix ?: fileName(meta.id)
    """
    touch -- ${shellWord(prefix + '.html')}
    """
}

// Each module has its own copy of what follows, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

// A file with one of these would be hidden, or break Nextflow's commands that move it. As a tag, it would break sbatch.
def fileName(id) {
    return id.toString().replaceAll('^[.-]|[/\'"$*?\\[\\]{}\\p{Cntrl}]', '_')
}
