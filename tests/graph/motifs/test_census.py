"""The census, against brute force, igraph and known answers."""

import gzip
import math
import re
from collections import Counter

import numpy as np
import pytest
from support.samples.motif import (
    KINDS,
    both_ways,
    brute_force,
    by_id,
    by_igraph,
    census,
    each_kind,
    id_of,
    network_of,
    random_edges,
    scaled_counts,
)

from pygpu.graph import read_network
from pygpu.graph.engine import Engine, Worker, launches
from pygpu.graph.motifs import wedges
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.graphlets import catalogue
from pygpu.runtime.kernels import Int64s, kernel


@each_kind
def test_brute_force(backend, size, directed):
    for seed in range(28):
        vertices = 3 + seed % 10
        edges = random_edges(seed, vertices, vertices**2 * (1 + seed % 7) // 7)
        expected = brute_force(edges, vertices, size, directed)
        assert census(backend, network_of(edges, directed, vertices), size) == expected


@each_kind
def test_each_pattern_is_found_in_itself(backend, size, directed):
    patterns = catalogue(size, directed).patterns
    copies = [pattern for place, pattern in enumerate(patterns) for _ in range(1 + place % 7)]
    orders = np.random.default_rng(size).permutation(len(copies) * size).reshape(-1, size)
    edges = [order[[*arc]] for order, pattern in zip(orders, copies, strict=True) for arc in pattern.arcs]
    assert census(backend, network_of(edges, directed), size) == Counter(pattern.id for pattern in copies)


@each_kind
@pytest.mark.parametrize("shape", [(60, 400, 2), (1500, 1500, 1.5)], ids=["dense", "sparse"])
def test_igraph_with_any_window_buffer_and_shards(backend, monkeypatch, size, directed, shape):
    edges = random_edges(1, *shape)
    network, expected = network_of(edges, directed, shape[0]), by_igraph(edges, shape[0], size, directed)
    assert census(backend, network, size) == expected
    monkeypatch.setitem(wedges.SCRATCH_WORDS, backend.name, 9)
    monkeypatch.setattr(launches, "_MOST_FAN_OUT", 1)  # or else each of a GPU's many workers would finish its root
    monkeypatch.setitem(wedges.STEP_WEDGES, backend.name, 1)
    engines = [Engine(backend, (number, 3), memory=1) for number in (1, 2, 3)]
    shares = [scaled_counts(engine, network, size)[0] for engine in engines]
    assert by_id(size, directed, list(map(sum, zip(*shares, strict=True)))) == expected
    assert size == 3 or shape[0] < 100 or sum(engine.spills for engine in engines)


@each_kind
def test_a_network_without_edges(backend, size, directed):
    rows = scaled_counts(Engine(backend), network_of([(1, 1)], directed), size, shuffles=2)
    assert rows == [[0] * len(catalogue(size, directed).patterns)] * 3


def test_the_patterns_have_mfinders_numbers():
    assert [len(catalogue(*kind).patterns) for kind in KINDS] == [2, 6, 21, 13, 199]
    triads = [6, 12, 14, 36, 38, 46, 74, 78, 98, 102, 108, 110, 238]
    assert [pattern.id for pattern in catalogue(3, True).patterns] == triads
    names = {pattern.id: pattern.name for size in (3, 4) for pattern in catalogue(size, True).patterns}
    assert [names[number] for number in (38, 204, 904)] == ["feed-forward loop", "bi-fan", "bi-parallel"]
    for size, directed in KINDS:
        for pattern in catalogue(size, directed).patterns:
            assert id_of(size, frozenset(pattern.arcs)) == pattern.id


def by_name(backend, network, size):
    counts = census(backend, network, size)
    return {pattern.name: counts[pattern.id] for pattern in catalogue(size, False).patterns if pattern.id in counts}


def test_stars_pass_64_bits(backend):
    leaves = 160_000
    edges = [(leaves, leaf) for leaf in range(leaves)]
    assert math.comb(leaves, 4) > (1 << 64)
    assert by_name(backend, network_of(edges), 5) == {"star": math.comb(leaves, 4)}


@kernel(grain=16)
def _add_terms(item: int, worker: Worker, wide: Int64s, narrow: Int64s) -> None:
    terms.add_term(worker, 0, item % (terms.COUNTERS // 2), wide[item], narrow[item])


def test_terms_pass_64_bits(backend):
    random, count = np.random.default_rng(1), 4000
    wide = random.integers(-(2**63), 2**63, count) >> random.integers(0, 64, count)
    narrow = random.integers(1 - 2**31, 2**31, count) >> random.integers(0, 32, count)
    counts, unused = backend.zeros(terms.COUNTERS, np.int64), backend.zeros(1, np.int64)
    worker = Worker(backend.zeros(1, np.int32), unused, unused, counts)
    _add_terms(backend, count, worker, backend.to_device(wide), backend.to_device(narrow))
    expected = (wide.astype(object) * narrow).reshape(-1, len(terms.MULTIPLICITY)).sum(axis=0)
    assert terms.totals(backend.to_host(counts).astype(object)).tolist() == [expected.tolist()]


@pytest.mark.parametrize("size", [4, 5])
def test_citeseer(backend, real_graphs, size):
    expected = {}
    for line in gzip.decompress((real_graphs / f"citeseer.truth.{size}m.txt.gz").read_bytes()).decode().splitlines():
        edges = [(int(a) - 1, int(b) - 1) for a, b in re.findall(r"\[(\d)-(\d)\]", line)]
        expected[id_of(size, both_ways(edges))] = int(line.split()[-1])
    assert census(backend, read_network(real_graphs / "citeseer.lg.gz", unweighted=True), size) == expected


def test_known_counts_of_three_vertices(backend, real_graphs):
    citeseer, facebook = (
        by_name(backend, read_network(real_graphs / name, unweighted=True), 3)
        for name in ("citeseer.lg.gz", "facebook_combined.txt.gz")
    )
    assert (citeseer, facebook["triangle"]) == ({"path": 23380, "triangle": 1166}, 1_612_010)
