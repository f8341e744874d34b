// Tasks publish into a hidden folder within --outdir. When the run ends, their files move to their places or, if that
// would harm an older result or an input, do not.

include { realPath } from './checks'

// conf/modules.config has this path too.
def stagingFolder(outdir) {
    return file(outdir.toString(), glob: false).resolve(".pygpu-partial-${workflow.sessionId}")
}

// Only its owner may enter it, since its files do not yet have the permissions of those that they replace.
def openStaging(staging) {
    staging.deleteDir()
    makeFolder(staging.parent)
    if (staging.scheme == 'file') {
        def owner_only = java.nio.file.attribute.PosixFilePermissions.fromString('rwx------')
        java.nio.file.Files.createDirectory(staging, java.nio.file.attribute.PosixFilePermissions.asFileAttribute(owner_only))
    }
}

// `texts` are further files to publish, by name. `run` is `workflow`, and `inputs` are the files and folders that it read.
def closeStaging(staging, texts, run, inputs) {
    def session = nextflow.Global.session
    try {
        // An abort, unlike a task's failure, does not wait for the copies to be whole.
        if (!session.isAborted()) {
            texts.each { name, text ->
                makeFolder(staging.resolve(name).parent)
                staging.resolve(name).setText(text, 'UTF-8')
            }
            publish(staging, run, inputs)
        }
    }
    catch (java.io.IOException cause) {
        log.error("The results could not be put into ${staging.parent.toUriString()}: ${cause.class == java.io.IOException ? cause.message : cause}. Mend that or give another --outdir, and add -resume.")
        // Nothing else changes the exit code once the tasks are done.
        session.abort(cause)
    }
    staging.deleteDir()
}

def publish(staging, run, inputs) {
    def outdir = staging.parent
    def moves = [:]
    staging.eachFileRecurse(groovy.io.FileType.FILES) { path -> moves[path] = outdir.resolve(staging.relativize(path).toString()) }
    def older = moves.values().findAll { target -> target.exists() }
    // Only a whole run writes the versions. The logs of one that failed give way to those of the next try.
    def holds_result = outdir.resolve('pipeline_info/versions.yml').exists() || older.any { target -> run.stubRun || !target.startsWith(outdir.resolve('logs')) }
    if (holds_result && (run.stubRun || !run.success)) {
        def advice = run.stubRun ? 'To see the layout, give it a new --outdir' : 'Its finished tasks are kept for -resume'
        log.warn("${outdir.toUriString()} holds an older result, which a ${run.stubRun ? 'stub' : 'failed'} run leaves as it is. ${advice}.")
        return
    }
    refuseToReplace(older, inputs)
    moves.each { path, target ->
        makeFolder(target.parent)
        keepAccess(path, target)
    }
    // A stale index is worse than none, and the new one may be of another kind.
    def indexes = older.collectMany { target -> ['.bai', '.csi', '.tbi'].collect { suffix -> target.resolveSibling(target.name + suffix) } }
    def errors = [outdir.resolve('logs/error.log')].findAll { path -> isOwnErrorLog(path) }
    (indexes + errors).each { stale -> java.nio.file.Files.deleteIfExists(stale) }
    moves.each { path, target -> java.nio.file.Files.move(path, target, java.nio.file.StandardCopyOption.REPLACE_EXISTING) }
    warnOfLeftovers(older, moves.values().toSet(), outdir)
}

def errorHeading() {
    return "This run of pygpu's pipeline failed.\n\n"
}

def isOwnErrorLog(path) {
    return path.isFile() && path.withInputStream { stream -> new String(stream.readNBytes(errorHeading().size()), 'UTF-8') } == errorHeading()
}

// A file beside a replaced one and of the same sample, such as a BAM beside the new CRAM, may be the user's own. So it stays.
def warnOfLeftovers(replaced, published, outdir) {
    def leftovers = replaced.groupBy { path -> path.parent }.collectMany { folder, paths ->
        def stems = paths*.simpleName.toSet()
        folder.listFiles().findAll { path -> path.isFile() && stems.contains(path.simpleName) && !published.contains(path) }
    }
    if (leftovers) {
        def names = leftovers.collect { path -> outdir.relativize(path).toString() }.toSorted()
        def more = names.size() > 10 ? " and ${names.size() - 10} more" : ''
        log.warn("These files are older than the results beside them, and may not match them: ${names.take(10).join(', ')}${more}")
    }
}

def makeFolder(folder) {
    if (!folder.isDirectory() && !folder.mkdirs() || !folder.canWrite()) {
        throw new java.io.IOException("cannot write in ${folder.toUriString()}")
    }
}

def refuseToReplace(older, inputs) {
    def read = inputs.findAll { input -> input.exists() }.collect { input -> realPath(input) }
    def folders = read.findAll { input -> input.isDirectory() }
    def files = read.toSet()
    older.each { target ->
        def real = realPath(target)
        if (files.contains(real) || folders.any { folder -> real.startsWith(folder) }) {
            throw new java.io.IOException("${target.toUriString()} is both an input and an output")
        }
        if (target.isDirectory()) {
            throw new java.io.IOException("${target.toUriString()} is a folder")
        }
    }
}

// Lets no more people read a file than could read the one that it replaces, or the same alignments in the other format.
def keepAccess(path, target) {
    def other_format = [bam: 'cram', cram: 'bam'][target.extension]
    def model = [target, other_format ? target.resolveSibling("${target.baseName}.${other_format}") : null].find { old -> old?.exists() }
    if (!model || path.scheme != 'file') {
        return
    }
    def views = [path, model].collect { each -> java.nio.file.Files.getFileAttributeView(each, java.nio.file.attribute.PosixFileAttributeView) }
    def fresh = views[0].readAttributes()
    def old = views[1].readAttributes()
    def permissions = old.permissions()
    if (fresh.permissions() != permissions) {
        // Java cannot see an access control list, which this copies. Where `cp` is not GNU's, the mode alone is kept.
        ['cp', '--attributes-only', '--preserve=mode', model.toString(), path.toString()].execute().waitForProcessOutput()
    }
    try {
        if (fresh.group() != old.group()) {
            views[0].setGroup(old.group())
        }
    }
    catch (java.io.IOException _notOurGroup) {
        permissions = permissions.findAll { permission -> !permission.name().startsWith('GROUP') }
    }
    if (views[0].readAttributes().permissions() != permissions) {
        views[0].setPermissions(permissions)
    }
}
