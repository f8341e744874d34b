process PYGPU_GRAPHFREQUENT {
    tag "${fileName(meta.id)}"
    label 'process_high'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(network, stageAs: 'network/*'), path(labels, stageAs: 'labels/*')
    val support
    val output_fmt

    output:
    tuple val(meta), path("*.tsv"), emit: tsv, optional: true
    tuple val(meta), path("*.shard"), emit: shard, optional: true
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: "${fileName(meta.id)}.frequent"
    // On a GPU the buffers are device memory, which task.memory does not describe.
    def memory = task.memory && !task.accelerator ? "--memory ${task.memory.toMega().intdiv(4)}M" : ''
    def cards = task.executor == 'slurm' && task.accelerator?.request > 1 ? "--gpus ${task.accelerator.request}" : ''
    """
    pygpu graph frequent \\
        ${shellWord(network)} \\
        ${labels ? '--labels ' + shellWord(labels) : ''} \\
        --support ${shellWord(support)} \\
        -o ${shellWord(prefix + '.' + checkFormat(output_fmt))} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${memory} \\
        ${cards} \\
        ${args} \\
        ${args2}
    """

    stub:
    def prefix = task.ext.prefix ?: "${fileName(meta.id)}.frequent"
    """
    touch -- ${shellWord(prefix + '.' + checkFormat(output_fmt))}
    """
}

// Every output is optional, so another format would finish without an error and emit nothing.
def checkFormat(output_fmt) {
    if (!(output_fmt.toString() in ['tsv', 'shard'])) {
        error("PYGPU_GRAPHFREQUENT: output_fmt must be 'tsv' or 'shard', found '${output_fmt}'.")
    }
    return output_fmt
}

// Each module has its own copy of what follows, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

// A file with one of these would be hidden, or break Nextflow's commands that move it. As a tag, it would break sbatch.
def fileName(id) {
    return id.toString().replaceAll('^[.-]|[/\'"$*?\\[\\]{}\\p{Cntrl}]', '_')
}
