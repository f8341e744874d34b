"""Have htslib turn a CRAM file into a stream of BAM, with the given reference and no other."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, writing
from pygpu.formats.bam.conversion import converting
from pygpu.formats.bam.header import Header
from pygpu.formats.bases import PER_WORD
from pygpu.formats.fasta.reference import Reference, contig_name
from pygpu.formats.outputs import scratch_folder
from pygpu.formats.streams.stored import StoredInput
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

_PIECE_BASES = 64 << 20
_CONTAINER_AT = 26  # that of the header, which starts with the size of its blocks
_CONTAINER_FIELD_BYTES, _LONGEST_HEADER = 1024, 1 << 30
# By major version. htslib only warns of a file that is cut between two containers.
_ENDINGS = {2: bytes.fromhex("0100000100060601000100 0100"), 3: bytes.fromhex("0001000606010001000100ee63014b")}
_TAIL_BYTES = max(map(len, _ENDINGS.values()))


def _check_ending(stored: StoredInput, tail: bytes) -> None:
    if not tail.endswith(_ENDINGS.get(stored.head[4], b"")):
        raise InputError(
            f"{stored.name} is truncated: it has no end-of-file container. Copy or download the file again"
        )


def read_cram_header(stored: StoredInput) -> Header:
    """Leave the input unread."""
    import pysam  # only here, since it is slow to import and no other format needs it

    name = stored.name
    if stored.file.seekable():
        _check_ending(stored, os.pread(stored.file.fileno(), _TAIL_BYTES, max(0, stored.size - _TAIL_BYTES)))
    size = min(int.from_bytes(stored.ahead(_CONTAINER_AT, _CONTAINER_AT + 4), "little"), _LONGEST_HEADER)
    verbosity = pysam.set_verbosity(0)  # htslib calls a missing index an error
    try:
        with io.FileIO(os.memfd_create("header"), "r+") as start:
            start.write(stored.ahead(0, _CONTAINER_AT + _CONTAINER_FIELD_BYTES + size))
            start.seek(0)
            with pysam.AlignmentFile(start, check_sq=False) as cram:
                return Header(str(cram.header), list(map(contig_name, cram.references)), list(cram.lengths))
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: the CRAM header is corrupt ({error}). Copy or download the file again") from error
    finally:
        pysam.set_verbosity(verbosity)


def _store(backend: Backend, header: Header, reference: Reference, contigs: Int64s, path: Path) -> None:
    """Write all the genome's letters, and an index that finds each of the header's contigs among them.

    htslib cannot take the user's FASTA, which may be gzipped or a pipe, and beside which it would write an index.
    A contig that the genome lacks is put past the end, where reading it fails. Were it left out, htslib would follow
    the header to another file or to a server.
    """
    genome = reference.genome
    size = len(genome.words) * PER_WORD if (contigs >= 0).any() else 0
    edges = np.append(np.arange(0, size, _PIECE_BASES), size)
    pieces = replace(
        reference, lengths=np.diff(edges).tolist(), genome=genome._replace(starts=backend.to_device(edges))
    )
    with path.open("wb") as file:
        file.writelines(pieces.spelling(backend, piece).data for piece in range(len(pieces.lengths)))
    starts = np.append(backend.to_host(genome.starts), size)[contigs].tolist()
    lines = (
        f"{name}\t{length}\t{start}\t{length}\t{length + 1}\n"
        for name, length, start in zip(header.names, header.lengths, starts, strict=True)
    )
    Path(f"{path}.fai").write_text("".join(lines))


class _Piped:
    """Reads a pipe, and checks its end."""

    def __init__(self, stored: StoredInput) -> None:
        self._stored, self._tail = stored, b""

    def read(self, size: int) -> bytes:
        if not (data := self._stored.read(size) or b""):
            _check_ending(self._stored, self._tail)
        self._tail = (self._tail + data)[-_TAIL_BYTES:]
        return data


@contextmanager
def decoding(
    backend: Backend,
    stored: StoredInput,
    header: Header,
    reference: Reference,
    contigs: Int64s,
    scratch: Path,
    advice: str,
) -> Iterator[StoredInput]:
    """Give the file as BAM. `contigs` has the reference's number for each of the header's, or -1.

    `advice` ends the message if the file cannot be decoded.
    """
    options = f"-@ {backend.threads} --input-fmt-option decode_md=0" + " -T reference" * bool(header.names)
    content = None if stored.file.seekable() else nullcontext(_Piped(stored))
    with ExitStack() as stack:
        with writing(f"temporary files in {scratch}"):
            folder = stack.enter_context(scratch_folder(scratch))
            _store(backend, header, reference, contigs, folder / "reference")
        yield stack.enter_context(converting(stored, content, options, folder, "the CRAM", advice))
