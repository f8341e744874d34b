process PYGPU_GRAPHPATHS {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(network, stageAs: 'network/*')
    val output_fmt
    val save_closeness

    output:
    tuple val(meta), path("*.distances.tsv"), emit: tsv, optional: true
    tuple val(meta), path("*.distances.npy"), emit: npy, optional: true
    tuple val(meta), path("*.closeness.tsv"), emit: closeness, optional: true
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def distances = distanceSuffix(output_fmt, save_closeness)
    """
    pygpu graph paths \\
        ${shellWord(network)} \\
        ${distances ? '-o ' + shellWord(prefix + distances) : ''} \\
        ${save_closeness ? '--closeness ' + shellWord(prefix + '.closeness.tsv') : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args} \\
        ${args2}
    """

    stub:
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def suffixes = [distanceSuffix(output_fmt, save_closeness), save_closeness ? '.closeness.tsv' : ''].findAll()
    """
    touch -- ${suffixes.collect { suffix -> shellWord(prefix + suffix) }.join(' ')}
    """
}

// Every output is optional, so other values would finish without an error and emit nothing.
def distanceSuffix(output_fmt, save_closeness) {
    if (!(output_fmt.toString() in ['tsv', 'npy'] + (save_closeness ? ['none'] : []))) {
        error("PYGPU_GRAPHPATHS: output_fmt must be 'tsv' or 'npy', or 'none' with save_closeness, found '${output_fmt}'.")
    }
    return output_fmt == 'none' ? '' : '.distances.' + output_fmt
}

// Each module has its own copy of what follows, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

// A file with one of these would be hidden, or break Nextflow's commands that move it. As a tag, it would break sbatch.
def fileName(id) {
    return id.toString().replaceAll('^[.-]|[/\'"$*?\\[\\]{}\\p{Cntrl}]', '_')
}
