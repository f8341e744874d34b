include { metaOfFile                    } from './names'
include { checkRows; isHeader; readRows } from './sheets'

// Returns one [meta, network, labels or []] per network, or stops the run with every problem.
// `input` is a network or a sheet of them, and `labels` is the file for those that name none, or null.
def readNetworks(input, labels) {
    if (!isSheet(input)) {
        return [[metaOfFile(input, 'network'), input, labels ?: []]]
    }
    def rows = readRows(input, ['network', 'labels'], [], [])
    def repeated = rows.findAll { row -> row.sample }.groupBy { row -> row.sample.toLowerCase() }.values().collectMany { same ->
        same.drop(1).collect { row -> "row ${row.number}: sample '${row.sample}' is in row ${same[0].number} too; give each network its own name" }
    }
    checkRows(input, rows, repeated)
    return rows.collect { row -> [[id: row.sample], row.files.network, row.files.labels ?: labels ?: []] }
}

// A network may be CSV too, and large or binary, so only its start is looked at.
def isSheet(path) {
    def start = path.withInputStream { stream -> new String(stream.readNBytes(4096), 'UTF-8') }
    return start.readLines().any { line -> isHeader(line, ['sample', 'network']) }
}
