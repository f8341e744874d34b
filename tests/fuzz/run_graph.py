"""The `graph` commands, against brute force and SciPy."""

from fractions import Fraction
from itertools import pairwise
from math import ceil

import numpy as np
from support import extremes
from support.samples.dense_set import qualifying
from support.samples.frequent import by_form, frequent_by_brute_force
from support.samples.matching import all_maps, network_of
from support.samples.motif import KINDS, brute_force
from support.samples.path import by_scipy, lightest, reweighted

from pygpu import graph
from pygpu.graph.matching.patterns import parse_pattern


def _simple(edges):
    return [(a, b) for a, b in edges if a != b]


def _check_dense_sets(rng, vertices, edges, options):
    network, size, k = network_of(vertices, edges), rng.randint(1, 5), rng.randint(1, 3)
    gamma = rng.choice([Fraction(1, 2), Fraction(2, 3), Fraction(1)])
    for listing, least_degree, least_size in (
        (graph.find_cliques(network, size, **options), lambda n: n - 1, size),
        (graph.find_plexes(network, k, 2 * k - 2 + size, **options), lambda n: n - k, 2 * k - 2 + size),
        (graph.find_quasi_cliques(network, gamma, size, **options), lambda n: ceil(gamma * (n - 1)), size),
    ):
        maximal = qualifying(vertices, _simple(edges), least_degree)[1]
        assert sorted(listing) == [row for row in maximal if len(row) >= least_size]
    every = qualifying(vertices, _simple(edges), lambda n: n - 1)[0]
    assert sorted(graph.find_cliques(network, size=size, **options)) == [row for row in every if len(row) == size]


def _check_patterns(rng, vertices, edges, options):
    directed, labels = rng.random() < 0.4, rng.choice([None, rng.choices("ab", k=vertices)])
    network, plain = (network_of(vertices, some, labels, directed) for some in (edges, _simple(edges)))
    text = rng.choice(["1-2", "1-2,2-3", "1-2,2-3,3-1", "1-2,1-3,1-4", "1-2,2-3,3-4,4-1"])
    text, induced = text.replace("-", ">") if directed else text, rng.random() < 0.5
    pattern = parse_pattern(text)
    expected = all_maps(plain, pattern, induced)
    assert list(graph.find_matches(network, pattern, induced=induced, **options)) == expected
    assert graph.count_matches(network, [pattern], induced=induced, **options) == [len(expected)]
    support, most = rng.choice([1, 2, vertices]), rng.randint(1, 2 if directed else 3)
    rows = graph.find_frequent_patterns(network, support, max_edges=most, **options)
    assert by_form(rows) == frequent_by_brute_force(plain, support, most)


def _check_motifs(rng, vertices, edges, options):
    size, directed = rng.choice(KINDS)
    census = graph.count_motifs(
        network_of(vertices, edges, None, directed), size, shuffles=rng.choice([0, 3]), **options
    )
    counts = {motif.id: motif.count for motif in census.motifs if motif.count}
    assert counts == brute_force(_simple(edges), vertices, size, directed)


def _check_paths(rng, device):
    vertices = extremes.length(rng, 1, rng.choice([9, 260]))
    network = network_of(vertices, extremes.edges(rng, vertices), None, rng.random() < 0.5)
    highest = rng.choice([1, 127, 16383, 32767, 65535, (1 << 30) - 1, 1 << 31, 1 << 40])
    weights = rng.choices([highest, rng.choice([0, 1, highest // vertices, np.inf])], k=len(network.sources))
    network = reweighted(network, np.array(weights, float))
    paths, expected, steps = graph.ShortestPaths(network, device=device), by_scipy(network), lightest(network)
    assert np.array_equal(paths.distances(), expected)
    for source, target in (0, vertices - 1), (vertices - 1, 0):
        route = paths.route(source, target)
        assert (sum(steps[step] for step in pairwise(route)) if route else np.inf) == expected[source, target]


def trial(rng, folder, device="cpu"):
    vertices = rng.randint(1, 9)
    edges = extremes.edges(rng, vertices)
    options = {"memory": rng.choice([None, 1]), "device": device, "threads": rng.choice([1, 3])}
    for check in _check_dense_sets, _check_patterns, _check_motifs:
        check(rng, vertices, edges, options)
    _check_paths(rng, device)
