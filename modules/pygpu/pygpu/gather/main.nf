process PYGPU_GATHER {
    tag "${fileName(meta.id)}"
    label 'process_high'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    // Each shard gets its own folder, because they may share a name.
    tuple val(meta), path(shards, stageAs: 'shards?/*', arity: '1..*')
    tuple val(meta2), path(fasta, stageAs: 'reference/*')
    val output_fmt

    output:
    tuple val(meta), path("*.bam"), emit: bam, optional: true
    tuple val(meta), path("*.bai"), emit: bai, optional: true
    tuple val(meta), path("*.csi"), emit: csi, optional: true
    tuple val(meta), path("*.cram"), emit: cram, optional: true
    tuple val(meta), path("*.crai"), emit: crai, optional: true
    tuple val(meta), path("*.duplicate_metrics.txt"), emit: duplicate_metrics, optional: true
    tuple val(meta), path("*.flagstat"), emit: flagstat
    tuple val(meta), path("*.mapping.json"), emit: json
    tuple val(meta), path("*.qc.json"), emit: qc_json, optional: true
    tuple val(meta), path("*.mapping.html"), emit: html
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu
    tuple val(meta), path("*_{PE,SE}_report.txt"), emit: bismark_report, optional: true
    tuple val(meta), path("*.windows.bed.gz"), emit: depth_bed, optional: true
    tuple val(meta), path("*.cnr"), emit: depth_cnr, optional: true
    tuple val(meta), path("*.bw"), emit: depth_bigwig, optional: true
    tuple val(meta), path("*.mosdepth.summary.txt"), emit: depth_summary_txt, optional: true
    tuple val(meta), path("*.mosdepth.global.dist.txt"), emit: depth_global_txt, optional: true
    tuple val(meta), path("*.mosdepth.region.dist.txt"), emit: depth_regions_txt, optional: true
    tuple val(meta), path("*.depth.json"), emit: depth_json, optional: true
    tuple val(meta), path("*.depth.html"), emit: depth_html, optional: true

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def args2 = task.ext.args2 ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    // On a GPU the sort buffer is device memory, which task.memory does not describe.
    def memory = task.memory && !task.accelerator ? "--memory ${task.memory.toMega().intdiv(4)}M" : ''
    // The regions are staged with the shards.
    def regions = "${args} ${args2}".toString().find('(?<=--depth-regions[ =][\'"]?)shards\\d+/')
    def parts = shards.findAll { path -> !regions || !path.toString().startsWith(regions) }
    """
    pygpu gather \\
        ${shellWord(fasta)} \\
        ${parts.collect { shard -> shellWord(shard) }.join(' ')} \\
        -o ${shellWord(prefix + '.' + checkFormat(output_fmt))} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${memory} \\
        ${args} \\
        ${args2}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def bam_index = args.contains('--csi') ? 'bam.csi' : 'bam.bai'
    def suffixes = checkFormat(output_fmt) == 'cram' ? ['cram', 'cram.crai'] : ['bam', bam_index]
    def metrics = ['flagstat', 'mapping.json', 'mapping.html', 'duplicate_metrics.txt']
    """
    ${touchDepth(prefix, "${args} ${task.ext.args2}")}
    touch -- ${(suffixes + metrics).collect { suffix -> shellWord(prefix + '.' + suffix) }.join(' ')}
    """
}

// Both formats' outputs are optional, so another format would finish without an error and emit no alignments.
def checkFormat(output_fmt) {
    if (!(output_fmt.toString() in ['bam', 'cram'])) {
        error("PYGPU_GATHER: output_fmt must be 'bam' or 'cram', found '${output_fmt}'.")
    }
    return output_fmt
}

// The files that `--depth` writes, for a stub.
def touchDepth(prefix, args) {
    def words = args.toString().tokenize(' =')
    def by_region = '--depth-regions' in words ? ['mosdepth.region.dist.txt'] : []
    def suffixes = ['cnr', 'bw', 'mosdepth.summary.txt', 'mosdepth.global.dist.txt', 'depth.json', 'depth.html'] + by_region
    def files = suffixes.collect { suffix -> shellWord(prefix + '.' + suffix) }.join(' ')
    return '--depth' in words ? "echo -n | gzip > ${shellWord(prefix + '.windows.bed.gz')}; touch -- ${files}" : ''
}

// Each module has its own copy of what follows, since `nf-core modules install` takes only the module's folder.
def shellWord(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

// A file with one of these would be hidden, or break Nextflow's commands that move it. As a tag, it would break sbatch.
def fileName(id) {
    return id.toString().replaceAll('^[.-]|[/\'"$*?\\[\\]{}\\p{Cntrl}]', '_')
}
