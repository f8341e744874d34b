// Reads a sheet of samples and their files, as people save it. samplesheet.nf and networks.nf give it meaning.

include { looseName; pathProblem; stopOnProblems } from './checks'
include { sampleProblem                          } from './names'

// Returns a map for each row that is not empty. The columns `sample` and the first of `file_columns` are required.
// Where a row lacks that file, it may be in one of the `stand_ins`.
//   number: as in the file     sample: its name     values: by the column's loose name     files: paths by column
//   unused: [column, value] for each value in a column that is not read     problems: of this row alone
def readRows(sheet, file_columns, text_columns, stand_ins) {
    def lines = readLines(sheet)
    def required = ['sample', file_columns[0]]
    def leading = file_columns.take(1) + stand_ins
    def first = lines.take(100).find { line -> leading.any { column -> isHeader(line.text, ['sample', column]) } }
    stopOnSheet(sheet, first ? [] : ["row ${lines[0].number}: expected a header with the columns ${required.join(' and ')}, found '${lines[0].text.take(100)}'"])

    def separator = [',', ';', '\t'].max { candidate -> first.text.count(candidate) }
    def rows = lines.collect { line -> line + [cells: splitCells(line.text, separator)] }
    def below = rows.findAll { row -> row.number >= first.number }
    def header = below[0].cells ?: []
    def used = (['sample'] + file_columns + text_columns).collect { column -> looseName(column) }
    def problems = header.findAll { column -> looseName(column) in used + stand_ins }.groupBy { column -> looseName(column) }.values()
        .findAll { same -> same.size() > 1 }
        .collect { same -> "row ${first.number}: the column ${same[0]} appears ${same.size()} times" }
    problems += below.findAll { row -> row.cells == null }
        .collect { row -> "row ${row.number}: a quoted value does not end at a separator on the same line" }

    // Sorting a sheet can put samples above its header, and they must not pass for a title.
    def titles = rows.take(rows.size() - below.size())
    def position = header.findIndexOf { column -> looseName(column) in leading.collect { name -> looseName(name) } }
    problems += titles.findAll { row -> row.cells?.getAt(position)?.matches('.*\\.[A-Za-z]\\w*') }
        .collect { row -> "row ${row.number}: it names a file, but is above the header in row ${first.number}" }
    stopOnSheet(sheet, problems ?: below.size() > 1 ? [] : ['it has a header but no samples'])
    if (titles) {
        log.warn("The header of the sample sheet is in row ${first.number}, and the rows above it are not used.")
    }
    return below.drop(1).collect { row -> describeRow(row, header, used, file_columns, stand_ins, sheet) }
}

// Stops the run with the rows' own problems and `others`, or else says what is not used.
def checkRows(sheet, rows, others) {
    stopOnSheet(sheet, rows.collectMany { row -> row.problems.collect { problem -> "row ${row.number}: ${problem}" } } + others)
    def ignored = rows.collectMany { row -> row.unused*.column }.unique()
    if (ignored) {
        log.warn("These columns of the sample sheet are not used: ${ignored.join(', ')}")
    }
}

def isHeader(text, required) {
    return text.split('[,;\\t]').collect { title -> looseName(title) }.containsAll(required.collect { column -> looseName(column) })
}

def stopOnSheet(sheet, problems) {
    stopOnProblems("The sample sheet ${sheet.toUriString()} cannot be used:", problems)
}

// Returns [number, text] for each line but the empty ones and Excel's `sep=;`.
def readLines(sheet) {
    stopOnSheet(sheet, sheet.size() > 16 * 1024 * 1024 ? ['it is over 16 MB; --input takes a table that names the files, and not the reads'] : [])
    def lines = readText(sheet).readLines().withIndex()
        .collect { text, i -> [number: i + 1, text: text] }
        .findAll { line -> !line.text.matches('("?sep=)?[\\h,;"]*') }
    stopOnSheet(sheet, lines ? [] : ['it is empty'])
    return lines
}

def readText(sheet) {
    try {
        return sheet.getText('UTF-8').replace('\uFEFF', '')
    }
    catch (java.nio.charset.CharacterCodingException _cause) {
        stopOnSheet(sheet, ['it is not UTF-8 text; in a spreadsheet program, save it as "CSV UTF-8"'])
    }
}

// Returns null for a line with a misplaced quote. Nextflow's splitCsv would lose the row numbers, and rejects "".
def splitCells(line, separator) {
    def text = line + separator
    def pattern = '\\G *+(?:"((?:[^"]|"")*+)" *|(?!")([^,]*)),'.replace(',', separator)
    def cells = text.findAll(pattern) { whole, quoted, plain -> [whole: whole, value: plain ?: quoted?.replace('""', '"') ?: ''] }
    return cells*.whole.join('') == text ? cells.collect { cell -> cell.value.replaceAll('^\\h+|\\h+$', '') } : null
}

def describeRow(row, header, used, file_columns, stand_ins, sheet) {
    def cells = row.cells.take(header.size()).withIndex()
        .collect { value, i -> [column: header[i] ?: "${i + 1}".toString(), value: value] }
        .findAll { cell -> cell.value }
    def values = cells.collectEntries { cell -> [looseName(cell.column), cell.value] }
    def leading = values[looseName(file_columns[0])] ? file_columns.take(1) : stand_ins.findAll { column -> values[looseName(column)] }
    def texts = (leading + file_columns.drop(1)).collectEntries { column -> [column, values[looseName(column)]] }.findAll { _column, text -> text }
    def files = texts.collectEntries { column, text -> [column, locate(text, sheet, row.number)] }
    def surplus = row.cells.drop(header.size()).find()
    def problems = [
        surplus ? "there are more values than columns, from '${surplus}' on" : null,
        values.sample ? sampleProblem(values.sample, files.values()) : 'sample is empty',
        leading ? null : "${file_columns[0]} is empty",
    ]
    problems += files.collect { column, path ->
        def problem = pathProblem(path, 'file')
        // nf-core's pipelines start a relative path at the folder of the launch.
        def elsewhere = problem && !path.exists() && file(texts[column], glob: false).exists()
        problem ? "${column} ${problem}${elsewhere ? "; a relative path starts at the sheet's folder" : ''}" : null
    }
    def unused = cells.findAll { cell -> !(looseName(cell.column) in used + leading) }
    return [number: row.number, sample: values.sample, values: values, files: files, unused: unused, problems: problems.findAll()]
}

def locate(text, sheet, number) {
    try {
        return text.startsWith('/') || text.contains('://') ? file(text, glob: false) : sheet.resolveSibling(text)
    }
    catch (java.nio.file.InvalidPathException cause) {
        error("Row ${number} of ${sheet.toUriString()}: ${cause.message}. Paths beyond ASCII need a UTF-8 locale, such as LC_ALL=C.UTF-8.")
    }
}
