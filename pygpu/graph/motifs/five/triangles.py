"""Triangle listing: the third vertices of the triangles on every edge. Every shard and GPU needs all of them."""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import degree_of, edge_index
from pygpu.graph.motifs.degree_order import OrientedGraph, lower_bound
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable


class TriangleLists(NamedTuple):
    edges: Int32s  # by entry of the graph: its edge's number
    offsets: Int64s  # by edge: where its third vertices start
    thirds: Int32s  # ascending for each edge
    corners: Int64s  # by vertex: twice the number of its triangles
    walks: Int64s  # by vertex: the number of wedges that start there


@portable
def on_edge(triangles: TriangleLists, edge: int) -> int:
    """Return the number of triangles on an edge."""
    return triangles.offsets[edge + 1] - triangles.offsets[edge]


@portable
def thirds_from(triangles: TriangleLists, edge: int, least: int) -> int:
    """Return the index of an edge's first third vertex that is at least `least`."""
    return lower_bound(triangles.thirds, triangles.offsets[edge], triangles.offsets[edge + 1], least)


@portable
def shared_thirds(triangles: TriangleLists, one: int, other: int, least: int) -> int:
    """Count the vertices from `least` on that make a triangle with both edges."""
    if on_edge(triangles, one) > on_edge(triangles, other):
        one, other = other, one
    count, index, last = 0, triangles.offsets[other], triangles.offsets[other + 1]
    lopsided = on_edge(triangles, other) > 8 * on_edge(triangles, one)
    own, own_last = thirds_from(triangles, one, least) if least else triangles.offsets[one], triangles.offsets[one + 1]
    while own < own_last and index < last:
        third, match = triangles.thirds[own], triangles.thirds[index]
        if lopsided and match < third:
            index = lower_bound(triangles.thirds, index, last, third)
        else:
            count, own, index = count + (third == match), own + (third <= match), index + (match <= third)
    return count


@kernel(grain=1024)
def _list_thirds(edge: int, oriented: OrientedGraph, triangles: TriangleLists, filling: bool) -> None:
    """With `filling`, list an edge's third vertices. The pass before counts them into offsets[edge].

    That first pass also fills `edges`, `corners` and `walks`.
    """
    graph, a, entry = oriented.graph, oriented.lows[edge], oriented.entries[edge]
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


def list_triangles(backend: Backend, oriented: OrientedGraph) -> TriangleLists:
    edges, vertices = len(oriented.lows), oriented.graph.vertices
    by_entry, counts = backend.empty(2 * edges, np.int32), backend.empty(edges, np.int64)
    triangles = TriangleLists(by_entry, counts, by_entry, *backend.zeros(2 * vertices, np.int64).reshape(2, vertices))
    _list_thirds(backend, edges, oriented, triangles, False)
    offsets, total = backend.offsets(counts)
    triangles = triangles._replace(offsets=offsets, thirds=backend.empty(total, np.int32))
    _list_thirds(backend, edges, oriented, triangles, True)
    return triangles
