"""Thin a hub's neighbourhood, whose outer members would otherwise make each task thousands of words long.

An outer member is needless if another is joined to all of its inner neighbours: that one extends the same cliques.
"""

from collections.abc import Iterator

import numpy as np

from pygpu.graph.dense.neighbourhoods import Batch, Neighbourhoods, in_batches, matrix_of, row_of
from pygpu.graph.dense.ordering import Ordered
from pygpu.graph.engine import Engine
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_RIVALS = 1024  # the first outer members, which lie deepest in the graph's core


@kernel(grain=1024)
def _mark_needed(item: int, around: Neighbourhoods, needed: Bytes) -> None:
    number = upper_bound(around.firsts, 0, around.total, item) - 1
    matrix, own = matrix_of(around, number), item - around.firsts[number]
    row, needed[item] = row_of(matrix, own), True
    for rival in range(matrix.inner, min(own, matrix.inner + _RIVALS)):
        other, beyond = row_of(matrix, rival), 0
        for word in range(matrix.words):
            beyond |= row[word] & ~other[word]
        if not beyond:
            needed[item] = False
            break


def thinned(engine: Engine, ordered: Ordered, batch: Batch) -> Iterator[Batch]:
    backend, around = engine.backend, batch.around
    needed = backend.empty(len(around.members), np.uint8)
    _mark_needed(backend, len(needed), around, needed)
    kept = backend.where(needed)
    members, places = backend.to_host(around.members[kept]), backend.to_host(kept)
    roots, inner = backend.to_host(around.roots), backend.to_host(around.inner)
    firsts = np.searchsorted(places, backend.to_host(around.firsts))

    def list_members(thin: Neighbourhoods, chosen: Int64s) -> None:
        backend.copy_in(thin.members, members[np.repeat(np.isin(np.arange(len(roots)), chosen), np.diff(firsts))])

    return in_batches(engine, ordered, roots, inner, np.diff(firsts) - inner, 0, list_members)
