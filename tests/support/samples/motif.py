"""Small networks, and censuses to compare pygpu's with."""

from collections import Counter
from functools import cache
from itertools import combinations, permutations

import igraph
import numpy as np
import pytest

from pygpu.graph import Network
from pygpu.graph.engine import Engine, build_graph
from pygpu.graph.motifs.counting import COUNT_SCALE, count_patterns
from pygpu.graph.motifs.graphlets import catalogue

KINDS = [(3, False), (4, False), (5, False), (3, True), (4, True)]
each_kind = pytest.mark.parametrize(("size", "directed"), KINDS)


def network_of(edges, directed=False, vertices=None):
    sources, targets = np.array(edges, np.int64).reshape(-1, 2).T
    vertices = vertices or int(max(sources.max(), targets.max())) + 1
    return Network(range(vertices), sources, targets, np.ones(len(sources)), directed)


def random_edges(seed, vertices, edges, skew=1):
    return (np.random.default_rng(seed).random((edges, 2)) ** skew * vertices).astype(int).tolist()


def scaled_counts(engine, network, size, shuffles=0, seed=0):
    """Return the rows of `count_patterns`: the network's, and then one for each shuffle."""
    graph = build_graph(engine.backend, network, network.directed)
    return count_patterns(engine, graph, catalogue(size, network.directed), shuffles, seed)


def by_id(size, directed, row):
    assert not any(count % COUNT_SCALE for count in row)
    patterns = catalogue(size, directed).patterns
    return {pattern.id: count // COUNT_SCALE for pattern, count in zip(patterns, row, strict=True) if count}


def census(backend, network, size):
    return by_id(size, network.directed, scaled_counts(Engine(backend), network, size)[0])


@cache
def id_of(size, joined):
    """Return None unless the vertices are connected."""
    reached = {0}
    for _ in range(size):
        reached |= {end for arc in joined if reached & set(arc) for end in arc}
    if len(reached) == size:
        return min(sum(1 << (size * order[a] + order[b]) for a, b in joined) for order in permutations(range(size)))


def both_ways(edges):
    return frozenset(arc for a, b in edges for arc in ((a, b), (b, a)))


def brute_force(edges, vertices, size, directed):
    joined, pairs = set(map(tuple, edges)) if directed else both_ways(edges), list(permutations(range(size), 2))
    counts = Counter(
        id_of(size, frozenset((a, b) for a, b in pairs if (chosen[a], chosen[b]) in joined))
        for chosen in combinations(range(vertices), size)
    )
    return {number: count for number, count in counts.items() if number}


def by_igraph(edges, vertices, size, directed):
    counts = {}
    for number, count in enumerate(igraph.Graph(vertices, edges, directed).simplify().motifs_randesu(size)):
        if count > 0:
            joined = igraph.Graph.Isoclass(size, number, directed).get_edgelist()
            counts[id_of(size, frozenset(joined) if directed else both_ways(joined))] = count
    return counts
