"""Maximal quasi-clique enumeration, by reduction to k-plexes.

A set of s vertices is a gamma-quasi-clique if it is a k-plex for k = s - ceil(gamma (s - 1)), and that k never falls as
s grows. So a maximal quasi-clique is a maximal k-plex for the k of its own size, which lies in no plex of a higher k
and of that k's sizes. A containment query tests each one for that, so no list of the other results is needed, in memory
or among shards.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby, takewhile
from math import ceil

import numpy as np

from pygpu.graph.dense.maximal_cliques import maximal_cliques
from pygpu.graph.dense.ordering import OrderedGraph, shard_roots
from pygpu.graph.dense.plexes import PlexLimits, maximal_plexes, sets_inside_plexes
from pygpu.graph.dense.runs import find_all
from pygpu.graph.engine import Engine, ResultRows
from pygpu.runtime.kernels import Int32s, Int64s


def min_degree(gamma: Fraction, size: int) -> int:
    return ceil(gamma * (size - 1))


def _limits_by_k(gamma: Fraction, min_size: int, cores: Int32s) -> list[PlexLimits]:
    """Group the possible sizes by their k, in ascending order."""
    degeneracy, by_k = int(cores.max(initial=-1)), []
    sizes = takewhile(lambda size: min_degree(gamma, size) <= degeneracy, range(min_size, len(cores) + 1))
    for k, same in groupby(sizes, lambda size: size - min_degree(gamma, size)):
        first, *_, last = list(same) * 2
        by_k.append(PlexLimits(k, first, last, int(np.searchsorted(cores, first - k)), degeneracy + k))
    return by_k


def _keep_maximal(
    engine: Engine, ordered: OrderedGraph, found: ResultRows, max_size: int, higher: list[PlexLimits]
) -> ResultRows:
    """Keep the plexes that have at most `max_size` vertices, and lie in no plex within the `higher` limits."""
    backend = engine.backend
    offsets, vertices = backend.to_host(found.offsets), backend.to_host(found.vertices)
    sizes, anchors = np.diff(offsets), np.minimum.reduceat(vertices, offsets[:-1])
    kept = sizes <= max_size
    for limits in higher:
        asked = np.flatnonzero(kept & (anchors >= limits.floor))
        of_any_size = limits._replace(max_size=limits.longest)
        runs = sets_inside_plexes(engine, ordered, of_any_size, found, asked, anchors[asked])
        for inside in find_all(engine, runs, np.zeros(1, np.int64)) if len(asked) else ():
            kept[backend.to_host(inside.vertices)] = False
    return ResultRows(*map(backend.to_device, (np.append(0, sizes[kept].cumsum()), vertices[np.repeat(kept, sizes)])))


def maximal_quasi_cliques(
    engine: Engine, ordered: OrderedGraph, cores: Int32s, gamma: Fraction, settings: Int64s
) -> Iterator[ResultRows]:
    """Yield them with the highest k first, so that the caller can raise settings[0], the minimum size, early."""
    by_k = _limits_by_k(gamma, int(settings[0]), cores)
    for number, limits in reversed(list(enumerate(by_k))):
        if limits.max_size < settings[0]:
            return
        roots = shard_roots(engine, limits.floor, len(cores))
        if limits.k == 1:
            runs = maximal_cliques(engine, ordered, roots, limits.min_size, limits.longest)
        else:
            runs = maximal_plexes(engine, ordered, roots, limits)
        for found in find_all(engine, runs, settings):
            maximal = _keep_maximal(engine, ordered, found, limits.max_size, by_k[number + 1 :])
            if len(maximal.vertices):
                yield maximal
