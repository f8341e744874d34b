"""Count every pattern in a graph and in its shuffles.

Counts are Python's integers, in parts of a subgraph, since shards share the work on one subgraph out between them.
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
from pygpu.graph.motifs.five import edges as five_edges
from pygpu.graph.motifs.five import terms
from pygpu.graph.motifs.five import wedges as five_wedges
from pygpu.graph.motifs.five.triangles import list_triangles
from pygpu.graph.motifs.patterns import PAIRS, Catalogue, induced
from pygpu.graph.motifs.ranked import Ranked, by_degree, rank
from pygpu.graph.motifs.shuffles import plan_shuffles, shuffled
from pygpu.runtime.progress import Progress, counter

MOST_EDGES = 10**9  # so that the square of the entries fits in a word
PARTS = 12  # a multiple of how often any copy is counted
Roots = Callable[[int], range]
_BATCH_BYTES = {"cpu": 1 << 25, "cuda": 1 << 30}  # for each host thread; the engine's memory limits it too
_BYTES_FOR_AN_EDGE, _BYTES_FOR_A_VERTEX, _BYTES_FOR_A_COUNT = 96, 64, 64


def _stars(engine: Engine, catalogue: Catalogue, ranked: Ranked) -> NDArray[Any]:
    """Count the copies of those patterns in which one vertex has all the edges. Every shuffle has as many."""
    backend, leaves, ways = engine.backend, catalogue.size - 1, range(ranked.first_way, BOTH + 1)
    degrees = ranked.degrees.reshape(-1, 3).astype(np.int64)
    degrees = degrees[backend.order((degrees[:, 0] << 32) | degrees[:, 1])]  # their sums were in order
    firsts = np.append(0, backend.to_host(backend.where((degrees[1:] != degrees[:-1]).any(axis=1))) + 1)
    runs = np.diff(firsts, append=len(degrees)).tolist()
    kinds = list(zip(backend.to_host(degrees[backend.to_device(firsts)]).tolist(), runs, strict=True))
    copies = np.zeros(len(catalogue.patterns), object)
    for star in combinations_with_replacement(ways, leaves):
        place = catalogue.places[sum(way << (2 * PAIRS.index((0, leaf))) for leaf, way in enumerate(star, 1))]
        wanted = [(way - OUT, star.count(way)) for way in set(star)]
        copies[place] = sum(run * math.prod(math.comb(kind[i], k) for i, k in wanted) for kind, run in kinds)
    return copies * PARTS


def _small(engine: Engine, catalogue: Catalogue, ranked: Ranked, graphs: int, roots: Roots) -> NDArray[Any]:
    backend, graph, count = engine.backend, ranked.graph, graphs * len(catalogue.patterns)
    counters = edges.Counters(catalogue.size, len(catalogue.patterns), backend.to_device(catalogue.places))
    most_above = int((graph.offsets[1:] - ranked.uppers).max())
    shape = TaskShape(words=1, depth=1, longest=1, counters=count, scratch=edges.KINDS + most_above)
    tallies = [engine.count(edges.EDGES, edges.Edges(ranked, counters), roots(len(ranked.lows)), shape)]
    if catalogue.size == 4:
        table, shape = wedges.plan(backend, ranked, wedges.BY_WAYS if catalogue.directed else wedges.PLAIN, count)
        data = cycles.Cycles(ranked, counters, table)
        tallies.append(engine.count(cycles.CYCLES, data, roots(graph.vertices), shape))
    times = edges.TIMES | cycles.TIMES
    parts = np.array([PARTS // times.get(pattern.outline, 1) for pattern in catalogue.patterns], object)
    return np.array([tally.counts for tally in tallies], object).sum(axis=0).reshape(graphs, -1) * parts


def _five(engine: Engine, catalogue: Catalogue, ranked: Ranked, graphs: int, roots: Roots) -> NDArray[Any]:
    triangles, count = list_triangles(engine.backend, ranked), graphs * terms.COUNTERS
    shape = TaskShape(words=2, depth=1, longest=2, counters=count)
    on_edges = engine.count(five_edges.EDGES, five_edges.Edges(ranked, triangles), roots(len(ranked.lows)), shape)
    table, shape = wedges.plan(engine.backend, ranked, wedges.BY_HEIGHT, count)
    data = five_wedges.Wedges(ranked, triangles, table)
    on_wedges = engine.count(five_wedges.WEDGES, data, roots(ranked.graph.vertices), shape)
    counted = terms.joined(np.array([on_edges.counts, on_wedges.counts], object).sum(axis=0))
    names, copies = (
        [pattern.name for pattern in catalogue.patterns],
        np.zeros((graphs, len(catalogue.patterns)), object),
    )
    for column, (name, times) in enumerate(terms.TIMES.items()):
        copies[:, names.index(name)] = counted[:, column] * (PARTS // times)
    return copies


def _batch_size(engine: Engine, catalogue: Catalogue, ranked: Ranked) -> int:
    """Return how many shuffles to make and count at once."""
    backend, count = engine.backend, len(ranked.lows)
    size = _BYTES_FOR_AN_EDGE * count + _BYTES_FOR_A_VERTEX * ranked.each + _BYTES_FOR_A_COUNT * len(catalogue.patterns)
    if catalogue.size == 5:  # an edge has fewer triangles than its ends have edges, and each takes four bytes
        degrees = backend.to_host(ranked.graph.offsets[1:] - ranked.graph.offsets[:-1])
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
    """Return this shard's parts of the induced subgraphs in the graph, and then those of each of its shuffles."""
    numbers, count = engine.shard_range(shuffles), _five if catalogue.size == 5 else _small
    if len(graph.neighbours) > 2 * MOST_EDGES:
        raise InputError(f"motifs are counted in up to {MOST_EDGES:,} edges, not {len(graph.neighbours) // 2:,}")
    if not len(graph.neighbours):
        return [[0] * len(catalogue.patterns) for _ in range(1 + len(numbers))]
    backend, directed, advance = engine.backend, catalogue.directed, counter(progress, "shuffling", len(numbers))
    ranked = rank(backend, by_degree(backend, graph, directed), graph.vertices, directed)
    stars = _stars(engine, catalogue, ranked)
    rows = [count(engine, catalogue, ranked, 1, engine.shard_range) + stars * len(engine.shard_range(1))]
    if numbers:
        plan, step = plan_shuffles(backend, ranked, seed), _batch_size(engine, catalogue, ranked)
        for batch in (numbers[first : first + step] for first in range(0, len(numbers), step)):
            graphs = rank(backend, shuffled(backend, plan, batch), ranked.each, directed)
            rows.append(count(engine, catalogue, graphs, len(batch), range) + stars)
            del graphs
            advance(len(batch))
    return induced(catalogue.patterns, np.concatenate(rows)).tolist()
