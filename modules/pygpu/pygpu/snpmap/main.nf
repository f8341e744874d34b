process PYGPU_SNPMAP {
    tag "${fileName(meta.id)}"
    label 'process_medium'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    tuple val(meta), path(flanks, stageAs: 'flanks/*'), path(old_fasta, stageAs: 'old_reference/*')
    tuple val(meta2), path(fasta, stageAs: 'reference/*', arity: '1..2')
    tuple val(meta3), path(index, stageAs: 'index')

    output:
    tuple val(meta), path("*.vcf.gz"), emit: vcf
    tuple val(meta), path("*.vcf.gz.{tbi,csi}"), emit: index
    tuple val(meta), path("*.tsv"), emit: tsv
    tuple val(meta), path("*.{update-chr,update-map,flip,flip-top,flip-plus,flip-flanks,exclude}.txt"), emit: plink
    tuple val(meta), path("*.snpmap.json"), emit: json
    tuple val(meta), path("*.snpmap.html"), emit: html
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    """
    ${linkAltList(fasta)}
    pygpu snpmap \\
        ${shellWord(fasta[0])} \\
        ${shellWord(flanks)} \\
        -o ${shellWord(prefix)} \\
        --sample ${shellWord(meta.id)} \\
        ${index ? '--index index' : ''} \\
        ${old_fasta ? '--old-reference ' + shellWord(old_fasta) : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${args} \\
        ${args2}
    """

    stub:
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def lists = ['update-chr.txt', 'update-map.txt', 'flip.txt', 'exclude.txt']
    def suffixes = ['vcf.gz.tbi', 'tsv', 'snpmap.json', 'snpmap.html'] + lists
    """
    echo -n | gzip > ${shellWord(prefix + '.vcf.gz')}
    touch -- ${suffixes.collect { suffix -> shellWord(prefix + '.' + suffix) }.join(' ')}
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
