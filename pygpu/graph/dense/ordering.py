"""Peel a graph to the k-core that can hold an answer, and number its vertices in degeneracy order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.twins import contracted
from pygpu.graph.engine import Engine, Graph, ResultRows, degeneracy_order, renumbered
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int32s, Int64s, kernel


class OrderedGraph(NamedTuple):
    """A graph numbered in degeneracy order: no vertex has more later neighbours than the graph's degeneracy."""

    graph: Graph
    later: Int64s  # by vertex: the entry at which its later neighbours start
    twins: Int32s  # by vertex: its next contracted twin, or -1. Those are numbered after the graph's own vertices
    originals: Int32s  # by vertex: its number in the network

    def restored(self, batches: Iterator[ResultRows]) -> Iterator[ResultRows]:
        """Give results the network's own vertex numbers."""
        return (ResultRows(found.offsets, self.originals[found.vertices]) for found in batches)


@kernel()
def _find_later(vertex: int, graph: Graph, later: Int64s) -> None:
    later[vertex] = upper_bound(graph.neighbours, graph.offsets[vertex], graph.offsets[vertex + 1], vertex)


def ordered_core(engine: Engine, graph: Graph, degree: int, contract: bool = False) -> tuple[OrderedGraph, Int32s]:
    """Return the `degree`-core in degeneracy order, and on the host its vertices' core numbers, which ascend.

    With `contract`, one vertex of each set of twins stands for them all.
    """
    backend = engine.backend
    order, cores = degeneracy_order(backend, graph)
    order = order[cores[order] >= degree]
    kept, twins = len(order), np.full(len(order), -1, np.int32)
    if contract:
        order, twins, kept = contracted(backend, graph, order)
    originals = backend.to_device(order)
    core, later = renumbered(backend, graph, originals[:kept], directed=False), backend.empty(kept, np.int64)
    _find_later(backend, kept, core, later)
    return OrderedGraph(core, later, backend.to_device(twins), originals), cores[order[:kept]]


def shard_roots(engine: Engine, first: int, count: int) -> Int32s:
    """Return this shard's roots among the vertices from `first` up to `count`, in descending order.

    The last vertices have the most work and the largest answers, so they go first.
    """
    own = engine.shard_range(count - first)
    return (count - 1 - np.arange(own.start, own.stop, own.step)).astype(np.int32)
