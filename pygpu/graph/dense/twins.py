"""Contract true twins: adjacent vertices with the same other neighbours. They are in the same maximal cliques.

Vertices are sorted by a hash of their closed neighbourhoods, and then each is compared with the one before it.
"""

import numpy as np

from pygpu.graph.engine import Graph, edge_index
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, wrapped_sum
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel


@kernel(grain=1024)
def _hash_neighbourhood(item: int, graph: Graph, vertices: Int32s, hashes: Int64s) -> None:
    """Hash the set of a vertex and its neighbours, in a way that does not depend on their order."""
    vertex = vertices[item]
    total = scramble(vertex + 1)
    for entry in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
        total = wrapped_sum(total, scramble(graph.neighbours[entry] + 1))
    hashes[item] = total


@kernel(grain=1024)
def _mark_twins(item: int, graph: Graph, vertices: Int32s, hashes: Int64s, is_twin: Bytes) -> None:
    """Flag a vertex that is a twin of the one before it in `vertices`."""
    before = max(0, item - 1)
    vertex, other = vertices[item], vertices[before]
    entry, end = graph.offsets[vertex], graph.offsets[vertex + 1]
    same = item > 0 and hashes[item] == hashes[before] and edge_index(graph, vertex, other) >= 0
    same = same and end - entry == graph.offsets[other + 1] - graph.offsets[other]
    while same and entry < end:
        same = graph.neighbours[entry] == other or edge_index(graph, other, graph.neighbours[entry]) >= 0
        entry += 1
    is_twin[item] = same


def contracted(backend: Backend, graph: Graph, order: Int32s) -> tuple[Int32s, Int32s, int]:
    """Move all but one of each set of twins to the end of `order`.

    Return the new order, each vertex's next twin or -1 by their places in it, and how many vertices were not moved.
    """
    count, vertices = len(order), backend.to_device(order)
    hashes, flags = backend.empty(count, np.int64), backend.empty(count, np.uint8)
    _hash_neighbourhood(backend, count, graph, vertices, hashes)
    by_hash = backend.order(hashes)
    _mark_twins(backend, count, graph, vertices[by_hash], hashes[by_hash], flags)
    by_hash, is_twin = backend.to_host(by_hash), backend.to_host(flags).astype(bool)
    moved = np.concatenate([np.sort(by_hash[~is_twin]), by_hash[is_twin]])
    numbers, twins = np.argsort(moved)[by_hash], np.full(count, -1, np.int32)
    twins[numbers[:-1][is_twin[1:]]] = numbers[is_twin]
    return order[moved], twins, count - int(is_twin.sum())
