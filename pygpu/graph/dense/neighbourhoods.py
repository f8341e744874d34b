"""The subgraph around each root vertex, as an adjacency bit matrix. They are built in batches of bounded size.

The vertices of a root's neighbourhood are its members, and are numbered from 0 within it. Inner members may be in the
root's answers. Outer members can only show that an answer is not maximal. The inner ones come first, in ascending
order. An inner member's row has a bit for every member, and an outer member's only for the inner ones.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.bitsets import without_lowest, words_for
from pygpu.graph.dense.ordering import OrderedGraph
from pygpu.graph.engine import Application, Engine
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

NARROW = 8  # words: the widest row that a small sub-warp takes
_WIDTHS = NARROW ** np.arange(1, 10)  # roots are batched by width, since the widest sets the size of all tasks
_MEMBER_BYTES = 24  # for each member, while they are listed


class Neighbourhoods(NamedTuple):
    """The members and bit matrices of a batch of roots, end to end."""

    total: int  # the number of roots
    roots: Int32s
    firsts: Int64s  # by root: where its members start; and then their number
    inner: Int64s  # by root: how many of them are inner members
    starts: Int64s  # by root: the first word of its matrix
    members: Int32s  # their numbers in the graph
    bits: Int64s


class BitMatrix(NamedTuple):
    """One root's part of `Neighbourhoods`."""

    members: Int32s
    bits: Int64s
    inner: int  # the number of inner members
    total: int  # and of all members
    words: int  # in a set of inner members
    all_words: int  # in a set of any members


class NeighbourhoodBatch(NamedTuple):
    subgraphs: Neighbourhoods
    chosen: Int64s  # its roots' indices in the list of all roots, on the host
    inner: int  # these three are the maxima over its matrices
    words: int
    all_words: int


@portable
def matrix_of(subgraphs: Neighbourhoods, number: int) -> BitMatrix:
    first, inner = subgraphs.firsts[number], subgraphs.inner[number]
    total, bits = subgraphs.firsts[number + 1] - first, after(subgraphs.bits, subgraphs.starts[number])
    return BitMatrix(after(subgraphs.members, first), bits, inner, total, words_for(inner), words_for(total))


@portable
def inner_row(matrix: BitMatrix, vertex: int) -> Int64s:
    return after(matrix.bits, vertex * matrix.all_words)


@portable
def row_of(matrix: BitMatrix, vertex: int) -> Int64s:
    """Return the row of any member. `inner_row` is quicker for an inner one."""
    return after(matrix.bits, vertex * matrix.words + min(vertex, matrix.inner) * (matrix.all_words - matrix.words))


@portable
def inner_index(matrix: BitMatrix, vertex: int) -> int:
    """Return a vertex's number among the inner members, or -1."""
    index = upper_bound(matrix.members, 0, matrix.inner, vertex) - 1
    return index if index >= 0 and matrix.members[index] == vertex else -1


@portable
def keep_adjacent(matrix: BitMatrix, to_all: int, word: int, bits: Int64s, words: int) -> None:
    """Keep those of `bits` that are adjacent to every vertex in `to_all`, which is word number `word` of a set.

    Each thread of the sub-warp writes its own words of `bits`.
    """
    while to_all:
        row, to_all = inner_row(matrix, 64 * word + trailing_zeros(to_all)), without_lowest(to_all)
        for index in strided_range(0, words):
            bits[index] &= row[index]


@kernel(grain=1024, subwarp=4)
def _set_edge_bits(item: int, ordered: OrderedGraph, subgraphs: Neighbourhoods) -> None:
    """Enter the edges from one member to the later inner members, in the rows of both ends.

    Each edge is seen once, from its earlier end, so an atomic addition serves to set a bit.
    """
    number = upper_bound(subgraphs.firsts, 0, subgraphs.total, item) - 1
    matrix, member, vertex = matrix_of(subgraphs, number), item - subgraphs.firsts[number], subgraphs.members[item]
    first, end = ordered.later[vertex], ordered.graph.offsets[vertex + 1]
    for entry in strided_range(upper_bound(ordered.graph.neighbours, first, end, matrix.members[0] - 1), end):
        other = inner_index(matrix, ordered.graph.neighbours[entry])
        if other >= 0:
            atomic_add(row_of(matrix, member), other >> 6, 1 << (other & 63))
            atomic_add(row_of(matrix, other), member >> 6, 1 << (member & 63))


def in_batches(
    engine: Engine,
    ordered: OrderedGraph,
    roots: Int32s,
    inner: Int64s,
    outer: Int64s,
    fewest: int,
    list_members: Callable[[Neighbourhoods, Int64s], None],
) -> Iterator[NeighbourhoodBatch]:
    """Yield the roots' bit matrices, in batches that fit the engine's memory, with the widest rows first.

    `inner` and `outer` count each root's members, and like `roots` are on the host. A root with fewer inner members
    than `fewest` is left out. `list_members` fills in a batch's members, given the indices of its roots.
    """
    backend, words, all_words = engine.backend, (inner + 63) >> 6, (inner + outer + 63) >> 6
    sizes = inner * all_words + outer * words
    classes = np.where(inner >= fewest, np.searchsorted(_WIDTHS, all_words), -1)
    for width_class in range(classes.max(initial=-1), -1, -1):
        alike = np.flatnonzero(classes == width_class)
        parts = np.cumsum(8 * sizes[alike] + _MEMBER_BYTES * (inner + outer)[alike]) // max(engine.memory, 1 << 16)
        for chosen in np.split(alike, np.flatnonzero(np.diff(parts)) + 1) if len(alike) else ():
            firsts, starts = (np.append(0, np.cumsum(each[chosen])) for each in (inner + outer, sizes))
            subgraphs = Neighbourhoods(
                len(chosen),
                backend.to_device(roots[chosen]),
                backend.to_device(firsts),
                backend.to_device(inner[chosen]),
                backend.to_device(starts),
                backend.empty(firsts[-1], np.int32),
                backend.zeros(starts[-1], np.int64),
            )
            list_members(subgraphs, chosen)
            _set_edge_bits(backend, len(subgraphs.members), ordered, subgraphs)
            maxima = (int(each[chosen].max()) for each in (inner, words, all_words))
            yield NeighbourhoodBatch(subgraphs, chosen, *maxima)


@kernel(grain=1024, subwarp=8)
def _list_neighbours(number: int, ordered: OrderedGraph, subgraphs: Neighbourhoods) -> None:
    root, first, inner = subgraphs.roots[number], subgraphs.firsts[number], subgraphs.inner[number]
    for index in strided_range(0, subgraphs.firsts[number + 1] - first):
        entry = ordered.later[root] + index if index < inner else ordered.later[root] - 1 + inner - index
        subgraphs.members[first + index] = ordered.graph.neighbours[entry]


def within_one_hop(
    engine: Engine, ordered: OrderedGraph, roots: Int32s, fewest: int, earlier: bool
) -> Iterator[NeighbourhoodBatch]:
    """Yield neighbourhoods for cliques, whose inner members are the root's later neighbours.

    With `earlier`, its earlier neighbours are the outer members, in descending order.
    """
    offsets, later = engine.backend.to_host(ordered.graph.offsets), engine.backend.to_host(ordered.later)[roots]
    inner, outer = offsets[roots + 1] - later, (later - offsets[roots]) * earlier

    def list_members(subgraphs: Neighbourhoods, chosen: Int64s) -> None:
        _list_neighbours(engine.backend, subgraphs.total, ordered, subgraphs)

    return in_batches(engine, ordered, roots, inner, outer, fewest, list_members)


class ByRowWidth:
    """One search compiled twice: with a small sub-warp for narrow rows, and with a GPU's whole warp for wide ones."""

    def __init__(
        self, start: Callable[..., int], expand: Callable[..., int], subwarp: int, registers: int | None = None
    ) -> None:
        self.narrow = Application(start, expand, subwarp=subwarp, registers=registers)
        self.warp = Application(start, expand, subwarp=32)
        self.warp.kernel.only = "cuda"

    def for_width(self, engine: Engine, words: int) -> Application:
        return self.warp if engine.backend.name == "cuda" and words > NARROW else self.narrow
