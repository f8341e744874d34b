"""Count every graphlet in a graph and in its shuffles.

The formulas count a copy several times, and different shards may do so. Counts are therefore multiplied by COUNT_SCALE,
which keeps each shard's fraction of a subgraph whole. They are Python's integers.
"""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError
from pygpu.graph.engine import BOTH, OUT, Engine, Graph, TaskShape
from pygpu.graph.motifs import cycles, edges, wedges
from pygpu.graph.motifs.degree_order import OrientedGraph, by_degree, orient
from pygpu.graph.motifs.five import edges as five_edges
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.five import wedges as five_wedges
from pygpu.graph.motifs.five.triangles import list_triangles
from pygpu.graph.motifs.graphlets import PAIRS, Catalogue, induced_counts
from pygpu.graph.motifs.shuffles import plan_shuffles, shuffled
from pygpu.runtime.progress import Progress, counter

MOST_EDGES = 10**9  # so that the square of the number of entries fits in 64 bits
COUNT_SCALE = 12  # a multiple of every MULTIPLICITY
Roots = Callable[[int], range]
_BATCH_BYTES = {"cpu": 1 << 25, "cuda": 1 << 30}  # for each host thread; the engine's memory limits it too
_BYTES_FOR_AN_EDGE, _BYTES_FOR_A_VERTEX, _BYTES_FOR_A_COUNT = 96, 64, 64


def _count_stars(engine: Engine, catalogue: Catalogue, oriented: OrientedGraph) -> NDArray[Any]:
    """Count the copies of stars, from the degrees alone. Every shuffle has as many."""
    backend, leaves, ways = engine.backend, catalogue.size - 1, range(oriented.first_way, BOTH + 1)
    degrees = oriented.degrees.reshape(-1, 3).astype(np.int64)
    degrees = degrees[backend.order((degrees[:, 0] << 32) | degrees[:, 1])]  # their sums ascend, so equal rows meet
    firsts = np.append(0, backend.to_host(backend.where((degrees[1:] != degrees[:-1]).any(axis=1))) + 1)
    runs = np.diff(firsts, append=len(degrees)).tolist()
    kinds = list(zip(backend.to_host(degrees[backend.to_device(firsts)]).tolist(), runs, strict=True))
    copies = np.zeros(len(catalogue.patterns), object)
    for star in combinations_with_replacement(ways, leaves):
        index = catalogue.indices[sum(way << (2 * PAIRS.index((0, leaf))) for leaf, way in enumerate(star, 1))]
        wanted = [(way - OUT, star.count(way)) for way in set(star)]
        copies[index] = sum(run * math.prod(math.comb(kind[i], k) for i, k in wanted) for kind, run in kinds)
    return copies * COUNT_SCALE


def _count_three_or_four(
    engine: Engine, catalogue: Catalogue, oriented: OrientedGraph, graphs: int, roots: Roots
) -> NDArray[Any]:
    backend, graph, count = engine.backend, oriented.graph, graphs * len(catalogue.patterns)
    counters = edges.GraphletCounters(catalogue.size, len(catalogue.patterns), backend.to_device(catalogue.indices))
    most_above = int((graph.offsets[1:] - oriented.uppers).max())
    shape = TaskShape(words=1, depth=1, longest=1, counters=count, scratch=edges.KINDS + most_above)
    results = [engine.count(edges.EDGES, edges.EdgeSearch(oriented, counters), roots(len(oriented.lows)), shape)]
    if catalogue.size == 4:
        slots = wedges.BY_WAYS if catalogue.directed else wedges.PLAIN
        table, shape = wedges.plan_wedges(backend, oriented, slots, count)
        data = cycles.CycleSearch(oriented, counters, table)
        results.append(engine.count(cycles.CYCLES, data, roots(graph.vertices), shape))
    multiplicity = edges.MULTIPLICITY | cycles.MULTIPLICITY
    scales = np.array(
        [COUNT_SCALE // multiplicity.get(pattern.undirected_name, 1) for pattern in catalogue.patterns], object
    )
    return np.array([result.counts for result in results], object).sum(axis=0).reshape(graphs, -1) * scales


def _count_five(
    engine: Engine, catalogue: Catalogue, oriented: OrientedGraph, graphs: int, roots: Roots
) -> NDArray[Any]:
    triangles, count = list_triangles(engine.backend, oriented), graphs * terms.COUNTERS
    shape = TaskShape(words=2, depth=1, longest=2, counters=count)
    search = five_edges.TriangleSearch(oriented, triangles)
    on_edges = engine.count(five_edges.EDGES, search, roots(len(oriented.lows)), shape)
    table, shape = wedges.plan_wedges(engine.backend, oriented, wedges.BY_HEIGHT, count)
    data = five_wedges.WedgeSearch(oriented, triangles, table)
    on_wedges = engine.count(five_wedges.WEDGES, data, roots(oriented.graph.vertices), shape)
    counted = terms.totals(np.array([on_edges.counts, on_wedges.counts], object).sum(axis=0))
    names = [pattern.name for pattern in catalogue.patterns]
    copies = np.zeros((graphs, len(names)), object)
    for column, (name, multiplicity) in enumerate(terms.MULTIPLICITY.items()):
        copies[:, names.index(name)] = counted[:, column] * (COUNT_SCALE // multiplicity)
    return copies


def _batch_size(engine: Engine, catalogue: Catalogue, oriented: OrientedGraph) -> int:
    """Return how many shuffles to make and count at once."""
    backend, count = engine.backend, len(oriented.lows)
    size = _BYTES_FOR_AN_EDGE * count + _BYTES_FOR_A_VERTEX * oriented.each
    size += _BYTES_FOR_A_COUNT * len(catalogue.patterns)
    if catalogue.size == 5:  # an edge has fewer triangles than its ends have edges, and each takes four bytes
        degrees = backend.to_host(oriented.graph.offsets[1:] - oriented.graph.offsets[:-1])
        size += 2 * int(np.minimum(degrees * degrees, 2 * count).sum())
    wanted = max(backend.threads, _BATCH_BYTES[backend.name] * backend.threads // size)
    return max(1, min(wanted, engine.memory // size))


def count_patterns(
    engine: Engine,
    graph: Graph,
    catalogue: Catalogue,
    shuffles: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[list[int]]:
    """Return rows of induced counts times COUNT_SCALE: this shard's part of the graph's, then its own shuffles'."""
    numbers, count = engine.shard_range(shuffles), _count_five if catalogue.size == 5 else _count_three_or_four
    if len(graph.neighbours) > 2 * MOST_EDGES:
        raise InputError(f"motifs are counted in up to {MOST_EDGES:,} edges, not {len(graph.neighbours) // 2:,}")
    if not len(graph.neighbours):
        return [[0] * len(catalogue.patterns) for _ in range(1 + len(numbers))]
    backend, directed, advance = engine.backend, catalogue.directed, counter(progress, "shuffling", len(numbers))
    oriented = orient(backend, by_degree(backend, graph, directed), graph.vertices, directed)
    stars = _count_stars(engine, catalogue, oriented)
    rows = [count(engine, catalogue, oriented, 1, engine.shard_range) + stars * len(engine.shard_range(1))]
    if numbers:
        plan, step = plan_shuffles(backend, oriented, seed), _batch_size(engine, catalogue, oriented)
        for batch in (numbers[first : first + step] for first in range(0, len(numbers), step)):
            graphs = orient(backend, shuffled(backend, plan, batch), oriented.each, directed)
            rows.append(count(engine, catalogue, graphs, len(batch), range) + stars)
            del graphs
            advance(len(batch))
    return induced_counts(catalogue.patterns, np.concatenate(rows)).tolist()
