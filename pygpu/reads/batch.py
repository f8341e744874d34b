"""`ReadBatch`: reads on the device, as any source yields them and as cleaning and every mapper take them."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from pygpu.formats.fastq.records import ReadColumns
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s

# The most bases that cleaning and the short-read mapper take. A batch itself holds reads of any length.
LONGEST_SHORT_READ = 1000
# What became of a read in the filters, in a batch that keeps those that fail.
QC_PASSED, QC_FAILED, TRIMMED_AWAY = range(3)  # the last is too short to map once trimmed, so it is kept as sequenced
_FINGERPRINT_TEMPLATES = 8


class EncodedTags(NamedTuple):
    """Optional fields, encoded as in BAM: each row has `length` bytes of `data` from `start`."""

    data: Bytes
    start: Int64s
    length: Int32s

    def rows(self, rows: Int64s | slice) -> "EncodedTags":
        return EncodedTags(self.data, self.start[rows], self.length[rows])


class ReadBatch(NamedTuple):
    """Reads of one read group. `reads` points into `text`, so trimming and filtering move no bases."""

    text: Bytes
    reads: ReadColumns
    size: int  # reads, not pairs
    paired: bool
    read_group: int = 0  # its index among the run's read groups
    tags: EncodedTags | None = None  # by read, for its records to carry
    qc_status: Bytes | None = None  # by read

    @property
    def templates(self) -> int:
        """Count the pairs, or the single reads."""
        return self.size >> self.paired

    def part(self, first: int, last: int) -> "ReadBatch":
        """Return the templates from `first` up to `last`."""
        return self.rows(slice(first << self.paired, last << self.paired))

    def rows(self, rows: Int64s | slice) -> "ReadBatch":
        """Return these reads, which in a batch of pairs must be whole pairs."""
        reads = ReadColumns._make(column[rows] for column in self.reads)
        tags = None if self.tags is None else self.tags.rows(rows)
        qc_status = None if self.qc_status is None else self.qc_status[rows]
        return self._replace(reads=reads, size=len(reads.name), tags=tags, qc_status=qc_status)


def read_name(backend: Backend, text: Bytes, reads: ReadColumns, read: int) -> str:
    start = int(reads.name[read])
    return backend.to_host(text[start : start + int(reads.name_length[read])]).tobytes().decode()


def peek(batches: Iterator[ReadBatch], wanted: int) -> tuple[list[ReadBatch], Iterator[ReadBatch]]:
    """Return the first `wanted` templates, whatever the size of a batch; and then all the batches, those included."""
    read, sample = [], []
    while wanted and (batch := next(batches, None)):
        read.append(batch)
        sample.append(batch.part(0, wanted))
        wanted -= sample[-1].templates
    return sample, chain(read, batches)


def fingerprint(backend: Backend, batches: Iterable[ReadBatch]) -> str:
    """Hash the names and bases of the first few reads, by which a copy of a lane is known. No reads give no text."""
    found = set()
    for batch in peek(iter(batches), _FINGERPRINT_TEMPLATES)[0]:
        names, starts = backend.to_host(batch.reads.name_hash).tolist(), backend.to_host(batch.reads.bases).tolist()
        for name, start, length in zip(names, starts, backend.to_host(batch.reads.length).tolist(), strict=True):
            found.add((name, backend.to_host(batch.text[start : start + length]).tobytes()))
    return hashlib.sha256(repr(sorted(found)).encode()).hexdigest()[:32] if found else ""


def numbered(batches: Iterable[ReadBatch], first: int = 0) -> Iterator[tuple[int, ReadBatch]]:
    """Give each batch the number of its first template."""
    for batch in batches:
        yield first, batch
        first += batch.templates
