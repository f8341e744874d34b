// What the start of a file of reads shows. Only local files are opened, and only plain or gzip ones can be read.

// 'FASTQ', 'FASTA', 'BAM', 'CRAM' or 'SAM': by the content or, if that cannot be read, by the name.
def readsFormat(path) {
    def start = firstText(path, 64)
    def by_content = [BAM: 'BAM\\x01', CRAM: 'CRAM', SAM: '@(HD|SQ|RG|PG|CO)\\t', FASTA: '\\s*>', FASTQ: '\\s*@'].find { _format, pattern -> start.find('^' + pattern) }
    def by_name = [BAM: 'u?bam', CRAM: 'cram', SAM: 'sam', FASTA: 'fa|fna|fasta'].find { _format, suffix -> path.name.matches("(?i).*\\.(${suffix})(\\.(b?gz|bz2|xz|zst))?") }
    return (by_content ?: by_name)?.key ?: 'FASTQ'
}

def holdsAlignments(format) {
    return format in ['BAM', 'CRAM', 'SAM']
}

// [title, bases] for each of the first reads of FASTQ or FASTA.
def firstRecords(path) {
    def text = firstText(path, 8192)
    if (text.startsWith('>')) {
        return text.drop(1).split('\\n>').collect { record -> record.readLines() }.findAll { lines -> lines.size() > 1 }.collect { lines -> [lines[0], lines.drop(1).join('')] }
    }
    def records = text.readLines().collate(4, false).takeWhile { record -> record[0].startsWith('@') && record[2].startsWith('+') }
    return records.collect { record -> [record[0].drop(1), record[1]] }
}

// Whether the first reads have RX tags, names that end in bases which vary, or more values than misread indexes explain
// in places where those are usual.
def showsUmis(path) {
    def titles = firstRecords(path).collect { record -> record[0] }
    def endings = titles.collect { title -> title.findAll('\\S+').take(2).findAll { word -> !word.find('^(\\d:[YN]|\\w\\w:Z):') }.findResult { word -> word.find('[:_][ACGTNr+-]{4,}(?=(/[12])?$)') } }
    def others = titles.collect { title -> title.findAll('(?<=[#|+\\s]|\\d:[YN]:\\d{1,5}:)[ACGT][ACGT+-]{3,}(?=(/[12])?(\\s|$))') }
    return titles.any { title -> title.find('\\sRX:Z:') } || endings.findAll().unique().size() > 2 || others.unique().size() > Math.max(4, titles.size().intdiv(4))
}

// The distinct @RG lines in the header of BAM, CRAM or SAM.
def readGroupLines(path) {
    // The header is a CRAM's first block, which follows 26 bytes and a few numbers, and may be gzip.
    def start = new String(firstBytes(path, 0, 96), 'ISO-8859-1')
    def block = start.startsWith('CRAM') ? start.indexOf('\u001f\u008b\u0008', 26) : 0
    def header = new String(firstBytes(path, Math.max(block, 0), 4 * 1024 * 1024), 'UTF-8')
    // A line starts after a newline or the header's length. An @PG line may quote one.
    return header.findAll('(?<![^\\n\\x00])@RG\\t[^\\r\\n\\x00]*').unique()
}

def firstText(path, size) {
    return new String(firstBytes(path, 0, size), 'UTF-8').replace('\uFEFF', '')
}

// Decompressed, if there is gzip at the offset.
def firstBytes(path, offset, size) {
    if (path.scheme != 'file' || !path.isFile()) {
        return ''.bytes
    }
    try {
        def is_gzip = path.withInputStream { stream -> stream.skip(offset) == offset && stream.read() == 0x1f }
        return path.withInputStream { stream ->
            stream.skip(offset)
            def content = is_gzip ? new java.util.zip.GZIPInputStream(stream) : stream
            content.readNBytes(size)
        }
    }
    catch (java.io.IOException _cause) {
        return ''.bytes
    }
}
