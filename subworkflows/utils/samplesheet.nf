include { realPath                                  } from './checks'
include { checkMates                                } from './mates'
include { isNamedAfter; mayBeConverted; nameProblem } from './names'
include { checkRows; readRows                       } from './sheets'

// Returns one [meta, [fastq, ...]] per sample, its lanes in the sheet's order, or stops the run with every problem.
def readSamplesheet(sheet) {
    def rows = readRows(sheet, ['fastq_1', 'fastq_2'], ['lane', 'library']).collect { row ->
        row + [lane: row.values.lane, problems: row.problems + laneProblems(row)]
    }
    def mates = checkMates(rows)
    checkRows(sheet, rows, repeatedFiles(rows) + conflicts(rows) + mergedByMistake(rows) + mates.problems + severalGenomes(rows))
    mates.doubts.each { doubt -> log.warn(doubt) }
    return rows.groupBy { row -> row.sample }.collect { sample, lanes ->
        def meta = [id: sample, single_end: !lanes[0].files.fastq_2]
        def names = lanes[0].lane ? [lanes: lanes.collect { row -> row.lane }] : [:]
        def libraries = lanes[0].values.library ? [libraries: lanes.collect { row -> row.values.library }] : [:]
        [meta + names + libraries, lanes.collectMany { row -> row.files.values() }]
    }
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
            def problem = disagreement(first, row)
            if (problem) {
                return "rows ${first.number} and ${row.number}: sample '${first.sample}' ${problem}"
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
    if (!row.files.fastq_2 != !first.files.fastq_2) {
        return 'mixes single-end and paired rows; fill in fastq_2, or use two sample names'
    }
    if (!row.values.library != !first.values.library) {
        return 'has a library in one row but not in the other'
    }
    return !row.lane != !first.lane ? 'has a lane in one row but not in the other' : null
}
