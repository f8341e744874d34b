"""Maximal k-plex enumeration, by branch and bound.

In a k-plex (Seidman and Foster, 1978) each vertex is adjacent to all but at most k of its vertices, itself among those.
A task is its root's number in the batch, and two bitsets: the chosen members, which are a k-plex, and the candidates,
each of which could join them. settings[0] is the minimum size.

A step drops the candidates that are in no large enough plex. If it dropped none and all that is left is a plex, it
reports that, if it is maximal. Otherwise it branches: the child takes a candidate, and the task goes on without it.

The same search answers containment queries: does a given set lie in any plex of the minimum size? The path then holds
only that set's number.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.bitsets import bit_in, bits_below, count_bits, count_common, strided_bits, without_lowest
from pygpu.graph.dense.neighbourhoods import (
    BitMatrix,
    ByRowWidth,
    NeighbourhoodBatch,
    Neighbourhoods,
    inner_index,
    inner_row,
    keep_adjacent,
    matrix_of,
    row_of,
)
from pygpu.graph.dense.ordering import OrderedGraph
from pygpu.graph.dense.plex_nodes import IS_PLEX, PRUNED, REDUCED, branch, node_of, prune_and_pivot
from pygpu.graph.dense.runs import EngineRun
from pygpu.graph.dense.two_hops import within_two_hops
from pygpu.graph.engine import DESCEND, DONE, FOUND, Engine, ResultRows, TaskShape, Worker
from pygpu.runtime.device.atomics import peek
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_or, subwarp_sync
from pygpu.runtime.kernels import Int32s, Int64s, inlined


class ContainmentQueries(NamedTuple):
    """Sets of vertices, of which this run asks about some."""

    sets: ResultRows
    asked: Int64s  # the numbers of those sets
    anchors: Int64s  # for each that is asked: the number in the batch of a root that is in it
    answered: Int64s  # by set: 1 once a plex is found, as a hint that other tasks can stop


class PlexSearch(NamedTuple):
    subgraphs: Neighbourhoods
    k: int
    min_size: int
    max_size: int  # larger plexes may be left out
    asking: bool  # whether to answer `queries`, and not to list plexes
    queries: ContainmentQueries


@inlined
def _keep_joiners(matrix: BitMatrix, k: int, chosen: Int64s, joiners: Int64s, all_words: int) -> None:
    """Keep those of `joiners` that could each be added to the k-plex `chosen`. Each thread writes its own words.

    They must be adjacent to every saturated vertex, and miss fewer than k of the chosen.
    """
    words, size = matrix.words, count_bits(chosen, matrix.words)
    for word in range(words):
        bits, saturated = strided_bits(chosen[word]), 0
        while bits:
            bit = bits ^ without_lowest(bits)
            missed = size - count_common(inner_row(matrix, 64 * word + trailing_zeros(bits)), chosen, words)
            bits, saturated = bits ^ bit, saturated | (bit if missed >= k else 0)
        keep_adjacent(matrix, subwarp_or(saturated), word, joiners, all_words)
    for word in strided_range(0, all_words):
        bits = kept = joiners[word] & ~(chosen[word] if word < words else 0)
        while bits:
            bit = bits ^ without_lowest(bits)
            missed = size - count_common(row_of(matrix, 64 * word + trailing_zeros(bits)), chosen, words)
            bits, kept = bits ^ bit, kept ^ (bit if missed >= k else 0)
        joiners[word] = kept


def _start(data: PlexSearch, worker: Worker, number: int, task: Int64s) -> int:
    """Make a task in which the root, or the set that is asked about, is chosen."""
    first, end, vertices = number, number + 1, data.subgraphs.roots
    if data.asking:
        worker.path[0] = asked = data.queries.asked[number]
        offsets, vertices = data.queries.sets
        first, end, number = offsets[asked], offsets[asked + 1], data.queries.anchors[number]
    matrix = matrix_of(data.subgraphs, number)
    words, task[0] = matrix.words, number
    for word in strided_range(0, words):
        chosen = 0
        for index in range(first, end):
            chosen |= bit_in(inner_index(matrix, vertices[index]), word)
        task[1 + word], task[1 + words + word] = chosen, bits_below(matrix.inner, word)
    subwarp_sync()
    if count_bits(after(task, 1), words) < end - first:
        return 0
    _keep_joiners(matrix, data.k, after(task, 1), after(task, 1 + words), words)
    return DESCEND | data.asking


@inlined
def _report_if_maximal(matrix: BitMatrix, k: int, plex: Int64s, worker: Worker) -> int:
    """Write a plex to the path as a result, unless some inner or outer member could join it."""
    joiners, others, size = after(worker.scratch, 2 * matrix.words), 0, 0
    for word in strided_range(0, matrix.all_words):
        joiners[word] = bits_below(matrix.total, word)
    _keep_joiners(matrix, k, plex, joiners, matrix.all_words)
    for word in strided_range(0, matrix.all_words):
        others |= joiners[word]
    if subwarp_or(others):
        return DONE
    for word in range(matrix.words):
        bits = strided_bits(plex[word])
        while bits:
            index = size + count_ones(plex[word] & bits_below(trailing_zeros(bits), 0))
            worker.path[index], bits = matrix.members[64 * word + trailing_zeros(bits)], without_lowest(bits)
        size += count_ones(plex[word])
    return DONE | FOUND | size


def _expand(data: PlexSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    if data.asking and from_rank(peek(data.queries.answered, worker.path[0]), 0):
        return DONE
    matrix = matrix_of(data.subgraphs, task[0])
    node = node_of(matrix, data.k, max(data.min_size, worker.settings[0]), after(task, 1), worker.scratch)
    pivot = prune_and_pivot(matrix, node) if node.taken <= data.max_size else PRUNED
    if pivot == PRUNED:
        return DONE
    if pivot == REDUCED:
        return 0
    if pivot != IS_PLEX:
        child[0] = task[0]
        branch(matrix, node, pivot, after(child, 1))
        return DESCEND | size
    if data.asking:
        data.queries.answered[worker.path[0]] = 1
        return DONE | FOUND | 1
    return _report_if_maximal(matrix, data.k, node.both, worker) if node.total <= data.max_size else DONE


_PLEXES = ByRowWidth(_start, _expand, 1)


class PlexLimits(NamedTuple):
    """Which k-plexes a search looks for."""

    k: int
    min_size: int
    max_size: int
    floor: int  # the first vertex of the k-core that can hold such a plex
    longest: int  # the largest plex that the graph's degeneracy allows


def _engine_run(
    engine: Engine, batch: NeighbourhoodBatch, limits: PlexLimits, roots: int, queries: ContainmentQueries | None
) -> EngineRun:
    none = engine.backend.empty(0, np.int64)
    no_queries = ContainmentQueries(ResultRows(none, batch.subgraphs.roots), none, none, none)
    data = PlexSearch(
        batch.subgraphs, limits.k, limits.min_size, limits.max_size, queries is not None, queries or no_queries
    )
    longest = min(limits.longest, batch.inner)
    shape = TaskShape(1 + 2 * batch.words, longest + 1, longest, scratch=2 * batch.words + batch.all_words)
    return EngineRun(_PLEXES.for_width(engine, batch.words), data, roots, shape)


def maximal_plexes(engine: Engine, ordered: OrderedGraph, roots: Int32s, limits: PlexLimits) -> Iterator[EngineRun]:
    for batch in within_two_hops(engine, ordered, roots, limits.k, limits.min_size, limits.floor, True):
        yield _engine_run(engine, batch, limits, batch.subgraphs.total, None)


def sets_inside_plexes(
    engine: Engine, ordered: OrderedGraph, limits: PlexLimits, sets: ResultRows, asked: Int64s, anchors: Int32s
) -> Iterator[EngineRun]:
    """Yield runs that find which of the `asked` sets lie in such a plex. Each result is one set's number.

    `anchors` has a vertex of each set that is asked about. Both are on the host.
    """
    backend = engine.backend
    roots, root_indices = np.unique(anchors, return_inverse=True)
    answered = backend.zeros(len(sets.offsets), np.int64)
    for batch in within_two_hops(engine, ordered, roots, limits.k, limits.min_size, limits.floor, False):
        numbers = np.full(len(roots), -1)
        numbers[batch.chosen] = np.arange(len(batch.chosen))
        here = np.flatnonzero(numbers[root_indices] >= 0)
        queries = ContainmentQueries(
            sets, backend.to_device(asked[here]), backend.to_device(numbers[root_indices[here]]), answered
        )
        yield _engine_run(engine, batch, limits, len(here), queries)
