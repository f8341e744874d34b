"""Degree ordering, on which the census rests: vertices are numbered by ascending degree, and edges lead upwards.

"Lower", "higher" and "above" compare those numbers. No vertex has more higher neighbours than the square root of twice
the number of edges.
"""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import BOTH, OUT, Graph, renumbered
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import strided_range, subwarp_size, subwarp_sum, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

_NEAR = 12


class OrientedGraph(NamedTuple):
    """One or more graphs side by side, each in degree order, with every edge listed once at its lower end."""

    graph: Graph
    each: int  # the number of vertices in each graph
    first_way: int  # the ways that occur run from this to BOTH: OUT if directed, and otherwise BOTH
    degrees: Int32s  # three for each vertex: its edges that lead OUT, IN and BOTH ways
    uppers: Int64s  # by vertex: its first entry that leads to a higher one
    lows: Int32s  # by edge: its lower end
    entries: Int64s  # by edge: its entry in the list of that end


@portable
def lower_bound(values: Int32s, first: int, last: int, value: int) -> int:
    """Binary search: return the first index from `first` whose value is at least `value`, or else `last`."""
    return upper_bound(values, first, last, value - 1)


@portable
def index_of(values: Int32s, first: int, last: int, value: int) -> int:
    """Return the index of a value in an ascending range, or -1."""
    index = lower_bound(values, first, last, value)
    return index if index < last and values[index] == value else -1


@portable
def advance(values: Int32s, first: int, last: int, value: int, is_near: bool) -> int:
    """Like `lower_bound`, but by a linear scan if the value `is_near`, which is then quicker."""
    while is_near and first < last and values[first] < value:
        first += 1
    return first if is_near else lower_bound(values, first, last, value)


@portable
def are_near(sought: int, among: int) -> bool:
    """Whether a thread's share of `sought` values lie close together in a list of `among`, so that scanning pays."""
    return among * subwarp_size() < _NEAR * sought


@portable
def add_one(scratch: Int64s, word: int) -> None:
    """Add 1 to a word of the worker's scratch. Only a sub-warp of several threads needs an atomic addition."""
    if subwarp_size() == 1:
        scratch[word] += 1
    else:
        atomic_add(scratch, word, 1)


@portable
def degree_by_way(oriented: OrientedGraph, vertex: int, way: int) -> int:
    return oriented.degrees[3 * vertex + way - OUT]


@kernel(subwarp=8)
def _count_degrees(vertex: int, graph: Graph, first_way: int, degrees: Int32s, uppers: Int64s) -> None:
    """Count a vertex's edges of each way, and find its first higher neighbour."""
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
        uppers[vertex] = lower_bound(graph.neighbours, first, last, vertex)


@kernel()
def _list_edges(vertex: int, oriented: OrientedGraph, firsts: Int64s) -> None:
    for edge in range(firsts[vertex], firsts[vertex + 1]):
        oriented.lows[edge], oriented.entries[edge] = vertex, oriented.uppers[vertex] + edge - firsts[vertex]


def by_degree(backend: Backend, graph: Graph, directed: bool) -> Graph:
    return renumbered(backend, graph, backend.order(graph.offsets[1:] - graph.offsets[:-1]), directed)


def orient(backend: Backend, graph: Graph, each: int, directed: bool) -> OrientedGraph:
    """Take a graph, or several of `each` vertices side by side, whose vertices are already in degree order."""
    first_way = OUT if directed else BOTH
    degrees, uppers = backend.empty(3 * graph.vertices, np.int32), backend.empty(graph.vertices, np.int64)
    _count_degrees(backend, graph.vertices, graph, first_way, degrees, uppers)
    firsts, edges = backend.offsets(graph.offsets[1:] - uppers)
    lows, entries = backend.empty(edges, np.int32), backend.empty(edges, np.int64)
    oriented = OrientedGraph(graph, each, first_way, degrees, uppers, lows, entries)
    _list_edges(backend, graph.vertices, oriented, firsts)
    return oriented
