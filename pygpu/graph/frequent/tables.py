"""Tables of patterns in canonical form, with the vertices that each of their own may map to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.graph.matching.symmetry import MOST_VERTICES, Small, canonise, moved
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, portable


class Patterns(NamedTuple):
    """Vertex v of pattern p has the row p * width + v. Each vertex but the first is joined to an earlier one."""

    width: int
    sizes: Int32s
    keys: Int64s  # hashes
    labels: Int32s
    outs: UInt32s
    ins: UInt32s
    orbits: UInt32s


class Domains(NamedTuple):
    """For the row of each orbit's first vertex, a bit for each of the network's vertices that have its label."""

    label_starts: Int64s
    words: int  # of a row
    bits: Int64s


def new_patterns(backend: Backend, count: int, width: int) -> Patterns:
    labels, outs, ins, orbits = (backend.zeros(count * width, kind) for kind in (np.int32, *[np.uint32] * 3))
    return Patterns(width, backend.empty(count, np.int32), backend.empty(count, np.int64), labels, outs, ins, orbits)


def chosen(patterns: Patterns, places: Int64s) -> Patterns:
    width, sizes, keys, *columns = patterns
    return Patterns._make(
        [width, sizes[places], keys[places], *(c.reshape(-1, width)[places].ravel() for c in columns)]
    )


def concatenated(backend: Backend, tables: Sequence[Patterns]) -> Patterns:
    return Patterns._make([tables[0].width, *map(backend.xp.concatenate, list(zip(*tables, strict=True))[1:])])


@portable
def domain_of(patterns: Patterns, domains: Domains, pattern: int, vertex: int) -> int:
    """Return its first word."""
    first = pattern * patterns.width
    return (first + trailing_zeros(patterns.orbits[first + vertex])) * domains.words


@portable
def viewed(patterns: Patterns, pattern: int) -> Small:
    first = pattern * patterns.width
    return Small(
        patterns.sizes[pattern], after(patterns.labels, first), after(patterns.outs, first), after(patterns.ins, first)
    )


@portable
def number_canonically(small: Small, places: Bytes, orbits: UInt32s) -> int:
    """Give each vertex of a connected graph its place, and return a hash of the graph.

    Places follow a depth-first walk that takes its turns in the canonical order, which is easier to read than that.
    """
    order, walk, key = stack(np.uint8(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES), 0
    canonise(small, order, orbits)
    for rank in range(small.size):
        places[order[rank]] = rank
    for rank in range(small.size):
        vertex = order[rank]
        key = scramble(key ^ (small.labels[vertex] << 32) ^ moved(small.outs[vertex], places, 0))
        walk[rank] = moved(small.outs[vertex] | small.ins[vertex], places, 0)
    trail, depth, seen = stack(np.uint8(0), MOST_VERTICES), 0, 1
    trail[0] = places[order[0]] = 0
    for place in range(1, small.size):
        while not walk[trail[depth]] & ~seen:
            depth -= 1
        rank = trailing_zeros(walk[trail[depth]] & ~seen)
        trail[depth + 1], places[order[rank]], depth, seen = rank, place, depth + 1, seen | (1 << rank)
    return shift_right(key, 1)


@portable
def store(small: Small, patterns: Patterns, pattern: int) -> None:
    places, orbits = stack(np.uint8(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    patterns.sizes[pattern], patterns.keys[pattern] = small.size, number_canonically(small, places, orbits)
    for vertex in range(small.size):
        row = pattern * patterns.width + places[vertex]
        patterns.labels[row], patterns.orbits[row] = small.labels[vertex], moved(orbits[vertex], places, 0)
        patterns.outs[row], patterns.ins[row] = (
            moved(small.outs[vertex], places, 0),
            moved(small.ins[vertex], places, 0),
        )


@portable
def is_stored(small: Small, places: Bytes, patterns: Patterns, pattern: int) -> bool:
    same = patterns.sizes[pattern] == small.size
    for vertex in range(small.size * same):
        row = pattern * patterns.width + places[vertex]
        same &= patterns.labels[row] == small.labels[vertex]
        same &= patterns.outs[row] == moved(small.outs[vertex], places, 0)
    return same
