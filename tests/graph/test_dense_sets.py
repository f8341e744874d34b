"""Cliques, plexes and quasi-cliques, against every subset of small graphs, igraph, and published counts."""

from fractions import Fraction
from itertools import combinations
from math import ceil, comb

import igraph
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples.dense_set import qualifying

from pygpu.errors import UsageError
from pygpu.graph import Network, find_cliques, find_plexes, find_quasi_cliques, read_network
from pygpu.graph.dense.searches import MaximalPlexes, QuasiCliques, SizedCliques
from pygpu.graph.engine import Engine, Techniques


def network_of(count, edges):
    sources, targets = np.array(edges, np.int32).reshape(-1, 2).T
    return Network(range(count), sources, targets, np.ones(len(sources)))


def random_edges(count, density, seed):
    rng = np.random.default_rng(seed)
    return [pair for pair in combinations(range(count), 2) if rng.random() < density]


def found(search, engine, wanted=None):
    batches = [[engine.backend.to_host(part) for part in batch] for batch in search.found(engine, wanted)]
    return sorted(tuple(sorted(row.tolist())) for ends, flat in batches for row in np.split(flat, ends[1:-1]))


def check(search, backend, expected, memory=None, shards=1, techniques=Techniques()):  # noqa: B008
    engines = [Engine(backend, (shard + 1, shards), memory, techniques) for shard in range(shards)]
    assert sorted(row for engine in engines for row in found(search, engine)) == expected
    assert sum(search.count(engine) for engine in engines) == len(expected)


small = st.tuples(st.integers(1, 11), st.sampled_from([0.15, 0.35, 0.55, 0.7, 0.85, 1]), st.integers(0, 10**6))
ways = st.fixed_dictionaries({"memory": st.sampled_from([None, 1]), "shards": st.sampled_from([1, 1, 3])})


@settings(max_examples=60)
@given(small, st.integers(1, 6), ways, st.booleans())
def test_cliques_are_those_of_brute_force(backend, graph, size, way, contraction):
    network = network_of(graph[0], edges := random_edges(*graph))
    every, maximal = qualifying(graph[0], edges, lambda size: size - 1)
    expected = [row for row in maximal if len(row) >= size]
    check(MaximalPlexes(network, {}, size, 1), backend, expected, **way, techniques=Techniques(contraction=contraction))
    check(SizedCliques(network, {}, size), backend, [row for row in every if len(row) == size], **way)


@settings(max_examples=60)
@given(small, st.integers(2, 4), st.integers(0, 3), ways)
def test_plexes_are_those_of_brute_force(backend, graph, k, more, way):
    network, least = network_of(graph[0], edges := random_edges(*graph)), 2 * k - 1 + more
    expected = [row for row in qualifying(graph[0], edges, lambda size: size - k)[1] if len(row) >= least]
    check(MaximalPlexes(network, {}, least, k), backend, expected, **way)


@settings(max_examples=60)
@given(small, st.sampled_from(["1/2", "0.55", "0.6", "2/3", "3/4", "0.9", "1"]).map(Fraction), st.integers(1, 6), ways)
def test_quasi_cliques_are_those_of_brute_force(backend, graph, gamma, least, way):
    network = network_of(graph[0], edges := random_edges(*graph))
    maximal = qualifying(graph[0], edges, lambda size: ceil(gamma * (size - 1)))[1]
    check(QuasiCliques(network, {}, least, gamma), backend, [row for row in maximal if len(row) >= least], **way)


def test_a_quasi_clique_that_no_single_vertex_extends_may_not_be_maximal(device):
    """Two triangles that share a vertex qualify at 1/2. A triangle with one more of their vertices does not."""
    bow_tie = network_of(5, [(0, 1), (0, 2), (1, 2), (2, 3), (2, 4), (3, 4)])
    assert list(find_quasi_cliques(bow_tie, 0.5, 3, device=device)) == [(0, 1, 2, 3, 4)]


def test_gamma_is_exact(device):
    """In floating point, 0.56 x 25 is above 14."""
    ring = network_of(26, [(vertex, (vertex + step) % 26) for vertex in range(26) for step in range(1, 8)])
    assert [find_quasi_cliques(ring, gamma, 26, device=device).count() for gamma in (0.56, "0.5601")] == [1, 0]
    nearly_whole = network_of(7, list(combinations(range(7), 2))[1:])
    assert find_quasi_cliques(nearly_whole, 5 / 6, 7, device=device).count() == 1


@pytest.mark.parametrize("contraction", [False, True])
def test_rows_of_many_words_give_igraphs_cliques(backend, contraction):
    """Hubs have hundreds of earlier neighbours, and a nearly whole clique has over 64 later ones."""
    edges = random_edges(700, 0.01, 1) + [(hub, other) for hub in range(3) for other in range(hub + 1, 700)]
    edges += list(combinations(range(100, 180), 2))[3:] + random_edges(60, 0.5, 2)
    peer = igraph.Graph(700, edges).simplify()
    expected = sorted(tuple(sorted(row)) for row in peer.maximal_cliques(2))
    network = network_of(700, edges)
    check(MaximalPlexes(network, {}, 2, 1), backend, expected, techniques=Techniques(contraction=contraction))
    check(SizedCliques(network, {}, 3), backend, sorted(tuple(sorted(row)) for row in peer.list_triangles()))


def test_a_hub_whose_neighbours_all_extend_different_cliques(backend):
    """Each 7 of a clique of 13 have a neighbour of their own. None can be thinned out, so a GPU needs whole warps."""
    cliques = [(*some, 13 + number) for number, some in enumerate(combinations(range(13), 7))] + [tuple(range(13))]
    network = network_of(12 + len(cliques), sorted({pair for clique in cliques for pair in combinations(clique, 2)}))
    check(MaximalPlexes(network, {}, 2, 1), backend, sorted(cliques))


def test_wide_plexes_and_counts_past_64_bits(device):
    """All of 600 vertices are joined, but for three triangles. A 2-plex leaves one vertex out of each."""
    lacking = {pair for first in (0, 70, 590) for pair in combinations(range(first, first + 3), 2)}
    network = network_of(600, [pair for pair in combinations(range(600), 2) if pair not in lacking])
    assert [len(plex) for plex in find_plexes(network, 2, 595, device=device)] == [597] * 27
    expected = sum(comb(3, some) * 3**some * comb(591, 40 - some) for some in range(4))
    assert find_cliques(network, size=40, device=device).count() == expected > (1 << 64)


@pytest.mark.parametrize("search", [(MaximalPlexes, 1), (MaximalPlexes, 2), (QuasiCliques, Fraction(4, 5))])
def test_the_largest_are_kept_when_few_are_wanted(backend, search):
    search = search[0](network_of(36, random_edges(36, 0.4, 3)), {}, 3, search[1])
    every, some = found(search, Engine(backend)), found(search, Engine(backend, memory=64), 5)
    largest = [sorted(rows, key=lambda row: (-len(row), row))[:5] for rows in (every, some)]
    assert largest[0] == largest[1]
    assert len(some) < len(every)


@pytest.mark.parametrize(
    ("find", "parameters", "message"),
    [
        (find_cliques, (0,), "--min-size"),
        (find_cliques, (2, 10_001), "--size"),
        (find_plexes, (0, 5), "^-k must"),
        (find_plexes, (3, 4), "2k - 1 = 5"),
        *((find_quasi_cliques, (gamma, 5), "--gamma") for gamma in (0.49, 1.01, "nan", "1/0", "most", "1e999999999")),
    ],
)
def test_parameters_past_their_limits_are_refused(find, parameters, message):
    with pytest.raises(UsageError, match=message):
        find(network_of(1, []), *parameters)


@pytest.mark.parametrize(
    ("name", "triangles", "maximal", "largest"),
    [
        ("HPRD.graph", 20212, 27767, 11),
        ("citeseer.lg", 1166, 3454, 6),
        ("GSE1730.adj", 25994, 2492, 28),
        ("ca-GrQc.txt", 48260, 3905, 44),
        ("jazz.txt", 17899, 746, 30),
        ("wiki-Vote.txt", 608389, 459002, 17),
        ("Enron.adj", 727044, 226859, 20),
        ("email-EuAll.txt", 267313, 377750, 16),
        ("soc-Epinions.txt", 1624481, 1775065, 23),
        ("biogrid-mouse.edges", 120, 1518, 7),
        ("biogrid-plant.edges", 2504, 2274, 9),
        ("biogrid-human.edges", 17192, 23772, 13),
        ("biogrid-yeast.edges", 935809, 738613, 33),
        ("galFiltered.sif", 25, 326, 3),
    ],
)
def test_real_graphs_have_their_known_cliques(device, real_graphs, name, triangles, maximal, largest):
    network = read_network(real_graphs / f"{name}.gz", unweighted=True)
    cliques = find_cliques(network, device=device)
    assert (cliques.count(), len(cliques.top(1)[0])) == (maximal, largest)
    assert find_cliques(network, size=3, device=device).count() == triangles


@pytest.mark.parametrize(
    ("name", "find", "parameters", "count"),
    [
        ("GSE1730.adj", find_quasi_cliques, (0.9, 30), 1602),
        ("Enron.adj", find_quasi_cliques, (0.9, 23), 200),
        ("wiki-Vote.txt", find_plexes, (3, 20), 156_727),
    ],
)
def test_real_graphs_have_their_known_dense_sets(device, real_graphs, name, find, parameters, count):
    assert find(read_network(real_graphs / f"{name}.gz", unweighted=True), *parameters, device=device).count() == count


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "find", "parameters", "count"),
    [
        ("facebook_combined.txt", find_cliques, (), 869_325_383),
        ("facebook_combined.txt", find_cliques, (2, 3), 1_612_010),
        ("jazz.txt", find_plexes, (4, 12), 2_745_953),
        ("soc-Epinions.txt", find_plexes, (4, 30), 13_172_906),
        ("email-EuAll.txt", find_plexes, (3, 12), 32_639_016),
    ],
)
def test_the_longest_searches_have_their_known_counts(real_graphs, name, find, parameters, count):
    assert find(read_network(real_graphs / f"{name}.gz", unweighted=True), *parameters, device="cuda").count() == count
