"""Merge overlapping sets into complexes, greedily: each complex grows from a seed.

Sets are taken in the listing's order. A set matches a seed if their overlap score reaches the threshold. The score is
ClusterONE's: the square of the number of shared members, over the product of the sizes. A set that matches joins the
first such complex. Any other set is left out if that share of it already lies in one complex, and otherwise becomes a
seed.

No complex depends on a later one, so a limit on their number changes none of them. Each choice depends on those before
it, so this runs on one thread of the host.
"""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.errors import counted
from pygpu.formats.fasta.sequence_batch import prefix_sum
from pygpu.graph.engine import ResultRows
from pygpu.graph.listing.rows import row_count
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

logger = logging.getLogger(__name__)
SCALE = 10**6  # the threshold is fixed-point, in millionths
_HOST = CpuBackend(1)
# Indices into the state: the complexes made, the entries in use, the next row, and the sets merged.
_STATE = _COMPLEXES, _USED, _ROW, _MERGED = range(4)
_FIRST_ROOM = 1 << 10


class _Complexes(NamedTuple):
    """An inverted index: each vertex has a list of its complexes, as (complex << 1) | whether it is in the seed.

    The lists lie in `entries`. Each has room for a power of two, and when it is full it moves to the free end.
    """

    state: Int64s
    starts: Int64s  # by vertex
    lengths: Int64s
    entries: Int64s
    seed_sizes: Int32s  # by complex
    hits: Int64s  # by complex, for the current set: (its members in the seed << 32) | those in the complex
    touched: Int64s  # the complexes that have hits


@portable
def _add_member(table: _Complexes, vertex: int, entry: int) -> None:
    """Add an entry to a vertex's list, unless the vertex is already in that complex."""
    start, length = table.starts[vertex], table.lengths[vertex]
    for at in range(start, start + length * (1 - (entry & 1))):
        if (table.entries[at] >> 1) == (entry >> 1):
            return
    if not length & (length - 1):
        table.starts[vertex] = table.state[_USED]
        table.state[_USED] += max(2 * length, 1)
        for at in range(length):
            table.entries[table.starts[vertex] + at] = table.entries[start + at]
    table.entries[table.starts[vertex] + length], table.lengths[vertex] = entry, length + 1


@portable
def _choose_complex(table: _Complexes, rows: ResultRows, start: int, end: int, threshold: int) -> int:
    """Return the complex that a set joins, or the next free number if it is a seed, or -1 if it is left out."""
    size, touched, chosen, covered = end - start, 0, table.state[_COMPLEXES], False
    for at in range(start, end):
        first = table.starts[rows.vertices[at]]
        for index in range(first, first + table.lengths[rows.vertices[at]]):
            number = table.entries[index] >> 1
            table.touched[touched] = number
            touched += table.hits[number] == 0
            table.hits[number] += ((table.entries[index] & 1) << 32) | 1
    for index in range(touched):
        number = table.touched[index]
        hits, table.hits[number] = table.hits[number], 0
        if (hits & 0xFFFFFFFF) * SCALE >= threshold * size:
            covered = True
            if (hits >> 32) * (hits >> 32) * SCALE >= threshold * size * table.seed_sizes[number]:
                chosen = min(chosen, number)
    return -1 if covered and chosen == table.state[_COMPLEXES] else chosen


@kernel(only="cpu")
def _assign(item: int, rows: ResultRows, count: int, threshold: int, most: int, room: int, table: _Complexes) -> None:
    """Assign the sets from state[_ROW] on, as one item. Stop early if `room` entries may be too few for the next."""
    for row in range(table.state[_ROW], count):
        start, end, needed = rows.offsets[row], rows.offsets[row + 1], table.state[_USED]
        for at in range(start, end):
            needed += 2 * table.lengths[rows.vertices[at]] + 1
        if needed > room:
            return
        chosen = _choose_complex(table, rows, start, end, threshold)
        if 0 <= chosen < most:
            is_seed = chosen == table.state[_COMPLEXES]
            for at in range(start, end):
                _add_member(table, rows.vertices[at], (chosen << 1) | is_seed)
            table.state[_MERGED] += 1
            if is_seed:
                table.seed_sizes[chosen], table.state[_COMPLEXES] = end - start, chosen + 1
        table.state[_ROW] = row + 1


def _members(table: _Complexes) -> ResultRows:
    """Turn the inverted index into a row of vertices for each complex."""
    firsts = prefix_sum(table.lengths)
    vertices = np.repeat(np.arange(len(table.lengths), dtype=np.int32), table.lengths)
    numbers = table.entries[np.arange(firsts[-1]) + (table.starts - firsts[:-1])[vertices]] >> 1
    return ResultRows(prefix_sum(np.bincount(numbers)), vertices[numbers.argsort(kind="stable")])


def merge_sets(pieces: Iterable[ResultRows], vertices: int, share: float, most: int | None) -> tuple[ResultRows, int]:
    """Take sets in the listing's order, on the host. Return the first `most` complexes, and the number of sets."""
    threshold, sets = max(round(share * SCALE), 1), 0
    # Each complex has at least one entry, so the arrays by complex can be as long as `entries`.
    growing = [np.zeros(_FIRST_ROOM, element) for element in (np.int64, np.int32, np.int64, np.int64)]
    table = _Complexes._make([np.zeros(len(_STATE), np.int64), *np.zeros((2, vertices), np.int64), *growing])
    for rows in pieces:
        table.state[_ROW], count = 0, row_count(rows)
        while True:
            _assign(_HOST, 1, rows, count, threshold, most or 1 << 62, len(table.entries), table)
            if table.state[_ROW] == count:
                break
            table = _Complexes._make([*table[:3], *(np.pad(array, (0, len(array))) for array in table[3:])])
        sets += count
    merged, complexes = table.state[[_MERGED, _COMPLEXES]].tolist()
    logger.info(
        "merged %s of %s into %s", f"{merged:,}", counted(sets, "set"), counted(complexes, "complex", "complexes")
    )
    if merged < sets:
        later = " or coming after them" * (complexes == most)
        logger.info("left out %s, for overlapping those%s", counted(sets - merged, "set"), later)
    return _members(table), sets
