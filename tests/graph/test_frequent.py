"""Frequent subgraph mining, against brute force and known supports."""

import gzip
import re
from itertools import permutations
from random import Random

import pytest
from support.commands import PYGPU, run
from support.samples.frequent import by_form, canonical_form, frequent_by_brute_force
from support.samples.matching import arcs_of, network_of, random_network

from pygpu.errors import UsageError
from pygpu.graph import count_matches, find_frequent_patterns, read_network
from pygpu.graph.engine import Engine
from pygpu.graph.frequent import levels
from pygpu.graph.frequent.api import mine
from pygpu.graph.matching.patterns import parse_pattern


@pytest.mark.parametrize(
    ("size", "density", "labels", "directed", "support", "max_edges"),
    [
        (9, 0.35, "", False, 3, 5),
        (7, 0.7, "", False, 5, 5),
        (12, 0.3, "ab", False, 3, 4),
        (9, 0.3, "abc", False, 1, 4),
        (8, 0.3, "", True, 3, 4),
        (10, 0.3, "ab", True, 2, 3),
    ],
)
def test_supports_are_those_of_brute_force(device, size, density, labels, directed, support, max_edges):
    network = random_network(Random(size), size, density, labels, directed)
    rows = find_frequent_patterns(network, support, max_edges=max_edges, device=device, threads=2)
    assert by_form(rows) == frequent_by_brute_force(network, support, max_edges)
    assert rows[-1].edges == max_edges
    assert rows == sorted(rows, key=lambda row: (row.edges, -row.support, row.pattern))


def test_every_connected_graph_is_found_once(device):
    complete = network_of(7, permutations(range(7), 2))
    rows = find_frequent_patterns(complete, 7, device=device)
    counts = [sum(row.vertices == size for row in rows) for size in range(2, 8)]
    assert counts == [1, 2, 6, 21, 112, 853]  # OEIS A001349


@pytest.mark.parametrize("shared", [4, 256])
def test_shards_batches_and_cards_change_nothing(backend, monkeypatch, shared):
    monkeypatch.setattr(levels, "SHARED_PATTERNS", shared)
    network = random_network(Random(1), 16, 0.2, "abc")
    whole = mine(Engine(backend), network, 2, 5)
    parts = [mine(Engine(backend, (shard, 3), 1 if shard == 1 else None), network, 2, 5, shard) for shard in (1, 2, 3)]
    assert sorted(row for part in parts for row in part) == sorted(whole)
    assert min(map(len, parts)) > 10


def test_a_pattern_is_written_alike_whatever_the_numbering_and_can_be_matched():
    network, order = random_network(Random(2), 14, 0.25, ["a-b", "c, d", "=1:%"]), Random(3).sample(range(14), 14)
    edges = [(order.index(a), order.index(b)) for a, b in arcs_of(network)]
    rows = find_frequent_patterns(network, 2, max_edges=4, device="cpu")
    assert rows == find_frequent_patterns(network_of(14, edges, [network.labels[v] for v in order]), 2, max_edges=4)
    counts = count_matches(network, [row.pattern for row in rows], device="cpu")
    assert all(count >= row.support for count, row in zip(counts, rows, strict=True))
    assert rows[-1].edges == 4


def test_patterns_stop_at_32_vertices_with_a_warning(device, caplog):
    rows = find_frequent_patterns(network_of(40, [(v, (v + 1) % 40) for v in range(40)]), 40, device=device)
    assert [row[1:] for row in rows] == [(edges + 1, edges, 40) for edges in range(1, 32)]
    assert "none with more is sought" in caplog.text


def test_nothing_may_be_frequent(device):
    for network in network_of(0, []), network_of(3, [], list("aab")), network_of(2, [(0, 1)]):
        assert find_frequent_patterns(network, 3, device=device) == []


def test_vertices_with_no_edge_are_searched_within_bounds(tmp_path):
    """They are in the domains of the first level, and their lists lie at the very ends of the network's."""
    vertices = "".join(f"v {number} {label}\n" for number, label in enumerate("aaabbbc"))
    (tmp_path / "n.lg").write_text(f"t # 0\n{vertices}e 0 1 1\ne 1 3 1\ne 3 4 1\n")
    options = "--support", 2, "--device", "cpu"
    rows = run(*PYGPU, "graph", "frequent", tmp_path / "n.lg", *options, env={"NUMBA_BOUNDSCHECK": "1"}).stdout
    assert rows.splitlines()[1:] == ["1:a-2:a\t2\t1\t2", "1:b-2:b\t2\t1\t2"]


@pytest.mark.parametrize(("support", "max_edges"), [(0, None), (None, 1), (0.5, 1), (1, 0), (1, 1000)])
def test_parameters_are_checked(support, max_edges):
    with pytest.raises(UsageError, match="must be a whole number"):
        find_frequent_patterns(network_of(2, [(0, 1)]), support, max_edges=max_edges)


def test_citeseers_supports(device, real_graphs):
    network = read_network(real_graphs / "citeseer.lg.gz", unweighted=True)
    with gzip.open(real_graphs / "citeseer.truth.cs-supports.txt.gz", "rt") as file:
        truth = [line.split() for line in file]
    spelled = (",".join(edge.replace(",", ":") for edge in re.findall(r"\[(.*?)\]", text)) for text, _ in truth)
    expected = {canonical_form(parse_pattern(text)): int(line[1]) for text, line in zip(spelled, truth, strict=True)}
    rows = find_frequent_patterns(network, 1, max_edges=4, device=device)
    assert by_form([row for row in rows if row.edges > 1]) == expected
    rows = find_frequent_patterns(network, 300, max_edges=3, device=device)
    assert [row for row in rows if row.edges == 3] == [
        ("1:1-2:1,2:1-3:1,3:1-4:1", 4, 3, 335),
        ("1:0-2:0,2:0-3:0,3:0-4:0", 4, 3, 303),
    ]
