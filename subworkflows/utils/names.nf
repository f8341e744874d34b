// What may name files and read groups.

include { stamp } from './stamps'

def nameProblem(column, name) {
    def fits = name.matches('[A-Za-z0-9][A-Za-z0-9._+-]*(?<![.])')
    return fits ? null : "${column} '${name}' must start with a letter or digit, hold only A-Z a-z 0-9 . _ + - and not end in a dot"
}

// A sample's name, which a spreadsheet may have taken for a number or a date. `files` are those of its row.
def sampleProblem(name, files) {
    def month = '(Jan|Feb|Mar|Mrz|Apr|May|Mai|Jun|Jul|Aug|Sept?|Oct|Okt|Nov|Dec|Dez)'
    def forms = [
        'a number that a spreadsheet has rounded': '\\d([.,]\\d+)?[Ee](\\+\\d+|-\\d\\d+)',
        'a date that a spreadsheet has made of an ID': "\\d\\d?(-|\\. ?)${month}(-\\d\\d(\\d\\d)?)?|${month}[- ]\\d\\d|\\d+/\\d\\d?/\\d+",
    ]
    def form = isNamedAfter(files, name) ? null : forms.find { _form, pattern -> name.matches(pattern) }?.key
    return form ? "sample '${name}' looks like ${form}; format the column as text and enter the IDs again, or choose another name" : nameProblem('sample', name)
}

// A whole date; or a long number with zeros for all but its first 6 digits, or past the 15 that a spreadsheet keeps.
def mayBeConverted(name) {
    return name.matches('\\d{4}-\\d\\d-\\d\\d|\\d\\d?[.-]\\d\\d?[.-]\\d\\d(\\d\\d)?|\\d{6}0{6,}|\\d{15}0+')
}

def isNamedAfter(files, name) {
    return files.any { path -> path.name.contains(name) || path.parent?.name?.contains(name) }
}

// The meta of an input that no sample sheet names. Its id names files, so it keeps only what a sample's name may hold.
def metaOfFile(path, fallback) {
    def id = path.name.replaceAll('(\\.[A-Za-z]+)?(\\.(b?gz|bz2|xz|zst))?$', '').replaceAll('^[^A-Za-z0-9]+', '').replaceAll('[^A-Za-z0-9._+-]', '_')
    return [id: id ?: fallback] + stamp([path])
}
