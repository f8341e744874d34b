process PYGPU_MAP {
    tag "${fileName(meta.id)}"
    label 'process_high'
    label 'process_gpu'
    label 'gpu'

    conda "${moduleDir}/environment.yml"

    input:
    // Each file of reads gets its own folder, because files of different lanes may share a name.
    tuple val(meta), path(reads, stageAs: 'reads?/*', arity: '1..*')
    tuple val(meta2), path(fasta, stageAs: 'reference/*', arity: '1..2')
    tuple val(meta3), path(index, stageAs: 'index')
    val output_fmt

    output:
    tuple val(meta), path("*.bam"), emit: bam, optional: true
    tuple val(meta), path("*.bai"), emit: bai, optional: true
    tuple val(meta), path("*.csi"), emit: csi, optional: true
    tuple val(meta), path("*.cram"), emit: cram, optional: true
    tuple val(meta), path("*.crai"), emit: crai, optional: true
    tuple val(meta), path("*.duplicate_metrics.txt"), emit: duplicate_metrics, optional: true
    tuple val(meta), path("*.flagstat"), emit: flagstat, optional: true
    tuple val(meta), path("*.mapping.json"), emit: json, optional: true
    tuple val(meta), path("*.qc.json"), emit: qc_json, optional: true
    tuple val(meta), path("*.mapping.html"), emit: html, optional: true
    tuple val("${task.process}"), val('pygpu'), eval("pygpu --version | sed 's/^pygpu //'"), topic: versions, emit: versions_pygpu
    tuple val(meta), path("*_{PE,SE}_report.txt"), emit: bismark_report, optional: true
    tuple val(meta), path("*.shard"), emit: shard, optional: true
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
    // What does not fit on the card waits in main memory. A scheduler that only polls a job's memory shows pygpu no limit.
    def host_memory = task.memory && task.accelerator ? "--host-memory ${task.memory.toMega().intdiv(2)}M" : ''
    def cards = task.executor == 'slurm' && task.accelerator?.request > 1 ? "--gpus ${task.accelerator.request}" : ''
    // A CRAM's reference and the regions are staged with the reads, where their names cannot clash with the FASTA's.
    def others = "${args} ${args2}".toString().findAll('(?<=--(?:cram-reference|depth-regions)[ =][\'"]?)reads\\d+/')
    def lanes = reads.findAll { path -> !others.any { folder -> path.toString().startsWith(folder) } }
    """
    ${linkAltList(fasta)}
    pygpu map \\
        ${shellWord(fasta[0])} \\
        ${lanes.collect { path -> shellWord(path) }.join(' ')} \\
        -o ${shellWord(prefix + '.' + checkFormat(output_fmt))} \\
        --sample ${shellWord(meta.id)} \\
        --no-merge \\
        ${meta.single_end ? '--single-end' : ''} \\
        ${index ? '--index index' : ''} \\
        --device ${task.accelerator ? 'cuda' : 'cpu'} \\
        --threads ${task.cpus} \\
        ${memory} \\
        ${host_memory} \\
        ${cards} \\
        ${args} \\
        ${args2}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ?: fileName(meta.id)
    def bam_index = args.contains('--csi') ? 'bam.csi' : 'bam.bai'
    def suffixes = checkFormat(output_fmt) == 'cram' ? ['cram', 'cram.crai'] : ['bam', bam_index]
    def duplicates = args.tokenize().any { word -> word in ['--no-mark-duplicates', '--rrbs'] } ? [] : ['duplicate_metrics.txt']
    def metrics = ['flagstat', 'mapping.json', 'mapping.html'] + duplicates + (args.tokenize().contains('--qc') ? ['mapping.qc.json'] : [])
    def is_single = meta.single_end || reads.size() == 1 && !"${args} ${task.ext.args2}".tokenize().contains('--interleaved')
    def bismark = args.contains('--bisulfite') ? shellWord(prefix + '_bismark' + (is_single ? '_SE' : '_PE') + '_report.txt') : ''
    def is_shard = output_fmt.toString() == 'shard'
    """
    ${touchDepth(prefix, "${args} ${task.ext.args2}")}
    touch -- ${(is_shard ? ['shard'] : suffixes + metrics).collect { suffix -> shellWord(prefix + '.' + suffix) }.join(' ')} ${is_shard ? '' : bismark}
    """
}

// Every format's outputs are optional, so another format would finish without an error and emit no alignments.
def checkFormat(output_fmt) {
    if (!(output_fmt.toString() in ['bam', 'cram', 'shard'])) {
        error("PYGPU_MAP: output_fmt must be 'bam', 'cram' or 'shard', found '${output_fmt}'.")
    }
    return output_fmt
}

// `reference` is the FASTA, or that and its list of ALT contigs. pygpu seeks the list by the FASTA's name.
def linkAltList(reference) {
    def wanted = "${reference[0]}.alt".toString()
    return reference.size() > 1 && reference[1].toString() != wanted ? "ln -sf -- ${shellWord(reference[1].toString() - 'reference/')} ${shellWord(wanted)}" : ''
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
