"""Count the graphlets of 3 and 4 vertices, except stars and cycles, from the triangles on each edge, as PGD does.

The edge joins A to the higher B, and C and D are the other vertices. A triangle's kind is the way from A to its third
vertex, with the way from B in the next two bits. The counts are of copies, which may have further edges.
"""

from typing import NamedTuple

from pygpu.graph.engine import BOTH, DESCEND, DONE, Application, Worker, add_count
from pygpu.graph.motifs.degree_order import OrientedGraph, add_one, advance, are_near, degree_by_way
from pygpu.graph.motifs.graphlets import code, opposite
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.subwarps import ballot, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int16s, Int64s, portable

# The scratch holds the number of triangles of each kind, and then vertex * KINDS + kind for each third vertex above B.
KINDS = 16
# How often each copy is counted
MULTIPLICITY = {"triangle": 1, "path": 1, "tailed triangle": 2, "diamond": 2, "clique": 1}


class GraphletCounters(NamedTuple):
    """Each graph has one of the engine's counters for each of `patterns` graphlets."""

    size: int
    patterns: int
    indices: Int16s  # by code, as in the Catalogue


class EdgeSearch(NamedTuple):
    oriented: OrientedGraph
    counters: GraphletCounters


@portable
def add_copies(counters: GraphletCounters, worker: Worker, graph: int, pattern: int, copies: int) -> None:
    """Add to the counter of the graphlet whose code is `pattern`, in graph number `graph`."""
    if copies:
        add_count(worker, graph * counters.patterns + counters.indices[pattern], copies)


@portable
def _find_triangles(data: EdgeSearch, worker: Worker, a: int, entry: int) -> int:
    """Intersect the neighbours of A and B, and fill the scratch. Return how many third vertices it lists.

    Size 3 needs only the triangles whose third vertex is above B.
    """
    graph, scratch = data.oriented.graph, worker.scratch
    b, last, listed = graph.neighbours[entry], graph.offsets[a + 1], 0
    first, other, other_last = graph.offsets[a], graph.offsets[b], graph.offsets[b + 1]
    if data.counters.size == 3:
        first, other = entry + 1, data.oriented.uppers[b]
    is_near = are_near(last - first, other_last - other)
    for kind in strided_range(0, KINDS):
        scratch[kind] = 0
    subwarp_sync()
    for start in range(first, last, subwarp_size()):
        own, kind = start + thread_rank(), 0
        if own < last:
            other = advance(graph.neighbours, other, other_last, graph.neighbours[own], is_near)
            if other < other_last and graph.neighbours[other] == graph.neighbours[own]:
                kind = graph.ways[own] | (graph.ways[other] << 2)
                add_one(scratch, kind)
        above = ballot(kind != 0 and own > entry)
        if (above >> thread_rank()) & 1:
            scratch[KINDS + listed + count_ones(above & ((1 << thread_rank()) - 1))] = (
                graph.neighbours[own] * KINDS + kind
            )
        listed += count_ones(above)
    subwarp_sync()
    return listed


@portable
def _count_by_formula(data: EdgeSearch, worker: Worker, a: int, entry: int, kind: int) -> None:
    """Count the triangles, paths, tailed triangles and diamonds on this edge in which C is of this kind.

    For a path C-A-B-D, the kind's two ways are those of its outer edges.
    """
    oriented, counters, number = data.oriented, data.counters, a // data.oriented.each
    b, ab, triangles = oriented.graph.neighbours[entry], oriented.graph.ways[entry], worker.scratch[kind]
    ac, bc, ba = kind & BOTH, kind >> 2, opposite(ab)
    if counters.size == 3:
        add_copies(counters, worker, number, code(ab, ac, bc, 0, 0, 0), triangles)
        return
    walks = (degree_by_way(oriented, a, ac) - (ac == ab)) * (degree_by_way(oriented, b, bc) - (bc == ba))
    add_copies(counters, worker, number, code(ab, ac, 0, 0, bc, 0), walks - triangles)
    for way in range(oriented.first_way, BOTH + 1 if triangles else 0):
        tails = degree_by_way(oriented, a, way) - (way == ab) - (way == ac)
        add_copies(counters, worker, number, code(ab, ac, bc, way, 0, 0), triangles * tails)
        tails = degree_by_way(oriented, b, way) - (way == ba) - (way == bc)
        add_copies(counters, worker, number, code(ab, ac, bc, 0, way, 0), triangles * tails)
        for bd in range(oriented.first_way, BOTH + 1):
            others = worker.scratch[way | (bd << 2)] - ((way | (bd << 2)) == kind)
            add_copies(counters, worker, number, code(ab, ac, bc, way, bd, 0), triangles * others)


@portable
def _count_cliques(data: EdgeSearch, worker: Worker, a: int, entry: int, listed: int) -> None:
    """Count the 4-cliques whose lowest two vertices are A and B: the edges among the listed third vertices."""
    graph, number = data.oriented.graph, a // data.oriented.each
    for third in range(KINDS, KINDS + listed - 1):
        c, to_c = worker.scratch[third] >> 4, worker.scratch[third] & (KINDS - 1)
        cd, last = data.oriented.uppers[c], graph.offsets[c + 1]
        is_near = are_near(KINDS + listed - third, last - cd)
        for fourth in strided_range(third + 1, KINDS + listed):
            d, to_d = worker.scratch[fourth] >> 4, worker.scratch[fourth] & (KINDS - 1)
            cd = advance(graph.neighbours, cd, last, d, is_near)
            if cd < last and graph.neighbours[cd] == d:
                pattern = code(graph.ways[entry], to_c & BOTH, to_c >> 2, to_d & BOTH, to_d >> 2, graph.ways[cd])
                add_copies(data.counters, worker, number, pattern, 1)


def _start(data: EdgeSearch, worker: Worker, edge: int, task: Int64s) -> int:
    worker.path[0], task[0] = data.oriented.lows[edge], data.oriented.entries[edge]
    return DESCEND | 1


def _expand(data: EdgeSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    a, entry, first_way = worker.path[0], task[0], data.oriented.first_way
    listed = _find_triangles(data, worker, a, entry)
    for kind in strided_range(first_way | (first_way << 2), KINDS):
        if kind & BOTH:
            _count_by_formula(data, worker, a, entry, kind)
    if data.counters.size == 4:
        _count_cliques(data, worker, a, entry, listed)
    return DONE


EDGES = Application(_start, _expand, subwarp=32)
