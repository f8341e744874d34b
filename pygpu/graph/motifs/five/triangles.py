"""List the third vertices of the triangles on every edge. All shards and cards need all of them."""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import degree_of, edge_index
from pygpu.graph.motifs.ranked import Ranked, first_from
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable


class Triangles(NamedTuple):
    edges: Int32s  # for each entry of the graph
    offsets: Int64s  # by edge
    thirds: Int32s  # ascending for each edge
    corners: Int64s  # by vertex: twice its triangles
    walks: Int64s  # by vertex: the wedges that start there


@portable
def on_edge(triangles: Triangles, edge: int) -> int:
    return triangles.offsets[edge + 1] - triangles.offsets[edge]


@portable
def thirds_from(triangles: Triangles, edge: int, least: int) -> int:
    return first_from(triangles.thirds, triangles.offsets[edge], triangles.offsets[edge + 1], least)


@portable
def shared_thirds(triangles: Triangles, one: int, other: int, least: int) -> int:
    """Count the vertices from `least` on that make a triangle with both edges."""
    if on_edge(triangles, one) > on_edge(triangles, other):
        one, other = other, one
    count, place, last = 0, triangles.offsets[other], triangles.offsets[other + 1]
    lopsided = on_edge(triangles, other) > 8 * on_edge(triangles, one)
    own, own_last = thirds_from(triangles, one, least) if least else triangles.offsets[one], triangles.offsets[one + 1]
    while own < own_last and place < last:
        third, match = triangles.thirds[own], triangles.thirds[place]
        if lopsided and match < third:
            place = first_from(triangles.thirds, place, last, third)
        else:
            count, own, place = count + (third == match), own + (third <= match), place + (match <= third)
    return count


@kernel(grain=1024)
def _list_thirds(edge: int, ranked: Ranked, triangles: Triangles, filling: bool) -> None:
    """Before filling, put the edge's number of triangles in the place of its offset, and fill the other fields."""
    graph, a, entry = ranked.graph, ranked.lows[edge], ranked.entries[edge]
    b, count = graph.neighbours[entry], 0
    if filling and not on_edge(triangles, edge):
        return
    for own in range(graph.offsets[a], graph.offsets[a + 1]):
        if edge_index(graph, b, graph.neighbours[own]) >= 0:
            if filling:
                triangles.thirds[triangles.offsets[edge] + count] = graph.neighbours[own]
            count += 1
    if not filling:
        triangles.offsets[edge], triangles.edges[entry], triangles.edges[edge_index(graph, b, a)] = count, edge, edge
        for end, other in (a, b), (b, a):
            atomic_add(triangles.corners, end, count)
            atomic_add(triangles.walks, end, degree_of(graph, other) - 1)


def list_triangles(backend: Backend, ranked: Ranked) -> Triangles:
    edges, vertices = len(ranked.lows), ranked.graph.vertices
    by_entry, counts = backend.empty(2 * edges, np.int32), backend.empty(edges, np.int64)
    triangles = Triangles(by_entry, counts, by_entry, *backend.zeros(2 * vertices, np.int64).reshape(2, vertices))
    _list_thirds(backend, edges, ranked, triangles, False)
    offsets, total = backend.offsets(counts)
    triangles = triangles._replace(offsets=offsets, thirds=backend.empty(total, np.int32))
    _list_thirds(backend, edges, ranked, triangles, True)
    return triangles
