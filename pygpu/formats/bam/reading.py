"""Read a coordinate-sorted BAM or CRAM file from start to end. No index is needed, and it may be a pipe."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

from pygpu.errors import InputError
from pygpu.formats.bam.cram import decoding, read_cram_header
from pygpu.formats.bam.header import Header, match_contigs, read_header, spelled_for
from pygpu.formats.bam.records import BamBatch, BamBody, read_records
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf_reading import MAGIC
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import open_stored
from pygpu.formats.streams.stored import HEAD_BYTES, StoredInput, unheard
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

LARGEST_BATCH = 1 << 30
_LEAST_ON_GPU, _MOST_ON_GPU = 16 << 20, 512 << 20  # more takes longer to pin than it saves


def default_batch_bytes(backend: Backend) -> int:
    """A record takes little work, and all of a back end's threads share each batch, so batches are large."""
    if backend.name == "cpu":
        return backend.shared_bytes
    return min(max(_LEAST_ON_GPU, 4 * backend.batch_bytes), _MOST_ON_GPU)


def _check_format(stored: StoredInput) -> None:
    head = stored.head
    if len(head) < HEAD_BYTES or not head.startswith((MAGIC, b"CRAM")):
        found = "gzip that is not BGZF" if head.startswith(b"\x1f\x8b") else repr(head) if head else "an empty file"
        advice = ". Convert SAM with `samtools sort`" * head.startswith((b"@HD", b"@SQ", b"@RG", b"@PG", b"@CO"))
        raise InputError(f"{stored.name}: expected BAM or CRAM, found {found}{advice}")


def _inflating(backend: Backend, stored: StoredInput, batch_bytes: int) -> closing[DeviceStream]:
    return closing(DeviceStream(backend, nullcontext(stored), "bam", batch_bytes))


@contextmanager
def open_bam(backend: Backend, stored: StoredInput, batch_bytes: int) -> Iterator[tuple[Header, BamBody]]:
    with _inflating(backend, stored, batch_bytes) as stream:
        header, first = read_header(backend, stored.name, iter(stream))
        yield header, BamBody(first, stream)


class AlignmentInput:
    """An open file. A BAM file is already being inflated, and only the use of its `header` waits for that."""

    def __init__(self, backend: Backend, stack: ExitStack, stored: StoredInput, batch_bytes: int) -> None:
        _check_format(stored)
        self._backend, self._stack, self._stored, self._batch_bytes = backend, stack, stored, batch_bytes
        self.name, self._is_bam = stored.name, stored.head.startswith(MAGIC)
        if self._is_bam:
            self._stream = stack.enter_context(_inflating(backend, stored, batch_bytes))

    @cached_property
    def header(self) -> Header:
        if not self._is_bam:
            return read_cram_header(self._stored)
        header, self._first = read_header(self._backend, self.name, iter(self._stream))
        return header

    def read(self, reference: Reference, scratch: Path) -> tuple[Int64s, Iterator[BamBatch]]:
        """Check the header. Return the reference's number for each of its contigs, and the batches of records.

        CRAM puts a copy of the reference in `scratch`.
        """
        reference = spelled_for(self._backend, self.header, reference)
        contigs = match_contigs(self._backend, self.name, self.header, reference)
        if self._is_bam:
            return contigs, read_records(self._backend, self.name, self.header, BamBody(self._first, self._stream))
        return contigs, self._stack.enter_context(closing(self._decode(reference, contigs, scratch)))

    def _decode(self, reference: Reference, contigs: Int64s, scratch: Path) -> Generator[BamBatch]:
        backend, advice = self._backend, f"It is corrupt, or was made against another reference than {reference.path}"
        with (
            decoding(backend, self._stored, self.header, reference, contigs, scratch, advice) as decoded,
            open_bam(backend, decoded, self._batch_bytes) as (header, body),
        ):
            yield from read_records(backend, self.name, header, body)


@contextmanager
def open_alignments(
    backend: Backend, path: Path, batch_bytes: int, advance: Callable[[int], None] = unheard
) -> Iterator[AlignmentInput]:
    """`batch_bytes` are inflated ones. `advance` hears of the stored bytes read."""
    with ExitStack() as stack:
        stored = stack.enter_context(open_stored(path, advance, backend.threads))
        yield AlignmentInput(backend, stack, stored, batch_bytes)
