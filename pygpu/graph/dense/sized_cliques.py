"""All cliques of one size. They are listed one by one, and counted by pivoting (Jain and Seshadhri, 2020).

A task is its root's number and its candidates. To count, it also has the candidates that are still to be branched on,
and a number of pivots: vertices that are joined to each other, to the path and to all that will be chosen.
settings[0] is the size.
"""

from collections.abc import Iterator
from math import comb

import numpy as np

from pygpu.graph.dense.bitsets import bit_in, bits_below, common, lowest, own_bits, without_lowest
from pygpu.graph.dense.neighbourhoods import Neighbourhoods, Teams, inner_row, matrix_of, of_neighbours
from pygpu.graph.dense.ordering import Ordered
from pygpu.graph.dense.runs import Run
from pygpu.graph.engine import DESCEND, DONE, FOUND, Application, Engine, Shape, Worker, add_count
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s

_PIVOTS_SHIFT, _NUMBER = 32, (1 << 32) - 1


def _start_list(around: Neighbourhoods, worker: Worker, number: int, task: Int64s) -> int:
    matrix = matrix_of(around, number)
    worker.path[0], task[0] = around.roots[number], number
    for word in range(matrix.words):
        task[1 + word] = bits_below(matrix.inner, word)
    return FOUND | 1 if worker.settings[0] == 1 else DESCEND | 1


def _list(around: Neighbourhoods, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    matrix, wanted = matrix_of(around, task[0]), worker.settings[0] - size - 1
    vertex = lowest(after(task, 1), matrix.words)
    row, left, candidates = inner_row(matrix, vertex), 0, 0
    for word in range(matrix.words):
        bits = task[1 + word] & ~bit_in(vertex, word)
        task[1 + word], child[1 + word] = bits, bits & row[word]
        left, candidates = left + count_ones(bits), candidates + count_ones(bits & row[word])
    worker.path[size], child[0] = matrix.members[vertex], task[0]
    step = DONE if left <= wanted else 0
    return step if candidates < wanted else step | (DESCEND if wanted else FOUND) | (size + 1)


def _start_count(around: Neighbourhoods, worker: Worker, number: int, task: Int64s) -> int:
    matrix = matrix_of(around, number)
    task[0] = number
    for word in strided_range(0, matrix.words):
        task[1 + word], task[1 + matrix.words + word] = bits_below(matrix.inner, word), 0
    return DESCEND | 1


def _count(around: Neighbourhoods, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Counter p x settings[0] + w tells how often w vertices are to be chosen from p pivots."""
    head = task[0]
    matrix, pivots, whole = matrix_of(around, head & _NUMBER), head >> _PIVOTS_SHIFT, worker.settings[0]
    words, node, step = matrix.words, task, 0
    vertex = lowest(after(task, 1 + words), words)
    subwarp_sync()
    if vertex >= 0:
        row, pivots = inner_row(matrix, vertex), pivots - 1  # the last pivot is not joined to it
        for word in strided_range(0, words):
            child[1 + word] = task[1 + word] & row[word]
            task[1 + word] &= ~bit_in(vertex, word)
            task[1 + words + word] &= ~bit_in(vertex, word)
        node, size, step = child, size + 1, DESCEND | (size + 1)
        subwarp_sync()
    sets, best, ends, candidates = after(node, 1), 0, 0, 0
    for word in range(words):
        bits, candidates = own_bits(sets[word]), candidates + count_ones(sets[word])
        while bits:
            other = 64 * word + trailing_zeros(bits)
            degree = common(inner_row(matrix, other), sets, words)
            best, ends, bits = max(best, (degree << 32) | other), ends + degree, without_lowest(bits)
    best, ends, wanted = subwarp_max(best), subwarp_sum(ends), whole - size
    if ends == candidates * (candidates - 1):
        pivots, candidates, ends = pivots + candidates, 0, 0
    if wanted <= 2 or not ends or pivots + (best >> 32) + 1 < wanted:
        if not thread_rank() and (wanted <= 2 or not ends):
            for taken, ways in enumerate((1, candidates, ends >> 1)):
                if ways and 0 <= wanted - taken <= pivots:
                    add_count(worker, pivots * whole + wanted - taken, ways)
        return 0 if step else DONE
    pivot = best & _NUMBER  # whose own branch is what is left when the others are done
    row = inner_row(matrix, pivot)
    subwarp_sync()
    for word in strided_range(0, words):
        sets[word] &= ~bit_in(pivot, word)
        sets[words + word] = sets[word] & ~row[word]
    node[0] = (head & _NUMBER) | ((pivots + 1) << _PIVOTS_SHIFT)
    return step


_LIST, _COUNT = Application(_start_list, _list), Teams(_start_count, _count, 4)


def sized_cliques(engine: Engine, ordered: Ordered, roots: Int32s, size: int) -> Iterator[Run]:
    for batch in of_neighbours(engine, ordered, roots, size - 1, False):
        yield Run(_LIST, batch.around, batch.around.total, Shape(1 + batch.words, size, size))


def count_sized_cliques(engine: Engine, ordered: Ordered, roots: Int32s, size: int) -> int:
    total = 0
    for batch in of_neighbours(engine, ordered, roots, size - 1, False):
        shape = Shape(1 + 2 * batch.words, size, size, counters=(batch.inner + 1) * size)
        application, all_roots = _COUNT.suiting(engine, batch.words), range(batch.around.total)
        counts = engine.count(application, batch.around, all_roots, shape, np.array([size])).counts
        total += sum(count * comb(*divmod(counter, size)) for counter, count in enumerate(counts) if count)
    return total
