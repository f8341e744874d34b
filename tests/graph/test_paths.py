"""Shortest paths from Python, against SciPy."""

import itertools
import re

import numpy as np
import pytest
from scipy.sparse import csgraph

from pygpu.errors import InputError, UsageError
from pygpu.graph import NegativeCycleError, Network, ShortestPaths, read_network
from pygpu.graph.paths import floyd_warshall, solution
from pygpu.graph.paths.solver import PathSolver
from pygpu.runtime.host_memory import host_memory


def random_network(seed, vertices, degree, low, high, directed=True):
    """It has loops, repeats, and vertices that nothing reaches."""
    random = np.random.default_rng(seed)
    sources, targets = random.integers(vertices, size=(2, int(vertices * degree)))
    return Network(range(vertices), sources, targets, random.integers(low, high + 1, len(sources)), directed)


def reweighted(network, weights):
    return Network(network.names, network.sources, network.targets, weights, network.directed)


def with_potentials(network, seed, slope):
    """Undo a Johnson's reweighting, by random potentials. Many weights turn negative, and no cycle changes length."""
    potentials = np.random.default_rng(seed).integers(slope, size=len(network.names))
    return reweighted(network, network.weights + potentials[network.sources] - potentials[network.targets])


def lightest(network):
    table = np.full((len(network.names),) * 2, np.inf)
    np.minimum.at(table, (network.sources, network.targets), network.weights)
    return table if network.directed else np.minimum(table, table.T)


def by_scipy(network, method="auto"):
    return csgraph.shortest_path(csgraph.csgraph_from_dense(lightest(network), null_value=np.inf), method)


def named(edges, directed=True):
    names = sorted({name for edge in edges for name in edge[:2]})
    sources, targets = ([names.index(edge[end]) for edge in edges] for end in (0, 1))
    return Network(names, sources, targets, [edge[2] for edge in edges], directed)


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


@pytest.mark.parametrize("slope", [50, 10**5, 10**11])
def test_negative_weights(device, slope):
    network = with_potentials(random_network(3, 300, 3, 0, 20), 4, slope)
    assert (network.weights < 0).sum() > 100
    assert np.array_equal(ShortestPaths(network, device=device).distances(), by_scipy(network, "J"))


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


@pytest.mark.parametrize(("weight", "decimals"), [(2 * 10**15, None), (-1e300, None), (-np.inf, None), (10**9, 7)])
def test_an_overflowing_weight_is_refused_before_any_work(device, monkeypatch, weight, decimals):
    monkeypatch.delattr(solution, "new_matrix")
    with pytest.raises(InputError, match=re.escape(f"the edge from b to c weighs {weight:.16g}, which could overflow")):
        ShortestPaths(named([("a", "b", 1), ("b", "c", weight)]), decimals=decimals, device=device)


def test_the_heaviest_weights_allowed_do_not_overflow(device):
    chain = Network(range(999), np.arange(998), np.arange(1, 999), np.full(998, -(10**15)), True)
    assert ShortestPaths(chain, device=device).distances([0, 998], [998, 0]).tolist() == [[-998e15, 0], [0, np.inf]]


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


@pytest.mark.parametrize(("controller", "file"), [("", "memory.max"), ("memory", "memory.limit_in_bytes")])
def test_a_jobs_memory_limit_counts(tmp_path, controller, file):
    job = tmp_path / "sys/fs/cgroup" / controller / "job"
    for path, text in [
        (tmp_path / "proc/self/cgroup", f"2:cpu:/\n1:{controller}:/job/step\n"),
        (job / file, "5000\n"),
        (job / "step" / file, "max\n"),
    ]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert host_memory(tmp_path) == 5000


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


@pytest.mark.parametrize("name", ["galFiltered.sif.gz", "jazz.txt.gz", "biogrid-plant.edges.gz"])
def test_real_networks(device, real_graphs, name):
    network = read_network(real_graphs / name)
    assert np.array_equal(ShortestPaths(network, device=device).distances(), by_scipy(network))
