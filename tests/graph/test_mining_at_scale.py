"""Published answers and real listings that take a CPU too long for every run of the tests."""

from functools import partial

import pytest
from support.samples.matching import citeseers_shapes

from pygpu.graph import (
    count_matches,
    find_cliques,
    find_matches,
    find_plexes,
    find_quasi_cliques,
    merge_shards,
    read_network,
)

pytestmark = pytest.mark.gpu


def test_citeseers_induced_shapes_of_six_vertices(real_graphs):
    network, patterns, expected = citeseers_shapes(real_graphs, "6m")
    assert count_matches(network, patterns, induced=True, distinct=True, device="cuda") == expected


@pytest.mark.parametrize(
    ("name", "find"),
    [
        ("biogrid-human.edges", find_cliques),
        ("biogrid-human.edges", partial(find_cliques, size=5)),
        ("biogrid-human.edges", partial(find_plexes, k=2, min_size=7)),
        ("GSE1730.adj", partial(find_quasi_cliques, gamma=0.9, min_size=30)),
        ("citeseer.lg", partial(find_matches, pattern="1-2,2-3,3-4,4-5,5-1")),
    ],
)
def test_shards_with_little_memory_write_the_cpus_bytes(real_graphs, tmp_path, name, find):
    network = read_network(real_graphs / f"{name}.gz", unweighted=True)
    assert find(network, device="cpu").write(tmp_path / "whole") > 500
    for shard in 1, 2, 3:
        find(network, device="cuda", shard=(shard, 3), memory=1 << 16).write(tmp_path / f"{shard}.shard")
    merge_shards(list(tmp_path.glob("*.shard")), tmp_path / "merged", device="cuda", memory=1 << 16)
    assert (tmp_path / "merged").read_bytes() == (tmp_path / "whole").read_bytes()
