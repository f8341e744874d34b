"""k-core decomposition and degeneracy order, in linear time by bucket sort (Batagelj and Zaversnik, 2003).

The graph is peeled: the vertex removed next is always one of the least remaining degree.
"""

import numpy as np

from pygpu.graph.engine.csr import Graph
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int32s, Int64s, kernel


@kernel(only="cpu")
def _peel(
    _: int,
    count: int,
    offsets: Int64s,
    neighbours: Int32s,
    order: Int32s,
    cores: Int32s,
    positions: Int32s,
    bins: Int64s,
) -> None:
    """Fill `order` with the vertices as they are peeled, and turn `cores` from degrees into core numbers.

    bins[d + 1] starts as the number of vertices of a degree below d. After the first loop, bins[d] is where those of
    degree d start in `order`. `positions` is the inverse of `order`.
    """
    for vertex in range(count):
        positions[vertex] = bins[cores[vertex] + 1]
        order[positions[vertex]] = vertex
        bins[cores[vertex] + 1] += 1
    for position in range(count):
        vertex = order[position]
        for entry in range(offsets[vertex], offsets[vertex + 1]):
            other = neighbours[entry]
            degree = cores[other]
            if degree > cores[vertex]:
                front, back = bins[degree], positions[other]
                order[back], positions[order[front]] = order[front], back
                order[front], positions[other] = other, front
                bins[degree], cores[other] = front + 1, degree - 1


def degeneracy_order(backend: Backend, graph: Graph) -> tuple[Int32s, Int32s]:
    """Return the degeneracy order and each vertex's core number, on the host.

    No vertex has more later neighbours than its core number.
    """
    offsets, neighbours = backend.to_host(graph.offsets), backend.to_host(graph.neighbours)
    cores = np.diff(offsets).astype(np.int32)
    order, places, bins = np.empty_like(cores), np.empty_like(cores), np.append([0, 0], np.bincount(cores).cumsum())
    with backend.timed("peeling"):
        _peel(CpuBackend(1), 1, graph.vertices, offsets, neighbours, order, cores, places, bins)
    return order, cores
