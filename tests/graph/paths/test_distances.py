"""Distances, routes and closeness, against SciPy and brute force."""

import itertools

import numpy as np
import pytest
from support.samples.path import by_scipy, lightest, named, random_network, with_potentials

from pygpu.errors import InputError
from pygpu.graph import Network, ShortestPaths, read_network
from pygpu.graph.paths import floyd_warshall, solution
from pygpu.graph.paths.solver import PathSolver


def bits(paths):
    return paths._solver.solution.matrix.bits


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("high", "width"), [(100, 16), (10**6, 32), (10**12, 64)])
@pytest.mark.parametrize("vertices", [1, 2, 129, 256, 600])
def test_distances_are_scipys(device, vertices, high, width, directed):
    network = random_network(vertices, vertices, 2, 0, high, directed)
    paths = ShortestPaths(network, device=device)
    assert np.array_equal(paths.distances(), by_scipy(network))
    assert bits(paths) == width or (vertices, width) == (1, 16) or not getattr(paths._solver.backend, "dpx", True)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("high", [9, 20_000, 10**12])
def test_the_schedule_of_large_networks(device, monkeypatch, high, directed):
    for module in floyd_warshall, solution:
        monkeypatch.setattr(module, "LARGE", 256)
    network = random_network(1, 1100, 1.5, 1, high, directed)
    assert np.array_equal(ShortestPaths(network, device=device, threads=3).distances(), by_scipy(network))


@pytest.mark.gpu
@pytest.mark.parametrize("high", [100, 10**6, 10**12])
def test_without_dpx(high):
    from pygpu.runtime.backends.cuda import CudaBackend

    network, everything = random_network(2, 700, 2, 0, high), np.arange(700)
    (rows,) = PathSolver(CudaBackend(1, dpx=False), network, None).rows(everything, everything)
    assert np.array_equal(rows.get(), by_scipy(network).ravel())


@pytest.mark.parametrize("far", [2**15 - 1, 2**30 - 1])
@pytest.mark.parametrize("excess", [-2, -1, 0, 1])
def test_a_distance_near_the_limit_of_a_width_is_not_taken_for_no_route(device, far, excess):
    steps = np.append(np.full(299, far // 300), far + excess - 299 * (far // 300))
    chain = Network(range(301), np.arange(300), np.arange(1, 301), steps, True)
    distances = ShortestPaths(chain, device=device).distances()
    assert distances[0, -1] == far + excess
    assert np.array_equal(distances, by_scipy(chain))


@pytest.mark.parametrize("slope", [1, 5])
def test_routes_have_the_fewest_edges_and_then_the_first_vertices(device, slope):
    network = with_potentials(random_network(9, 7, 3, 0, 1), 10, slope)  # with cycles of length 0
    paths, weights = ShortestPaths(network, device=device), lightest(network)
    best = {}
    for route in itertools.chain(*(itertools.permutations(range(7), size) for size in range(1, 8))):
        rank = sum(weights[step] for step in itertools.pairwise(route)), len(route), list(route)
        best[route[0], route[-1]] = min(rank, best.get((route[0], route[-1]), rank))
    for ends, (length, _, route) in best.items():
        assert paths.route(*ends) == (route if length < np.inf else [])


@pytest.mark.parametrize("weight", [1, 10**6, 10**12])
def test_no_route_takes_a_closed_edge(device, weight):
    paths = ShortestPaths(named([("a", "b", np.inf), ("a", "c", weight), ("c", "d", weight)]), device=device)
    assert [paths.route("a", target) for target in "bcd"] == [[], ["a", "c"], ["a", "c", "d"]]


def test_a_network_with_no_open_edge(device):
    for network in Network("ab", [], [], []), np.zeros((2, 2)), named([("a", "b", np.inf)]):
        paths = ShortestPaths(network, device=device)
        assert paths.distances().tolist() == [[0, np.inf], [np.inf, 0]]
        assert (paths.route(*paths.names), list(paths.closeness().values())) == ([], [0, 0])


def test_closeness(device):
    network = random_network(11, 150, 1.5, 1, 10**11)
    expected = [
        (len(row) - 1) ** 2 / 149 / row.sum() if len(row) > 1 else 0
        for row in (row[row < np.inf] for row in by_scipy(network))
    ]
    assert ShortestPaths(network, device=device).closeness() == pytest.approx(dict(enumerate(expected)), 1e-12, 0)
    with pytest.raises(InputError, match="negative weights"):
        ShortestPaths(named([("a", "b", -1)]), device=device).closeness()


@pytest.mark.parametrize("name", ["galFiltered.sif.gz", "jazz.txt.gz", "biogrid-plant.edges.gz"])
def test_real_networks(device, real_graphs, name):
    network = read_network(real_graphs / name)
    assert np.array_equal(ShortestPaths(network, device=device).distances(), by_scipy(network))
