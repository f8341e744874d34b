"""Maximal cliques: Bron and Kerbosch's search with Tomita's pivot, from each root of a degeneracy order.

A task is its root's number, how many twins its members stand for, and three sets: the candidates, those of them that
are still to be branched on, and the excluded members. settings[0] is the least size.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pygpu.graph.dense.bitsets import bit_in, bits_below, common, lowest, own_bits, without_lowest
from pygpu.graph.dense.hubs import thinned
from pygpu.graph.dense.neighbourhoods import (
    NARROW,
    Matrix,
    Neighbourhoods,
    Teams,
    inner_row,
    matrix_of,
    of_neighbours,
    row_of,
)
from pygpu.graph.dense.ordering import Ordered
from pygpu.graph.dense.runs import Run
from pygpu.graph.engine import DESCEND, DONE, FOUND, Engine, Shape, Worker
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum, subwarp_sync
from pygpu.runtime.kernels import Int32s, Int64s, inlined, portable

_TWINS_SHIFT, _NUMBER = 32, (1 << 32) - 1


class Cliques(NamedTuple):
    around: Neighbourhoods
    twins: Int32s


@portable
def _with_twins(twins: Int32s, path: Int32s, size: int) -> int:
    whole = size
    for index in range(size):
        twin = twins[path[index]]
        while twin >= 0:
            path[whole], whole, twin = twin, whole + 1, twins[twin]
    return whole


@inlined
def _choose_branches(matrix: Matrix, task: Int64s, candidates: int) -> bool:
    """Keep the candidates that the pivot is not joined to, and return whether there are any."""
    words, sets, best = matrix.words, after(task, 1), 0
    for word in range(matrix.wide):
        bits = own_bits(sets[2 * words + word] | (sets[word] if word < words else 0))
        while bits:
            vertex = 64 * word + trailing_zeros(bits)
            best, bits = (
                max(best, (common(row_of(matrix, vertex), sets, words) << 32) | (vertex + 1)),
                without_lowest(bits),
            )
    best = subwarp_max(best)
    row = row_of(matrix, (best & _NUMBER) - 1)
    for word in strided_range(0, words):
        sets[words + word] = sets[word] & ~row[word]
    return (best >> 32) < candidates


def _start(data: Cliques, worker: Worker, number: int, task: Int64s) -> int:
    matrix, twins = matrix_of(data.around, number), 0
    worker.path[0] = data.around.roots[number]
    if not matrix.inner:
        size = _with_twins(data.twins, worker.path, 1)
        return FOUND | size if not matrix.total and size >= worker.settings[0] else 0
    for place in strided_range(-1, matrix.inner):
        twin = data.twins[matrix.members[place] if place >= 0 else worker.path[0]]
        while twin >= 0:
            twins, twin = twins + 1, data.twins[twin]
    task[0] = number | (subwarp_sum(twins) << _TWINS_SHIFT)
    for word in strided_range(0, matrix.wide):
        task[1 + 2 * matrix.words + word] = bits_below(matrix.total, word) & ~bits_below(matrix.inner, word)
        if word < matrix.words:
            task[1 + word] = bits_below(matrix.inner, word)
    subwarp_sync()
    return DESCEND | 1 if _choose_branches(matrix, task, matrix.inner) else 0


def _expand(data: Cliques, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    head = task[0]
    matrix, twins = matrix_of(data.around, head & _NUMBER), head >> _TWINS_SHIFT
    words = matrix.words
    vertex = lowest(after(task, 1 + words), words)
    subwarp_sync()
    row, candidates, branches, excluded = inner_row(matrix, vertex), 0, 0, 0
    for word in strided_range(0, matrix.wide):
        bit, joined, gone = bit_in(vertex, word), row[word], task[1 + 2 * words + word]
        child[1 + 2 * words + word], excluded = gone & joined, excluded | (gone & joined)
        if word < words:
            left, open_branches = task[1 + word], task[1 + words + word] & ~bit
            child[1 + word], candidates = left & joined, candidates + count_ones(left & joined)
            branches |= open_branches
            if bit:
                task[1 + word], task[1 + words + word], task[1 + 2 * words + word] = (
                    left ^ bit,
                    open_branches,
                    gone | bit,
                )
    sums = subwarp_sum((candidates << 16) | ((branches != 0) << 8) | (excluded != 0))
    candidates, step = sums >> 16, 0 if (sums >> 8) & 255 else DONE
    worker.path[size], child[0] = matrix.members[vertex], head
    subwarp_sync()
    if size + 1 + candidates + twins < worker.settings[0]:
        return step
    if candidates:
        return step | DESCEND | (size + 1) if _choose_branches(matrix, child, candidates) else step
    whole = _with_twins(data.twins, worker.path, size + 1) if twins else size + 1
    return step if sums & 255 or whole < worker.settings[0] else step | FOUND | whole


_MAXIMAL = Teams(_start, _expand, 4, registers=64)


def maximal_cliques(engine: Engine, ordered: Ordered, roots: Int32s, least: int, longest: int) -> Iterator[Run]:
    contracted = len(ordered.twins) > ordered.graph.vertices
    for whole in of_neighbours(engine, ordered, roots, 0 if contracted else least - 1, True):
        for batch in thinned(engine, ordered, whole) if whole.wide > NARROW else [whole]:
            shape = Shape(1 + 2 * batch.words + batch.wide, batch.inner + 1, longest)
            data = Cliques(batch.around, ordered.twins)
            yield Run(_MAXIMAL.suiting(engine, batch.wide), data, batch.around.total, shape)
