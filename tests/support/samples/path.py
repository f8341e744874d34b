"""Weighted networks, and their shortest paths by SciPy."""

import numpy as np
from scipy.sparse import csgraph

from pygpu.graph import Network


def random_network(seed, vertices, degree, low, high, directed=True):
    """It has loops, repeats, and vertices that nothing reaches."""
    random = np.random.default_rng(seed)
    sources, targets = random.integers(vertices, size=(2, int(vertices * degree)))
    return Network(range(vertices), sources, targets, random.integers(low, high + 1, len(sources)), directed)


def reweighted(network, weights):
    return Network(network.names, network.sources, network.targets, weights, network.directed)


def with_potentials(network, seed, slope):
    """Undo a Johnson's reweighting, by random potentials. Many weights turn negative, and no cycle changes length."""
    potentials = np.random.default_rng(seed).integers(slope, size=len(network.names))
    return reweighted(network, network.weights + potentials[network.sources] - potentials[network.targets])


def lightest(network):
    table = np.full((len(network.names),) * 2, np.inf)
    np.minimum.at(table, (network.sources, network.targets), network.weights)
    return table if network.directed else np.minimum(table, table.T)


def by_scipy(network, method="auto"):
    return csgraph.shortest_path(csgraph.csgraph_from_dense(lightest(network), null_value=np.inf), method)


def named(edges, directed=True):
    names = sorted({name for edge in edges for name in edge[:2]})
    sources, targets = ([names.index(edge[end]) for edge in edges] for end in (0, 1))
    return Network(names, sources, targets, [edge[2] for edge in edges], directed)
