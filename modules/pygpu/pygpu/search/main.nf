process PYGPU_SEARCH {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(queries, stageAs: 'queries/*')
    tuple val(meta2), path(database, stageAs: 'database/*')
    tuple val(meta3), path(matrix, stageAs: 'matrix/*')

    output:
    tuple val(meta), path("*.tsv"), emit: tsv, optional: true
    tuple val(meta), path("*.txt"), emit: txt, optional: true
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: "${meta.id}"
    def suffix = '--view' in args.tokenize() ? '.txt' : '.tsv'
    """
    pygpu search \\
        ${shellWord(queries)} \\
        ${shellWord(database)} \\
        -o ${shellWord(prefix + suffix)} \\
        ${matrix ? '--matrix ' + shellWord(matrix) : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: "${meta.id}"
    def suffix = '--view' in args.tokenize() ? '.txt' : '.tsv'
    """
    touch -- ${shellWord(prefix + suffix)}
    """
}

// Each module has its own copy, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}
