"""Tables of patterns in canonical form, and their domains: the network's vertices that each of theirs may map to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.graph.matching.symmetry import MOST_VERTICES, SmallGraph, canonical_order, permute_bits
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, portable


class PatternTable(NamedTuple):
    """Vertex v of pattern p has row p * width + v. Each vertex but the first is adjacent to an earlier one."""

    width: int
    sizes: Int32s  # by pattern: its number of vertices
    keys: Int64s  # by pattern: a hash of its canonical form
    labels: Int32s  # this and the rest are by row
    outs: UInt32s  # masks of the pattern's vertices, as in SmallGraph
    ins: UInt32s
    orbits: UInt32s


class Domains(NamedTuple):
    """A bitset for each row of a PatternTable, with a bit for each of the network's vertices that have its label.

    The vertices of an orbit have the same domain, so only the row of the orbit's first vertex is used.
    """

    label_starts: Int64s  # each label's first vertex, which is bit 0
    words: int  # of a row
    bits: Int64s


def new_patterns(backend: Backend, count: int, width: int) -> PatternTable:
    labels, outs, ins, orbits = (backend.zeros(count * width, kind) for kind in (np.int32, *[np.uint32] * 3))
    return PatternTable(
        width, backend.empty(count, np.int32), backend.empty(count, np.int64), labels, outs, ins, orbits
    )


def select_patterns(patterns: PatternTable, places: Int64s) -> PatternTable:
    width, sizes, keys, *columns = patterns
    return PatternTable._make(
        [width, sizes[places], keys[places], *(c.reshape(-1, width)[places].ravel() for c in columns)]
    )


def concatenate_patterns(backend: Backend, tables: Sequence[PatternTable]) -> PatternTable:
    return PatternTable._make([tables[0].width, *map(backend.xp.concatenate, list(zip(*tables, strict=True))[1:])])


@portable
def domain_of(patterns: PatternTable, domains: Domains, pattern: int, vertex: int) -> int:
    """Return the index in domains.bits of the first word of a vertex's domain."""
    first = pattern * patterns.width
    return (first + trailing_zeros(patterns.orbits[first + vertex])) * domains.words


@portable
def graph_of(patterns: PatternTable, pattern: int) -> SmallGraph:
    """Return a view of one pattern."""
    first = pattern * patterns.width
    return SmallGraph(
        patterns.sizes[pattern], after(patterns.labels, first), after(patterns.outs, first), after(patterns.ins, first)
    )


@portable
def number_canonically(small: SmallGraph, places: Bytes, orbits: UInt32s) -> int:
    """Fill `places` with a connected graph's canonical vertex numbers, and return a hash of that form.

    The numbers follow a depth-first walk that breaks ties by `canonical_order`. That is as canonical, and makes the
    written pattern easier to read.
    """
    order, walk, key = stack(np.uint8(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES), 0
    canonical_order(small, order, orbits)
    for rank in range(small.size):
        places[order[rank]] = rank
    for rank in range(small.size):
        vertex = order[rank]
        key = scramble(key ^ (small.labels[vertex] << 32) ^ permute_bits(small.outs[vertex], places, 0))
        walk[rank] = permute_bits(small.outs[vertex] | small.ins[vertex], places, 0)
    trail, depth, seen = stack(np.uint8(0), MOST_VERTICES), 0, 1
    trail[0] = places[order[0]] = 0
    for place in range(1, small.size):
        while not walk[trail[depth]] & ~seen:
            depth -= 1
        rank = trailing_zeros(walk[trail[depth]] & ~seen)
        trail[depth + 1], places[order[rank]], depth, seen = rank, place, depth + 1, seen | (1 << rank)
    return shift_right(key, 1)


@portable
def store_canonically(small: SmallGraph, patterns: PatternTable, pattern: int) -> None:
    places, orbits = stack(np.uint8(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    patterns.sizes[pattern], patterns.keys[pattern] = small.size, number_canonically(small, places, orbits)
    for vertex in range(small.size):
        row = pattern * patterns.width + places[vertex]
        patterns.labels[row], patterns.orbits[row] = small.labels[vertex], permute_bits(orbits[vertex], places, 0)
        patterns.outs[row], patterns.ins[row] = (
            permute_bits(small.outs[vertex], places, 0),
            permute_bits(small.ins[vertex], places, 0),
        )


@portable
def equals_stored(small: SmallGraph, places: Bytes, patterns: PatternTable, pattern: int) -> bool:
    """Whether a graph, renumbered by `places`, is the same as a pattern of the table."""
    same = patterns.sizes[pattern] == small.size
    for vertex in range(small.size * same):
        row = pattern * patterns.width + places[vertex]
        same &= patterns.labels[row] == small.labels[vertex]
        same &= patterns.outs[row] == permute_bits(small.outs[vertex], places, 0)
    return same
