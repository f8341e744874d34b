"""Write sorted BAM records as an indexed BAM or CRAM file, or as SAM."""

import hashlib
import importlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pygpu.errors import writing
from pygpu.formats.bam import encode_header
from pygpu.formats.bam.index import LONGEST_FOR_BAI, BamIndexer
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import write_bgzf
from pygpu.formats.outputs import scratch_folder
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.sorting.buffer import Records

SUFFIXES = ".bam", ".cram", ".sam"


def _write_bam(
    backend: Backend, path: Path, header: bytes, records: Iterable[Records], contigs: int, csi: bool
) -> None:
    indexer = BamIndexer(backend, len(header))

    def on_device(data: bytes) -> Bytes:
        return backend.to_device(np.frombuffer(data, np.uint8))

    def pieces() -> Iterator[Bytes]:
        yield on_device(header)
        for piece in records:
            indexer.add(piece.data, piece.size)
            yield piece.data

    with path.open("wb") as file:
        index = indexer.encode(write_bgzf(backend, file, pieces()), contigs, csi)
    with Path(f"{path}.csi" if csi else f"{path}.bai").open("wb") as file:
        if csi:
            write_bgzf(backend, file, [on_device(index)])
        else:
            file.write(index)


@contextmanager
def _as_ref_path(folder: Path) -> Iterator[str]:
    """Set REF_PATH, so that htslib finds contigs by their MD5 in this folder and looks nowhere else.

    Yield a plain path to the folder. In its real one htslib would take ':', '%' or '##idx##' for syntax, and pysam
    would refuse what is not UTF-8.
    """
    before = os.environ.get("REF_PATH")
    handle = os.open(folder, os.O_RDONLY)
    os.environ["REF_PATH"] = f"/proc/self/fd/{handle}/%s"
    try:
        yield f"/proc/self/fd/{handle}"
    finally:
        os.close(handle)
        del os.environ["REF_PATH"]
        os.environ.update({} if before is None else {"REF_PATH": before})


def _store_by_checksum(backend: Backend, reference: Reference, folder: Path) -> Iterator[str]:
    """Write each contig to a file that is named by its MD5, for htslib's CRAM encoder. Yield the checksums.

    htslib cannot take the user's FASTA, which may be gzipped or a pipe, and beside which it would write an index.
    """
    for contig in range(len(reference.names)):
        letters = reference.spelling(backend, contig).data
        checksum = hashlib.md5(letters, usedforsecurity=False).hexdigest()
        (folder / checksum).write_bytes(letters)
        yield checksum


def _convert(source: Path, target: Path, threads: int) -> None:
    """Convert BAM to CRAM or SAM with `samtools view`, which writes through links in the source's folder."""
    link = source.with_suffix(target.suffix)
    for ending in "", ".crai":
        Path(f"{link}{ending}").symlink_to(f"{target.absolute()}{ending}")
    options = ["-O", "cram,version=3.0", "--write-index"] if target.suffix == ".cram" else ["-O", "sam", "-h"]
    samtools: Any = importlib.import_module("pysam")  # only here, since it is slow to import and BAM does not need it
    try:
        with _as_ref_path(source.parent) as folder:
            files = "-o", f"{folder}/{link.name}", f"{folder}/{source.name}"
            samtools.view(*options, "--no-PG", "-@", str(threads), *files, catch_stdout=False)
    except samtools.SamtoolsError as error:
        reason = error.value.partition("stderr=")[2].partition("\n")[0]  # which may leave out the system's error
        raise OSError(f"{reason}. Is the disk full?") from error


def write_alignments(
    backend: Backend,
    path: Path,
    reference: Reference,
    header_lines: Sequence[str],
    records: Iterable[Records],
    csi: bool,
    scratch: Path,
) -> None:
    """Write the format that the suffix names. `header_lines` are those that follow @HD and @SQ."""
    names, lengths = reference.names, reference.lengths
    contigs = [f"@SQ\tSN:{name}\tLN:{length}" for name, length in zip(names, lengths, strict=True)]

    def write_bam(bam: Path) -> None:
        text = "".join(f"{line}\n" for line in ["@HD\tVN:1.6\tSO:coordinate", *contigs, *header_lines])
        header = encode_header(text, names, lengths)
        _write_bam(backend, bam, header, records, len(names), csi or max(lengths) > LONGEST_FOR_BAI)

    if path.suffix == ".bam":
        write_bam(path)
        return
    with ExitStack() as stack:
        with writing(f"temporary files in {scratch}"):
            folder = stack.enter_context(scratch_folder(scratch))
            if path.suffix == ".cram":
                checksums = _store_by_checksum(backend, reference, folder)
                contigs = [f"{line}\tM5:{checksum}" for line, checksum in zip(contigs, checksums, strict=True)]
            write_bam(folder / "records.bam")
        _convert(folder / "records.bam", path, backend.threads)
