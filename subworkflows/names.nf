// The meta of an input that no sample sheet names. Its id names files, so it keeps only what a sample's name may hold.
def metaOfFile(path, fallback) {
    def id = path.name.replaceAll('(\\.[A-Za-z]+)?(\\.b?gz)?$', '').replaceAll('^[^A-Za-z0-9]+', '').replaceAll('[^A-Za-z0-9._+-]', '_')
    return [id: id ?: fallback]
}
