// Finds the mates that a sheet of reads has put in the wrong cells. The first reads of the files are the evidence, and
// the files' names count where the reads cannot tell: liver_1.fq and liver_2.fq may be mates, or two lanes.

include { firstRecords } from './read_files'

// Takes the rows of FASTQ and FASTA. Returns [problems, doubts], two lists of messages.
def checkMates(rows) {
    def described = rows.findAll { row -> row.files.fastq_1 }.collect { row ->
        row.files.collect { _column, path -> [row: row.number, sample: row.sample ?: '', name: path.name] + mateByName(path) + firstReads(path) }
    }
    def index_reads = described.flatten().findAll { fastq -> fastq.name.find('_L\\d{3}_I[12][_.]|_I[12]_001\\.') }
        .collect { fastq -> "row ${fastq.row}: ${fastq.name} is named as the index reads, which hold only barcodes; give the R1 and R2 files" }
    def pairs = described.findAll { files -> files.size() == 2 }
    def second_stems = pairs.collect { files -> files[1].stem }.toSet()
    def mispaired = pairs.findResults { files ->
        def problem = pairProblem(files[0], files[1], second_stems)
        problem ? "row ${files[0].row}: ${problem}" : null
    }

    def singles = described.findAll { files -> files.size() == 1 }.flatten()
    // One mate may be mapped as a sample of its own on purpose, but hardly under a name such as liver_R2.
    def parted = partedMates(singles).split { one, other ->
        withoutMate(one.sample).stem == withoutMate(other.sample).stem
    }
    return [
        problems: index_reads + mispaired + parted[0].collect { one, other -> "${areMates(one, other)}, and would be mapped as single reads; put them in one row, as fastq_1 and fastq_2" },
        doubts: parted[1].collect { one, other -> "In the sample sheet, ${areMates(one, other)}, but are mapped as single reads of the samples ${one.sample} and ${other.sample}." },
    ]
}

def areMates(one, other) {
    def evidence = shareReadNames(one, other) ? "their reads' names" : 'their names'
    return "rows ${one.row} and ${other.row}: ${one.name} and ${other.name} are mates, by ${evidence}"
}

// Why two files cannot be fastq_1 and fastq_2, or null. `second_stems` are those of the sheet's whole column fastq_2.
def pairProblem(one, other, second_stems) {
    def both = "${one.name} and ${other.name}"
    if (one.reads && other.reads && !shareReadNames(one, other)) {
        return "${both} are not mates: they start with the reads '${one.reads[0]}' and '${other.reads[0]}'"
    }
    if (one.named_mate && other.named_mate && one.stem != other.stem) {
        def is_proven = shareReadNames(one, other) && !isCounter(one.reads[0])
        if (!is_proven || one.stem in second_stems) {
            return "${both} are not mates, by their names; if they are, name them alike but for the mate's number"
        }
    }
    // Some tools end the names of both mates in /1.
    def by_titles = one.titled_mate && other.titled_mate && one.titled_mate != other.titled_mate
    def mates = by_titles ? [one, other]*.titled_mate : one.stem == other.stem ? [one, other]*.named_mate : [null]
    if (mates.every() && mates[0] > mates[1]) {
        return "the mates are swapped: by ${by_titles ? "its reads' titles" : 'its name'}, ${one.name} in fastq_1 holds read ${mates[0]}"
    }
    return !by_titles && one.bases?.size() > 1 && one.bases == other.bases ? "${both} start with the same sequences, so one is a copy of the other and not its mate" : null
}

// Returns [one, other] for each file of single reads that is the mate of one in an earlier row.
def partedMates(files) {
    // Only files that share a stem or a first read are compared.
    def by_read = files.findAll { fastq -> fastq.reads }.groupBy { fastq -> [fastq.reads[0], isCounter(fastq.reads[0]) ? fastq.sample : null] }
    def groups = files.groupBy { fastq -> fastq.stem }.values() + by_read.values()
    def parted = groups.collectMany { group ->
        group.indexed().findResults { i, other ->
            def one = group.take(i).find { earlier -> arePartedMates(earlier, other) }
            one ? [one, other] : null
        }
    }
    return parted.groupBy { _one, other -> other.row }.values()*.first().toSorted { pair -> pair[1].row }
}

def arePartedMates(one, other) {
    def by_name = one.stem == other.stem && one.named_mate != other.named_mate && one.named_mate && other.named_mate
    if (!one.reads || !other.reads) {
        return by_name && (one.sample == other.sample || one.is_plain && other.is_plain)
    }
    if (one.titled_mate && other.titled_mate) {
        return one.titled_mate != other.titled_mate && (by_name || shareReadNames(one, other))
    }
    if (!shareReadNames(one, other) || one.bases == other.bases) {
        return false
    }
    // Files whose reads are only numbered all share their names.
    return isCounter(one.reads[0]) ? by_name && (one.sample == other.sample || one.is_plain && other.is_plain) : by_name || one.sample == other.sample
}

// Whether a lone file holds pairs: its titles number both mates, or a tenth of its reads are named like one neighbour.
def isInterleaved(path) {
    def start = firstReads(path)
    def twins = start.reads.countBy { name -> name }.count { name, count -> count == 2 && start.reads.lastIndexOf(name) == start.reads.indexOf(name) + 1 }
    return start.mates.containsAll([1, 2]) || twins > 1 && 20 * twins >= start.reads.size()
}

def shareReadNames(one, other) {
    return !one.reads.disjoint(other.reads)
}

def isCounter(read_name) {
    return read_name.matches('\\D*0*[01]?')
}

// What a file's name, or else its folder's, says: named_mate (1 to 3, or null), the stem that mates share, and
// is_plain, which is false for a bare number or letter.
def mateByName(path) {
    def own = withoutMate(path.name.replaceAll('(?i)_val_[12]', ''))
    def folder = withoutMate(path.parent?.name ?: '')
    return own.named_mate || !folder.is_plain ? own : folder + [stem: "${folder.stem}/${path.name}".toString()]
}

def withoutMate(name) {
    def start = '(?i)(?<![a-z0-9])'
    def forms = [
        "(?:${start}(?:r|reads?|mate|end|pair|pe)[_.-]?|(?<=(?-i:[a-z0-9]))(?-i:R))[123](?![a-z0-9])",
        "${start}(?:fwd?|forward|left|re?v|reverse|right)(?![a-z0-9])",
        "${start}(?<!(?:lane|rep|replicate|run|part|chunk|batch)[_.-])(?:[123][pu]?|[fr])(?![a-z0-9])",
    ]
    def form = forms.find { pattern -> name.find(pattern) }
    if (!form) {
        return [named_mate: null, stem: name, is_plain: false]
    }
    def mark = name.findAll(form).last()
    def digit = mark.find('[123]')
    def mate = digit ? digit.toInteger() : mark.toLowerCase().startsWith('r') ? 2 : 1
    def stem = name.replaceFirst("^(.*)(?:${form})", '$1#').replaceFirst('(?i)\\.f(ast)?[qa](\\.(b?gz|bz2|xz|zst))?$', '')
    return [named_mate: mate, stem: stem, is_plain: form != forms.last()]
}

// The names, without a mate's number, and the bases of a file's first reads; the mates' numbers in their titles; and
// titled_mate: the one that they all have, or null. The lists are empty for a file that cannot be read here.
def firstReads(path) {
    def records = firstRecords(path)
    def titles = records.collect { record -> record[0] }
    // As in name/2, Illumina's `name 2:N:0:ACGT`, and SRR1.7.2 from fastq-dump.
    def mate_number = '/([1-4])(?![0-9])|(?<=[\\s_])([1-4])(?=:[YN]:)|(?<=^[SED]RR\\d{1,12}\\.\\d{1,12})\\.([1-4])(?!\\S)'
    def mates = titles.collect { title -> title.find(mate_number)?.find('\\d')?.toInteger() }.unique()
    // Other suffixes, such as _2 or .2, show as an ending that all the names have.
    def names = titles.collect { title -> title.replaceAll(mate_number, '').find('\\S*') }
    def has_suffix = names.collect { name -> name.find('[._:#-][12]$') }.unique().with { endings -> endings.size() == 1 && endings[0] }
    return [
        reads: has_suffix ? names.collect { name -> name.dropRight(2) } : names,
        bases: records.collect { record -> record[1] },
        mates: mates,
        titled_mate: mates.size() == 1 ? mates[0] : null,
    ]
}
