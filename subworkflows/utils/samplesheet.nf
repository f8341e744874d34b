include { realPath                                     } from './checks'
include { checkMates; isInterleaved                    } from './mates'
include { isNamedAfter; mayBeConverted; nameProblem    } from './names'
include { holdsAlignments; readGroupLines; readsFormat } from './read_files'
include { checkRows; readRows                          } from './sheets'

// Returns one [meta, [file, ...]] per sample, its lanes in the sheet's order, or stops the run with every problem.
// `given` are the parameters.
def readSamplesheet(sheet, given) {
    def rows = readRows(sheet, ['fastq_1', 'fastq_2'], ['lane', 'library'], ['bam', 'cram'])
        .collect { row -> row + [lane: row.values.lane] + contents(row.files.values().toList()) }
        .collect { row -> row + [problems: row.problems + laneProblems(row) + alignmentProblems(row) + routeProblems(row, given)] }
    def mates = checkMates(rows.findAll { row -> row.layout })
    def lacks_cram = given.cram_reference && !rows.any { row -> row.format == 'CRAM' } ? ['--cram_reference is given, but no row has a CRAM file'] : []
    checkRows(sheet, rows, repeatedFiles(rows) + conflicts(rows) + mergedByMistake(rows) + mates.problems + severalGenomes(rows) + lacks_cram)
    mates.doubts.each { doubt -> log.warn(doubt) }
    return rows.groupBy { row -> row.sample }.collect { sample, lanes -> [metaOf(sample, lanes), lanes.collectMany { row -> row.files.values() }] }
}

// A row's format and, unless its records say themselves which are mates, its layout.
def contents(files) {
    def formats = files.collect { path -> readsFormat(path) }
    def format = formats.find { each -> holdsAlignments(each) } ?: formats[0]
    def layout = !files || holdsAlignments(format) ? null : files.size() > 1 ? 'paired' : isInterleaved(files[0]) ? 'interleaved' : 'single-end'
    return [format: format, layout: layout]
}

def metaOf(sample, lanes) {
    def layout = lanes.findResult { row -> row.layout }
    def libraries = lanes[0].values.library ? lanes.collect { row -> row.values.library } : null
    // A name for a lane would replace the read groups that its BAM file has.
    def names = lanes[0].lane && (libraries || lanes.every { row -> row.layout }) ? lanes.collect { row -> row.lane } : null
    def optional = [interleaved: layout == 'interleaved', has_cram: lanes.any { row -> row.format == 'CRAM' }, lanes: names, libraries: libraries]
    return [id: sample, single_end: layout == 'single-end'] + optional.findAll { _key, value -> value }
}

// Returns the name of the sample that --control means, or '' if there is no control, or stops the run.
def findControl(samples, control) {
    if (control == null) {
        return ''
    }
    def names = samples.collect { meta, _reads -> meta.id }
    // Before release 26, Nextflow turns `--control 007` into the number 7.
    def meant = names.findAll { name -> control instanceof Number && name.isNumber() ? name.toBigDecimal() == control : name == control.toString() }
    if (meant.size() != 1) {
        error("--control: expected one of the sheet's samples (${names.join(', ')}), found '${control}'" + (meant ? '; give it in quotes in a -params-file' : ''))
    }
    return meant[0]
}

def laneProblems(row) {
    // A misnamed fastq_2 column would otherwise turn pairs into single reads.
    def problems = row.unused.findAll { cell -> cell.value.matches('(?i).*\\.f(ast)?q(\\.(b?gz|bz2|xz|zst))?') }
        .collect { cell -> "column ${cell.column} holds '${cell.value}', but only fastq_1 and fastq_2 are read" }
    def library = row.values.library
    // A SAM header is ASCII, and --read-group takes a backslash and a t for a tab.
    def library_problem = !library || library.matches('[ -~&&[^\\\\]]+') ? null : "library '${library}' must be printable ASCII, with no backslash"
    return problems + [row.values.lane ? nameProblem('lane', row.values.lane) : null, library_problem].findAll()
}

def alignmentProblems(row) {
    if (!holdsAlignments(row.format)) {
        return []
    }
    if (row.files.size() > 1) {
        return ["a ${row.format} file holds both mates, and needs a row of its own, but this row has ${row.files.values()*.name.join(' and ')}"]
    }
    def path = row.files.values().first()
    def groups = readGroupLines(path)
    def samples = groups.findResults { line -> line.find('(?<=\\tSM:)[^\\t]+') }.unique()
    return [
        samples.size() > 1 ? "${path.name} holds the samples ${samples[0]} and ${samples[1]}, which would be merged; part it with `samtools split`, and give each part a row" : null,
        groups.size() > 1 && row.values.library ? "${path.name} has ${groups.size()} read groups, which the column library would replace by one; leave it empty for this sample, or part the file with `samtools split`" : null,
    ].findAll()
}

// These parameters run `pygpu qc`, and pass on the FASTQ files that it writes.
def routeProblems(row, given) {
    def kind = row.layout == 'interleaved' ? 'interleaved pairs' : row.format in ['FASTQ', null] ? null : row.format
    return ['dedup_reads', 'save_trimmed'].findAll { name -> kind && given[name].toString().toBoolean() }.collect { name ->
        "--${name} takes only FASTQ with a file for each mate, but ${row.files.values().first().name} holds ${kind}; without it, the reads are still trimmed and their duplicates marked"
    }
}

def repeatedFiles(rows) {
    def uses = rows.collectMany { row ->
        row.files.findAll { _column, path -> path.exists() }.collect { column, path ->
            [place: "row ${row.number} (${column})", path: realPath(path)]
        }
    }
    return uses.groupBy { use -> use.path.toUriString() }
        .findAll { _path, same -> same.size() > 1 }
        .collect { path, same -> "${same.collect { use -> use.place }.join(' and ')}: the same file, ${path}" }
}

// A date or a round number may be a sound name, but a spreadsheet also makes one such name of several.
def mergedByMistake(rows) {
    return rows.findAll { row -> row.sample && !row.lane && mayBeConverted(row.sample) }.groupBy { row -> row.sample }.values()
        .findAll { same -> same.size() > 1 && !same.every { row -> isNamedAfter(row.files.values(), row.sample) } }
        .collect { same ->
            "rows ${same*.number.join(' and ')}: sample '${same[0].sample}' looks like what a spreadsheet makes of different IDs, and these rows would be merged; restore the IDs or, if the rows are lanes of one sample, add the column lane"
        }
}

// nf-core/methylseq maps each row to its own genome.
def severalGenomes(rows) {
    def firsts = rows.findAll { row -> row.values.genome }.groupBy { row -> row.values.genome.toLowerCase() }.values()*.first()
    return firsts.drop(1).collect { row ->
        "rows ${firsts[0].number} and ${row.number}: the genomes are '${firsts[0].values.genome}' and '${row.values.genome}', but every sample is mapped to --fasta; give each genome a run of its own"
    }
}

// Rows of one sample that disagree with each other.
def conflicts(rows) {
    def samples = rows.findAll { row -> row.sample }.groupBy { row -> row.sample.toLowerCase() }.values()
    return samples.collectMany { lanes ->
        def first = lanes[0]
        lanes.drop(1).findResults { row ->
            def twin = lanes.find { other -> other.lane == row.lane }
            def model = lanes.find { other -> other.layout }
            def problem = disagreement(first, row)
            if (problem) {
                return "rows ${first.number} and ${row.number}: sample '${first.sample}' ${problem}"
            }
            if (row.layout && row.layout != model.layout) {
                def layouts = [model.layout, row.layout].toSorted().reverse()
                return "rows ${model.number} and ${row.number}: sample '${row.sample}' mixes ${layouts.join(' and ')} rows; ${'interleaved' in layouts ? 'give its lanes in one form' : 'fill in fastq_2'}, or use two sample names"
            }
            row.lane && twin != row ? "rows ${twin.number} and ${row.number}: sample '${row.sample}' has lane '${row.lane}' twice" : null
        }
    }
}

def disagreement(first, row) {
    if (row.sample != first.sample) {
        return "is also spelled '${row.sample}'; use one spelling, or names that differ in more than case"
    }
    // These are the columns of nf-core/sarek, whose status is 0 or empty for normal tissue, and 1 for a tumour.
    if (row.values.patient != first.values.patient) {
        return 'belongs to two patients; rows with one name are merged, so give each sample its own'
    }
    if ((row.values.status == '1') != (first.values.status == '1')) {
        return 'is both tumour and normal by its status; rows with one name are merged, so give each sample its own'
    }
    if (!row.values.library != !first.values.library) {
        return 'has a library in one row but not in the other'
    }
    return !row.lane != !first.lane ? 'has a lane in one row but not in the other' : null
}
