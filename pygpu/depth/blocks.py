"""List the blocks of alignments: the stretches of reference that read bases lie on."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.weights import Rules
from pygpu.formats import bam
from pygpu.formats.bam.records import QUERY_KINDS, BamBatch, operation_of
from pygpu.pileup.mates import fragment_key
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

SECOND_MATE, DUPLICATE = 1, 2


class Blocks(NamedTuple):
    """Places are on the axis, 0-based and half-open."""

    start: Int64s
    end: Int64s
    weight: Int32s
    traits: Bytes  # SECOND_MATE, and DUPLICATE if it counts only towards the depth with duplicates
    fragment: Int64s  # a positive key that the blocks of both mates share; 0 if no mate's can take their place


@portable
def _next_block(batch: BamBatch, record: int, number: int, place: int) -> tuple[int, int, int]:
    """Go on from a record's CIGAR operation `number`, which is at `place` on the axis.

    Return the operation after the next block, and that block's start and end, which is at most the contig's.
    If no block is left, the start is not below the end. Deletions and skips part blocks; insertions do not.
    """
    start = place
    while number < batch.fields.operations[record]:
        kind, length = operation_of(batch, record, number)
        if (bam.REFERENCE_KINDS >> kind) & 1:
            if not (QUERY_KINDS >> kind) & 1:
                if start < place:
                    break
                start += length
            place += length
        number += 1
    return number, start, min(place, batch.fields.limit[record])


@portable
def _traits(flag: int, rules: Rules) -> int:
    """Where the flags do not number a mate, its strand does."""
    numbered = ((flag & bam.FIRST) != 0) != ((flag & bam.SECOND) != 0)
    second = flag & (bam.SECOND if numbered else bam.REVERSE)
    return (SECOND_MATE if second else 0) | (DUPLICATE if flag & rules.exclude_flags & bam.DUPLICATE else 0)


@kernel(grain=2048)
def _list(
    record: int, batch: BamBatch, weights: Int64s, rules: Rules, counting: bool, rows: Int64s, blocks: Blocks
) -> None:
    """Write a record's blocks from its row on or, when counting, set that to their number."""
    row, flag = 0 if counting else rows[record], batch.fields.flag[record]
    if weights[record]:
        fragment = 0
        if not counting and rules.overlaps_once and flag & bam.PAIRED:
            fragment = fragment_key(batch, record) | 1
        number, start, end = _next_block(batch, record, 0, batch.fields.start[record])
        while start < end:
            if not counting:
                blocks.start[row], blocks.end[row], blocks.weight[row] = start, end, weights[record]
                blocks.traits[row], blocks.fragment[row] = _traits(flag, rules), fragment
            row += 1
            number, start, end = _next_block(batch, record, number, end)
    if counting:
        rows[record] = row


def list_blocks(backend: Backend, batch: BamBatch, weights: Int64s, rules: Rules) -> Blocks:
    """Return the blocks of the records that have a weight."""
    counts = backend.empty(batch.size, np.int64)
    _list(backend, batch.size, batch, weights, rules, True, counts, backend.table(Blocks, 0))
    rows, size = backend.offsets(counts)
    blocks = backend.table(Blocks, size)
    _list(backend, batch.size, batch, weights, rules, False, rows, blocks)
    return blocks
