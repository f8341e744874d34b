"""Canonical orders and orbits of small graphs, by colour refinement and individualisation."""

from typing import NamedTuple

import numpy as np

from pygpu.runtime.device.bits import int32, scramble, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, kernel, portable

MOST_VERTICES = 32
_ALL_DEPTHS = MOST_VERTICES * MOST_VERTICES
_HASH_BITS = 56


class Small(NamedTuple):
    """Bit w of outs[v] and bit v of ins[w] are an edge from v to w."""

    size: int
    labels: Int32s
    outs: UInt32s
    ins: UInt32s


@portable
def _rank(size: int, keys: Int64s, colours: Bytes, first: int) -> int:
    """Colour each vertex with the number of smaller keys. Return a bit for each colour in use."""
    cells = 0
    for vertex in range(size):
        key, colour = keys[vertex], int32(0)
        for other in range(size):
            colour = int32(colour + (keys[other] < key))
        colours[first + vertex] = colour
        cells |= 1 << colour
    return cells


@portable
def _refine(small: Small, keys: Int64s, colours: Bytes, first: int) -> int:
    """Split colours by their neighbours' until none splits. Return a hash above the 32 bits of the colours in use."""
    cells, before, summary = 0, -1, 0
    while cells not in (before, (1 << small.size) - 1):
        summary = 0
        for vertex in range(small.size):
            outs, ins, key = small.outs[vertex], small.ins[vertex], colours[first + vertex] << _HASH_BITS
            rest = outs | ins
            while rest:
                other, rest = trailing_zeros(rest), rest & (rest - 1)
                kind = colours[first + other] * 4 + ((outs >> other) & 1) * 2 + ((ins >> other) & 1)
                key += shift_right(scramble(kind), 64 - _HASH_BITS + 5)
            keys[vertex] = key
            summary += key >> 5
        before, cells = cells, _rank(small.size, keys, colours, first)
    return (shift_right(scramble(summary), 33) << 32) | cells


@portable
def are_twins(small: Small, one: int, other: int) -> bool:
    """Whether swapping two vertices, and no others, keeps the edges."""
    differing = (small.outs[one] ^ small.outs[other]) | (small.ins[one] ^ small.ins[other])
    return not differing & ~((1 << one) | (1 << other)) and (((small.outs[one] ^ small.ins[one]) >> other) & 1) == 0


@portable
def _unite(orbits: UInt32s, one: int, other: int) -> None:
    both = orbits[one] | orbits[other]
    rest = both if both != orbits[one] else 0
    while rest:
        orbits[trailing_zeros(rest)], rest = both, rest & (rest - 1)


@portable
def _branches(small: Small, colours: Bytes, first: int, colour: int, orbits: UInt32s) -> int:
    """Return the vertices of a colour, with one for each set of twins."""
    branches = 0
    for vertex in range(small.size):
        if colours[first + vertex] == colour:
            rest = branches
            while rest and not are_twins(small, vertex, trailing_zeros(rest)):
                rest &= rest - 1
            if rest:
                _unite(orbits, vertex, trailing_zeros(rest))
            else:
                branches |= 1 << vertex
    return branches


@portable
def moved(vertices: int, places: Bytes, first: int) -> int:
    """Move each bit v to places[first + v]."""
    result = 0
    while vertices:
        result, vertices = result | (1 << places[first + trailing_zeros(vertices)]), vertices & (vertices - 1)
    return result


@portable
def canonise(small: Small, order: Bytes, orbits: UInt32s) -> None:
    """List the vertices in an order that lays isomorphic graphs out alike, and give each vertex its orbit's bits.

    That order is the leaf of the search with the greatest hashes on its way, and then the greatest rows. A leaf that
    equals the best so far is an automorphism, which shows the rest of its branch to be a copy of one already seen.
    """
    size, depth, known, entering, has_best = small.size, 0, 0, True, False
    colours, keys = stack(np.uint8(0), _ALL_DEPTHS), stack(0, MOST_VERTICES)
    untried, chosen = stack(uint32(0), MOST_VERTICES), stack(np.uint8(0), MOST_VERTICES)
    best_hashes, best_rows = stack(0, MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    best_chosen = stack(np.uint8(0), MOST_VERTICES)
    for vertex in range(size):
        keys[vertex], orbits[vertex] = small.labels[vertex], 1 << vertex
    _rank(size, keys, colours, depth)
    while depth >= 0:
        first = depth * size
        if entering:
            summary, entering = _refine(small, keys, colours, first), False
            untried[depth], unused = 0, ~summary & ((1 << size) - 1)
            if depth >= known or summary > best_hashes[depth]:
                best_hashes[depth], known, has_best = summary, depth + 1, False
            if summary < best_hashes[depth]:
                continue
            if unused:
                untried[depth] = _branches(small, colours, first, trailing_zeros(unused) - 1, orbits)
                continue
            for vertex in range(size):
                keys[colours[first + vertex]] = moved(small.outs[vertex], colours, first)
            same = 0
            while has_best and same < size and keys[same] == best_rows[same]:
                same += 1
            if same == size:
                for vertex in range(size):
                    _unite(orbits, vertex, order[colours[first + vertex]])
                depth = 0
                while chosen[depth] == best_chosen[depth]:
                    depth += 1
            elif not has_best or keys[same] > best_rows[same]:
                has_best = True
                for vertex in range(size):
                    order[colours[first + vertex]], best_rows[vertex] = vertex, keys[vertex]
                for level in range(depth):
                    best_chosen[level] = chosen[level]
        elif untried[depth]:
            chosen[depth] = single = trailing_zeros(untried[depth])
            untried[depth] &= untried[depth] - 1
            for vertex in range(size):
                colour = colours[first + vertex]
                colours[first + size + vertex] = colour + (colour == colours[first + single] and vertex != single)
            depth, entering = depth + 1, True
        else:
            depth -= 1


@kernel(grain=64, width=32)
def stabiliser_orbits(
    item: int, firsts: Int32s, sizes: Int32s, labels: Int32s, outs: UInt32s, ins: UInt32s, result: UInt32s
) -> None:
    """Find a vertex's orbit under the automorphisms that fix the vertices before it.

    Graphs lie end to end, with an element for each vertex; `firsts` and `sizes` are those of its graph.
    """
    first, size = firsts[item], sizes[item]
    small = Small(size, stack(int32(0), MOST_VERTICES), after(outs, first), after(ins, first))
    order, orbits = stack(np.uint8(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    for vertex in range(size):
        small.labels[vertex] = labels[first + vertex] if first + vertex >= item else -1 - vertex
    canonise(small, order, orbits)
    result[item] = orbits[item - first]
