"""Recover shortest routes from the distance matrix, by breadth-first search.

An arc is on a shortest route if its weight equals the difference between its ends' distances from the source. The
search follows only such arcs. So it takes the route with the fewest arcs, and among those the first in the order of the
vertices.
"""

import numpy as np

from pygpu.graph.paths.arcs import Arcs
from pygpu.graph.paths.matrix import DistanceMatrix, get_cell
from pygpu.graph.paths.solution import Solution
from pygpu.graph.paths.weights import INFINITE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.subwarps import ballot, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, kernel


@kernel(grain=4, subwarp=32)
def _breadth_first_search(
    row: int, sources: Int64s, arcs: Arcs, matrix: DistanceMatrix, reached: Int64s, queues: Int32s, before: Int32s
) -> None:
    """Fill one source's row of `before`, which starts as -1, with each vertex's predecessor.

    The sub-warp tests several arcs of a vertex at once, and queues their targets in order. The search stops once it has
    all the `reached[source]` vertices.
    """
    source, base = sources[row], row * arcs.vertices
    if thread_rank() == 0:
        queues[base] = before[base + source] = source
    head, tail = 0, 1
    while head < tail < reached[source]:
        subwarp_sync()
        vertex, head = queues[base + head], head + 1
        distance, end = get_cell(matrix, source, vertex), arcs.starts[vertex + 1]
        for first in range(arcs.starts[vertex], end, subwarp_size()):
            arc = min(first + thread_rank(), end - 1)
            target = arcs.keys[arc] - vertex * arcs.vertices
            found = first + thread_rank() < end and arcs.weights[arc] < INFINITE and before[base + target] < 0
            found = found and distance + arcs.weights[arc] == get_cell(matrix, source, target)
            found_mask = ballot(found)
            if found:
                before[base + target], queues[base + tail + count_ones(found_mask & ((1 << thread_rank()) - 1))] = (
                    vertex,
                    target,
                )
            tail += count_ones(found_mask)


def predecessors(backend: Backend, solution: Solution, sources: Int64s) -> Int32s:
    """Return the predecessor matrix, with a row for each source. A source precedes itself, and -1 means no route."""
    size = len(sources) * solution.arcs.vertices
    queues, before = backend.empty(size, np.int32), backend.xp.full(size, -1, np.int32)
    _breadth_first_search(
        backend, len(sources), sources, solution.arcs, solution.matrix, solution.totals.reached, queues, before
    )
    return before
