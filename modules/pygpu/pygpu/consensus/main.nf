process PYGPU_CONSENSUS {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(reads, stageAs: 'reads?/*', arity: '1..*')
    val save_msa
    val save_gfa

    output:
    tuple val(meta), path("*.consensus.fa"), emit: fasta
    tuple val(meta), path("*.msa.fa"), emit: msa, optional: true
    tuple val(meta), path("*.gfa"), emit: gfa, optional: true
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    // On the CPU, the working memory grows with the task's, so that a retry with more can finish a large group.
    def memory = task.memory && !task.accelerator ? "--memory ${task.memory.toMega().intdiv(2)}M" : ''
    """
    pygpu consensus \\
        ${reads.collect { group -> shellWord(group) }.join(' ')} \\
        -o ${shellWord(prefix + '.consensus.fa')} \\
        ${save_msa ? '--msa ' + shellWord(prefix + '.msa.fa') : ''} \\
        ${save_gfa ? '--gfa ' + shellWord(prefix + '.gfa') : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${memory} \\
        ${args} \\
        ${args2}
    """

    stub:
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def suffixes = ['.consensus.fa'] + (save_msa ? ['.msa.fa'] : []) + (save_gfa ? ['.gfa'] : [])
    """
    touch -- ${suffixes.collect { suffix -> shellWord(prefix + suffix) }.join(' ')}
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
