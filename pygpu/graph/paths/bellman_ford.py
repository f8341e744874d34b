"""Bellman-Ford, for what precedes the cubic work: negative weights, and a first idea of how long routes are.

Give each vertex a height: the length of the shortest walk that starts there, which is 0 or less. An arc's weight plus
its target's height minus its source's is never negative, and keeps the same routes shortest (Johnson, 1977).
"""

from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal

import numpy as np

from pygpu.errors import InputError
from pygpu.graph.paths.arcs import Arcs, Graph
from pygpu.graph.paths.weights import CLOSED
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, thread_rank
from pygpu.runtime.kernels import Int64s, kernel

_MOST_PROBING = 1024  # rounds


class NegativeCycleError(InputError):
    """`cycle` names its vertices in order, with the first again at the end."""

    def __init__(self, message: str, cycle: Sequence[Hashable] = ()) -> None:
        super().__init__(message)
        self.cycle = list(cycle)


@kernel(grain=256, subwarp=32)
def _descend(vertex: int, arcs: Arcs, old: Int64s, new: Int64s, ways: Int64s) -> None:
    """Take the arc that lowers a vertex most, and among equals the first."""
    best, way = old[vertex], CLOSED
    for arc in strided_range(arcs.starts[vertex], arcs.starts[vertex + 1]):
        beyond = old[arcs.keys[arc] - vertex * arcs.vertices]
        if max(arcs.weights[arc], beyond) < CLOSED and arcs.weights[arc] + beyond < best:
            best, way = arcs.weights[arc] + beyond, arc
    least = -subwarp_max(-best)
    way = -subwarp_max(-way if best == least else -CLOSED)
    if thread_rank() == 0:
        new[vertex] = least
        if way < CLOSED:
            ways[vertex] = way


def _rounds(backend: Backend, arcs: Arcs, heights: Int64s, ways: Int64s) -> Iterator[int]:
    """Lower the heights in place, and yield the number of each round that changed one."""
    for number in range(1, arcs.vertices + 1):
        old = heights.copy()
        _descend(backend, arcs.vertices, arcs, old, heights, ways)
        if (old == heights).all():
            return
        yield number


def _cycle(backend: Backend, arcs: Arcs, ways: Int64s) -> list[int]:
    """Return the arcs of a cycle among those that lowered their sources last, from its first vertex. It is negative."""
    count, taken = arcs.vertices, backend.to_host(ways)
    targets = backend.to_host(arcs.keys[backend.xp.maximum(ways, 0)]) % count
    following = far = np.append(np.where(taken < 0, count, targets), count)
    for _ in range(count.bit_length()):
        far = far[far]
    if (vertex := int(far.min())) == count:
        return []
    cycle = [vertex]
    while (vertex := int(following[vertex])) != cycle[0]:
        cycle.append(vertex)
    return taken[cycle].tolist()


def level(backend: Backend, graph: Graph, arcs: Arcs, decimals: int) -> tuple[Arcs, Int64s]:
    """Return arcs with no negative weight, and the heights. Refuse a negative cycle."""
    xp, count = backend.xp, arcs.vertices
    heights = backend.zeros(count, np.int64)
    if not (arcs.weights < 0).any():
        return arcs, heights
    ways = xp.full(count, -1, np.int64)
    for number in _rounds(backend, arcs, heights, ways):
        if (number.bit_count() == 1 or number == count) and (cycle := _cycle(backend, arcs, ways)):
            places = backend.to_device(np.array([*cycle, cycle[0]]))
            names = [graph.vertices.names[key // count] for key in arcs.keys[places].tolist()]
            length = Decimal(int(arcs.weights[places[1:]].sum())).scaleb(-decimals)
            advice = ". An undirected edge leads both ways: is --directed meant?" * (graph.symmetric and len(cycle) > 1)
            route = " -> ".join(map(str, names))
            raise NegativeCycleError(
                f"a negative cycle of length {length:f} leaves no shortest paths: {route}{advice}", names
            )
    weights = arcs.weights + heights[arcs.keys % count] - heights[arcs.keys // count]
    return arcs._replace(weights=xp.where(arcs.weights == CLOSED, arcs.weights, weights)), heights


def some_long_distance(backend: Backend, arcs: Arcs) -> int:
    """Return the longest distance to the vertex with most arcs, or 0 if that takes too long to find."""
    distances = backend.xp.full(arcs.vertices, CLOSED, np.int64)
    distances[int(backend.xp.diff(arcs.starts).argmax())] = 0
    if _MOST_PROBING in _rounds(backend, arcs, distances, backend.empty(arcs.vertices, np.int64)):
        return 0
    return int(distances[distances < CLOSED].max())
