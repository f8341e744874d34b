"""The engine, through the manual's application and others that a user might write."""

import runpy
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from math import comb

import igraph
import numpy as np
import pytest
from support.commands import run
from support.folders import ROOT

from pygpu.errors import InputError, UsageError
from pygpu.graph import (
    Network,
    count_motifs,
    find_cliques,
    find_frequent_patterns,
    find_matches,
    find_plexes,
    find_quasi_cliques,
    merge_shards,
)
from pygpu.graph.engine import Engine, Techniques
from pygpu.graph.tasks import DESCEND, DONE, FOUND, Application, Graph, Words, Worker

EXAMPLE = (ROOT / "docs/commands/graph/engine.md").read_text().partition("```python\n")[2].partition("```")[0]
EDGES = np.random.default_rng(1).integers(0, 40, (260, 2), np.int32)
NETWORK = Network(range(40), *EDGES.T, np.ones(len(EDGES)), directed=True)


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    (path := tmp_path_factory.mktemp("manual") / "loops.py").write_text(EXAMPLE)
    return path


@pytest.fixture(scope="module")
def loops(script):
    application = runpy.run_path(str(script))["LOOPS"]
    return lambda **options: application.find(NETWORK, longest=6, settings=[6], **options)


@pytest.fixture(scope="module")
def expected():
    cycles = igraph.Graph(40, EDGES, directed=True).simplify().simple_cycles(min=2, max=6)
    turned = [cycle[(least := cycle.index(min(cycle))) :] + cycle[:least] for cycle in cycles]
    assert len(turned) > 5000
    return sorted(turned, key=lambda cycle: (-len(cycle), cycle))


def test_the_manuals_application_runs_as_written(script, tmp_path):
    (network := tmp_path / "genes.sif").write_text("a\tpd\tb\nb\tpd\ta\tc\nc\tpd\ta\td\nd\tpd\ta\n")
    assert run(sys.executable, script, network, 3).stdout == "a\tb\tc\na\tb\n"
    assert len(EXAMPLE.splitlines()) < 60


def test_the_manuals_application_finds_igraphs_cycles(device, loops, expected):
    assert list(loops(device=device)) == expected
    assert loops(device=device).count() == len(expected)


@pytest.mark.parametrize("prefixes", [True, False])
def test_a_tiny_queue_spills_and_loses_nothing(backend, loops, expected, prefixes):
    engine = Engine(backend, memory=64, techniques=Techniques(prefixes=prefixes))
    batches = [list(map(backend.to_host, batch)) for batch in loops()._search.found(engine, None)]
    rows = Counter(tuple(row.tolist()) for ends, flat in batches for row in np.split(flat, ends[1:-1]))
    assert rows == Counter(expected)
    assert engine.spills > 0
    assert len(batches) > 10, "results come as the search goes"


def test_shards_merge_into_the_whole(device, loops, tmp_path):
    shards = [tmp_path / f"{number}.shard" for number in (1, 2, 3)]
    sizes = [loops(device=device, shard=(number, 3)).write(path) for number, path in enumerate(shards, 1)]
    merge_shards(shards, tmp_path / "merged", device=device)
    assert loops(device=device).write(tmp_path / "whole") == sum(sizes) > max(sizes)
    assert (tmp_path / "merged").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.gpu
@pytest.mark.parametrize("memory", [None, 4096])
def test_several_cards_find_the_same(one_card_as_many, loops, expected, memory):
    assert list(loops(device="cuda", gpus=2, memory=memory)) == expected
    undirected = replace(NETWORK, directed=False)
    for search in (
        lambda **options: list(find_cliques(undirected, **options)),
        lambda **options: find_cliques(undirected, size=4, **options).count(),
        lambda **options: list(find_plexes(undirected, 2, 5, **options)),
        lambda **options: list(find_quasi_cliques(undirected, 0.7, 6, **options)),
        lambda **options: list(find_matches(undirected, "1-2,2-3,3-4,4-1", **options)),
        lambda **options: count_motifs(undirected, 5, shuffles=3, **options).motifs,
        lambda **options: find_frequent_patterns(NETWORK, 30, max_edges=4, **options),
    ):
        assert (result := search(device="cuda", gpus=3, memory=memory)) == search(device="cpu")
        assert result


def start_subsets(graph: Graph, worker: Worker, root: int, task: Words) -> int:
    """Vertex 0 has all the work."""
    worker.path[0], task[0] = root, graph.vertices
    return 0 if root else DESCEND | 1


def expand_subsets(graph: Graph, worker: Worker, size: int, task: Words, child: Words) -> int:
    worker.path[size] = child[0] = task[0] = task[0] - 1
    if not task[0]:
        return DONE
    return (FOUND if size + 1 == worker.settings[0] else DESCEND) | (size + 1)


SUBSETS = Application(start_subsets, expand_subsets, words=1, sets=True)


def test_one_long_task_is_split(backend):
    engine = Engine(backend)
    assert SUBSETS.find(NETWORK, longest=7, settings=[7])._search.count(engine) == comb(39, 6)
    assert engine.launches > 3


def test_sets_are_sorted_and_reported(device, tmp_path):
    sets = SUBSETS.find(NETWORK, longest=3, settings=[3], device=device)
    assert list(sets) == [(0, *pair) for pair in combinations(range(1, 40), 2)]
    sets.write(tmp_path / "sets.gmt", top=1, report=tmp_path / "sets.html")
    assert (tmp_path / "sets.gmt").read_text() == "complex_1\tsize=3\t0\t1\t2\n"
    assert "found by expand_subsets" in (tmp_path / "sets.html").read_text()


def test_a_path_past_the_longest_is_an_error(device):
    with pytest.raises(UsageError, match="expand_subsets went past longest=3"):
        SUBSETS.find(NETWORK, longest=3, settings=[5], device=device).count()


def test_a_child_that_skips_a_size_is_an_error():
    skipping = Application(
        start_subsets, lambda graph, worker, size, task, child: DONE | DESCEND | 3 if size == 1 else DONE, words=1
    )
    with pytest.raises(UsageError, match="a size other than its own or one more"):
        skipping.find(NETWORK, longest=100, device="cpu").count()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"longest": 0}, "longest"), ({"longest": 10_001}, "10,000"), ({"longest": 3, "settings": [0.5]}, "a setting")],
)
def test_parameters_past_their_limits_are_refused(parameters, message):
    with pytest.raises(UsageError, match=message):
        SUBSETS.find(NETWORK, **parameters)


def test_more_vertices_than_32_bits_can_number_are_refused():
    with pytest.raises(InputError, match="the most is 2,147,483,647"):
        find_cliques(Network(range(1 << 31), [0], [1], [1]), device="cpu").count()
