"""A weighted network on the device, as arcs in compressed sparse rows (CSR).

An arc is a directed edge, so an undirected edge gives two. Parallel edges become one arc, with the least of their
weights. An infinite weight closes an arc: no route takes it, but it keeps its place, so that new weights can open it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygpu.errors import InputError, UsageError
from pygpu.formats.networks.arguments import check_ordered
from pygpu.formats.networks.edges import Network, checked_ends
from pygpu.formats.networks.exchange.matrices import is_edge
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel

_MAGNITUDE, _INFINITY = (1 << 63) - 1, 0x7FF << 52  # in the bits of a 64-bit float


class Arcs(NamedTuple):
    """A graph as the kernels take it, with integer weights."""

    keys: Int64s  # source * vertices + target, ascending
    starts: Int64s  # the CSR offsets: each source's first arc, and then the number of arcs
    weights: Int64s  # fixed-point, in units of the last decimal place
    vertices: int


class _ParallelEdges(NamedTuple):
    """Arc a stands for the network's edges numbered edges[firsts[a] : firsts[a + 1]]."""

    edges: Int64s
    firsts: Int64s


class VertexNames:
    """Converts between the vertices' names and their numbers. Names are compared as text."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names, self._numbers = names, {str(name): number for number, name in enumerate(names)}
        for number, name in enumerate(map(str, names)):
            if self._numbers[name] != number or "\n" in name or "\r" in name:
                raise InputError(f"expected a name of one line for each vertex, and its own; found {name!r}")

    def number(self, name: Hashable) -> int:
        if str(name) not in self._numbers:
            raise InputError(f"the network has no vertex {name!r}; its names are like {self.names[0]!r}")
        return self._numbers[str(name)]

    def numbers(self, names: Sequence[Hashable] | None) -> Int64s:
        """Return the numbers of these vertices, or of all if `names` is None."""
        if names is None:
            return np.arange(len(self.names))
        check_ordered("names", names)
        return np.array([self.number(name) for name in names], np.int64)

    def edge(self, key: int) -> str:
        """Describe the arc with this key, for a message."""
        return "the edge from {} to {}".format(*(self.names[end] for end in divmod(key, len(self.names))))


@dataclass(frozen=True)
class WeightedGraph:
    """The arcs with their weights as the user gave them. `keys` and `starts` are those of `Arcs`."""

    vertices: VertexNames
    keys: Int64s
    starts: Int64s
    float_weights: NDArray[np.floating[Any]]  # by arc: the least of its edges' weights; infinite if it is closed
    symmetric: bool
    edges: int | None  # how many the network has, or None for a matrix
    repeats: _ParallelEdges | None  # None if the edges are already the arcs, in order


@kernel()
def _choose_lightest(arc: int, repeats: _ParallelEdges, weight_bits: Int64s, chosen: Int64s) -> None:
    """Choose the lightest of an arc's parallel edges, and among equals the first. A NaN counts as lightest of all.

    The weights are compared by their 64 bits, since CuPy's `minimum.at` would round them to single precision.
    """
    least = _MAGNITUDE
    for index in range(repeats.firsts[arc], repeats.firsts[arc + 1]):
        bits = weight_bits[repeats.edges[index]]
        magnitude = bits & _MAGNITUDE
        key = -magnitude if bits < 0 or magnitude > _INFINITY else magnitude
        if key < least:
            least, chosen[arc] = key, repeats.edges[index]


def as_numbers(values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected weights that are integers or floats of up to 64 bits, found {array.dtype}")
    if isinstance(values, np.ma.MaskedArray):  # as in SciPy, a masked cell is no edge
        array = np.where(values.mask, np.inf, array)
    return array.astype(array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.float64, copy=False)


def _as_floats(values: NDArray[Any]) -> NDArray[Any]:
    """Convert to double precision, except from single: a float32's own precision tells which decimals were meant."""
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def _row_starts(backend: Backend, keys: Int64s, vertices: int) -> Int64s:
    return backend.xp.searchsorted(keys, backend.xp.arange(0, vertices * (vertices + 1), vertices))


def from_matrix(backend: Backend, vertices: VertexNames, matrix: NDArray[Any]) -> WeightedGraph:
    cells, side = backend.to_device(matrix.ravel()), len(matrix)
    keys, square = backend.where(is_edge(cells)), cells.reshape(side, side)
    symmetric = bool((square == square.T).all())
    return WeightedGraph(
        vertices, keys, _row_starts(backend, keys, side), _as_floats(cells[keys]), symmetric, None, None
    )


def from_network(backend: Backend, network: Network) -> WeightedGraph:
    count, xp = len(network.names), backend.xp
    if not count:
        raise InputError("the network has no vertices")
    sources, targets = (backend.to_device(ends).astype(np.int64) for ends in checked_ends(network))
    edges = len(sources)
    keys, repeats = sources * count + targets, None
    if not network.directed:
        keys = xp.concatenate([keys, targets * count + sources])
    del sources, targets
    if len(keys) and not (network.directed and (keys[1:] > keys[:-1]).all()):
        order = backend.order(keys)
        keys, flags = keys[order], xp.ones(len(keys) + 1, np.bool_)
        flags[1:-1] = keys[1:] != keys[:-1]
        repeats = _ParallelEdges(order % edges, backend.where(flags))
        keys = keys[repeats.firsts[:-1]]
    vertices, starts = VertexNames(network.names), _row_starts(backend, keys, count)
    graph = WeightedGraph(vertices, keys, starts, xp.empty(0), not network.directed, edges, repeats)
    return with_weights(backend, graph, as_numbers(network.weights))


def with_weights(backend: Backend, graph: WeightedGraph, weights: NDArray[Any]) -> WeightedGraph:
    """Return the graph with new weights, given one for each of the network's edges."""
    if weights.shape != (graph.edges,):
        raise InputError(
            f"expected a weight for each of {graph.edges:,} edges, found an array of shape {weights.shape}"
        )
    given = _as_floats(backend.to_device(np.ascontiguousarray(weights)))
    if graph.repeats is None:
        given = given.copy()  # the caller may write to theirs
    else:
        chosen = backend.empty(len(graph.keys), np.int64)
        _choose_lightest(
            backend, len(chosen), graph.repeats, given.astype(np.float64, copy=False).view(np.int64), chosen
        )
        given = given[chosen]
    if (unknown := backend.xp.isnan(given)).any():
        edge = graph.vertices.edge(int(graph.keys[int(unknown.argmax())]))
        raise InputError(f"{edge} weighs NaN. To close an edge, give it infinity")
    return replace(graph, float_weights=given)


def with_changes(backend: Backend, graph: WeightedGraph, changes: Mapping[Any, float]) -> WeightedGraph:
    """Return the graph with some of its weights changed. `changes` maps (source, target), by name, to a weight."""
    count, both_ways = len(graph.vertices.names), graph.symmetric and graph.edges is not None
    by_key: dict[int, float] = {}
    for ends, weight in zip(changes, as_numbers(list(changes.values())).tolist(), strict=True):
        if not (isinstance(ends, tuple) and len(ends) == 2):
            raise UsageError(f"expected an edge as (source, target), found {ends!r}")
        source, target = map(graph.vertices.number, ends)
        for key in (source * count + target, target * count + source)[: 1 + both_ways]:
            if by_key.setdefault(key, weight) != weight:
                raise InputError(f"{graph.vertices.edge(key)} is given NaN, or two weights")
    keys = backend.to_device(np.array(list(by_key), np.int64))
    places = backend.xp.searchsorted(graph.keys, keys)
    if (missing := backend.xp.searchsorted(graph.keys, keys + 1) == places).any():
        edge = graph.vertices.edge(int(keys[missing][0]))
        raise InputError(f"the network lacks {edge}. To open an edge later, list it with an infinite weight")
    given = graph.float_weights.astype(np.float64)
    given[places] = backend.to_device(np.array(list(by_key.values()), np.float64))
    return replace(graph, float_weights=given, symmetric=both_ways)
