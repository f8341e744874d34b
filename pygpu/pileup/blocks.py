"""A pile of aligned blocks: the gapless intervals of the reference that a read's bases lie on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch, prefetch_head
from pygpu.pileup.cigar import before_cigar, next_block
from pygpu.pileup.mate_keys import NO_FRAGMENT, fragment_key, is_second_mate
from pygpu.pileup.sweep import END_OF_FILE, carry_over, join_tables
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

SECOND_MATE, DUPLICATE = 1, 2


class AlignedBlocks(NamedTuple):
    """Half-open, on the axis, and cut to their contigs."""

    start: Int64s
    end: Int64s
    weight: Int32s  # its record's
    traits: Bytes  # SECOND_MATE and DUPLICATE
    fragment: Int64s  # its `fragment_key`, which the blocks of both mates share, or NO_FRAGMENT


class RecordStarts(NamedTuple):
    """By record, whether it has blocks or not."""

    position: Int64s
    weight: Int64s


class BlockBatch(NamedTuple):
    blocks: AlignedBlocks
    starts: RecordStarts


class FinishedBlocks(NamedTuple):
    """A stretch of the axis, from `begin` up to `end`."""

    begin: int
    end: int
    blocks: AlignedBlocks  # all that lie on it. They end after `begin` and start by `end`, and are not cut
    starts: RecordStarts  # of the records since the last stretch, which lie from `begin` to `end` inclusive


@portable
def _traits(flag: int, mark_duplicates: bool) -> int:
    second = is_second_mate(flag, (flag & bam.SECOND) != 0)
    return (SECOND_MATE if second else 0) | (DUPLICATE if mark_duplicates and flag & bam.DUPLICATE else 0)


@kernel(grain=1 << 15)
def _list(
    record: int,
    batch: BamBatch,
    weights: Int64s,
    pairing: bool,
    mark_duplicates: bool,
    counting: bool,
    rows: Int64s,
    blocks: AlignedBlocks,
) -> None:
    """Write a record's blocks from `rows[record]` on or, when counting, set that to their number."""
    prefetch_head(batch, record)
    row, flag = 0 if counting else rows[record], batch.fields.flag[record]
    if weights[record]:
        fragment = fragment_key(batch, record) if pairing and not counting else NO_FRAGMENT
        operation, start, end = next_block(batch, record, before_cigar(batch, record))
        while start < end:
            if not counting:
                blocks.start[row], blocks.end[row], blocks.weight[row] = start, end, weights[record]
                blocks.traits[row], blocks.fragment[row] = _traits(flag, mark_duplicates), fragment
            row += 1
            operation, start, end = next_block(batch, record, operation)
    if counting:
        rows[record] = row


def list_blocks(
    backend: Backend, batch: BamBatch, weights: Int64s, *, pairing: bool, mark_duplicates: bool
) -> AlignedBlocks:
    """Return the blocks of the records whose weight is not 0, which must be mapped.

    Blocks get a `fragment` only with `pairing`, and the trait DUPLICATE only with `mark_duplicates`.
    """
    counts, arguments = backend.empty(batch.size, np.int64), (batch, weights, pairing, mark_duplicates)
    _list(backend, batch.size, *arguments, True, counts, backend.table(AlignedBlocks, 0))
    rows, size = backend.offsets(counts)
    blocks = backend.table(AlignedBlocks, size)
    _list(backend, batch.size, *arguments, False, rows, blocks)
    return blocks


class BlockPile:
    """Its finished stretches cover the whole axis, and stay valid. A block comes with each stretch that it reaches."""

    def __init__(self, backend: Backend, axis_length: int) -> None:
        self._backend, self._axis_length, self._begin = backend, axis_length, 0
        self._batches = [BlockBatch(backend.table(AlignedBlocks, 0), backend.table(RecordStarts, 0))]  # the carry-over
        self._fresh = 0  # how many records and blocks have come since

    def add(self, content: BlockBatch, first: int) -> int:
        self._batches.append(content)
        self._fresh += len(content.starts.position) + len(content.blocks.start)
        return len(content.starts.position)

    def finish(self, frontier: int) -> Iterator[FinishedBlocks]:
        backend, carried = self._backend, self._batches[0]
        if self._fresh <= len(carried.blocks.start) and frontier != END_OF_FILE:
            return  # or a deep amplicon's blocks would be sorted again for every batch
        end = min(frontier, self._axis_length)
        blocks = join_tables(backend, [batch.blocks for batch in self._batches])
        yield FinishedBlocks(self._begin, end, blocks, join_tables(backend, [batch.starts for batch in self._batches]))
        self._batches = [carried._replace(blocks=carry_over(backend, blocks, blocks.end, end))]
        self._begin, self._fresh = end, 0
