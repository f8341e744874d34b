"""Maximal quasi-cliques, as plexes.

A set of s vertices is a quasi-clique if it is a k-plex for k = s - ceil(gamma (s - 1)), and that k never falls as s
grows. So a maximal one is a maximal k-plex for its own size's k, that lies in no plex of a higher k and of that k's
sizes. Each is put to that test by a search of its own, so no list of the others is needed, in memory or among shards.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby, takewhile
from math import ceil

import numpy as np

from pygpu.graph.dense.maximal_cliques import maximal_cliques
from pygpu.graph.dense.ordering import Ordered, own_roots
from pygpu.graph.dense.plexes import Level, maximal_plexes, plexes_around
from pygpu.graph.dense.runs import find_all
from pygpu.graph.engine import Engine, Found
from pygpu.runtime.kernels import Int32s, Int64s


def least_degree(gamma: Fraction, size: int) -> int:
    return ceil(gamma * (size - 1))


def _levels(gamma: Fraction, least: int, cores: Int32s) -> list[Level]:
    degeneracy, levels = int(cores.max(initial=-1)), []
    sizes = takewhile(lambda size: least_degree(gamma, size) <= degeneracy, range(least, len(cores) + 1))
    for k, same in groupby(sizes, lambda size: size - least_degree(gamma, size)):
        first, *_, last = list(same) * 2
        levels.append(Level(k, first, last, int(np.searchsorted(cores, first - k)), degeneracy + k))
    return levels


def _not_inside(engine: Engine, ordered: Ordered, found: Found, most: int, higher: list[Level]) -> Found:
    backend = engine.backend
    offsets, vertices = backend.to_host(found.offsets), backend.to_host(found.vertices)
    sizes, homes = np.diff(offsets), np.minimum.reduceat(vertices, offsets[:-1])
    kept = sizes <= most
    for level in higher:
        asked = np.flatnonzero(kept & (homes >= level.floor))
        runs = plexes_around(engine, ordered, level._replace(most=level.longest), found, asked, homes[asked])
        for inside in find_all(engine, runs, np.zeros(1, np.int64)) if len(asked) else ():
            kept[backend.to_host(inside.vertices)] = False
    return Found(*map(backend.to_device, (np.append(0, sizes[kept].cumsum()), vertices[np.repeat(kept, sizes)])))


def maximal_quasi_cliques(
    engine: Engine, ordered: Ordered, cores: Int32s, gamma: Fraction, settings: Int64s
) -> Iterator[Found]:
    """The largest come first, so that settings[0], the least size, can rise."""
    levels = _levels(gamma, int(settings[0]), cores)
    for number, level in reversed(list(enumerate(levels))):
        if level.most < settings[0]:
            return
        roots = own_roots(engine, level.floor, len(cores))
        if level.k == 1:
            runs = maximal_cliques(engine, ordered, roots, level.least, level.longest)
        else:
            runs = maximal_plexes(engine, ordered, roots, level)
        for found in find_all(engine, runs, settings):
            maximal = _not_inside(engine, ordered, found, level.most, levels[number + 1 :])
            if len(maximal.vertices):
                yield maximal
