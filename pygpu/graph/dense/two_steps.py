"""The vertices that can share a k-plex with a root. All are within two steps of it, since a plex has 2k - 1 or more.

In a k-plex of q vertices, two that are joined have q - 2k common neighbours or more, and two others q - 2k + 2.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.neighbourhoods import Batch, Neighbourhoods, in_batches
from pygpu.graph.dense.ordering import Ordered
from pygpu.graph.engine import Engine
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_sync
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

# A vertex's mark has two flags, and above them its number of common neighbours with the root.
_JOINED, _KEPT, _COMMON = 1, 2, 4
_OUTER_SHIFT, _VERTEX = 31, (1 << 31) - 1
_TEAM = 32


class Survey(NamedTuple):
    roots: Int32s
    total: int
    k: int
    least: int
    floor: int  # the first vertex of the core that can hold such a plex
    later_only: bool  # otherwise, earlier vertices are inner members too
    workers: int
    marks: Int32s  # for each worker, of all vertices: zeros, before and after
    sizes: Int64s  # for each root, of inner and outer members
    fill: bool
    keys: Int64s  # when filling, each member's root, kind and vertex. sizes[0] then counts them


@portable
def _spread(ordered: Ordered, marks: Int32s, vertex: int, change: int) -> None:
    for entry in strided_range(ordered.graph.offsets[vertex], ordered.graph.offsets[vertex + 1]):
        marks[ordered.graph.neighbours[entry]] += change
    subwarp_sync()


@portable
def _collect(ordered: Ordered, survey: Survey, marks: Int32s, number: int, vertex: int, enough: bool) -> None:
    root = survey.roots[number]
    for entry in strided_range(ordered.graph.offsets[vertex], ordered.graph.offsets[vertex + 1]):
        other = ordered.graph.neighbours[entry]
        mark, marks[other] = marks[other], 0
        is_outer = survey.later_only and other < root  # and would make the plex one larger
        needed = survey.least + is_outer - 2 * survey.k + (0 if mark & _JOINED else 2)
        if enough and mark and mark // _COMMON >= needed and other >= survey.floor:
            if survey.fill:
                survey.keys[atomic_add(survey.sizes, 0, 1)] = ((2 * number + is_outer) << _OUTER_SHIFT) | other
            else:
                atomic_add(survey.sizes, 2 * number + is_outer, 1)
    subwarp_sync()


@kernel(grain=1, subwarp=_TEAM)
def _survey(worker: int, ordered: Ordered, survey: Survey) -> None:
    graph, marks = ordered.graph, after(survey.marks, worker * ordered.graph.vertices)
    for number in range(worker, survey.total, survey.workers):
        root = survey.roots[number]
        first, end = ordered.later[root] if survey.later_only else graph.offsets[root], graph.offsets[root + 1]
        while first < end and graph.neighbours[first] < survey.floor:
            first += 1
        _spread(ordered, marks, root, _JOINED)
        for entry in strided_range(first, end):
            marks[graph.neighbours[entry]] += _KEPT
        subwarp_sync()
        for entry in range(first, end):
            _spread(ordered, marks, graph.neighbours[entry], _COMMON)
        kept, before = end - first, -1
        while kept != before:
            before = kept
            for entry in range(first, end):
                vertex = graph.neighbours[entry]
                mark = marks[vertex]
                subwarp_sync()
                if mark & _KEPT and mark // _COMMON < survey.least - 2 * survey.k:
                    marks[vertex], kept = mark - _KEPT, kept - 1
                    _spread(ordered, marks, vertex, -_COMMON)
        enough = kept >= survey.least - survey.k
        for entry in range(first, end):  # the root is among their neighbours
            _collect(ordered, survey, marks, number, graph.neighbours[entry], enough)
        _collect(ordered, survey, marks, number, root, enough)


def within_two_steps(
    engine: Engine, ordered: Ordered, roots: Int32s, k: int, least: int, floor: int, later_only: bool
) -> Iterator[Batch]:
    """A root is one of its own inner members."""
    backend, vertices = engine.backend, ordered.graph.vertices
    workers = max(backend.threads * 4, backend.stream_threads // _TEAM)
    workers = max(1, min(workers, len(roots), max(engine.memory, 1 << 20) // (4 * vertices + 1)))
    marks, sizes = backend.zeros(workers * vertices, np.int32), backend.zeros(2 * len(roots), np.int64)
    survey = Survey(
        backend.to_device(roots), len(roots), k, least, floor, later_only, workers, marks, sizes, False, sizes
    )
    _survey(backend, workers, ordered, survey)

    def list_members(around: Neighbourhoods, chosen: Int64s) -> None:
        keys, filled = backend.empty(len(around.members), np.int64), backend.zeros(1, np.int64)
        some = survey._replace(roots=around.roots, total=around.total, sizes=filled, fill=True, keys=keys)
        _survey(backend, workers, ordered, some)
        keys.sort()
        around.members[:] = keys & _VERTEX

    inner, outer = backend.to_host(sizes).reshape(-1, 2).T
    return in_batches(engine, ordered, roots, inner, outer, least, list_members)
