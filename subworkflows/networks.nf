include { looseName; pathProblem; stopOnProblems } from './checks'
include { metaOfFile                             } from './names'
include { locate; nameProblem; readTable         } from './samplesheet'

// Returns one [meta, network, labels or []] per network, or stops the run with every problem.
// `input` is a network or a sheet of them, and `labels` is the file for those that name none, or null.
def readNetworks(input, labels) {
    if (!isSheet(input)) {
        return [[metaOfFile(input, 'network'), input, labels ?: []]]
    }
    def subject = "The sample sheet ${input.toUriString()} cannot be used:"
    def table = readTable(input, subject, ['sample', 'network'], ['labels'])
    def columns = table.header.collect { column -> looseName(column) }
    def rows = table.rows.collect { row ->
        def values = [columns, row.cells].transpose().findAll { _column, value -> value }.collectEntries()
        def files = values.subMap(['network', 'labels']).collectEntries { column, text -> [column, locate(text, input, row.number)] }
        [number: row.number, sample: values.sample, files: files, surplus: row.cells.drop(columns.size()).findAll()]
    }
    stopOnProblems(subject, rows.collectMany { row -> networkProblems(row, rows).collect { problem -> "row ${row.number}: ${problem}" } })

    def ignored = table.header.findAll { column -> column && !(looseName(column) in ['sample', 'network', 'labels']) }
    if (ignored) {
        log.warn("These columns of the sample sheet are not used: ${ignored.join(', ')}")
    }
    return rows.collect { row -> [[id: row.sample], row.files.network, row.files.labels ?: labels ?: []] }
}

// A network may be CSV too, and large or binary, so only the titles at its start are looked at.
def isSheet(path) {
    def start = path.withInputStream { stream -> new String(stream.readNBytes(4096), 'UTF-8') }
    def titles = start.readLines().find { line -> looseName(line) }?.split('[,;\\t]') ?: []
    return titles.collect { title -> looseName(title) }.containsAll(['sample', 'network'])
}

def networkProblems(row, rows) {
    def twin = rows.find { other -> other.sample?.toLowerCase() == row.sample?.toLowerCase() }
    def problems = [
        row.surplus ? "there are more values than columns, from '${row.surplus[0]}' on" : null,
        row.sample ? nameProblem('sample', row.sample) : 'sample is empty',
        row.sample && twin != row ? "sample '${row.sample}' is in row ${twin.number} too; give each network its own name" : null,
        row.files.network != null ? null : 'network is empty',
    ]
    return problems.findAll() + row.files.findResults { column, path ->
        def problem = pathProblem(path, 'file')
        problem ? "${column} ${problem}" : null
    }
}
