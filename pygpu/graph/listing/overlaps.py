"""Merge sets that overlap into complexes, each of which grows from a seed.

Sets are taken in the listing's order. One that matches a seed, by ClusterONE's coefficient (shared members squared,
over the product of the sizes), joins the first such complex. Any other is left out if enough of it already lies in one
complex, and else is a seed. No complex depends on a later one, so a limit on their number changes none of them.
Each choice depends on those before it, so this runs on one thread of the host.
"""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.errors import counted
from pygpu.formats.fasta.sequence_batch import prefix_sum
from pygpu.graph.engine import Found
from pygpu.graph.listing.rows import row_count
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

logger = logging.getLogger(__name__)
SCALE = 10**6  # of the threshold
_HOST = CpuBackend(1)
_STATE = _COMPLEXES, _USED, _ROW, _MERGED = range(4)
_FIRST_ROOM = 1 << 10


class _Complexes(NamedTuple):
    """Each vertex has a list of its complexes, as complex << 1 | whether it is in the seed.

    A list has room for a power of two of entries, and moves to the end of what is used when it is full.
    """

    state: Int64s
    starts: Int64s  # by vertex
    lengths: Int64s
    entries: Int64s
    seed_sizes: Int32s  # by complex
    hits: Int64s  # by complex, for one set: members in the seed << 32 | members in the complex
    touched: Int64s


@portable
def _add(made: _Complexes, vertex: int, entry: int) -> None:
    start, length = made.starts[vertex], made.lengths[vertex]
    for place in range(start, start + length * (1 - (entry & 1))):
        if (made.entries[place] >> 1) == (entry >> 1):
            return
    if not length & (length - 1):
        made.starts[vertex] = made.state[_USED]
        made.state[_USED] += max(2 * length, 1)
        for place in range(length):
            made.entries[made.starts[vertex] + place] = made.entries[start + place]
    made.entries[made.starts[vertex] + length], made.lengths[vertex] = entry, length + 1


@portable
def _choose(made: _Complexes, rows: Found, start: int, end: int, threshold: int) -> int:
    """Return the complex that a set joins, the number of complexes if it is a seed, or -1."""
    size, touched, chosen, covered = end - start, 0, made.state[_COMPLEXES], False
    for place in range(start, end):
        first = made.starts[rows.vertices[place]]
        for index in range(first, first + made.lengths[rows.vertices[place]]):
            number = made.entries[index] >> 1
            made.touched[touched] = number
            touched += made.hits[number] == 0
            made.hits[number] += ((made.entries[index] & 1) << 32) | 1
    for index in range(touched):
        number = made.touched[index]
        hits, made.hits[number] = made.hits[number], 0
        if (hits & 0xFFFFFFFF) * SCALE >= threshold * size:
            covered = True
            if (hits >> 32) * (hits >> 32) * SCALE >= threshold * size * made.seed_sizes[number]:
                chosen = min(chosen, number)
    return -1 if covered and chosen == made.state[_COMPLEXES] else chosen


@kernel(only="cpu")
def _assign(item: int, rows: Found, count: int, threshold: int, most: int, room: int, made: _Complexes) -> None:
    """One item takes the rows from state[_ROW] on, until the `room` for entries may not be enough for the next."""
    for row in range(made.state[_ROW], count):
        start, end, needed = rows.offsets[row], rows.offsets[row + 1], made.state[_USED]
        for place in range(start, end):
            needed += 2 * made.lengths[rows.vertices[place]] + 1
        if needed > room:
            return
        chosen = _choose(made, rows, start, end, threshold)
        if 0 <= chosen < most:
            is_seed = chosen == made.state[_COMPLEXES]
            for place in range(start, end):
                _add(made, rows.vertices[place], (chosen << 1) | is_seed)
            made.state[_MERGED] += 1
            if is_seed:
                made.seed_sizes[chosen], made.state[_COMPLEXES] = end - start, chosen + 1
        made.state[_ROW] = row + 1


def _members(made: _Complexes) -> Found:
    firsts = prefix_sum(made.lengths)
    vertices = np.repeat(np.arange(len(made.lengths), dtype=np.int32), made.lengths)
    numbers = made.entries[np.arange(firsts[-1]) + (made.starts - firsts[:-1])[vertices]] >> 1
    return Found(prefix_sum(np.bincount(numbers)), vertices[numbers.argsort(kind="stable")])


def merge_sets(pieces: Iterable[Found], vertices: int, share: float, most: int | None) -> tuple[Found, int]:
    """Take sets in the listing's order, on the host. Return the first `most` complexes, and the number of sets."""
    threshold, sets = max(round(share * SCALE), 1), 0
    # A complex has an entry at least, so what has room for the entries has room for the complexes.
    growing = [np.zeros(_FIRST_ROOM, element) for element in (np.int64, np.int32, np.int64, np.int64)]
    made = _Complexes._make([np.zeros(len(_STATE), np.int64), *np.zeros((2, vertices), np.int64), *growing])
    for rows in pieces:
        made.state[_ROW], count = 0, row_count(rows)
        while True:
            _assign(_HOST, 1, rows, count, threshold, most or 1 << 62, len(made.entries), made)
            if made.state[_ROW] == count:
                break
            made = _Complexes._make([*made[:3], *(np.pad(array, (0, len(array))) for array in made[3:])])
        sets += count
    merged, complexes = made.state[[_MERGED, _COMPLEXES]].tolist()
    logger.info(
        "merged %s of %s into %s", f"{merged:,}", counted(sets, "set"), counted(complexes, "complex", "complexes")
    )
    if merged < sets:
        later = " or coming after them" * (complexes == most)
        logger.info("left out %s, for overlapping those%s", counted(sets - merged, "set"), later)
    return _members(made), sets
