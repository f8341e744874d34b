"""The patterns of 5 vertices that need to know how many wedges join two vertices."""

from typing import NamedTuple

from pygpu.graph.engine import Application, Worker, degree_of
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.five.terms import add_term
from pygpu.graph.motifs.five.triangles import Triangles, on_edge, shared_thirds, thirds_from
from pygpu.graph.motifs.ranked import Ranked, first_from, place_of
from pygpu.graph.motifs.wedges import BY_HEIGHT, Step, Table, next_step, own_ends, own_middles, start_wedges, tally
from pygpu.runtime.kernels import Int64s, portable


class Wedges(NamedTuple):
    ranked: Ranked
    triangles: Triangles
    table: Table


@portable
def _count_at_middle(data: Wedges, worker: Worker, step: Step, number: int, entry: int) -> None:
    graph, triangles = data.ranked.graph, data.triangles
    middle, inner = graph.neighbours[entry], triangles.edges[entry]
    cycles = roofs = bicliques = broken_wheels = wheels = 0  # each is less than the square of the entries
    for onward in own_ends(graph, step, middle, step.low):
        word = (graph.neighbours[onward] - step.low) * BY_HEIGHT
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
    add_term(worker, number, terms.BANNER, cycles, degree_of(graph, middle) - 2)
    add_term(worker, number, terms.HOUSE, roofs, 1)
    add_term(worker, number, terms.BICLIQUE, bicliques, 1)
    add_term(worker, number, terms.BROKEN_WHEEL, broken_wheels, 1)
    add_term(worker, number, terms.WHEEL, wheels, 1)


@portable
def _count_cycles(data: Wedges, worker: Worker, step: Step, a: int, clearing: bool) -> int:
    """Count the cycles root-A-B-C-D in which the root is highest, and C is one of the step's ends that lies above B.

    Or only clear the slots that this reads, since a C may be the end of no wedge.
    """
    graph, triangles, root, cycles = data.ranked.graph, data.triangles, worker.path[0], 0
    for entry in own_ends(graph, step, a, 0):
        b, ends = graph.neighbours[entry], 0
        first, last = data.ranked.uppers[b], graph.offsets[b + 1]
        for onward in range(first_from(graph.neighbours, first, last, step.low) if b < step.low else first, last):
            c = graph.neighbours[onward]
            if c >= step.high:
                break
            if clearing:
                worker.scratch[(c - step.low) * BY_HEIGHT] = 0
            elif c != a:
                cycles, ends = cycles + worker.scratch[(c - step.low) * BY_HEIGHT], ends + 1
        ab = triangles.edges[entry]
        if ends and on_edge(triangles, ab):  # D may have been B, or A
            cycles -= ends * (place_of(triangles.thirds, triangles.offsets[ab], triangles.offsets[ab + 1], root) >= 0)
            cycles -= thirds_from(triangles, ab, step.high) - thirds_from(triangles, ab, max(b, step.low))
    return cycles


def _start(data: Wedges, worker: Worker, root: int, task: Int64s) -> int:
    return start_wedges(data.ranked, worker, root, task)


def _expand(data: Wedges, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    graph, root = data.ranked.graph, worker.path[0]
    number, below = root // data.ranked.each, data.ranked.uppers[root]
    step = next_step(graph, data.table, graph.offsets[root], graph.offsets[root + 1], task, child)
    if step.low == step.high:
        return step.flags
    for entry in own_middles(step, below if step.is_sparse else 0):
        _count_cycles(data, worker, step, graph.neighbours[entry], True)
    tally(graph, data.table, worker, step)
    for entry in own_middles(step, step.last):
        _count_at_middle(data, worker, step, number, entry)
    for entry in own_middles(step, below):
        add_term(worker, number, terms.CYCLE, _count_cycles(data, worker, step, graph.neighbours[entry], False), 1)
    return step.flags


WEDGES = Application(_start, _expand, subwarp=32)
