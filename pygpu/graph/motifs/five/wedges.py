"""The patterns of 5 vertices that need to know how many wedges join two vertices."""

from typing import NamedTuple

from pygpu.graph.engine import Application, Worker
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.five.terms import add_term
from pygpu.graph.motifs.five.triangles import Triangles, on_edge, shared_thirds, thirds_from
from pygpu.graph.motifs.ranked import Ranked, degree, first_from, place_of
from pygpu.graph.motifs.wedges import BY_HEIGHT, Table, entries_to, next_ends, start_wedges, tally
from pygpu.runtime.kernels import Int64s, portable
from pygpu.runtime.teams import own_share


class Wedges(NamedTuple):
    ranked: Ranked
    triangles: Triangles
    table: Table


@portable
def _count_at_middle(data: Wedges, worker: Worker, number: int, entry: int, low: int, high: int) -> None:
    graph, triangles = data.ranked.graph, data.triangles
    middle, inner = graph.neighbours[entry], triangles.edges[entry]
    first, last = entries_to(graph, middle, low, high)
    cycles = roofs = bicliques = broken_wheels = wheels = 0  # each is less than the square of the entries
    for onward in range(first, last):
        word = (graph.neighbours[onward] - low) * BY_HEIGHT
        others = worker.scratch[word] + worker.scratch[word + 1] - 1  # middles between the same two vertices
        if others:
            outer = triangles.edges[onward]
            cycles, roofs = cycles + others, roofs + others * (on_edge(triangles, inner) + on_edge(triangles, outer))
            if others > 1:
                joined = shared_thirds(triangles, inner, outer, 0)  # those of them that are next to this one
                bicliques += others * (others - 1)
                broken_wheels += joined * (others - 1)
                wheels += joined * (joined - 1)
    add_term(worker, number, terms.PATH, cycles, -2)  # those of edges.py whose ends are the same
    add_term(worker, number, terms.BANNER, cycles, degree(graph, middle) - 2)
    add_term(worker, number, terms.HOUSE, roofs, 1)
    add_term(worker, number, terms.BICLIQUE, bicliques, 1)
    add_term(worker, number, terms.BROKEN_WHEEL, broken_wheels, 1)
    add_term(worker, number, terms.WHEEL, wheels, 1)


@portable
def _count_cycles(data: Wedges, worker: Worker, a: int, low: int, high: int, clearing: bool) -> int:
    """Count the cycles root-A-B-C-D in which the root is highest, and C is a tallied end that lies above B.

    Or only clear the slots that this reads, since a C may be the end of no wedge.
    """
    graph, triangles, root, cycles = data.ranked.graph, data.triangles, worker.path[0], 0
    for entry in range(graph.offsets[a], graph.offsets[a + 1]):
        b = graph.neighbours[entry]
        if b >= high:
            break
        first, last = data.ranked.uppers[b], graph.offsets[b + 1]
        first = first_from(graph.neighbours, first, last, low) if b < low else first
        ends = 0
        for onward in range(first, last):
            c = graph.neighbours[onward]
            if c >= high:
                break
            if clearing:
                worker.scratch[(c - low) * BY_HEIGHT] = 0
            elif c != a:
                cycles, ends = cycles + worker.scratch[(c - low) * BY_HEIGHT], ends + 1
        ab = triangles.edges[entry]
        if ends and on_edge(triangles, ab):  # D may have been B, or A
            cycles -= ends * (place_of(triangles.thirds, triangles.offsets[ab], triangles.offsets[ab + 1], root) >= 0)
            cycles -= thirds_from(triangles, ab, high) - thirds_from(triangles, ab, max(b, low))
    return cycles


def _start(data: Wedges, worker: Worker, root: int, task: Int64s) -> int:
    return start_wedges(data.ranked, worker, root, task)


def _expand(data: Wedges, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    graph, root = data.ranked.graph, worker.path[0]
    middles, number = graph.offsets[root + 1], root // data.ranked.each
    flags, low, high, sparse = next_ends(graph, data.table, worker, middles, task, child)
    if low == high:
        return flags
    for entry in own_share(graph.offsets[root], data.ranked.uppers[root] if sparse else 0):
        _count_cycles(data, worker, graph.neighbours[entry], low, high, True)
    tally(graph, data.table, worker, middles, low, high, sparse)
    for entry in own_share(graph.offsets[root], middles):
        _count_at_middle(data, worker, number, entry, low, high)
        if entry < data.ranked.uppers[root]:
            cycles = _count_cycles(data, worker, graph.neighbours[entry], low, high, False)
            add_term(worker, number, terms.CYCLE, cycles, 1)
    return flags


WEDGES = Application(_start, _expand, team=32)
