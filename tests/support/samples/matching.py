"""Networks and patterns, and matching by brute force."""

import gzip
import re
from itertools import combinations, permutations

import numpy as np

from pygpu.graph import Network, read_network


def network_of(size, edges, labels=None, directed=False):
    sources, targets = np.array(list(edges), np.int64).reshape(-1, 2).T
    return Network(range(size), sources, targets, np.ones(len(sources)), directed, labels)


def random_network(random, size, density, labels="", directed=False):
    pairs = (permutations if directed else combinations)(range(size), 2)
    edges = [pair for pair in pairs if random.random() < density]
    return network_of(size, edges, [random.choice(labels) for _ in range(size)] if labels else None, directed)


def arcs_of(network):
    arcs = set(zip(network.sources.tolist(), network.targets.tolist(), strict=True))
    return arcs if network.directed else arcs | {(b, a) for a, b in arcs}


def all_maps(network, pattern, induced=False):
    """In the listing's order."""
    have, want, maps = arcs_of(network), arcs_of(pattern), [()]

    def agrees(pair, images):
        return images in have if pair in want else not (induced and images in have)

    for new in range(len(pattern.names)):
        maps = [
            (*images, vertex)
            for images in maps
            for vertex in range(len(network.names))
            if vertex not in images
            and (pattern.labels is None or pattern.labels[new] == network.labels[vertex])
            and all(
                agrees((old, new), (image, vertex)) and agrees((new, old), (vertex, image))
                for old, image in enumerate(images)
            )
        ]
    return maps


def one_for_each_subgraph(maps, pattern):
    firsts, arcs = {}, arcs_of(pattern)
    for images in maps:
        firsts.setdefault((frozenset(images), frozenset((images[a], images[b]) for a, b in arcs)), images)
    return list(firsts.values())


def citeseers_shapes(real_graphs, truth):
    """Return the network, the patterns of one of Peregrine's files, and their counts."""
    with gzip.open(real_graphs / f"citeseer.truth.{truth}.txt.gz", "rt") as file:
        shapes, counts = zip(*map(str.split, file), strict=True)
    patterns = [",".join(re.findall(r"\d-\d", shape)) for shape in shapes]
    return read_network(real_graphs / "citeseer.lg.gz", unweighted=True), patterns, list(map(int, counts))
