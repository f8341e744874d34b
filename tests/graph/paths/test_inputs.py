"""What `ShortestPaths` accepts: matrices, networks, and sizes that fit the memory."""

import numpy as np
import pytest
from scipy.sparse import csgraph
from support.samples.path import named

from pygpu.errors import InputError, UsageError
from pygpu.graph import Network, ShortestPaths
from pygpu.graph.paths import solution


@pytest.mark.parametrize("kind", [bool, np.uint8, ">i4", np.float16, np.float32, np.float64])
def test_a_matrix_is_read_as_scipy_reads_it(device, kind):
    random = np.random.default_rng(12)
    matrices = (random.integers(1, 200, (2, 90, 90)) * (random.random((2, 90, 90)) < 0.03)).astype(kind)
    paths = ShortestPaths(matrices[0].T, device=device)
    assert np.array_equal(paths.distances(), csgraph.shortest_path(matrices[0].astype(float)).T)
    paths.replan(matrices[1])
    assert np.array_equal(paths.distances(), csgraph.shortest_path(matrices[1].astype(float)))


def test_a_masked_cell_is_no_edge():
    matrix = np.ma.masked_equal([[0, -1], [7, 0]], -1)
    assert ShortestPaths(matrix, device="cpu").distances().tolist() == [[0, np.inf], [7, 0]]


def test_a_matrix_too_large_for_memory_is_refused(device):
    with pytest.raises(MemoryError, match="20,000,000 x 20,000,000 distances"):
        ShortestPaths(Network(range(20_000_000), [], [], []), device=device)


def test_a_width_that_does_not_fit_is_refused_and_a_later_plan_works(monkeypatch):
    monkeypatch.setattr(solution, "host_memory", lambda: 200_000)
    paths = ShortestPaths(named([("a", "b", 1)]), device="cpu")
    with pytest.raises(MemoryError, match="2 x 2 distances in 32 bits"):
        paths.replan([10**6])
    with pytest.raises(UsageError, match="did not finish"):
        paths.distances()
    paths.replan([3])
    assert paths.distances(["a"], ["b"]) == 3


@pytest.mark.parametrize(
    "network",
    [
        np.ones((2, 3)),
        np.ones((0, 0)),
        [["a"]],
        Network("ab", [0], [2], [1]),
        Network("ab", [-1], [0], [1]),
        Network("ab", [0.5], [0], [1]),
        Network("ab", [0, 1], [0], [1]),
        Network("ab", [0], [1], [1, 2]),
        Network([], [], [], []),
        Network("aba", [0], [1], [1]),
        Network("a\n", [0], [1], [1]),
    ],
)
def test_malformed_networks_are_refused(device, network):
    with pytest.raises(InputError, match=r"expected|the network"):
        ShortestPaths(network, device=device)
