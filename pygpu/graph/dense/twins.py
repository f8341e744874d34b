"""Contract twins: neighbours that have the same other neighbours. They are in the same maximal cliques."""

import numpy as np

from pygpu.graph.engine import Graph, edge_place
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, wrapped_sum
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel


@kernel(grain=1024)
def _hash(item: int, graph: Graph, vertices: Int32s, hashes: Int64s) -> None:
    vertex = vertices[item]
    total = scramble(vertex + 1)
    for entry in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
        total = wrapped_sum(total, scramble(graph.neighbours[entry] + 1))
    hashes[item] = total


@kernel(grain=1024)
def _compare(item: int, graph: Graph, vertices: Int32s, hashes: Int64s, is_twin: Bytes) -> None:
    """Whether a vertex is the twin of the one before it."""
    before = max(0, item - 1)
    vertex, other = vertices[item], vertices[before]
    entry, end = graph.offsets[vertex], graph.offsets[vertex + 1]
    same = item > 0 and hashes[item] == hashes[before] and edge_place(graph, vertex, other) >= 0
    same = same and end - entry == graph.offsets[other + 1] - graph.offsets[other]
    while same and entry < end:
        same = graph.neighbours[entry] == other or edge_place(graph, other, graph.neighbours[entry]) >= 0
        entry += 1
    is_twin[item] = same


def contracted(backend: Backend, graph: Graph, order: Int32s) -> tuple[Int32s, Int32s, int]:
    """Move all but one of each set of twins to the end. Return the order, each one's next twin, and how many stay."""
    count, vertices = len(order), backend.to_device(order)
    hashes, flags = backend.empty(count, np.int64), backend.empty(count, np.uint8)
    _hash(backend, count, graph, vertices, hashes)
    by_hash = backend.order(hashes)
    _compare(backend, count, graph, vertices[by_hash], hashes[by_hash], flags)
    by_hash, is_twin = backend.to_host(by_hash), backend.to_host(flags).astype(bool)
    moved = np.concatenate([np.sort(by_hash[~is_twin]), by_hash[is_twin]])
    numbers, twins = np.argsort(moved)[by_hash], np.full(count, -1, np.int32)
    twins[numbers[:-1][is_twin[1:]]] = numbers[is_twin]
    return order[moved], twins, count - int(is_twin.sum())
