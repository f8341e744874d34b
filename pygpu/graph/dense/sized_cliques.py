"""k-cliques: all the cliques of exactly k vertices, maximal or not. settings[0] is k.

They are listed by intersecting later neighbourhoods in degeneracy order, as in kClist (Danisch, Balalau and Sozio,
2018). A task is then its root's number in the batch, and a bitset of candidates.

They are counted without visiting each, by pivoting, as in Pivoter (Jain and Seshadhri, 2020). A task then also has the
candidates that are still to be branched on, and in the top half of its first word a number of pivots. Pivots are
adjacent to each other, to the path and to all that will be chosen, so any subset of them extends a clique.
"""

from collections.abc import Iterator
from math import comb

import numpy as np

from pygpu.graph.dense.bitsets import bit_in, bits_below, count_common, lowest_bit, strided_bits, without_lowest
from pygpu.graph.dense.neighbourhoods import ByRowWidth, Neighbourhoods, inner_row, matrix_of, within_one_hop
from pygpu.graph.dense.ordering import OrderedGraph
from pygpu.graph.dense.runs import EngineRun
from pygpu.graph.engine import DESCEND, DONE, FOUND, Application, Engine, TaskShape, Worker, add_count
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s

_PIVOTS_SHIFT, _NUMBER = 32, (1 << 32) - 1


def _start_list(subgraphs: Neighbourhoods, worker: Worker, number: int, task: Int64s) -> int:
    matrix = matrix_of(subgraphs, number)
    worker.path[0], task[0] = subgraphs.roots[number], number
    for word in range(matrix.words):
        task[1 + word] = bits_below(matrix.inner, word)
    return FOUND | 1 if worker.settings[0] == 1 else DESCEND | 1


def _list_step(subgraphs: Neighbourhoods, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Extend the clique by the lowest candidate. The child keeps those of the others that are adjacent to it."""
    matrix, wanted = matrix_of(subgraphs, task[0]), worker.settings[0] - size - 1
    vertex = lowest_bit(after(task, 1), matrix.words)
    row, remaining, candidates = inner_row(matrix, vertex), 0, 0
    for word in range(matrix.words):
        bits = task[1 + word] & ~bit_in(vertex, word)
        task[1 + word], child[1 + word] = bits, bits & row[word]
        remaining, candidates = remaining + count_ones(bits), candidates + count_ones(bits & row[word])
    worker.path[size], child[0] = matrix.members[vertex], task[0]
    step = DONE if remaining <= wanted else 0
    return step if candidates < wanted else step | (DESCEND if wanted else FOUND) | (size + 1)


def _start_count(subgraphs: Neighbourhoods, worker: Worker, number: int, task: Int64s) -> int:
    matrix = matrix_of(subgraphs, number)
    task[0] = number
    for word in strided_range(0, matrix.words):
        task[1 + word], task[1 + matrix.words + word] = bits_below(matrix.inner, word), 0
    return DESCEND | 1


def _count_step(subgraphs: Neighbourhoods, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Take the next branch, if there is one. Then count that node's cliques by formula, or else choose its pivot.

    The formula applies when at most two more vertices are wanted, or the candidates have no edges or all of them. The
    pivot is the candidate of highest degree. Counter p * k + w tells how often w vertices are to be chosen from p
    pivots, and the host multiplies it by the binomial coefficient.
    """
    head = task[0]
    matrix, pivots, k = matrix_of(subgraphs, head & _NUMBER), head >> _PIVOTS_SHIFT, worker.settings[0]
    words, node, step = matrix.words, task, 0
    vertex = lowest_bit(after(task, 1 + words), words)
    subwarp_sync()
    if vertex >= 0:
        row, pivots = inner_row(matrix, vertex), pivots - 1  # the last pivot is not adjacent to this vertex
        for word in strided_range(0, words):
            child[1 + word] = task[1 + word] & row[word]
            task[1 + word] &= ~bit_in(vertex, word)
            task[1 + words + word] &= ~bit_in(vertex, word)
        node, size, step = child, size + 1, DESCEND | (size + 1)
        subwarp_sync()
    sets, best, degree_sum, candidates = after(node, 1), 0, 0, 0
    for word in range(words):
        bits, candidates = strided_bits(sets[word]), candidates + count_ones(sets[word])
        while bits:
            other = 64 * word + trailing_zeros(bits)
            degree = count_common(inner_row(matrix, other), sets, words)
            best, degree_sum, bits = max(best, (degree << 32) | other), degree_sum + degree, without_lowest(bits)
    best, degree_sum, wanted = subwarp_max(best), subwarp_sum(degree_sum), k - size
    if degree_sum == candidates * (candidates - 1):
        pivots, candidates, degree_sum = pivots + candidates, 0, 0
    if wanted <= 2 or not degree_sum or pivots + (best >> 32) + 1 < wanted:
        if not thread_rank() and (wanted <= 2 or not degree_sum):
            for taken, ways in enumerate((1, candidates, degree_sum >> 1)):
                if ways and 0 <= wanted - taken <= pivots:
                    add_count(worker, pivots * k + wanted - taken, ways)
        return 0 if step else DONE
    pivot = best & _NUMBER  # its own branch is what remains of the task after the other branches
    row = inner_row(matrix, pivot)
    subwarp_sync()
    for word in strided_range(0, words):
        sets[word] &= ~bit_in(pivot, word)
        sets[words + word] = sets[word] & ~row[word]
    node[0] = (head & _NUMBER) | ((pivots + 1) << _PIVOTS_SHIFT)
    return step


_LIST, _COUNT = Application(_start_list, _list_step), ByRowWidth(_start_count, _count_step, 4)


def sized_cliques(engine: Engine, ordered: OrderedGraph, roots: Int32s, size: int) -> Iterator[EngineRun]:
    for batch in within_one_hop(engine, ordered, roots, size - 1, False):
        yield EngineRun(_LIST, batch.subgraphs, batch.subgraphs.total, TaskShape(1 + batch.words, size, size))


def count_sized_cliques(engine: Engine, ordered: OrderedGraph, roots: Int32s, size: int) -> int:
    total = 0
    for batch in within_one_hop(engine, ordered, roots, size - 1, False):
        shape = TaskShape(1 + 2 * batch.words, size, size, counters=(batch.inner + 1) * size)
        application, all_roots = _COUNT.for_width(engine, batch.words), range(batch.subgraphs.total)
        counts = engine.count(application, batch.subgraphs, all_roots, shape, np.array([size])).counts
        total += sum(count * comb(*divmod(counter, size)) for counter, count in enumerate(counts) if count)
    return total
