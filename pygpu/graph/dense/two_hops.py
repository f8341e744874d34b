"""The neighbourhoods for k-plexes: the vertices that can share one with a root.

A k-plex of 2k - 1 vertices or more has a diameter of at most 2, so they all lie within two hops of the root. They are
pruned by common neighbours: in a k-plex of q vertices, two adjacent ones have at least q - 2k, and two others at least
q - 2k + 2.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.neighbourhoods import NeighbourhoodBatch, Neighbourhoods, in_batches
from pygpu.graph.dense.ordering import OrderedGraph
from pygpu.graph.engine import Engine
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_sync
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

# A vertex's mark: whether it is adjacent to the root, whether it is a neighbour that pruning has kept so far, and in
# multiples of _COMMON how many of those it is adjacent to.
_ADJACENT, _KEPT, _COMMON = 1, 2, 4
_OUTER_SHIFT, _VERTEX = 31, (1 << 31) - 1
_SUBWARP = 32


class TwoHopQuery(NamedTuple):
    roots: Int32s
    total: int  # the number of roots
    k: int
    min_size: int
    floor: int  # the first vertex of the k-core that can hold such a plex
    later_only: bool  # vertices before the root are outer members; otherwise they are inner ones too
    workers: int
    marks: Int32s  # for each worker, one for every vertex; all zero before and after
    sizes: Int64s  # two for each root: the numbers of its inner and outer members
    fill: bool  # list the members in `keys`, where the first pass only counts them
    keys: Int64s  # ((2 * root's number + is_outer) << 31) | vertex, in any order; sizes[0] then counts them


@portable
def _add_to_neighbours(ordered: OrderedGraph, marks: Int32s, vertex: int, change: int) -> None:
    for entry in strided_range(ordered.graph.offsets[vertex], ordered.graph.offsets[vertex + 1]):
        marks[ordered.graph.neighbours[entry]] += change
    subwarp_sync()


@portable
def _collect(ordered: OrderedGraph, query: TwoHopQuery, marks: Int32s, number: int, vertex: int, enough: bool) -> None:
    """Count or list the neighbours of `vertex` that qualify as members, and clear all their marks.

    None qualifies unless the root has `enough` neighbours left.
    """
    root = query.roots[number]
    for entry in strided_range(ordered.graph.offsets[vertex], ordered.graph.offsets[vertex + 1]):
        other = ordered.graph.neighbours[entry]
        mark, marks[other] = marks[other], 0
        is_outer = query.later_only and other < root  # it matters only if it makes a plex one larger
        needed = query.min_size + is_outer - 2 * query.k + (0 if mark & _ADJACENT else 2)
        if enough and mark and mark // _COMMON >= needed and other >= query.floor:
            if query.fill:
                query.keys[atomic_add(query.sizes, 0, 1)] = ((2 * number + is_outer) << _OUTER_SHIFT) | other
            else:
                atomic_add(query.sizes, 2 * number + is_outer, 1)
    subwarp_sync()


@kernel(grain=1, subwarp=_SUBWARP)
def _find_members(worker: int, ordered: OrderedGraph, query: TwoHopQuery) -> None:
    """Find the members around each of a worker's roots.

    Count each vertex's common neighbours with the root. Drop the root's neighbours that have too few, which lowers
    other counts, until none does. Then collect the vertices that still have enough.
    """
    graph, marks = ordered.graph, after(query.marks, worker * ordered.graph.vertices)
    for number in range(worker, query.total, query.workers):
        root = query.roots[number]
        first, end = ordered.later[root] if query.later_only else graph.offsets[root], graph.offsets[root + 1]
        while first < end and graph.neighbours[first] < query.floor:
            first += 1
        _add_to_neighbours(ordered, marks, root, _ADJACENT)
        for entry in strided_range(first, end):
            marks[graph.neighbours[entry]] += _KEPT
        subwarp_sync()
        for entry in range(first, end):
            _add_to_neighbours(ordered, marks, graph.neighbours[entry], _COMMON)
        kept, before = end - first, -1
        while kept != before:
            before = kept
            for entry in range(first, end):
                vertex = graph.neighbours[entry]
                mark = marks[vertex]
                subwarp_sync()
                if mark & _KEPT and mark // _COMMON < query.min_size - 2 * query.k:
                    marks[vertex], kept = mark - _KEPT, kept - 1
                    _add_to_neighbours(ordered, marks, vertex, -_COMMON)
        enough = kept >= query.min_size - query.k
        for entry in range(first, end):  # the root is among their neighbours
            _collect(ordered, query, marks, number, graph.neighbours[entry], enough)
        _collect(ordered, query, marks, number, root, enough)


def within_two_hops(
    engine: Engine, ordered: OrderedGraph, roots: Int32s, k: int, min_size: int, floor: int, later_only: bool
) -> Iterator[NeighbourhoodBatch]:
    """Yield neighbourhoods for k-plexes of `min_size` or more. A root is one of its own inner members."""
    backend, vertices = engine.backend, ordered.graph.vertices
    workers = max(backend.threads * 4, backend.stream_threads // _SUBWARP)
    workers = max(1, min(workers, len(roots), max(engine.memory, 1 << 20) // (4 * vertices + 1)))
    marks, sizes = backend.zeros(workers * vertices, np.int32), backend.zeros(2 * len(roots), np.int64)
    query = TwoHopQuery(
        backend.to_device(roots), len(roots), k, min_size, floor, later_only, workers, marks, sizes, False, sizes
    )
    _find_members(backend, workers, ordered, query)

    def list_members(subgraphs: Neighbourhoods, chosen: Int64s) -> None:
        keys, filled = backend.empty(len(subgraphs.members), np.int64), backend.zeros(1, np.int64)
        filling = query._replace(roots=subgraphs.roots, total=subgraphs.total, sizes=filled, fill=True, keys=keys)
        _find_members(backend, workers, ordered, filling)
        keys.sort()
        subgraphs.members[:] = keys & _VERTEX

    inner, outer = backend.to_host(sizes).reshape(-1, 2).T
    return in_batches(engine, ordered, roots, inner, outer, min_size, list_members)
