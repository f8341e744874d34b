"""Weights as fixed-point integers: their decimals, rounding and limits."""

import re

import numpy as np
import pytest
from support.samples.path import by_scipy, named, random_network, reweighted, with_potentials

from pygpu.errors import InputError
from pygpu.graph import Network, ShortestPaths
from pygpu.graph.paths import solution


@pytest.mark.parametrize(("decimals", "kind"), [(1, np.float64), (3, np.float32), (9, np.float64)])
def test_decimal_weights_add_exactly(device, decimals, kind):
    units = with_potentials(random_network(5, 200, 3, 0, 3 * 10**decimals), 6, 10**decimals)
    paths = ShortestPaths(reweighted(units, (units.weights / 10**decimals).astype(kind)), device=device)
    assert paths.decimals == decimals
    assert np.array_equal(paths.distances(), by_scipy(units, "J") / 10**decimals)


def test_the_lightest_of_repeated_edges_counts_to_the_last_digit(device):
    paths = ShortestPaths(named([("a", "b", 0)] * 3), device=device)
    for weights in [10**14 + 2, 10**14 + 1, np.inf], [-1.000000001, -1.000000002, 3], [np.inf] * 3, [1, -0.0, 0]:
        paths.replan(weights)
        assert paths.distances(["a"], ["b"]) == min(weights)
    with pytest.raises(InputError, match="from a to b weighs NaN"):
        paths.replan([-1, np.nan, 1])


def test_the_last_weight_alone_may_need_decimals(device):
    chain = Network(range(401), np.arange(400), np.arange(1, 401), np.append(np.ones(399), 0.125), True)
    assert ShortestPaths(chain, device=device).distances([0], [400]) == 399.125


@pytest.mark.parametrize(("asked", "decimals"), [(None, 15), (4, 4)])
def test_other_real_weights_are_rounded_as_stated(device, asked, decimals):
    network = random_network(7, 200, 3, 0, 1)
    network = reweighted(network, np.random.default_rng(8).random(len(network.weights)))
    paths = ShortestPaths(network, decimals=asked, device=device)
    assert paths.decimals == decimals
    assert np.allclose(paths.distances(), by_scipy(reweighted(network, network.weights.round(decimals))), 0, 1e-13)


def test_a_weight_that_rounds_to_nothing_is_named(device, caplog):
    network = named([("a", "b", 1), ("b", "c", 1e-40)])
    with pytest.raises(InputError, match=r"the edge from b to c weighs too little.* --decimals 15"):
        ShortestPaths(network, device=device)
    ShortestPaths(network, decimals=15, device=device)
    assert "round to 0, such as that of the edge from b to c" in caplog.text


@pytest.mark.parametrize(("weight", "decimals"), [(2 * 10**15, None), (-1e300, None), (-np.inf, None), (10**9, 7)])
def test_an_overflowing_weight_is_refused_before_any_work(device, monkeypatch, weight, decimals):
    monkeypatch.delattr(solution, "new_matrix")
    with pytest.raises(InputError, match=re.escape(f"the edge from b to c weighs {weight:.16g}, which could overflow")):
        ShortestPaths(named([("a", "b", 1), ("b", "c", weight)]), decimals=decimals, device=device)


def test_the_heaviest_weights_allowed_do_not_overflow(device):
    chain = Network(range(999), np.arange(998), np.arange(1, 999), np.full(998, -(10**15)), True)
    assert ShortestPaths(chain, device=device).distances([0, 998], [998, 0]).tolist() == [[-998e15, 0], [0, np.inf]]
