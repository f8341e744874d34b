"""Graphs as the census wants them: side by side, each with its vertices in the order of rising degree."""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import BOTH, OUT, Graph, renumbered
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import strided_range, subwarp_size, subwarp_sum, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

_NEAR = 12


class Ranked(NamedTuple):
    """An edge belongs to its lower end, which has few: at most the square root of twice their number."""

    graph: Graph
    each: int  # vertices in each graph
    first_way: int  # the ways that occur are those from here to BOTH
    degrees: Int32s  # three for each vertex, by way
    uppers: Int64s  # by vertex: its first entry that leads to a higher one
    lows: Int32s  # by edge: its lower end
    entries: Int64s  # by edge: its entry in the list of that end


@portable
def first_from(values: Int32s, first: int, last: int, value: int) -> int:
    """Return where an ascending range reaches a value."""
    return upper_bound(values, first, last, value - 1)


@portable
def place_of(values: Int32s, first: int, last: int, value: int) -> int:
    """Return where an ascending range has a value, or -1."""
    place = first_from(values, first, last, value)
    return place if place < last and values[place] == value else -1


@portable
def advance(values: Int32s, first: int, last: int, value: int, is_near: bool) -> int:
    """Like `first_from`, and quicker for a value that is only a few places on."""
    while is_near and first < last and values[first] < value:
        first += 1
    return first if is_near else first_from(values, first, last, value)


@portable
def are_near(sought: int, among: int) -> bool:
    """Tell whether each member of a team will find its share of some values close together among others."""
    return among * subwarp_size() < _NEAR * sought


@portable
def add_one(scratch: Int64s, word: int) -> None:
    if subwarp_size() == 1:
        scratch[word] += 1
    else:
        atomic_add(scratch, word, 1)


@portable
def degree_by_way(ranked: Ranked, vertex: int, way: int) -> int:
    return ranked.degrees[3 * vertex + way - OUT]


@kernel(subwarp=8)
def _survey(vertex: int, graph: Graph, first_way: int, degrees: Int32s, uppers: Int64s) -> None:
    first, last = graph.offsets[vertex], graph.offsets[vertex + 1]
    left = last - first
    for way in range(OUT, BOTH):
        count = 0
        for entry in strided_range(first, last if way >= first_way else first):
            count += graph.ways[entry] == way
        count = subwarp_sum(count)
        degrees[3 * vertex + way - OUT] = count
        left -= count
    if thread_rank() == 0:
        degrees[3 * vertex + BOTH - OUT] = left
        uppers[vertex] = first_from(graph.neighbours, first, last, vertex)


@kernel()
def _list_edges(vertex: int, ranked: Ranked, firsts: Int64s) -> None:
    for edge in range(firsts[vertex], firsts[vertex + 1]):
        ranked.lows[edge], ranked.entries[edge] = vertex, ranked.uppers[vertex] + edge - firsts[vertex]


def by_degree(backend: Backend, graph: Graph, directed: bool) -> Graph:
    return renumbered(backend, graph, backend.order(graph.offsets[1:] - graph.offsets[:-1]), directed)


def rank(backend: Backend, graph: Graph, each: int, directed: bool) -> Ranked:
    first_way = OUT if directed else BOTH
    degrees, uppers = backend.empty(3 * graph.vertices, np.int32), backend.empty(graph.vertices, np.int64)
    _survey(backend, graph.vertices, graph, first_way, degrees, uppers)
    firsts, edges = backend.offsets(graph.offsets[1:] - uppers)
    lows, entries = backend.empty(edges, np.int32), backend.empty(edges, np.int64)
    ranked = Ranked(graph, each, first_way, degrees, uppers, lows, entries)
    _list_edges(backend, graph.vertices, ranked, firsts)
    return ranked
