"""Merge sets that overlap, by ClusterONE's match coefficient: shared members squared, over the product of the sizes.

A round takes the sets in the listing's order. Each joins the first earlier seed that it matches, or else is a seed.
A seed and its followers become their union. Rounds go on until one merges nothing, so that no two complexes match.
Each choice depends on the one before, so this runs on a thread of the host.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.formats.sequence_batch import laid_out
from pygpu.graph.engine import Found
from pygpu.graph.listing.rows import ranking, row_count, taken
from pygpu.runtime.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

SCALE = 10**6  # of the threshold
_HOST = CpuBackend(1)
_NONE = -1


class _Seeds(NamedTuple):
    """The seeds' members lie end to end as entries. Those of one vertex form a chain, in the order of their seeds."""

    made: Int64s  # one element: how many there are
    offsets: Int64s
    vertices: Int32s  # by entry
    owners: Int32s
    following: Int64s
    heads: Int64s  # by vertex: its first entry in a seed that is not too large for the sets still to come
    tails: Int64s
    lengths: Int64s
    marks: Bytes


@portable
def _shared(seeds: _Seeds, seed: int) -> int:
    """Count a seed's marked members."""
    shared = 0
    for entry in range(seeds.offsets[seed], seeds.offsets[seed + 1]):
        shared += seeds.marks[seeds.vertices[entry]] != 0
    return shared


@portable
def _first_match(seeds: _Seeds, rows: Found, start: int, end: int, threshold: int) -> int:
    """Return the first seed that matches a set whose members are marked 1, or the number of seeds.

    No seed is smaller than the set. So a match lacks few of its members, and only that many chains and one more
    need be followed: the shortest.
    """
    size, best, lacking = end - start, seeds.made[0], 0
    while (size - lacking) ** 2 * SCALE >= threshold * size * size:
        rarest = _NONE
        for place in range(start, end):
            vertex = rows.vertices[place]
            if seeds.marks[vertex] == 1 and (rarest == _NONE or seeds.lengths[vertex] < seeds.lengths[rarest]):
                rarest = vertex
        seeds.marks[rarest], entry = 2, seeds.heads[rarest]
        while entry != _NONE and seeds.owners[entry] < best:
            seed = seeds.owners[entry]
            needed = threshold * size * (seeds.offsets[seed + 1] - seeds.offsets[seed])
            if size * size * SCALE < needed:
                seeds.heads[rarest] = seeds.following[entry]
                seeds.lengths[rarest] -= 1
            elif (size - lacking) ** 2 * SCALE >= needed and _shared(seeds, seed) ** 2 * SCALE >= needed:
                best = seed
            entry = seeds.following[entry]
        lacking += 1
    return best


@portable
def _add_seed(seeds: _Seeds, rows: Found, start: int, end: int) -> None:
    seed = seeds.made[0]
    entry = seeds.offsets[seed]
    for place in range(start, end):
        vertex = rows.vertices[place]
        seeds.vertices[entry], seeds.owners[entry], seeds.following[entry] = vertex, seed, _NONE
        if seeds.heads[vertex] == _NONE:
            seeds.heads[vertex] = entry
        else:
            seeds.following[seeds.tails[vertex]] = entry
        seeds.tails[vertex] = entry
        seeds.lengths[vertex] += 1
        entry += 1
    seeds.offsets[seed + 1], seeds.made[0] = entry, seed + 1


@kernel(only="cpu")
def _assign(item: int, rows: Found, count: int, threshold: int, seeds: _Seeds, gains: Int64s) -> None:
    """One item takes all the rows. For each vertex that its row's seed lacked, `gains` gets seed << 32 | vertex."""
    for row in range(count):
        start, end = rows.offsets[row], rows.offsets[row + 1]
        for place in range(start, end):
            seeds.marks[rows.vertices[place]] = 1
        seed = _first_match(seeds, rows, start, end, threshold)
        if seed == seeds.made[0]:
            _add_seed(seeds, rows, start, end)
        else:
            for entry in range(seeds.offsets[seed], seeds.offsets[seed + 1]):
                seeds.marks[seeds.vertices[entry]] = 0
        for place in range(start, end):
            vertex = rows.vertices[place]
            gains[place] = seed << 32 | vertex if seeds.marks[vertex] else _NONE
            seeds.marks[vertex] = 0


def _with_room(seeds: _Seeds, rows: Found) -> _Seeds:
    """Let every row become a seed."""
    entries = seeds.offsets[seeds.made[0]] + len(rows.vertices)
    sizes = dict.fromkeys(("vertices", "owners", "following"), entries)
    sizes["offsets"] = seeds.made[0] + len(rows.offsets)
    arrays = {name: getattr(seeds, name) for name in sizes}
    return seeds._replace(
        **{name: np.pad(array, (0, sizes[name])) for name, array in arrays.items() if len(array) < sizes[name]}
    )


def _distinct(keys: Int64s) -> Int64s:
    keys.sort()
    return keys[np.diff(keys, prepend=_NONE) != 0]


def _round(pieces: Iterable[Found], vertices: int, threshold: int) -> tuple[Found, int]:
    """Return the unions in the listing's order, and how many sets they came from."""
    by_entry = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64)
    by_vertex = np.full(vertices, _NONE), *np.zeros((2, vertices), np.int64), np.zeros(vertices, np.uint8)
    seeds = _Seeds._make([*np.zeros((2, 1), np.int64), *by_entry, *by_vertex])
    members, sets = np.zeros(0, np.int64), 0
    for rows in pieces:
        seeds, gains = _with_room(seeds, rows), np.empty(len(rows.vertices), np.int64)
        _assign(_HOST, 1, rows, row_count(rows), threshold, seeds, gains)
        members, sets = _distinct(np.concatenate([members, gains[gains != _NONE]])), sets + row_count(rows)
    unions = Found(laid_out(np.bincount(members >> 32)), members.astype(np.int32))
    return taken(_HOST, unions, ranking(_HOST, unions, vertices)) if sets else unions, sets


def merge_sets(pieces: Iterable[Found], vertices: int, share: float) -> tuple[Found, int]:
    """Take sets in the listing's order, on the host. Return their complexes likewise, and the number of sets."""
    threshold = max(round(share * SCALE), 1)
    complexes, sets = _round(pieces, vertices, threshold)
    before = sets
    while row_count(complexes) < before:
        complexes, before = _round([complexes], vertices, threshold)
    return complexes, sets
