"""Maximal k-plexes: each member lacks an edge to at most k of them, itself among those.

A task is its root's number, the chosen members, which are a plex, and the candidates, each of which could join them.
A step drops the candidates that are in no large enough plex. If there were none, it reports all that is left, if that
is a plex and maximal, or else branches: the child takes a candidate, and the task goes on without it.
settings[0] is the least size.

The same search tells whether a given set lies in any plex of the least size. The path is then that set's number.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.bitsets import bit_in, bits_below, common, own_bits, size_of, without_lowest
from pygpu.graph.dense.neighbourhoods import (
    Batch,
    Matrix,
    Neighbourhoods,
    Teams,
    inner_place,
    inner_row,
    keep_joined,
    matrix_of,
    row_of,
)
from pygpu.graph.dense.ordering import Ordered
from pygpu.graph.dense.plex_nodes import HOPELESS, NARROWED, PLEX, branch, examine, node_of
from pygpu.graph.dense.runs import Run
from pygpu.graph.dense.two_steps import within_two_steps
from pygpu.graph.engine import DESCEND, DONE, FOUND, Engine, Found, Shape, Worker
from pygpu.runtime.device.atomics import peek
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_or, subwarp_sync
from pygpu.runtime.kernels import Int32s, Int64s, inlined


class Questions(NamedTuple):
    """Sets, of which some are asked about in this run."""

    sets: Found
    asked: Int64s
    homes: Int64s  # for each that is asked, the number of a root that is in it
    answered: Int64s  # for each set: a hint that the search can stop


class Plexes(NamedTuple):
    around: Neighbourhoods
    k: int
    least: int
    most: int  # larger ones may be left out
    asking: bool
    questions: Questions


@inlined
def _joiners(matrix: Matrix, k: int, chosen: Int64s, joiners: Int64s, wide: int) -> None:
    """Keep those that could join a plex. Each member of the team writes its own words."""
    words, size = matrix.words, size_of(chosen, matrix.words)
    for word in range(words):
        bits, full = own_bits(chosen[word]), 0
        while bits:
            bit = bits ^ without_lowest(bits)
            missed = size - common(inner_row(matrix, 64 * word + trailing_zeros(bits)), chosen, words)
            bits, full = bits ^ bit, full | (bit if missed >= k else 0)
        keep_joined(matrix, subwarp_or(full), word, joiners, wide)
    for word in strided_range(0, wide):
        bits = kept = joiners[word] & ~(chosen[word] if word < words else 0)
        while bits:
            bit = bits ^ without_lowest(bits)
            missed = size - common(row_of(matrix, 64 * word + trailing_zeros(bits)), chosen, words)
            bits, kept = bits ^ bit, kept ^ (bit if missed >= k else 0)
        joiners[word] = kept


def _start(data: Plexes, worker: Worker, number: int, task: Int64s) -> int:
    first, end, vertices = number, number + 1, data.around.roots
    if data.asking:
        worker.path[0] = asked = data.questions.asked[number]
        offsets, vertices = data.questions.sets
        first, end, number = offsets[asked], offsets[asked + 1], data.questions.homes[number]
    matrix = matrix_of(data.around, number)
    words, task[0] = matrix.words, number
    for word in strided_range(0, words):
        chosen = 0
        for index in range(first, end):
            chosen |= bit_in(inner_place(matrix, vertices[index]), word)
        task[1 + word], task[1 + words + word] = chosen, bits_below(matrix.inner, word)
    subwarp_sync()
    if size_of(after(task, 1), words) < end - first:
        return 0
    _joiners(matrix, data.k, after(task, 1), after(task, 1 + words), words)
    return DESCEND | data.asking


@inlined
def _report(matrix: Matrix, k: int, plex: Int64s, worker: Worker) -> int:
    joiners, others, size = after(worker.scratch, 2 * matrix.words), 0, 0
    for word in strided_range(0, matrix.wide):
        joiners[word] = bits_below(matrix.total, word)
    _joiners(matrix, k, plex, joiners, matrix.wide)
    for word in strided_range(0, matrix.wide):
        others |= joiners[word]
    if subwarp_or(others):
        return DONE
    for word in range(matrix.words):
        bits = own_bits(plex[word])
        while bits:
            place = size + count_ones(plex[word] & bits_below(trailing_zeros(bits), 0))
            worker.path[place], bits = matrix.members[64 * word + trailing_zeros(bits)], without_lowest(bits)
        size += count_ones(plex[word])
    return DONE | FOUND | size


def _expand(data: Plexes, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    if data.asking and from_rank(peek(data.questions.answered, worker.path[0]), 0):
        return DONE
    matrix = matrix_of(data.around, task[0])
    node = node_of(matrix, data.k, max(data.least, worker.settings[0]), after(task, 1), worker.scratch)
    verdict = examine(matrix, node) if node.taken <= data.most else HOPELESS
    if verdict == HOPELESS:
        return DONE
    if verdict == NARROWED:
        return 0
    if verdict != PLEX:
        child[0] = task[0]
        branch(matrix, node, verdict, after(child, 1))
        return DESCEND | size
    if data.asking:
        data.questions.answered[worker.path[0]] = 1
        return DONE | FOUND | 1
    return _report(matrix, data.k, node.both, worker) if node.total <= data.most else DONE


_PLEXES = Teams(_start, _expand, 1)


class Level(NamedTuple):
    k: int
    least: int
    most: int
    floor: int  # the first vertex of the core that can hold such a plex
    longest: int  # the largest plex that the graph's degeneracy allows


def _run(engine: Engine, batch: Batch, level: Level, roots: int, questions: Questions | None) -> Run:
    none = engine.backend.empty(0, np.int64)
    unasked = Questions(Found(none, batch.around.roots), none, none, none)
    data = Plexes(batch.around, level.k, level.least, level.most, questions is not None, questions or unasked)
    longest = min(level.longest, batch.inner)
    shape = Shape(1 + 2 * batch.words, longest + 1, longest, scratch=2 * batch.words + batch.wide)
    return Run(_PLEXES.suiting(engine, batch.words), data, roots, shape)


def maximal_plexes(engine: Engine, ordered: Ordered, roots: Int32s, level: Level) -> Iterator[Run]:
    for batch in within_two_steps(engine, ordered, roots, level.k, level.least, level.floor, True):
        yield _run(engine, batch, level, batch.around.total, None)


def plexes_around(
    engine: Engine, ordered: Ordered, level: Level, sets: Found, asked: Int64s, homes: Int32s
) -> Iterator[Run]:
    """Each run finds the numbers of sets that lie in such a plex. `asked` and a vertex of each are on the host."""
    backend = engine.backend
    roots, places = np.unique(homes, return_inverse=True)
    answered = backend.zeros(len(sets.offsets), np.int64)
    for batch in within_two_steps(engine, ordered, roots, level.k, level.least, level.floor, False):
        numbers = np.full(len(roots), -1)
        numbers[batch.chosen] = np.arange(len(batch.chosen))
        here = np.flatnonzero(numbers[places] >= 0)
        questions = Questions(sets, backend.to_device(asked[here]), backend.to_device(numbers[places[here]]), answered)
        yield _run(engine, batch, level, len(here), questions)
