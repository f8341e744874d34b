"""Canonical labelling and automorphism orbits of graphs of up to 32 vertices, by individualisation and refinement.

This is the method of McKay's nauty (1981). Colour refinement splits the vertices into cells. While a cell has several,
each in turn gets a colour of its own, and refinement goes on. Each leaf of that search tree is an order of the
vertices. `colours` holds one colouring for each depth, and `first` is where the current one starts.
"""

from typing import NamedTuple

import numpy as np

from pygpu.runtime.device.bits import int32, scramble, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, kernel, portable

MOST_VERTICES = 32
_ALL_DEPTHS = MOST_VERTICES * MOST_VERTICES
_HASH_BITS = 56


class SmallGraph(NamedTuple):
    """Bit w of outs[v] and bit v of ins[w] are an edge from v to w."""

    size: int
    labels: Int32s
    outs: UInt32s
    ins: UInt32s


@portable
def _colour_by_rank(size: int, keys: Int64s, colours: Bytes, first: int) -> int:
    """Give each vertex, as its colour, the number of smaller keys. Return a mask of the colours in use."""
    cells = 0
    for vertex in range(size):
        key, colour = keys[vertex], int32(0)
        for other in range(size):
            colour = int32(colour + (keys[other] < key))
        colours[first + vertex] = colour
        cells |= 1 << colour
    return cells


@portable
def _refine(small: SmallGraph, keys: Int64s, colours: Bytes, first: int) -> int:
    """Colour refinement: split cells by their vertices' neighbouring colours, until none splits.

    Return (a hash of the result << 32) | the mask of the colours in use. Isomorphic graphs give the same.
    """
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
        before, cells = cells, _colour_by_rank(small.size, keys, colours, first)
    return (shift_right(scramble(summary), 33) << 32) | cells


@portable
def are_twins(small: SmallGraph, one: int, other: int) -> bool:
    """Whether swapping two vertices, and no others, keeps the edges."""
    differing = (small.outs[one] ^ small.outs[other]) | (small.ins[one] ^ small.ins[other])
    return not differing & ~((1 << one) | (1 << other)) and (((small.outs[one] ^ small.ins[one]) >> other) & 1) == 0


@portable
def _merge_orbits(orbits: UInt32s, one: int, other: int) -> None:
    both = orbits[one] | orbits[other]
    rest = both if both != orbits[one] else 0
    while rest:
        orbits[trailing_zeros(rest)], rest = both, rest & (rest - 1)


@portable
def _target_cell(small: SmallGraph, colours: Bytes, first: int, colour: int, orbits: UInt32s) -> int:
    """Return a mask of the vertices to branch on: those of a colour, with only one of each set of twins.

    Twins that are left out join that one's orbit.
    """
    branches = 0
    for vertex in range(small.size):
        if colours[first + vertex] == colour:
            rest = branches
            while rest and not are_twins(small, vertex, trailing_zeros(rest)):
                rest &= rest - 1
            if rest:
                _merge_orbits(orbits, vertex, trailing_zeros(rest))
            else:
                branches |= 1 << vertex
    return branches


@portable
def permute_bits(vertices: int, places: Bytes, first: int) -> int:
    """Move each bit v of a mask to bit places[first + v]."""
    result = 0
    while vertices:
        result, vertices = result | (1 << places[first + trailing_zeros(vertices)]), vertices & (vertices - 1)
    return result


@portable
def canonical_order(small: SmallGraph, order: Bytes, orbits: UInt32s) -> None:
    """Fill `order` with the canonical order of the vertices, and `orbits` with a mask of each one's orbit.

    In that order, isomorphic graphs have the same adjacency matrix. It is the leaf of the search with the greatest
    hashes on its way, and then the greatest rows. A leaf that equals the best so far gives an automorphism, which shows
    that the rest of its branch is a copy of one already seen.
    """
    size, depth, known, entering, has_best = small.size, 0, 0, True, False
    colours, keys = stack(np.uint8(0), _ALL_DEPTHS), stack(0, MOST_VERTICES)
    untried, chosen = stack(uint32(0), MOST_VERTICES), stack(np.uint8(0), MOST_VERTICES)
    best_hashes, best_rows = stack(0, MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    best_chosen = stack(np.uint8(0), MOST_VERTICES)
    for vertex in range(size):
        keys[vertex], orbits[vertex] = small.labels[vertex], 1 << vertex
    _colour_by_rank(size, keys, colours, depth)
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
                untried[depth] = _target_cell(small, colours, first, trailing_zeros(unused) - 1, orbits)
                continue
            for vertex in range(size):
                keys[colours[first + vertex]] = permute_bits(small.outs[vertex], colours, first)
            same = 0
            while has_best and same < size and keys[same] == best_rows[same]:
                same += 1
            if same == size:
                for vertex in range(size):
                    _merge_orbits(orbits, vertex, order[colours[first + vertex]])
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
    """Find a vertex's orbit, as a mask, under the automorphisms that fix every vertex before it.

    The graphs lie end to end, and each array has an element for each vertex. `firsts` and `sizes` give the vertex's
    graph. Earlier vertices are fixed by giving each a label of its own.
    """
    first, size = firsts[item], sizes[item]
    small = SmallGraph(size, stack(int32(0), MOST_VERTICES), after(outs, first), after(ins, first))
    order, orbits = stack(np.uint8(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    for vertex in range(size):
        small.labels[vertex] = labels[first + vertex] if first + vertex >= item else -1 - vertex
    canonical_order(small, order, orbits)
    result[item] = orbits[item - first]
