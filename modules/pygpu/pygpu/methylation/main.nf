process PYGPU_METHYLATION {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(alignments, stageAs: 'alignments/*')
    tuple val(meta2), path(fasta, stageAs: 'reference/*')

    output:
    tuple val(meta), path("*.bismark.cov.gz"), emit: coverage
    tuple val(meta), path("*.bedGraph.gz"), emit: bedgraph
    tuple val(meta), path("*.{CpG,CX}_report.txt.gz"), emit: cytosine_report, optional: true
    tuple val(meta), path("*.methylKit.txt.gz"), emit: methylkit, optional: true
    tuple val(meta), path("*_bismark_splitting_report.txt"), emit: splitting_report
    tuple val(meta), path("*_bismark.M-bias.txt"), emit: mbias
    tuple val(meta), path("*.methylation.json"), emit: json
    tuple val(meta), path("*.methylation.html"), emit: html
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    """
    pygpu methylation \\
        ${shellWord(fasta)} \\
        ${shellWord(alignments)} \\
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
    def tables = ['.bismark.cov.gz', '.bedGraph.gz']
    tables += args.contains('--methylkit') ? ['.methylKit.txt.gz'] : []
    tables += args.contains('--cytosine-report') ? [args =~ /--context[ =]+(CH|all)/ ? '.CX_report.txt.gz' : '.CpG_report.txt.gz'] : []
    def reports = ['_bismark_splitting_report.txt', '_bismark.M-bias.txt', '.methylation.json', '.methylation.html']
    """
    echo -n | gzip | tee -- ${tables.collect { suffix -> shellWord(prefix + suffix) }.join(' ')} > /dev/null
    touch -- ${reports.collect { suffix -> shellWord(prefix + suffix) }.join(' ')}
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
