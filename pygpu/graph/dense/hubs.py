"""Thin a hub's neighbourhood, whose outer members would otherwise make each task thousands of words long.

An outer member is dominated if another is adjacent to all of its inner neighbours. That one extends every clique that
it does, so the dominated one can be dropped.
"""

from collections.abc import Iterator

import numpy as np

from pygpu.graph.dense.neighbourhoods import NeighbourhoodBatch, Neighbourhoods, in_batches, matrix_of, row_of
from pygpu.graph.dense.ordering import OrderedGraph
from pygpu.graph.engine import Engine
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_DOMINATORS = 1024  # only so many are tried: the first outer members, whose core numbers are highest


@kernel(grain=1024)
def _mark_needed(item: int, subgraphs: Neighbourhoods, needed: Bytes) -> None:
    """Flag a member, unless it is an outer one that an earlier outer member dominates."""
    number = upper_bound(subgraphs.firsts, 0, subgraphs.total, item) - 1
    matrix, member = matrix_of(subgraphs, number), item - subgraphs.firsts[number]
    row, needed[item] = row_of(matrix, member), True
    for dominator in range(matrix.inner, min(member, matrix.inner + _DOMINATORS)):
        other, uncovered = row_of(matrix, dominator), 0
        for word in range(matrix.words):
            uncovered |= row[word] & ~other[word]
        if not uncovered:
            needed[item] = False
            break


def thinned(engine: Engine, ordered: OrderedGraph, batch: NeighbourhoodBatch) -> Iterator[NeighbourhoodBatch]:
    """Build a batch's matrices again, without the dominated members."""
    backend, subgraphs = engine.backend, batch.subgraphs
    needed = backend.empty(len(subgraphs.members), np.uint8)
    _mark_needed(backend, len(needed), subgraphs, needed)
    kept = backend.where(needed)
    members, indices = backend.to_host(subgraphs.members[kept]), backend.to_host(kept)
    roots, inner = backend.to_host(subgraphs.roots), backend.to_host(subgraphs.inner)
    firsts = np.searchsorted(indices, backend.to_host(subgraphs.firsts))

    def list_members(thin: Neighbourhoods, chosen: Int64s) -> None:
        backend.copy_in(thin.members, members[np.repeat(np.isin(np.arange(len(roots)), chosen), np.diff(firsts))])

    return in_batches(engine, ordered, roots, inner, np.diff(firsts) - inner, 0, list_members)
