"""Count the graphlets of 5 vertices that depend on how many wedges join two vertices, and the 5-cycles."""

from typing import NamedTuple

from pygpu.graph.engine import Application, Worker, degree_of
from pygpu.graph.motifs.degree_order import OrientedGraph, index_of, lower_bound
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.five.terms import add_term
from pygpu.graph.motifs.five.triangles import TriangleLists, on_edge, shared_thirds, thirds_from
from pygpu.graph.motifs.wedges import (
    BY_HEIGHT,
    WedgeTable,
    WedgeWindow,
    count_wedges,
    next_window,
    start_wedges,
    strided_ends,
    strided_middles,
)
from pygpu.runtime.kernels import Int64s, portable


class WedgeSearch(NamedTuple):
    oriented: OrientedGraph
    triangles: TriangleLists
    table: WedgeTable


@portable
def _count_at_middle(data: WedgeSearch, worker: Worker, window: WedgeWindow, number: int, entry: int) -> None:
    """Add the terms of the wedges over one middle, each paired with the other wedges that have the same end."""
    graph, triangles = data.oriented.graph, data.triangles
    middle, inner = graph.neighbours[entry], triangles.edges[entry]
    cycles = roofs = bicliques = broken_wheels = wheels = 0  # each is below the square of the graph's entries
    for onward in strided_ends(graph, window, middle, window.low):
        word = (graph.neighbours[onward] - window.low) * BY_HEIGHT
        others = worker.scratch[word] + worker.scratch[word + 1] - 1  # other middles between the same two vertices
        if others:
            outer = triangles.edges[onward]
            cycles, roofs = cycles + others, roofs + others * (on_edge(triangles, inner) + on_edge(triangles, outer))
            if others > 1:
                joined = shared_thirds(triangles, inner, outer, 0)  # those of them that are adjacent to this one
                bicliques += others * (others - 1)
                broken_wheels += joined * (others - 1)
                wheels += joined * (joined - 1)
    add_term(worker, number, terms.PATH, cycles, -2)  # the paths of five/edges.py whose two ends coincide
    add_term(worker, number, terms.BANNER, cycles, degree_of(graph, middle) - 2)
    add_term(worker, number, terms.HOUSE, roofs, 1)
    add_term(worker, number, terms.BICLIQUE, bicliques, 1)
    add_term(worker, number, terms.BROKEN_WHEEL, broken_wheels, 1)
    add_term(worker, number, terms.WHEEL, wheels, 1)


@portable
def _count_cycles(data: WedgeSearch, worker: Worker, window: WedgeWindow, a: int, clearing: bool) -> int:
    """Count the 5-cycles root-A-B-C-D in which the root is highest, and C is in the window and above B.

    With `clearing`, only clear the slots that this would read, since a C may be the end of no wedge.
    """
    graph, triangles, root, cycles = data.oriented.graph, data.triangles, worker.path[0], 0
    for entry in strided_ends(graph, window, a, 0):
        b, ends = graph.neighbours[entry], 0
        first, last = data.oriented.uppers[b], graph.offsets[b + 1]
        for onward in range(lower_bound(graph.neighbours, first, last, window.low) if b < window.low else first, last):
            c = graph.neighbours[onward]
            if c >= window.high:
                break
            if clearing:
                worker.scratch[(c - window.low) * BY_HEIGHT] = 0
            elif c != a:
                cycles, ends = cycles + worker.scratch[(c - window.low) * BY_HEIGHT], ends + 1
        ab = triangles.edges[entry]
        if ends and on_edge(triangles, ab):  # subtract the walks in which D is B or A
            cycles -= ends * (index_of(triangles.thirds, triangles.offsets[ab], triangles.offsets[ab + 1], root) >= 0)
            cycles -= thirds_from(triangles, ab, window.high) - thirds_from(triangles, ab, max(b, window.low))
    return cycles


def _start(data: WedgeSearch, worker: Worker, root: int, task: Int64s) -> int:
    return start_wedges(data.oriented, worker, root, task)


def _expand(data: WedgeSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    graph, root = data.oriented.graph, worker.path[0]
    number, below = root // data.oriented.each, data.oriented.uppers[root]
    window = next_window(graph, data.table, graph.offsets[root], graph.offsets[root + 1], task, child)
    if window.low == window.high:
        return window.flags
    for entry in strided_middles(window, below if window.is_sparse else 0):
        _count_cycles(data, worker, window, graph.neighbours[entry], True)
    count_wedges(graph, data.table, worker, window)
    for entry in strided_middles(window, window.last):
        _count_at_middle(data, worker, window, number, entry)
    for entry in strided_middles(window, below):
        add_term(worker, number, terms.CYCLE, _count_cycles(data, worker, window, graph.neighbours[entry], False), 1)
    return window.flags


WEDGES = Application(_start, _expand, subwarp=32)
