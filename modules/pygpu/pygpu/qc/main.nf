process PYGPU_QC {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(reads, stageAs: 'reads?/*', arity: '1..2')

    output:
    tuple val(meta), path("*.fastq.gz", arity: '1..2'), emit: reads
    tuple val(meta), path("*.json"), emit: json
    tuple val(meta), path("*.html"), emit: html
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    """
    pygpu qc \\
        ${reads.collect { fastq -> shellWord(fastq) }.join(' ')} \\
        -o ${shellWord(prefix)} \\
        --sample ${shellWord(meta.id)} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args} \\
        ${args2}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def mates = reads.size() == 2 || args.tokenize().contains('--interleaved') ? ['_1', '_2'] : ['']
    """
    echo -n | gzip | tee -- ${mates.collect { mate -> shellWord(prefix + mate + '.fastq.gz') }.join(' ')} > /dev/null
    touch -- ${shellWord(prefix + '.json')} ${shellWord(prefix + '.html')}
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
