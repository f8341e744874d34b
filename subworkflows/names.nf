// What may name files and read groups.

def nameProblem(column, name) {
    def fits = name.matches('[A-Za-z0-9][A-Za-z0-9._+-]*(?<![.])')
    return fits ? null : "${column} '${name}' must start with a letter or digit, hold only A-Z a-z 0-9 . _ + - and not end in a dot"
}

// The meta of an input that no sample sheet names. Its id names files, so it keeps only what a sample's name may hold.
def metaOfFile(path, fallback) {
    def id = path.name.replaceAll('(\\.[A-Za-z]+)?(\\.b?gz)?$', '').replaceAll('^[^A-Za-z0-9]+', '').replaceAll('[^A-Za-z0-9._+-]', '_')
    return [id: id ?: fallback]
}
