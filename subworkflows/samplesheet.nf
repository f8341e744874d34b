include { looseName; pathProblem; stopOnProblems } from './checks'

// Returns one [meta, [fastq, ...]] per sample, its lanes in the sheet's order, or stops the run with every problem.
def readSamplesheet(sheet) {
    def subject = "The sample sheet ${sheet.toUriString()} cannot be used:"
    def table = readTable(sheet, subject, ['sample', 'fastq_1'], ['lane', 'fastq_2'])
    def rows = table.rows.collect { row -> describeRow(row, table.header, sheet) }
    stopOnProblems(subject, rows.collectMany { row -> rowProblems(row) } + repeatedFiles(rows) + conflicts(rows))

    def ignored = table.header.findAll { column -> column && rows.any { row -> column in row.unused*.column } }
    if (ignored) {
        log.warn("These columns of the sample sheet are not used: ${ignored.join(', ')}")
    }
    return rows.groupBy { row -> row.sample }.collect { sample, lanes ->
        def meta = [id: sample, single_end: !lanes[0].files.fastq_2]
        def names = lanes[0].lane ? [lanes: lanes.collect { row -> row.lane }] : [:]
        [meta + names, lanes.collectMany { row -> row.files.values() }]
    }
}

def isUsed(column) {
    return looseName(column) in ['sample', 'lane', 'fastq1', 'fastq2']
}

def readText(sheet, subject) {
    try {
        return sheet.getText('UTF-8').replace('\uFEFF', '')
    }
    catch (java.nio.charset.CharacterCodingException _cause) {
        stopOnProblems(subject, ['it is not UTF-8 text; save it as "CSV UTF-8"'])
    }
}

// Returns [header: [column, ...], rows: [[number, cells], ...]] without the empty rows, numbered as in the file.
def readTable(sheet, subject, required, optional) {
    def lines = readText(sheet, subject).readLines().withIndex()
        .collect { text, i -> [number: i + 1, text: text] }
        .findAll { line -> !line.text.matches('[\\h,;"]*') }
    stopOnProblems(subject, lines ? [] : ['it is empty'])

    def separator = [',', ';', '\t'].max { candidate -> lines[0].text.count(candidate) }
    def rows = lines.collect { line -> [number: line.number, cells: splitCells(line.text, separator)] }
    def header = rows[0].cells ?: []
    def columns = header.collect { column -> looseName(column) }
    def used = (required + optional).collect { column -> looseName(column) }
    if (!columns.containsAll(used.take(required.size()))) {
        stopOnProblems(subject, ["row ${lines[0].number}: expected a header with the columns ${required.join(' and ')}, found '${lines[0].text.take(100)}'"])
    }

    def problems = header.findAll { column -> looseName(column) in used }.groupBy { column -> looseName(column) }.values()
        .findAll { same -> same.size() > 1 }
        .collect { same -> "row ${lines[0].number}: the column ${same[0]} appears ${same.size()} times" }
    problems += rows.findAll { row -> row.cells == null }
        .collect { row -> "row ${row.number}: a quoted value does not end at a separator on the same line" }
    stopOnProblems(subject, rows.size() > 1 ? problems : ['it has a header but no samples'])
    return [header: header, rows: rows.drop(1)]
}

// Returns null for a line with a misplaced quote. Nextflow's splitCsv would lose the row numbers, and rejects "".
def splitCells(line, separator) {
    def text = line + separator
    def pattern = '\\G *+(?:"((?:[^"]|"")*+)" *|(?!")([^,]*)),'.replace(',', separator)
    def cells = text.findAll(pattern) { whole, quoted, plain -> [whole: whole, value: plain ?: quoted?.replace('""', '"') ?: ''] }
    return cells*.whole.join('') == text ? cells.collect { cell -> cell.value.replaceAll('^\\h+|\\h+$', '') } : null
}

def describeRow(row, header, sheet) {
    def cells = row.cells.withIndex().collect { value, i -> [column: header[i] ?: '', position: i + 1, value: value] }
        .findAll { cell -> cell.value }
    def values = cells.collectEntries { cell -> [looseName(cell.column), cell.value] }
    def files = [fastq_1: values.fastq1, fastq_2: values.fastq2].findAll { _column, text -> text }
    return [
        number: row.number,
        sample: values.sample,
        lane: values.lane,
        patient: values.patient,
        files: files.collectEntries { column, text -> [column, locate(text, sheet, row.number)] },
        unused: cells.findAll { cell -> !isUsed(cell.column) },
        surplus: row.cells.drop(header.size()).findAll(),
    ]
}

def locate(text, sheet, number) {
    try {
        return text.startsWith('/') || text.contains('://') ? file(text, glob: false) : sheet.resolveSibling(text)
    }
    catch (java.nio.file.InvalidPathException cause) {
        error("Row ${number} of ${sheet.toUriString()}: ${cause.message}. Paths beyond ASCII need a UTF-8 locale, such as LC_ALL=C.UTF-8.")
    }
}

// Names become those of files and read groups.
def nameProblem(column, name) {
    def fits = name.matches('[A-Za-z0-9][A-Za-z0-9._+-]*(?<![.])')
    return fits ? null : "${column} '${name}' must start with a letter or digit, hold only A-Z a-z 0-9 . _ + - and not end in a dot"
}

def rowProblems(row) {
    if (row.surplus) {
        return ["row ${row.number}: there are more values than columns, from '${row.surplus[0]}' on"]
    }
    def problems = [sample: row.sample, fastq_1: row.files.fastq_1].findResults { column, value ->
        value == null ? "${column} is empty" : null
    }
    problems += [sample: row.sample, lane: row.lane].findResults { column, name -> name ? nameProblem(column, name) : null }
    problems += row.files.findResults { column, path ->
        def problem = pathProblem(path, 'file')
        problem ? "${column} ${problem}" : null
    }
    // A misnamed fastq_2 column would otherwise turn pairs into single reads.
    problems += row.unused.findAll { cell -> cell.value.matches('(?i).*\\.f(ast)?q(\\.b?gz)?') }
        .collect { cell -> "column ${cell.column ?: cell.position} holds '${cell.value}', but only fastq_1 and fastq_2 are read" }
    return problems.collect { problem -> "row ${row.number}: ${problem}" }
}

def repeatedFiles(rows) {
    def uses = rows.collectMany { row ->
        row.files.findAll { _column, path -> path.exists() }.collect { column, path ->
            [place: "row ${row.number} (${column})", path: path.scheme == 'file' ? path.toRealPath() : path]
        }
    }
    return uses.groupBy { use -> use.path.toUriString() }
        .findAll { _path, same -> same.size() > 1 }
        .collect { path, same -> "${same.collect { use -> use.place }.join(' and ')}: the same file, ${path}" }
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
    if (row.patient != first.patient) {
        return 'belongs to two patients; rows with one name are merged, so give each sample its own'
    }
    if (!row.files.fastq_2 != !first.files.fastq_2) {
        return 'mixes single-end and paired rows; fill in fastq_2, or use two sample names'
    }
    return !row.lane != !first.lane ? 'has a lane in one row but not in the other' : null
}
