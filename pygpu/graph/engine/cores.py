"""Peel a graph, always taking a vertex of the least degree that is left (Batagelj and Zaversnik, 2003)."""

import numpy as np

from pygpu.graph.engine.graphs import Graph
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int32s, Int64s, kernel


@kernel(only="cpu")
def _peel(
    _: int, count: int, offsets: Int64s, neighbours: Int32s, order: Int32s, cores: Int32s, places: Int32s, bins: Int64s
) -> None:
    """`cores` starts as the degrees, and bins[d + 1] as the number of vertices of a degree below d."""
    for vertex in range(count):
        places[vertex] = bins[cores[vertex] + 1]
        order[places[vertex]] = vertex
        bins[cores[vertex] + 1] += 1
    for place in range(count):
        vertex = order[place]
        for entry in range(offsets[vertex], offsets[vertex + 1]):
            other = neighbours[entry]
            degree = cores[other]
            if degree > cores[vertex]:
                front, own = bins[degree], places[other]
                order[own], places[order[front]] = order[front], own
                order[front], places[other] = other, front
                bins[degree], cores[other] = front + 1, degree - 1


def degeneracy(backend: Backend, graph: Graph) -> tuple[Int32s, Int32s]:
    """Return the order and each vertex's core number, on the host. No vertex has more later neighbours than that."""
    offsets, neighbours = backend.to_host(graph.offsets), backend.to_host(graph.neighbours)
    cores = np.diff(offsets).astype(np.int32)
    order, places, bins = np.empty_like(cores), np.empty_like(cores), np.append([0, 0], np.bincount(cores).cumsum())
    with backend.timed("peeling"):
        _peel(CpuBackend(1), 1, graph.vertices, offsets, neighbours, order, cores, places, bins)
    return order, cores
