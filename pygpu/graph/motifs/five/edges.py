"""Count the graphlets of 5 vertices that are built round an edge or a triangle.

Each formula chooses the remaining vertices freely, and then subtracts the choices in which two of them coincide.
"""

from typing import NamedTuple

from pygpu.graph.engine import DESCEND, DONE, Application, Worker, degree_of, edge_index
from pygpu.graph.motifs.degree_order import OrientedGraph, index_of
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.five.terms import add_term
from pygpu.graph.motifs.five.triangles import TriangleLists, on_edge, shared_thirds, thirds_from
from pygpu.runtime.device.subwarps import strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int64s, portable


class TriangleSearch(NamedTuple):
    oriented: OrientedGraph
    triangles: TriangleLists


@portable
def _count_at_end(data: TriangleSearch, worker: Worker, edge: int, near: int, far: int) -> None:
    """Add the terms of one edge as seen from its end `near`. They need only degrees and counts of triangles."""
    number, on = near // data.oriented.each, on_edge(data.triangles, edge)
    here, there = degree_of(data.oriented.graph, near) - 1, degree_of(data.oriented.graph, far) - 1  # their other edges
    around, diamonds = data.triangles.corners[near] >> 1, on * (on - 1)
    add_term(worker, number, terms.PATH, there * (data.triangles.walks[near] - there) - on * (2 * there - 1), 1)
    add_term(worker, number, terms.FORK, here * there - 2 * on, here - 1)
    add_term(worker, number, terms.TADPOLE, (around - on) * there - diamonds, 1)
    if on:
        add_term(worker, number, terms.CRICKET, (here - 1) * (here - 2), on)
        add_term(worker, number, terms.BULL, (here - 1) * (there - 1) - (on - 1), on)
        add_term(worker, number, terms.BOW_TIE, around - 2 * on + 1, on)
        add_term(worker, number, terms.DART, diamonds, here - 2)
        add_term(worker, number, terms.BOOK, diamonds, on - 2)
        # Subtract the banners and houses of five/wedges.py whose fifth vertex lies on their 4-cycle.
        add_term(worker, number, terms.BANNER, diamonds >> 1, -1)
        add_term(worker, number, terms.HOUSE, diamonds, -2)


@portable
def _count_cliques(data: TriangleSearch, ab: int, c: int) -> int:
    """Count the 5-cliques whose lowest three vertices are A, B and C."""
    graph, triangles, cliques = data.oriented.graph, data.triangles, 0
    for index in range(thirds_from(triangles, ab, c + 1), triangles.offsets[ab + 1] - 1):
        d = triangles.thirds[index]
        cd = index_of(graph.neighbours, data.oriented.uppers[c], graph.offsets[c + 1], d)
        if cd >= 0:
            cliques += shared_thirds(triangles, ab, triangles.edges[cd], d + 1)
    return cliques


@portable
def _count_at_triangle(data: TriangleSearch, worker: Worker, ab: int, a: int, b: int, c: int) -> None:
    """Add the terms of the triangle A, B, C, whose vertices ascend. `ab` is the number of its lowest edge."""
    graph, triangles, number = data.oriented.graph, data.triangles, a // data.oriented.each
    ac, bc = triangles.edges[edge_index(graph, a, c)], triangles.edges[edge_index(graph, b, c)]
    # The other triangles on each side, and the other edges at each corner
    on_ab, on_ac, on_bc = on_edge(triangles, ab) - 1, on_edge(triangles, ac) - 1, on_edge(triangles, bc) - 1
    at_a, at_b, at_c = degree_of(graph, a) - 2, degree_of(graph, b) - 2, degree_of(graph, c) - 2
    tips = shared_thirds(triangles, ab, ac, 0)  # the vertices that make a 4-clique with it
    add_term(worker, number, terms.KITE, on_ab * at_c + on_ac * at_b + on_bc * at_a - 3 * tips, 1)
    add_term(worker, number, terms.GEM, on_ab * on_ac + on_ab * on_bc + on_ac * on_bc - 3 * tips, 1)
    add_term(worker, number, terms.TAILED_CLIQUE, at_a + at_b + at_c - 3, tips)
    add_term(worker, number, terms.HATTED_CLIQUE, on_ab + on_ac + on_bc - 3, tips)
    if tips > 1:
        add_term(worker, number, terms.NEAR_CLIQUE, tips - 1, tips)
        add_term(worker, number, terms.CLIQUE, _count_cliques(data, ab, c), 1)


def _start(data: TriangleSearch, worker: Worker, edge: int, task: Int64s) -> int:
    """A task is the edge, and the index of its next third vertex above both ends. A step takes one a thread."""
    a, b = data.oriented.lows[edge], data.oriented.graph.neighbours[data.oriented.entries[edge]]
    for end in strided_range(0, 2):
        _count_at_end(data, worker, edge, b if end else a, a if end else b)
    index = thirds_from(data.triangles, edge, b)
    worker.path[0], worker.path[1], task[0], task[1] = a, b, edge, index
    return DESCEND | 2 if index < data.triangles.offsets[edge + 1] else 0


def _expand(data: TriangleSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    edge, index = task[0], task[1]
    last = data.triangles.offsets[edge + 1]
    subwarp_sync()
    task[1] = index + subwarp_size()
    if index + thread_rank() < last:
        _count_at_triangle(
            data, worker, edge, worker.path[0], worker.path[1], data.triangles.thirds[index + thread_rank()]
        )
    return DONE if index + subwarp_size() >= last else 0


EDGES = Application(_start, _expand, subwarp=8)
