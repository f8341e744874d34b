"""Bellman-Ford, which runs before Floyd-Warshall: for Johnson's reweighting, and to estimate the longest distance.

Johnson's reweighting (1977) removes negative weights. A vertex's potential is the length of the shortest walk that
starts there, which is 0 or less. An arc's weight plus its target's potential minus its source's is never negative, and
the same routes are shortest by those weights.
"""

from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal

import numpy as np

from pygpu.errors import InputError
from pygpu.graph.paths.arcs import Arcs, WeightedGraph
from pygpu.graph.paths.weights import INFINITE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, thread_rank
from pygpu.runtime.kernels import Int64s, kernel

_MOST_PROBE_ROUNDS = 1024


class NegativeCycleError(InputError):
    """`cycle` names its vertices in order, with the first again at the end."""

    def __init__(self, message: str, cycle: Sequence[Hashable] = ()) -> None:
        super().__init__(message)
        self.cycle = list(cycle)


@kernel(grain=256, subwarp=32)
def _relax_arcs(vertex: int, arcs: Arcs, old: Int64s, new: Int64s, next_arcs: Int64s) -> None:
    """One round of Bellman-Ford for one vertex: new[vertex] = min(old[vertex], weight + old[target]) over its arcs.

    If that is lower than before, next_arcs[vertex] becomes the arc that gave it, and among equals the first.
    """
    best, next_arc = old[vertex], INFINITE
    for arc in strided_range(arcs.starts[vertex], arcs.starts[vertex + 1]):
        onward = old[arcs.keys[arc] - vertex * arcs.vertices]
        if max(arcs.weights[arc], onward) < INFINITE and arcs.weights[arc] + onward < best:
            best, next_arc = arcs.weights[arc] + onward, arc
    least = -subwarp_max(-best)
    next_arc = -subwarp_max(-next_arc if best == least else -INFINITE)
    if thread_rank() == 0:
        new[vertex] = least
        if next_arc < INFINITE:
            next_arcs[vertex] = next_arc


def _rounds(backend: Backend, arcs: Arcs, distances: Int64s, next_arcs: Int64s) -> Iterator[int]:
    """Run Bellman-Ford on `distances`, in place. Yield the number, from 1, of each round that changed any."""
    for number in range(1, arcs.vertices + 1):
        old = distances.copy()
        _relax_arcs(backend, arcs.vertices, arcs, old, distances, next_arcs)
        if (old == distances).all():
            return
        yield number


def _negative_cycle(backend: Backend, arcs: Arcs, next_arcs: Int64s) -> list[int]:
    """Return the arcs of a cycle in `next_arcs`, starting at its lowest vertex, or [] if there is none.

    Any such cycle is negative. Pointer jumping takes each vertex onto a cycle, or else to an extra vertex, `count`.
    """
    count, taken = arcs.vertices, backend.to_host(next_arcs)
    targets = backend.to_host(arcs.keys[backend.xp.maximum(next_arcs, 0)]) % count
    following = jumps = np.append(np.where(taken < 0, count, targets), count)
    for _ in range(count.bit_length()):
        jumps = jumps[jumps]
    if (vertex := int(jumps.min())) == count:
        return []
    cycle = [vertex]
    while (vertex := int(following[vertex])) != cycle[0]:
        cycle.append(vertex)
    return taken[cycle].tolist()


def reweight(backend: Backend, graph: WeightedGraph, arcs: Arcs, decimals: int) -> tuple[Arcs, Int64s]:
    """Return the arcs reweighted so that none is negative, and the potentials. Refuse a negative cycle."""
    xp, count = backend.xp, arcs.vertices
    potentials = backend.zeros(count, np.int64)
    if not (arcs.weights < 0).any():
        return arcs, potentials
    next_arcs = xp.full(count, -1, np.int64)
    for number in _rounds(backend, arcs, potentials, next_arcs):
        if (number.bit_count() == 1 or number == count) and (cycle := _negative_cycle(backend, arcs, next_arcs)):
            places = backend.to_device(np.array([*cycle, cycle[0]]))
            names = [graph.vertices.names[key // count] for key in arcs.keys[places].tolist()]
            length = Decimal(int(arcs.weights[places[1:]].sum())).scaleb(-decimals)
            advice = ". An undirected edge leads both ways: is --directed meant?" * (graph.symmetric and len(cycle) > 1)
            route = " -> ".join(map(str, names))
            raise NegativeCycleError(
                f"a negative cycle of length {length:f} leaves no shortest paths: {route}{advice}", names
            )
    weights = arcs.weights + potentials[arcs.keys % count] - potentials[arcs.keys // count]
    return arcs._replace(weights=xp.where(arcs.weights == INFINITE, arcs.weights, weights)), potentials


def diameter_lower_bound(backend: Backend, arcs: Arcs) -> int:
    """Return the longest distance to the vertex with the most arcs, or 0 if that takes too many rounds to find."""
    distances = backend.xp.full(arcs.vertices, INFINITE, np.int64)
    distances[int(backend.xp.diff(arcs.starts).argmax())] = 0
    if _MOST_PROBE_ROUNDS in _rounds(backend, arcs, distances, backend.empty(arcs.vertices, np.int64)):
        return 0
    return int(distances[distances < INFINITE].max())
