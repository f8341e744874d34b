"""Peel a graph to the core that can hold an answer, and number its vertices in the order of peeling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.graph.dense.twins import contracted
from pygpu.graph.engine import Engine, Found, Graph, degeneracy, renumbered
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int32s, Int64s, kernel


class Ordered(NamedTuple):
    """No vertex has more later neighbours than the graph's degeneracy."""

    graph: Graph
    later: Int64s  # where each vertex's later neighbours start
    twins: Int32s  # the next vertex that each stands for, or -1. Those are numbered after the graph's own
    originals: Int32s

    def restored(self, batches: Iterator[Found]) -> Iterator[Found]:
        return (Found(found.offsets, self.originals[found.vertices]) for found in batches)


@kernel()
def _find_later(vertex: int, graph: Graph, later: Int64s) -> None:
    later[vertex] = upper_bound(graph.neighbours, graph.offsets[vertex], graph.offsets[vertex + 1], vertex)


def ordered_core(engine: Engine, graph: Graph, degree: int, contract: bool = False) -> tuple[Ordered, Int32s]:
    """Return it with its vertices' core numbers, which ascend, on the host."""
    backend = engine.backend
    order, cores = degeneracy(backend, graph)
    order = order[cores[order] >= degree]
    kept, twins = len(order), np.full(len(order), -1, np.int32)
    if contract:
        order, twins, kept = contracted(backend, graph, order)
    originals = backend.to_device(order)
    core, later = renumbered(backend, graph, originals[:kept], directed=False), backend.empty(kept, np.int64)
    _find_later(backend, kept, core, later)
    return Ordered(core, later, backend.to_device(twins), originals), cores[order[:kept]]


def own_roots(engine: Engine, first: int, count: int) -> Int32s:
    """The last vertices have the most work and the largest answers, so they go first."""
    own = engine.own(count - first)
    return (count - 1 - np.arange(own.start, own.stop, own.step)).astype(np.int32)
