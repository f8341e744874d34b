"""Batches of FASTQ reads on the device, as the stages of cleaning and mapping pass them on."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from pygpu.formats.fastq.records import Reads
from pygpu.runtime.kernels import Bytes, Int64s

# What became of a read in the filters, in a batch that keeps those that fail.
SOUND, FAILED, TRIMMED_AWAY = range(3)  # the last is too short to map once trimmed, so it is kept as sequenced


class ReadBatch(NamedTuple):
    text: Bytes
    reads: Reads
    size: int
    paired: bool
    fates: Bytes | None = None  # by read

    @property
    def templates(self) -> int:
        """Count the pairs, or the single reads."""
        return self.size >> self.paired

    def part(self, first: int, last: int) -> "ReadBatch":
        """Return the templates from `first` up to `last`."""
        return self.rows(slice(first << self.paired, last << self.paired))

    def rows(self, rows: Int64s | slice) -> "ReadBatch":
        """Return these reads, which in a batch of pairs must be whole pairs."""
        reads = Reads._make(column[rows] for column in self.reads)
        return ReadBatch(
            self.text, reads, len(reads.name), self.paired, None if self.fates is None else self.fates[rows]
        )


def peek(batches: Iterator[ReadBatch], wanted: int) -> tuple[list[ReadBatch], Iterator[ReadBatch]]:
    """Return the first templates, the same ones whatever the size of a batch; and then all the batches."""
    read, sample = [], []
    while wanted and (batch := next(batches, None)):
        read.append(batch)
        sample.append(batch.part(0, wanted))
        wanted -= sample[-1].templates
    return sample, chain(read, batches)


def numbered(batches: Iterable[ReadBatch], first: int = 0) -> Iterator[tuple[int, ReadBatch]]:
    """Give each batch the number of its first template."""
    for batch in batches:
        yield first, batch
        first += batch.templates
