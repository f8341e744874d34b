"""Maximal clique enumeration: Bron-Kerbosch (1973) with the pivot of Tomita, Tanaka and Takahashi (2006).

The outer level follows the degeneracy order, as in Eppstein, Löffler and Strash (2010): a root's candidates are its
later neighbours, and its earlier ones are excluded. The path holds the clique so far (R).

A task's first word is (twins << 32) | the root's number in the batch, where `twins` counts the contracted twins of the
root and its inner members. Three bitsets follow: the candidates (P), those of them that are still to be branched on,
and the excluded members (X). settings[0] is the minimum size.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pygpu.graph.dense.bitsets import bit_in, bits_below, count_common, lowest_bit, strided_bits, without_lowest
from pygpu.graph.dense.hubs import thinned
from pygpu.graph.dense.neighbourhoods import (
    NARROW,
    BitMatrix,
    ByRowWidth,
    Neighbourhoods,
    inner_row,
    matrix_of,
    row_of,
    within_one_hop,
)
from pygpu.graph.dense.ordering import OrderedGraph
from pygpu.graph.dense.runs import EngineRun
from pygpu.graph.engine import DESCEND, DONE, FOUND, Engine, TaskShape, Worker
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum, subwarp_sync
from pygpu.runtime.kernels import Int32s, Int64s, inlined, portable

_TWINS_SHIFT, _NUMBER = 32, (1 << 32) - 1


class CliqueSearch(NamedTuple):
    subgraphs: Neighbourhoods
    twins: Int32s


@portable
def _append_twins(twins: Int32s, path: Int32s, size: int) -> int:
    """Append the contracted twins of the path's vertices to it, and return its new size."""
    whole = size
    for index in range(size):
        twin = twins[path[index]]
        while twin >= 0:
            path[whole], whole, twin = twin, whole + 1, twins[twin]
    return whole


@inlined
def _choose_branches(matrix: BitMatrix, task: Int64s, candidates: int) -> bool:
    """Choose the pivot, and set the task's branches to the candidates that are not adjacent to it.

    The pivot is the vertex of P or X with the most neighbours in P, and among equals the last. `candidates` is the size
    of P. Return whether there is any branch.
    """
    words, sets, best = matrix.words, after(task, 1), 0
    for word in range(matrix.all_words):
        bits = strided_bits(sets[2 * words + word] | (sets[word] if word < words else 0))
        while bits:
            vertex = 64 * word + trailing_zeros(bits)
            best, bits = (
                max(best, (count_common(row_of(matrix, vertex), sets, words) << 32) | (vertex + 1)),
                without_lowest(bits),
            )
    best = subwarp_max(best)
    row = row_of(matrix, (best & _NUMBER) - 1)
    for word in strided_range(0, words):
        sets[words + word] = sets[word] & ~row[word]
    return (best >> 32) < candidates


def _start(data: CliqueSearch, worker: Worker, number: int, task: Int64s) -> int:
    matrix, twins = matrix_of(data.subgraphs, number), 0
    worker.path[0] = data.subgraphs.roots[number]
    if not matrix.inner:
        size = _append_twins(data.twins, worker.path, 1)
        return FOUND | size if not matrix.total and size >= worker.settings[0] else 0
    for index in strided_range(-1, matrix.inner):
        twin = data.twins[matrix.members[index] if index >= 0 else worker.path[0]]
        while twin >= 0:
            twins, twin = twins + 1, data.twins[twin]
    task[0] = number | (subwarp_sum(twins) << _TWINS_SHIFT)
    for word in strided_range(0, matrix.all_words):
        task[1 + 2 * matrix.words + word] = bits_below(matrix.total, word) & ~bits_below(matrix.inner, word)
        if word < matrix.words:
            task[1 + word] = bits_below(matrix.inner, word)
    subwarp_sync()
    return DESCEND | 1 if _choose_branches(matrix, task, matrix.inner) else 0


def _expand(data: CliqueSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Branch on the next vertex: the child gets its neighbours in P and X, and the task moves it from P to X.

    With P and X both empty, the child is a maximal clique. `sums` packs three sums over the sub-warp into one: the
    child's candidates, the threads that see branches left, and the threads that see excluded members.
    """
    head = task[0]
    matrix, twins = matrix_of(data.subgraphs, head & _NUMBER), head >> _TWINS_SHIFT
    words = matrix.words
    vertex = lowest_bit(after(task, 1 + words), words)
    subwarp_sync()
    row, candidates, branches, excluded = inner_row(matrix, vertex), 0, 0, 0
    for word in strided_range(0, matrix.all_words):
        bit, adjacent, old_x = bit_in(vertex, word), row[word], task[1 + 2 * words + word]
        child[1 + 2 * words + word], excluded = old_x & adjacent, excluded | (old_x & adjacent)
        if word < words:
            old_p, pending = task[1 + word], task[1 + words + word] & ~bit
            child[1 + word], candidates = old_p & adjacent, candidates + count_ones(old_p & adjacent)
            branches |= pending
            if bit:
                task[1 + word], task[1 + words + word], task[1 + 2 * words + word] = (
                    old_p ^ bit,
                    pending,
                    old_x | bit,
                )
    sums = subwarp_sum((candidates << 16) | ((branches != 0) << 8) | (excluded != 0))
    candidates, step = sums >> 16, 0 if (sums >> 8) & 255 else DONE
    worker.path[size], child[0] = matrix.members[vertex], head
    subwarp_sync()
    if size + 1 + candidates + twins < worker.settings[0]:
        return step
    if candidates:
        return step | DESCEND | (size + 1) if _choose_branches(matrix, child, candidates) else step
    whole = _append_twins(data.twins, worker.path, size + 1) if twins else size + 1
    return step if sums & 255 or whole < worker.settings[0] else step | FOUND | whole


_MAXIMAL = ByRowWidth(_start, _expand, 4, registers=64)


def maximal_cliques(
    engine: Engine, ordered: OrderedGraph, roots: Int32s, min_size: int, longest: int
) -> Iterator[EngineRun]:
    contracted = len(ordered.twins) > ordered.graph.vertices
    for whole in within_one_hop(engine, ordered, roots, 0 if contracted else min_size - 1, True):
        for batch in thinned(engine, ordered, whole) if whole.all_words > NARROW else [whole]:
            shape = TaskShape(1 + 2 * batch.words + batch.all_words, batch.inner + 1, longest)
            data = CliqueSearch(batch.subgraphs, ordered.twins)
            yield EngineRun(_MAXIMAL.for_width(engine, batch.all_words), data, batch.subgraphs.total, shape)
