"""Subgraph isomorphism, against brute force and known counts."""

import math
from gzip import open as gzip_open
from itertools import combinations, islice, permutations
from random import Random

import pytest
from support.commands import run
from support.samples.matching import all_maps, citeseers_shapes, network_of, one_for_each_subgraph, random_network

from pygpu.errors import InputError, UsageError
from pygpu.graph import count_matches, find_matches, read_network, read_patterns
from pygpu.graph.engine import Engine, Techniques
from pygpu.graph.matching import data_graph, search
from pygpu.graph.matching.patterns import as_pattern


def random_case(seed):
    random = Random(seed)
    labels, directed = random.choice(["", "ab", "aab", "abc"]), seed % 3 == 0
    network = random_network(random, random.randint(5, 9), random.uniform(0.3, 0.8), labels, directed)
    patterns = [
        random_network(random, random.randint(1, 5), random.uniform(0.2, 0.7), random.choice([labels, ""]), directed)
        for _ in range(6)
    ]
    return network, patterns, seed % 2 == 0


@pytest.mark.parametrize("seed", range(18))
def test_matches_are_those_of_brute_force(device, seed):
    network, patterns, induced = random_case(seed)
    every = [all_maps(network, pattern, induced) for pattern in patterns]
    for distinct, expected in (False, every), (True, list(map(one_for_each_subgraph, every, patterns))):
        options = {"induced": induced, "distinct": distinct, "device": device, "threads": 2}
        assert count_matches(network, patterns, **options) == list(map(len, expected))
        for pattern, maps in zip(patterns, expected, strict=True):
            listing = find_matches(network, pattern, **options)
            assert list(listing) == maps
            assert listing.top(7) == maps[:7]


@pytest.mark.parametrize("seed", range(4))
def test_shards_and_a_tiny_buffer_change_nothing(device, seed, monkeypatch):
    monkeypatch.setattr(search, "FEW_MATCHES", 20)
    network, patterns, induced = random_case(seed)
    every = [all_maps(network, pattern, induced) for pattern in patterns]
    shards = [{"induced": induced, "device": device, "threads": 1, "shard": (i, 3), "memory": 1} for i in (1, 2, 3)]
    counts = [count_matches(network, patterns, **options) for options in shards]
    assert list(map(sum, zip(*counts, strict=True))) == list(map(len, every))
    maps, pattern = max(zip(every, patterns, strict=True), key=lambda pair: len(pair[0]) * (len(pair[0]) < 600))
    listings = [find_matches(network, pattern, **options) for options in shards]
    assert sorted(match for listing in listings for match in listing) == maps
    assert sorted(match for listing in listings for match in listing.top(30))[:30] == maps[:30]


@pytest.mark.parametrize("technique", ["prefixes", "signatures"])
def test_no_technique_changes_a_count(backend, technique, monkeypatch):
    random = Random(1)
    network = random_network(random, 40, 0.2, "abc", directed=True)
    patterns = [random_network(random, 4, 0.3, "abc", directed=True) for _ in range(12)]
    checked = [as_pattern(pattern, network) for pattern in patterns]
    engines = [Engine(backend, memory=64, techniques=Techniques(**{technique: on})) for on in (True, False)]
    on, off = (search.count_all(engine, network, checked, False, False) for engine in engines)
    monkeypatch.setattr(data_graph, "MATRIX_WORDS", 10)
    assert on == off == search.count_all(Engine(backend), network, checked, False, False)
    assert sum(map(bool, on)) > 6


def cycles(*sizes):
    starts = [sum(sizes[:place]) for place in range(len(sizes))]
    return [(start + v, start + (v + 1) % size) for start, size in zip(starts, sizes, strict=True) for v in range(size)]


def star(leaves):
    return network_of(leaves + 1, [(leaf, leaves) for leaf in range(leaves)])


def clique(size):
    return network_of(size, combinations(range(size), 2))


def test_counts_of_symmetric_patterns_pass_64_bits(device):
    assert count_matches(clique(34), [clique(32)], device=device) == [math.perm(34, 32)]
    assert count_matches(star(500), [star(31)], device=device) == [math.perm(500, 31)]
    assert count_matches(star(33), [star(31)], induced=True, distinct=True, device=device) == [math.comb(33, 31)]
    assert count_matches(star(99), [network_of(32, [])], distinct=True, device=device) == [math.comb(100, 32)]
    assert len(list(find_matches(clique(33), clique(32), distinct=True, device=device))) == 33


CUBE = [(v, v ^ (1 << bit)) for v in range(32) for bit in range(5)]
ROOKS = [(a, b) for a, b in combinations(range(16), 2) if a // 4 == b // 4 or a % 4 == b % 4]
SHRIKHANDE = [(v, (v // 4 + a) % 4 * 4 + (v + b) % 4) for v in range(16) for a, b in ((0, 1), (1, 0), (1, 1))]


@pytest.mark.parametrize(
    ("edges", "automorphisms"),
    [
        (CUBE, 2**5 * 120),
        (cycles(32), 64),
        (cycles(3, 4, 3, 4, 3, 4, 3, 4, 4), 6**4 * 24 * 8**5 * 120),
        (ROOKS + [(a + 16, b + 16) for a, b in SHRIKHANDE], 1152 * 192),  # colour refinement cannot tell these apart
    ],
)
def test_automorphisms_of_32_vertices(device, edges, automorphisms):
    order = Random(1).sample(range(32), 32)
    shuffled = network_of(32, [(order[a], order[b]) for a, b in edges])
    assert count_matches(network_of(32, edges), [shuffled], device=device) == [automorphisms]


def test_a_limit_ends_an_endless_search(device):
    path = network_of(32, cycles(32)[:-1])
    assert find_matches(clique(40), path, device=device, threads=2).top(50) == list(
        islice(permutations(range(40), 32), 50)
    )
    first = find_matches(star(60), star(31), distinct=True, device=device, threads=2).top(2)
    assert first == [(*range(31), 60), (*range(30), 31, 60)]


def test_a_label_that_the_network_lacks_has_no_match(caplog):
    network = network_of(3, cycles(3), ["a", "a", "b c"])
    assert count_matches(network, ["1:a-2:z", "1:a-2:b%20c", "1-2"], device="cpu") == [0, 2, 6]
    assert "has the label 'z'" in caplog.text


def test_numbers_as_labels_are_text():
    assert count_matches(network_of(3, cycles(3), [7, 7, 10]), ["1:7-2:10"], device="cpu") == [2]


def test_networks_without_edges_or_vertices(device):
    assert count_matches(network_of(3, []), ["1-2", network_of(2, [])], device=device) == [0, 6]
    assert count_matches(network_of(0, []), ["1-2"], device=device) == [0]
    assert list(find_matches(network_of(0, []), "1-2", device=device)) == []


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (clique(33), "33 vertices, and a pattern may have 1 to 32"),
        (network_of(0, []), "0 vertices"),
        (network_of(2, [(0, 2)]), "below 2"),
        ("1-2,2-2", "joins 2 to itself"),
        ("1>2", "the pattern is directed and the network is not"),
        ("1:a-2:a", "has labels and the network has none"),
        ("1:a-2", "vertex 2 has no label"),
        ("1:a-2:a,2:b-3:a", "vertex 2 has two labels"),
        ("1-2,2>3", "found both"),
        ("1-2,2", "found '2'"),
    ],
)
def test_a_bad_pattern_is_refused_before_any_search(pattern, message):
    with pytest.raises(InputError, match=message):
        find_matches(clique(3), pattern)


def test_one_pattern_is_not_a_list():
    with pytest.raises(UsageError, match="a list of patterns"):
        count_matches(clique(3), "1-2")
    with pytest.raises(UsageError, match="pattern 1 must be a Network"):
        count_matches(clique(3), [("named", clique(2))])


def test_the_hprd_queries(device, real_graphs, tmp_path):
    run("tar", "-xf", real_graphs / "HPRD.queries.tar.gz", "-C", tmp_path)
    names, patterns = zip(*read_patterns(tmp_path / "query_graph"), strict=True)
    counts = count_matches(read_network(real_graphs / "HPRD.graph.gz"), patterns, device=device)
    with gzip_open(real_graphs / "HPRD.expected.txt.gz", "rt") as file:
        assert sorted(file.read().split()) == sorted(map("{}:{}".format, names, counts))


@pytest.mark.parametrize("truth", ["4m", "4m-edge", "5m", "5m-edge", "6m-edge"])
def test_citeseers_shapes(device, real_graphs, truth):
    network, patterns, expected = citeseers_shapes(real_graphs, truth)
    assert count_matches(network, patterns, induced="edge" not in truth, distinct=True, device=device) == expected
