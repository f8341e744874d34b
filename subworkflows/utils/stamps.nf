// -resume knows a file by its path, size and time, but under SLURM not by its time. It does not see all edits within
// a folder, nor a new pygpu on the PATH. A stamp in a task's meta makes it see these.

def stamp(paths) {
    def programs = workflow.containerEngine ? [] : [onPath('pygpu')]
    def files = (paths + programs).findAll().collectMany { path -> path.isDirectory() ? filesWithin(path) : [path] }
    // In seconds, since a shared file system may round a time once it is written out.
    return [stamp: files.collect { path -> "${path.name} ${path.size()} ${path.lastModified().intdiv(1000)}" }.join('\n').md5()]
}

// The program of that name that a task outside a container would run, or null.
def onPath(name) {
    return System.getenv('PATH').tokenize(':').collect { folder -> file(folder, glob: false).resolve(name) }.find { path -> path.exists() }
}

def filesWithin(folder) {
    def files = []
    folder.eachFileRecurse(groovy.io.FileType.FILES) { path -> files.add(path) }
    return files.toSorted { path -> path.toString() }
}
