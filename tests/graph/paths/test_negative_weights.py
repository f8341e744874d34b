"""Johnson's reweighting and negative cycles, against SciPy."""

import numpy as np
import pytest
from scipy.sparse import csgraph
from support.samples.path import by_scipy, lightest, named, random_network, reweighted, with_potentials

from pygpu.graph import NegativeCycleError, Network, ShortestPaths


@pytest.mark.parametrize("slope", [50, 10**5, 10**11])
def test_negative_weights(device, slope):
    network = with_potentials(random_network(3, 300, 3, 0, 20), 4, slope)
    assert (network.weights < 0).sum() > 100
    assert np.array_equal(ShortestPaths(network, device=device).distances(), by_scipy(network, "J"))


@pytest.mark.parametrize("seed", range(30))
def test_a_negative_cycle_is_found_when_scipy_finds_one(device, seed):
    network = random_network(seed, 40, 1.5, -4, 12)
    network = reweighted(network, np.where(network.sources == network.targets, 1, network.weights))
    try:
        expected = by_scipy(network, "BF")
    except csgraph.NegativeCycleError:
        with pytest.raises(NegativeCycleError) as raised:
            ShortestPaths(network, device=device)
        cycle = raised.value.cycle
        assert cycle[0] == cycle[-1] and len(set(cycle)) == len(cycle) - 1
        assert lightest(network)[cycle[:-1], cycle[1:]].sum() < 0
    else:
        assert np.array_equal(ShortestPaths(network, device=device).distances(), expected)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (named([("x", "b", 1), ("b", "c", 0.5), ("c", "d", -2), ("d", "b", 1.25)]), "-0.25 .*: b -> c -> d -> b$"),
        (named([("a", "b", 1), ("b", "b", -1)]), "-1 .*: b -> b$"),
        (named([("a", "b", 1), ("b", "c", -1)], False), "-2 .*: b -> c -> b. .*--directed"),
        (Network(range(77), range(77), np.roll(range(77), -1), [1] * 76 + [-77], True), "-1 .*: 0 -> 1 .* 76 -> 0$"),
    ],
)
def test_a_negative_cycle_is_named(device, network, message):
    with pytest.raises(NegativeCycleError, match=message):
        ShortestPaths(network, device=device)
