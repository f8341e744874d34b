// What the checks of the parameters, the cluster and the sample sheet share.

// 'FASTQ 1', 'fastq-1' and 'fastq_1' are all 'fastq1'.
def looseName(name) {
    return name.toLowerCase().replaceAll('[^a-z0-9]', '')
}

// Why a task could not read `path` as a 'file', a 'folder' or, if `kind` is null, either; null if it can.
def pathProblem(path, kind) {
    if (!path.exists()) {
        return "${path.toUriString()} does not exist" + (path.toString().find('[*?{]') ? '; name one file, since patterns are not expanded' : '')
    }
    // Nextflow links an input's real path and its name into a task with a shell command, and leaves these characters unescaped.
    def real = realPath(path)
    def special = "${real}/${path.name}".find('[$*?\\[\\]{}\\p{Cntrl}]')
    if (special) {
        def shown = path.toUriString() + (real == path ? '' : ", which is ${real},")
        return "${shown} has '${special}' in its path, which Nextflow cannot pass to a task; rename it, or make a hard link"
    }
    return !kind || path.isDirectory() == (kind == 'folder') ? null : "${path.toUriString()} is not a ${kind}"
}

def realPath(path) {
    return path.scheme == 'file' ? path.toRealPath() : path
}

// The word after --name on the command line, as it was typed; null if a config or the default set the parameter.
def typedValue(name) {
    def words = workflow.commandLine.tokenize(' =').dropWhile { word -> word != '--' + name }
    return words ? words[1] ?: '' : null
}

def underInstitutionalConfig(given) {
    return given.keySet().any { name -> name.startsWith('config_profile_') && typedValue(name) == null }
}

def stopOnProblems(subject, problems) {
    if (problems) {
        error("${subject}\n" + problems.collect { problem -> "  - ${problem}" }.join('\n'))
    }
}
