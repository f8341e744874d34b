"""A network as arrays of edges."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError
from pygpu.formats.networks_text import is_whole

MOST_VERTICES = (1 << 31) - 1
MOST_UNNAMED = 10_000_000  # vertices that a file may declare, beyond what its edges name


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Edge i joins names[sources[i]] to names[targets[i]]. An infinite weight closes it. Labels go with names."""

    names: Sequence[Hashable]
    sources: NDArray[np.integer[Any]]
    targets: NDArray[np.integer[Any]]
    weights: NDArray[Any]
    directed: bool = False
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.labels is not None:  # numbers, such as clusters', must equal the labels that a pattern spells
            object.__setattr__(self, "labels", list(map(str, self.labels)))


def in_order(network: Network) -> Network:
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
    """Return the sources and targets of a network that a caller may have made, once kernels can trust them."""
    sources, targets, count = np.asarray(network.sources), np.asarray(network.targets), len(network.names)
    if count > MOST_VERTICES:
        raise InputError(f"{name} has {count:,} vertices, and the most is {MOST_VERTICES:,}")
    if not sources.shape == targets.shape == np.shape(network.weights) == (sources.size,):
        raise InputError(f"{name} needs a source, a target and a weight for each edge")
    for ends in (sources, targets) * bool(sources.size):
        if ends.dtype.kind not in "iu" or ends.min() < 0 or ends.max() >= count:
            raise InputError(f"the sources and targets of {name} must be whole numbers below {count:,}")
    if network.labels is not None and len(network.labels) != count:
        raise InputError(f"{name} needs a label for each of its {count:,} vertices, or none")
    return np.ascontiguousarray(sources, np.int32), np.ascontiguousarray(targets, np.int32)
