"""Bit matrices of the vertices around each root, made in batches of bounded size.

A root's inner members may join its answers, and its outer ones can only show that an answer is not maximal. The inner
come first, ascending. An inner member's row has a bit for every member, and an outer one's for the inner.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.bitsets import without_lowest, words_for
from pygpu.graph.dense.ordering import Ordered
from pygpu.graph.engine import Application, Engine
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

NARROW = 8  # words of a row
_WIDTHS = NARROW ** np.arange(1, 10)  # a batch's tasks are as large as its widest root needs
_MEMBER_BYTES = 24  # while they are listed


class Neighbourhoods(NamedTuple):
    total: int
    roots: Int32s
    firsts: Int64s  # of each root's members
    inner: Int64s
    starts: Int64s  # of each root's bits
    members: Int32s
    bits: Int64s


class Matrix(NamedTuple):
    members: Int32s
    bits: Int64s
    inner: int
    total: int
    words: int  # of a set of inner members
    wide: int  # of a set of any


class Batch(NamedTuple):
    around: Neighbourhoods
    chosen: Int64s  # its places in the list of roots, on the host
    inner: int  # these three are the most of any root
    words: int
    wide: int


@portable
def matrix_of(around: Neighbourhoods, number: int) -> Matrix:
    first, inner = around.firsts[number], around.inner[number]
    total, bits = around.firsts[number + 1] - first, after(around.bits, around.starts[number])
    return Matrix(after(around.members, first), bits, inner, total, words_for(inner), words_for(total))


@portable
def inner_row(matrix: Matrix, vertex: int) -> Int64s:
    return after(matrix.bits, vertex * matrix.wide)


@portable
def row_of(matrix: Matrix, vertex: int) -> Int64s:
    return after(matrix.bits, vertex * matrix.words + min(vertex, matrix.inner) * (matrix.wide - matrix.words))


@portable
def inner_place(matrix: Matrix, vertex: int) -> int:
    """Return a vertex's number among the inner members, or -1."""
    place = upper_bound(matrix.members, 0, matrix.inner, vertex) - 1
    return place if place >= 0 and matrix.members[place] == vertex else -1


@portable
def keep_joined(matrix: Matrix, to_all: int, word: int, bits: Int64s, words: int) -> None:
    """Keep those of `bits` that are joined to all the vertices in one word of a set. Members write their own words."""
    while to_all:
        row, to_all = inner_row(matrix, 64 * word + trailing_zeros(to_all)), without_lowest(to_all)
        for place in strided_range(0, words):
            bits[place] &= row[place]


@kernel(grain=1024, subwarp=4)
def _join(item: int, ordered: Ordered, around: Neighbourhoods) -> None:
    """Each edge is seen once, from its earlier end, so adding its bits sets them."""
    number = upper_bound(around.firsts, 0, around.total, item) - 1
    matrix, own, vertex = matrix_of(around, number), item - around.firsts[number], around.members[item]
    first, end = ordered.later[vertex], ordered.graph.offsets[vertex + 1]
    for entry in strided_range(upper_bound(ordered.graph.neighbours, first, end, matrix.members[0] - 1), end):
        other = inner_place(matrix, ordered.graph.neighbours[entry])
        if other >= 0:
            atomic_add(row_of(matrix, own), other >> 6, 1 << (other & 63))
            atomic_add(row_of(matrix, other), own >> 6, 1 << (own & 63))


def in_batches(
    engine: Engine,
    ordered: Ordered,
    roots: Int32s,
    inner: Int64s,
    outer: Int64s,
    fewest: int,
    list_members: Callable[[Neighbourhoods, Int64s], None],
) -> Iterator[Batch]:
    """The arrays are on the host. Roots with fewer inner members than `fewest` are left out."""
    backend, words, wide = engine.backend, (inner + 63) >> 6, (inner + outer + 63) >> 6
    sizes, classes = inner * wide + outer * words, np.where(inner >= fewest, np.searchsorted(_WIDTHS, wide), -1)
    for kind in range(classes.max(initial=-1), -1, -1):
        alike = np.flatnonzero(classes == kind)
        parts = np.cumsum(8 * sizes[alike] + _MEMBER_BYTES * (inner + outer)[alike]) // max(engine.memory, 1 << 16)
        for chosen in np.split(alike, np.flatnonzero(np.diff(parts)) + 1) if len(alike) else ():
            firsts, starts = (np.append(0, np.cumsum(each[chosen])) for each in (inner + outer, sizes))
            around = Neighbourhoods(
                len(chosen),
                backend.to_device(roots[chosen]),
                backend.to_device(firsts),
                backend.to_device(inner[chosen]),
                backend.to_device(starts),
                backend.empty(firsts[-1], np.int32),
                backend.zeros(starts[-1], np.int64),
            )
            list_members(around, chosen)
            _join(backend, len(around.members), ordered, around)
            yield Batch(around, chosen, *(int(each[chosen].max()) for each in (inner, words, wide)))


@kernel(grain=1024, subwarp=8)
def _list_neighbours(number: int, ordered: Ordered, around: Neighbourhoods) -> None:
    root, first, inner = around.roots[number], around.firsts[number], around.inner[number]
    for place in strided_range(0, around.firsts[number + 1] - first):
        entry = ordered.later[root] + place if place < inner else ordered.later[root] - 1 + inner - place
        around.members[first + place] = ordered.graph.neighbours[entry]


def of_neighbours(engine: Engine, ordered: Ordered, roots: Int32s, fewest: int, earlier: bool) -> Iterator[Batch]:
    """The inner members are a root's later neighbours, and the outer are the `earlier`, the latest first."""
    offsets, later = engine.backend.to_host(ordered.graph.offsets), engine.backend.to_host(ordered.later)[roots]
    inner, outer = offsets[roots + 1] - later, (later - offsets[roots]) * earlier

    def list_members(around: Neighbourhoods, chosen: Int64s) -> None:
        _list_neighbours(engine.backend, around.total, ordered, around)

    return in_batches(engine, ordered, roots, inner, outer, fewest, list_members)


class Teams:
    """An application for narrow rows, and one that gives a GPU's whole warp to a wide row."""

    def __init__(
        self, start: Callable[..., int], expand: Callable[..., int], team: int, registers: int | None = None
    ) -> None:
        self.narrow = Application(start, expand, subwarp=team, registers=registers)
        self.warp = Application(start, expand, subwarp=32)
        self.warp.kernel.only = "cuda"

    def suiting(self, engine: Engine, words: int) -> Application:
        return self.warp if engine.backend.name == "cuda" and words > NARROW else self.narrow
