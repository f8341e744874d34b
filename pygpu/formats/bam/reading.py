"""Read a coordinate-sorted BAM or CRAM file from start to end. No index is needed, and BAM may come from a pipe."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from io import FileIO
from pathlib import Path

from pygpu.errors import InputError
from pygpu.formats.bam.cram import decoding, read_cram_header
from pygpu.formats.bam.header import match_contigs, read_header, spelled_for
from pygpu.formats.bam.records import BamBatch, read_records
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf_reading import MAGIC, Source, inflating
from pygpu.formats.streams.inputs import STANDARD_INPUT, shown
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

LARGEST_BATCH = 1 << 30
_HEAD_BYTES = 18


def default_batch_bytes(backend: Backend) -> int:
    """A record takes little work, and a GPU needs thousands of blocks to inflate, so batches are large."""
    return max(16 << 20, 4 * backend.batch_bytes)


def _open(stack: ExitStack, path: Path, advance: Callable[[int], None]) -> Source:
    try:
        file = stack.enter_context(FileIO(0 if path == STANDARD_INPUT else path, closefd=path != STANDARD_INPUT))
        head = b""
        while len(head) < _HEAD_BYTES and (more := file.read(_HEAD_BYTES - len(head))):
            head += more
    except OSError as error:
        raise InputError(f"cannot read {shown(path)}: {error.strerror or error}") from error
    if len(head) < _HEAD_BYTES or not head.startswith((MAGIC, b"CRAM")):
        found = "gzip that is not BGZF" if head.startswith(b"\x1f\x8b") else repr(head) if head else "an empty file"
        advice = ". Convert SAM with `samtools sort`" * head.startswith((b"@HD", b"@SQ", b"@RG", b"@PG", b"@CO"))
        raise InputError(f"{shown(path)}: expected BAM or CRAM, found {found}{advice}")
    return Source(shown(path), file, head, advance)


class AlignmentInput:
    """An open file whose header has been read. A BAM file is already being inflated."""

    def __init__(self, backend: Backend, stack: ExitStack, source: Source, batch_bytes: int) -> None:
        self._backend, self._stack, self._source, self._batch_bytes = backend, stack, source, batch_bytes
        self.name = source.name
        if source.head.startswith(MAGIC):
            self.header, self._pieces = read_header(
                backend, self.name, stack.enter_context(inflating(backend, source, batch_bytes))
            )
        else:
            self.header = read_cram_header(source)

    def read(self, reference: Reference, scratch: Path) -> tuple[Int64s, Iterator[BamBatch]]:
        """Check the header. Return the reference's number for each of its contigs, and the batches of records.

        CRAM puts a copy of the reference in `scratch`.
        """
        reference = spelled_for(self._backend, self.header, reference)
        contigs = match_contigs(self._backend, self.name, self.header, reference)
        if self._source.head.startswith(MAGIC):
            return contigs, read_records(self._backend, self.name, self.header, self._pieces)
        return contigs, self._stack.enter_context(closing(self._decode(reference, scratch)))

    def _decode(self, reference: Reference, scratch: Path) -> Generator[BamBatch]:
        backend = self._backend
        with (
            decoding(backend, self._source, reference, scratch) as source,
            inflating(backend, source, self._batch_bytes) as pieces,
        ):
            yield from read_records(backend, self.name, *read_header(backend, self.name, pieces))


@contextmanager
def open_alignments(
    backend: Backend, path: Path, batch_bytes: int, advance: Callable[[int], None] = lambda size: None
) -> Iterator[AlignmentInput]:
    """`batch_bytes` are inflated ones. `advance` hears of the stored bytes read."""
    with ExitStack() as stack:
        yield AlignmentInput(backend, stack, _open(stack, path, advance), batch_bytes)
