"""Shuffles keep the degrees, depend only on the seed and their number, and mix."""

import hashlib
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chisquare
from support.samples.motif import by_id, census, each_kind, network_of, random_edges, scaled_counts

from pygpu.graph import read_network
from pygpu.graph.engine import BOTH, IN, OUT, Engine, build_graph
from pygpu.graph.motifs.degree_order import by_degree, orient
from pygpu.graph.motifs.shuffles import plan_shuffles, shuffled


def oriented_of(backend, network):
    graph = by_degree(backend, build_graph(backend, network, network.directed), network.directed)
    return orient(backend, graph, graph.vertices, network.directed)


def matrices(backend, graph, each):
    """Return the ways between all pairs, for each graph."""
    offsets, neighbours, ways = map(backend.to_host, (graph.offsets, graph.neighbours, graph.ways))
    rows, cells = np.repeat(np.arange(graph.vertices), np.diff(offsets)), np.zeros((graph.vertices, each), np.uint8)
    assert np.array_equal(rows // each, neighbours // each)
    cells[rows, neighbours % each] = ways
    return cells.reshape(-1, each, each)


def shuffles(backend, network, numbers, seed=0, length=1):
    """Return the network's matrix, and those of its shuffles."""
    oriented = oriented_of(backend, network)
    plan = plan_shuffles(backend, oriented, seed)
    graphs = oriented.graph, shuffled(backend, plan._replace(attempts=int(plan.attempts * length)), numbers)
    return [matrices(backend, graph, oriented.each) for graph in graphs]


def degrees(cells):
    return np.stack([(cells == way).sum(axis=-1) for way in (OUT, IN, BOTH)], axis=-1)


@pytest.mark.parametrize(("directed", "digest"), [(False, "ee4c167c82f1eecd"), (True, "84751fbb63fa998a")])
def test_a_shuffle_keeps_the_degrees_and_is_the_same_everywhere(backend, directed, digest):
    edges = random_edges(2, 150, 1500, skew=2)
    network = network_of(edges, directed)
    original, six = shuffles(backend, network, range(6))
    assert (degrees(six) == degrees(original)).all()
    assert hashlib.sha256(six.tobytes()).hexdigest()[:16] == digest, "published scores would change"
    assert np.array_equal(shuffles(backend, network_of(edges[::-1], directed), range(1, 6, 3))[1], six[1::3])
    others = shuffles(backend, network, range(6), seed=1)[1]
    assert len({cells.tobytes() for cells in (*original, *six, *others)}) == 13


def all_with_the_degrees(original, ways):
    pairs = np.array(list(combinations(range(len(original)), 2))).T
    chosen = np.array(list(product(ways, repeat=pairs.shape[1])), np.uint8)
    cells = np.zeros((len(chosen), *original.shape), np.uint8)
    cells[:, pairs[0], pairs[1]], cells[:, pairs[1], pairs[0]] = chosen, (chosen >> 1) | ((chosen & 1) << 1)
    return {one.tobytes() for one in cells[(degrees(cells) == degrees(original)).all(axis=(1, 2))]}


@pytest.mark.parametrize(
    ("edges", "ways"),
    [
        ([(0, 1), (0, 2), (0, 3), (1, 2), (1, 4), (3, 5), (4, 5)], (0, BOTH)),
        ([(0, 1), (0, 2), (1, 3), (2, 4), (4, 3)], (0, OUT, IN)),
    ],
    ids=["undirected", "directed"],
)
def test_all_networks_with_the_degrees_are_equally_likely(backend, edges, ways):
    original, drawn = shuffles(backend, network_of(edges, OUT in ways), range(20_000))
    counts = Counter(cells.tobytes() for cells in drawn)
    assert set(counts) == all_with_the_degrees(original[0], ways)
    assert len(counts) > 5
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_mutual_edges_are_shuffled_like_undirected_ones(backend):
    edges = [(0, 1), (1, 0), (2, 3), (3, 2), (4, 5), (6, 7)]
    counts = Counter(cells.tobytes() for cells in shuffles(backend, network_of(edges, True), range(3000))[1])
    assert len(counts) == 3 * 2
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_longer_shuffles_of_a_dense_network_are_no_different(backend, real_graphs):
    network = read_network(real_graphs / "jazz.txt.gz", unweighted=True)

    def triangles(seed, length):
        cells = shuffles(backend, network, range(40), seed, length)[1]
        joined = (cells > 0).astype(np.float32)
        return (joined @ joined * joined).sum(axis=(1, 2)) / 6

    brief, usual, long = map(triangles, range(3), (0.1, 1, 4))
    error = long.std() * np.sqrt(2 / len(long))
    assert abs(usual.mean() - long.mean()) < 3 * error < brief.mean() - long.mean()


def test_shuffles_forget_a_network_that_refuses_most_switches(backend):
    """Each of 6 regulators lacks a sixth of the targets, so by symmetry a shuffle keeps a sixth of the gaps."""
    edges = [(regulator, target) for regulator in range(6) for target in range(6, 126) if target % 6 != regulator]
    original, drawn = (cells[:, -6:, :-6] == 0 for cells in shuffles(backend, network_of(edges, True), range(100)))
    assert (original & drawn).sum() / drawn.sum() == pytest.approx(1 / 6, abs=0.01)


def test_a_rigid_network_is_warned_of(backend, caplog):
    original, drawn = shuffles(backend, network_of([(0, leaf) for leaf in range(1, 9)]), range(2))
    assert (drawn == original).all()
    assert "only 0.0% of switches can be made" in caplog.text


@each_kind
def test_shuffles_count_the_same_together_alone_and_in_shards(backend, size, directed):
    network = network_of(random_edges(3, 40, 300, skew=2), directed)
    together = scaled_counts(Engine(backend), network, size, shuffles=5, seed=7)[1:]
    for row, cells in zip(together, shuffles(backend, network, range(5), seed=7)[1], strict=True):
        assert by_id(size, directed, row) == census(backend, network_of(np.argwhere(cells & OUT), directed), size)
    assert scaled_counts(Engine(backend, (2, 3), memory=1), network, size, shuffles=5, seed=7)[1:] == together[1::3]
