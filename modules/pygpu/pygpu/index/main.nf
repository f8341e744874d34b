process PYGPU_INDEX {
    tag "${meta.id}"
    label 'process_high'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(fasta, stageAs: 'reference/*')

    output:
    tuple val(meta), path("pygpu"), emit: index
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    """
    pygpu index \\
        ${shellWord(fasta)} \\
        -o pygpu \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args}
    """

    stub:
    """
    mkdir pygpu
    """
}

// Each module has its own copy, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}
