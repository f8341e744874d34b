"""The alignments that wait for traceback, listed by the width of band that each needs."""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import NARROWEST_BAND, WIDEST_BAND, Bands, BandScoring
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add, raise_to
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, portable

WIDTHS = (WIDEST_BAND // NARROWEST_BAND).bit_length()
OPERATIONS, MOST_ROWS = WIDTHS, WIDTHS + 1  # places in TraceQueue.counts


class Paths(NamedTuple):
    """By alignment: where it starts, and its CIGAR's half-open span in an array that all share."""

    position: Int64s  # in the targets
    start: Int16s  # in its query
    first_operation: Int64s
    last_operation: Int64s


class TraceQueue(NamedTuple):
    """Alignments are numbered from 0 up to `capacity`. The order of a list, and of the CIGARs, is left to chance."""

    capacity: int
    bands: Bands  # by alignment: its band, cut off after the row in which it ends
    column: Int16s  # by alignment: where it ends in that row
    paths: Paths
    members: Int32s  # list k starts at k * capacity, and has the alignments whose width is NARROWEST_BAND << k
    counts: Int64s  # the length of each list, the room that the CIGARs need, and the most rows of any band


def new_queue(backend: Backend, paths: Paths) -> TraceQueue:
    size = len(paths.start)
    columns, members = backend.empty(size, np.int16), backend.empty(WIDTHS * size, np.int32)
    return TraceQueue(size, backend.table(Bands, size), columns, paths, members, backend.zeros(MOST_ROWS + 1, np.int64))


@portable
def enqueue(
    queue: TraceQueue,
    item: int,
    query: int,
    rows: int,
    low: int,
    width: int,
    column: int,
    scoring: BandScoring,
    lost: int,
) -> None:
    """Add an alignment that ends in this column of the band's row `rows` - 1, and spent at most `lost` on gaps.

    That bounds the columns that it can have visited, so its band is narrowed to about those. The first `capacity`
    places of the CIGARs' array are left for the caller.
    """
    drift = max(0, lost - scoring.gap_open) // scoring.gap_extend
    first, last, doublings = max(0, column - drift), min(width, column + drift + 1), 0
    while (NARROWEST_BAND << doublings) < last - first:
        doublings += 1
    first = min(first, width - (NARROWEST_BAND << doublings))
    queue.bands.query[item], queue.bands.length[item], queue.bands.low[item] = query, rows, low + first
    queue.column[item] = column - first
    queue.members[doublings * queue.capacity + atomic_add(queue.counts, doublings, 1)] = item
    operations = 1 + 2 * (lost // (scoring.gap_open + scoring.gap_extend))
    queue.paths.last_operation[item] = queue.capacity + atomic_add(queue.counts, OPERATIONS, operations) + operations
    raise_to(queue.counts, MOST_ROWS, rows)


@portable
def group_of(queue: TraceQueue, group: int, size: int, halving: int) -> tuple[int, int, int]:
    """Return a group's list, its first place in `members`, and how many it has.

    The first list is cut into groups of `size`, which is then halved `halving` times from each list to the next.
    """
    doublings = 0
    while group * size >= queue.counts[doublings]:
        group -= (queue.counts[doublings] + size - 1) // size
        doublings, size = doublings + 1, size >> halving
    return doublings, doublings * queue.capacity + group * size, min(size, queue.counts[doublings] - group * size)
