"""A network on the device: arcs, which lead one way and have no repeats."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygpu.errors import InputError, UsageError
from pygpu.formats.networks_edges import Network
from pygpu.formats.networks_matrices import is_edge
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s


class Arcs(NamedTuple):
    """What kernels take."""

    keys: Int64s  # source x vertices + target, rising
    starts: Int64s  # each source's first arc, and then the number of arcs
    weights: Int64s  # in units of the last decimal
    vertices: int


class Vertices:
    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names = names

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = {str(name): number for number, name in enumerate(self.names)}
        if len(numbers) < len(self.names):
            raise InputError("the network has two vertices of one name")
        return numbers

    def number(self, name: Hashable) -> int:
        if str(name) not in self._numbers:
            raise InputError(f"the network has no vertex {name!r}; its names are like {self.names[0]!r}")
        return self._numbers[str(name)]

    def numbers(self, names: Sequence[Hashable] | None) -> Int64s:
        """None stands for all."""
        if isinstance(names, str):
            raise UsageError(f"expected a list of names, not {names!r}")
        return (
            np.arange(len(self.names)) if names is None else np.array([self.number(name) for name in names], np.int64)
        )

    def edge(self, key: int) -> str:
        return "the edge from {} to {}".format(*(self.names[end] for end in divmod(key, len(self.names))))


@dataclass(frozen=True)
class Graph:
    vertices: Vertices
    keys: Int64s
    starts: Int64s
    given: NDArray[np.floating[Any]]  # each arc's weight: the least of its edges', and infinite if it is closed
    symmetric: bool
    edges: int | None  # of the network, or None for a matrix
    arc_of: Int64s | None  # by edge, and then by edge reversed if they are undirected. None if edges are arcs


def as_numbers(values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected weights that are integers or floats of up to 64 bits, found {array.dtype}")
    return array.astype(array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.float64, copy=False)


def _as_floats(values: NDArray[Any]) -> NDArray[Any]:
    """Single precision stays so, since it tells which decimals were meant."""
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def _starts(backend: Backend, keys: Int64s, vertices: int) -> Int64s:
    return backend.xp.searchsorted(keys, backend.xp.arange(0, vertices * (vertices + 1), vertices))


def from_matrix(backend: Backend, vertices: Vertices, matrix: NDArray[Any]) -> Graph:
    cells, side = backend.to_device(matrix.ravel()), len(matrix)
    keys, square = backend.where(is_edge(cells)), cells.reshape(side, side)
    symmetric = bool((square == square.T).all())
    return Graph(vertices, keys, _starts(backend, keys, side), _as_floats(cells[keys]), symmetric, None, None)


def from_network(backend: Backend, network: Network) -> Graph:
    count, xp = len(network.names), backend.xp
    ends = [np.asarray(end) for end in (network.sources, network.targets)]
    for end in ends:
        numbered = not end.size or (end.dtype.kind in "iu" and end.min() >= 0 and end.max() < count)
        if not (count and numbered and end.shape == (ends[0].size,)):
            raise InputError(f"expected as many sources as targets, each the place of one of the {count:,} names")
    sources, targets = (backend.to_device(np.ascontiguousarray(end, np.int32)).astype(np.int64) for end in ends)
    keys, arc_of = sources * count + targets, None
    if not network.directed:
        keys = xp.concatenate([keys, targets * count + sources])
    del sources, targets
    if len(keys) and not (network.directed and (keys[1:] > keys[:-1]).all()):
        keys, arc_of = xp.unique(keys, return_inverse=True)
    graph = Graph(
        Vertices(network.names),
        keys,
        _starts(backend, keys, count),
        xp.empty(0),
        not network.directed,
        ends[0].size,
        arc_of,
    )
    return with_weights(backend, graph, as_numbers(network.weights))


def with_weights(backend: Backend, graph: Graph, weights: NDArray[Any]) -> Graph:
    """Take one for each of the network's edges."""
    if weights.shape != (graph.edges,):
        raise InputError(
            f"expected a weight for each of {graph.edges:,} edges, found an array of shape {weights.shape}"
        )
    given = _as_floats(backend.to_device(np.ascontiguousarray(weights)))
    if (unknown := backend.xp.isnan(given)).any():
        edge = int(unknown.argmax())
        key = int(graph.keys[edge if graph.arc_of is None else graph.arc_of[edge]])
        raise InputError(f"{graph.vertices.edge(key)} weighs NaN. To close an edge, give it infinity")
    if graph.arc_of is None:
        return replace(graph, given=given.copy())  # the caller may write to theirs
    least = backend.xp.full(len(graph.keys), np.inf, given.dtype)
    for way in graph.arc_of.reshape(-1, len(given)):
        backend.xp.minimum.at(least, way, given)
    return replace(graph, given=least)


def with_changes(backend: Backend, graph: Graph, changes: Mapping[Any, float]) -> Graph:
    """Take the weights of some edges, by their ends' names."""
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
    given = graph.given.astype(np.float64)
    given[places] = backend.to_device(np.array(list(by_key.values()), np.float64))
    return replace(graph, given=given, symmetric=both_ways)
