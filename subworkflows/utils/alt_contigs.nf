// Gives tasks the reference's list of ALT contigs. pygpu looks for it too, but a task may see only what is staged.

include { realPath } from './checks'
include { stamp    } from './stamps'

// Takes the value channel [meta, fasta], and returns it as PYGPU_MAP, PYGPU_DEPTH and PYGPU_SNPMAP take it.
// `options` has alt (a path or null) and ignore_alt (a boolean).
def withAltList(ch_fasta, options) {
    return ch_fasta.map { meta, fasta ->
        def list = options.ignore_alt ? null : options.alt ?: altListBeside(fasta)
        list ? [meta + stamp([fasta, list]), [fasta, list]] : [meta, fasta]
    }
}

// In the order of pygpu/formats/fasta/alt_contigs.py.
def altListBeside(fasta) {
    def candidates = [fasta, realPath(fasta)].collectMany { path ->
        [path.name, path.name.replaceFirst('(?i)\\.(gz|bz2|xz|zst)$', '')].collectMany { stem ->
            ['.alt', '.64.alt'].collect { suffix -> path.resolveSibling(stem + suffix) }
        }
    }
    return candidates.unique { path -> path.toUriString() }.find { path -> isReadable(path) }
}

// To Nextflow, every file of an FTP server exists, and opening an absent one throws no IOException.
def isReadable(path) {
    if (path.scheme != 'ftp') {
        return path.exists() && !path.isDirectory()
    }
    try {
        path.withInputStream { stream -> stream.read() }
        return true
    }
    catch (Exception _absent) {
        return false
    }
}
