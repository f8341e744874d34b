process PYGPU_DEPTH {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(alignments, stageAs: 'alignments/*'), path(control, stageAs: 'control/*')
    tuple val(meta2), path(fasta, stageAs: 'reference/*', arity: '1..2')
    tuple val(meta3), path(regions, stageAs: 'regions/*')

    output:
    tuple val(meta), path("*.windows.bed.gz"), emit: bed
    tuple val(meta), path("*.cnr"), emit: cnr
    tuple val(meta), path("*.bw"), emit: bigwig
    tuple val(meta), path("*.mosdepth.summary.txt"), emit: summary_txt
    tuple val(meta), path("*.mosdepth.global.dist.txt"), emit: global_txt
    tuple val(meta), path("*.mosdepth.region.dist.txt"), emit: regions_txt, optional: true
    tuple val(meta), path("*.depth.json"), emit: json
    tuple val(meta), path("*.depth.html"), emit: html
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    """
    ${linkAltList(fasta)}
    pygpu depth \\
        ${shellWord(fasta[0])} \\
        ${shellWord(alignments)} \\
        -o ${shellWord(prefix)} \\
        --sample ${shellWord(meta.id)} \\
        ${regions ? '--regions ' + shellWord(regions) : ''} \\
        ${control ? '--control ' + shellWord(control) : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args} \\
        ${args2}
    """

    stub:
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def suffixes = ['cnr', 'bw', 'mosdepth.summary.txt', 'mosdepth.global.dist.txt', 'depth.json', 'depth.html']
    def by_region = regions ? ['mosdepth.region.dist.txt'] : []
    """
    echo -n | gzip > ${shellWord(prefix + '.windows.bed.gz')}
    touch -- ${(suffixes + by_region).collect { suffix -> shellWord(prefix + '.' + suffix) }.join(' ')}
    """
}

// `reference` is the FASTA, or that and its list of ALT contigs. pygpu seeks the list by the FASTA's name.
def linkAltList(reference) {
    def wanted = "${reference[0]}.alt".toString()
    return reference.size() > 1 && reference[1].toString() != wanted ? "ln -sf -- ${shellWord(reference[1].toString() - 'reference/')} ${shellWord(wanted)}" : ''
}

// Each module has its own copy of what follows, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

// A file with one of these would be hidden, or break Nextflow's commands that move it. As a tag, it would break sbatch.
def fileName(id) {
    return id.toString().replaceAll('^[.-]|[/\'"$*?\\[\\]{}\\p{Cntrl}]', '_')
}
