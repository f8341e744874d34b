process PYGPU_ALIGN {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(queries, stageAs: 'queries/*')
    tuple val(meta2), path(targets, stageAs: 'targets/*')
    tuple val(meta3), path(matrix, stageAs: 'matrix/*')

    output:
    tuple val(meta), path("*.tsv"), emit: tsv, optional: true
    tuple val(meta), path("*.txt"), emit: txt, optional: true
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def suffix = '--view' in args.tokenize() ? '.txt' : '.tsv'
    """
    pygpu align \\
        ${shellWord(queries)} \\
        ${shellWord(targets)} \\
        -o ${shellWord(prefix + suffix)} \\
        ${matrix ? '--matrix ' + shellWord(matrix) : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args} \\
        ${args2}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def suffix = '--view' in args.tokenize() ? '.txt' : '.tsv'
    """
    touch -- ${shellWord(prefix + suffix)}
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
