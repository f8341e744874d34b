"""Write sorted BAM records as an indexed BAM or CRAM file, or as SAM."""

import importlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from pygpu.errors import writing
from pygpu.formats.bam import encode_header
from pygpu.formats.bam.index import LONGEST_FOR_BAI, BamIndexer
from pygpu.formats.cram.checksums import Checksums
from pygpu.formats.cram.writing import write_cram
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


def _convert_to_sam(source: Path, target: Path, threads: int) -> None:
    """Run `samtools view`, which writes through a link in the source's folder.

    It gets a plain path to that folder. In the real one htslib would take '##idx##' for syntax, and pysam would refuse
    what is not UTF-8.
    """
    link = source.with_suffix(target.suffix)
    link.symlink_to(target.absolute())
    samtools: Any = importlib.import_module("pysam")  # only here, since it is slow to import and only SAM needs it
    handle = os.open(source.parent, os.O_RDONLY)
    try:
        files = "-o", f"/proc/self/fd/{handle}/{link.name}", f"/proc/self/fd/{handle}/{source.name}"
        samtools.view("-O", "sam", "-h", "--no-PG", "-@", str(threads), *files, catch_stdout=False)
    except samtools.SamtoolsError as error:
        reason = error.value.partition("stderr=")[2].partition("\n")[0]  # which may leave out the system's error
        raise OSError(f"{reason}. Is the disk full?") from error
    finally:
        os.close(handle)


def begin_checksums(backend: Backend, path: Path, reference: Reference) -> AbstractContextManager[Checksums | None]:
    """Start on the reference's checksums if the output is CRAM. A human genome's take a core five seconds."""
    return closing(Checksums(backend, reference)) if path.suffix == ".cram" else nullcontext()


def write_alignments(
    backend: Backend,
    path: Path,
    reference: Reference,
    header_lines: Sequence[str],
    records: Iterable[Records],
    csi: bool,
    scratch: Path,
    checksums: Checksums | None = None,
) -> None:
    """Write the format that the suffix names. `header_lines` are those that follow @HD and @SQ.

    `checksums` are from `begin_checksums`, if the caller had time to begin them.
    """
    names, lengths = reference.names, reference.lengths
    contigs = [f"@SQ\tSN:{name}\tLN:{length}" for name, length in zip(names, lengths, strict=True)]

    def header_text() -> str:
        return "".join(f"{line}\n" for line in ["@HD\tVN:1.6\tSO:coordinate", *contigs, *header_lines])

    def write_bam(bam: Path) -> None:
        header = encode_header(header_text(), names, lengths)
        _write_bam(backend, bam, header, records, len(names), csi or max(lengths) > LONGEST_FOR_BAI)

    with ExitStack() as stack:
        if path.suffix == ".bam":
            write_bam(path)
        elif path.suffix == ".cram":
            checksums = checksums or stack.enter_context(closing(Checksums(backend, reference)))
            contigs = [f"{line}\tM5:{md5}" for line, md5 in zip(contigs, checksums.of_contigs(), strict=True)]
            pieces = ((piece.data, piece.size) for piece in records)
            write_cram(backend, path, reference, checksums, header_text(), pieces)
        else:
            with writing(f"temporary files in {scratch}"):
                folder = stack.enter_context(scratch_folder(scratch))
                write_bam(folder / "records.bam")
            _convert_to_sam(folder / "records.bam", path, backend.threads)
