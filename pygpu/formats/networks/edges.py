"""A network as arrays of edges."""

import dataclasses
from collections.abc import Hashable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, UsageError
from pygpu.formats.networks.arguments import as_edge_columns, as_labels, as_names
from pygpu.formats.networks.text import is_whole

MOST_VERTICES = (1 << 31) - 1
MOST_UNNAMED = 10_000_000  # vertices with no edge that a file may declare


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """An edge list: edge i joins names[sources[i]] to names[targets[i]].

    An edge with an infinite weight counts as absent. Vertex v has the label labels[v].
    """

    names: Sequence[Hashable]
    sources: NDArray[np.integer[Any]]
    targets: NDArray[np.integer[Any]]
    weights: NDArray[Any]
    directed: bool = False
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.directed, int | np.bool_ | np.integer | None):
            raise UsageError(f"directed must be True or False, not {self.directed!r:.60}")
        names = as_names(self.names)
        edges = as_edge_columns(sources=self.sources, targets=self.targets, weights=self.weights)
        labels = None if self.labels is None else as_labels(self.labels, names)
        for field, value in zip(dataclasses.fields(self), (names, *edges, self.directed, labels), strict=True):
            object.__setattr__(self, field.name, value)


def check_network(network: object) -> None:
    if not isinstance(network, Network):
        raise UsageError(f"expected a Network, as read_network returns, found {type(network).__name__}")


def without_vertices(network: Network, vertices: Sequence[int]) -> Network:
    """Leave out these vertices and their edges. The result has no labels, and is undirected."""
    kept = np.ones(len(network.names), bool)
    kept[list(vertices)] = False
    numbers, edges = np.cumsum(kept, dtype=np.int32) - 1, kept[network.sources] & kept[network.targets]
    names = list(compress(network.names, kept))
    return Network(names, numbers[network.sources[edges]], numbers[network.targets[edges]], network.weights[edges])


def sort_vertices(network: Network) -> Network:
    """Number the vertices by their sorted names, so that no result depends on the order of a file's lines."""
    names = list(map(str, network.names))
    order = sorted(range(len(names)), key=names.__getitem__)
    if all(map(is_whole, names)):
        order.sort(key=list(map(int, names)).__getitem__)
    ranks = np.argsort(order).astype(np.int32)
    return dataclasses.replace(
        network,
        names=[names[vertex] for vertex in order],
        sources=ranks[network.sources],
        targets=ranks[network.targets],
        labels=network.labels and [network.labels[vertex] for vertex in order],
    )


def checked_ends(network: Network, name: str = "the network") -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Check a network that a caller may have built, and return its sources and targets as kernels need them."""
    sources, targets, count = np.asarray(network.sources), np.asarray(network.targets), len(network.names)
    if count > MOST_VERTICES:
        raise InputError(f"{name} has {count:,} vertices, and the most is {MOST_VERTICES:,}")
    if not sources.shape == targets.shape == np.shape(network.weights) == (sources.size,):
        raise InputError(f"{name} needs a source, a target and a weight for each edge")
    if np.asarray(network.weights).dtype.kind in "SU":
        raise InputError(f"the weights of {name} must be numbers, not text")
    for ends in (sources, targets) * bool(sources.size):
        if ends.dtype.kind not in "iu" or ends.min() < 0 or ends.max() >= count:
            raise InputError(f"the sources and targets of {name} must be whole numbers below {count:,}")
    if network.labels is not None and len(network.labels) != count:
        raise InputError(f"{name} needs a label for each of its {count:,} vertices, or none")
    return np.ascontiguousarray(sources, np.int32), np.ascontiguousarray(targets, np.int32)
