"""`ShortestPaths.replan`, which changes the weights of a solved network."""

import numpy as np
import pytest
from support.samples.path import by_scipy, named, random_network, reweighted

from pygpu.errors import InputError, UsageError
from pygpu.graph import NegativeCycleError, Network, ShortestPaths
from pygpu.graph.paths import solution


@pytest.mark.parametrize("directed", [True, False])
def test_replanning_equals_starting_afresh(device, directed):
    network = random_network(13, 520, 2, 5, 50, directed)
    paths, weights = ShortestPaths(network, device=device), network.weights.astype(float)
    for edges, weight in (0, 1), (1, 0), (2, np.inf), (2, 3), (3, 10**7), (4, 0.5), (slice(None), 2), (5, -directed):
        weights[edges] = weight
        paths.replan(weights)
        assert np.array_equal(paths.distances(), by_scipy(reweighted(network, weights)))


def test_a_few_lighter_edges_are_updated_without_a_whole_solve(device, monkeypatch):
    ring = Network(range(600), np.arange(600), np.roll(np.arange(600), -1), np.full(600, 9))
    paths = ShortestPaths(ring, device=device)
    monkeypatch.delattr(solution, "blocked_floyd_warshall")
    paths.replan({(128, 127): 1, (5, 6): 0})
    ring.weights[[127, 5]] = 1, 0
    assert np.array_equal(paths.distances(), by_scipy(ring))


def test_replanning_by_name(device):
    paths = ShortestPaths(named([("a", "b", 1), ("b", "c", 1), ("a", "c", 5), ("c", "a", np.inf)]), device=device)
    assert (paths.route("a", "c"), paths.route("c", "a")) == (["a", "b", "c"], [])
    paths.replan({("a", "b"): np.inf, ("c", "a"): 0.25})
    for changes, error, message in [
        ({("c", "a"): -6}, NegativeCycleError, "a -> c -> a"),
        ({("b", "a"): 1}, InputError, "lacks the edge from b to a"),
        ({("a", "z"): 1}, InputError, "no vertex 'z'"),
        ({("a", "c"): np.nan}, InputError, "from a to c is given NaN"),
        ({"ac": 1}, UsageError, "source, target"),
        ([1, 2, np.nan, 3], InputError, "from a to c weighs NaN"),
        ([1, 2], InputError, "each of 4 edges"),
    ]:
        with pytest.raises(error, match=message):
            paths.replan(changes)
    paths.replan({})
    assert paths.distances(["b", "a"], ["a", "b", "c"]).tolist() == [[1.25, 0, 1], [0, np.inf, 5]]
