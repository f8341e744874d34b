"""Count the wedges from a root vertex to each lower vertex, in a table in the worker's scratch.

A wedge is a path of two edges: from the root, over a middle, to an end. A task is a range of ends, and is halved while
it has many wedges. A step takes a window of that range: as many ends as the scratch holds.
"""

from typing import NamedTuple

from pygpu.graph.engine import DESCEND, DONE, OUT, Graph, TaskShape, Worker, degree_of
from pygpu.graph.motifs.degree_order import OrientedGraph, add_one, lower_bound
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import (
    strided_range,
    subwarp_max,
    subwarp_size,
    subwarp_sum,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.kernels import Int64s, portable

# Slots in the table for each end: one; two, by whether the middle is above the root; or nine, by the two edges' ways.
PLAIN, BY_HEIGHT, BY_WAYS = 1, 2, 9
SCRATCH_WORDS = {"cpu": 1 << 18, "cuda": 1 << 13}
STEP_WEDGES = {"cpu": 1 << 20, "cuda": 1 << 12}
WEDGES_FOR_A_SEARCH = 8  # for each middle, below which halving does not pay: every step searches each one's list
SPARSE = 8  # ends for each wedge, above which a window clears only the slots that it uses
HALVINGS = 32
ROUNDS = 4


class WedgeTable(NamedTuple):
    slots: int  # for each end
    ends: int  # how many fit at once
    wedges: int  # a task with more is halved
    rounds: int  # the fewest of a middle's ends for each thread, on average, if threads share a middle


class WedgeWindow(NamedTuple):
    flags: int  # what the step returns to the engine
    first: int  # the range of the root's entries that lead to middles
    last: int
    low: int  # the range of the ends
    high: int
    is_sparse: bool
    group_bits: int  # 2 ** group_bits threads take each middle together


def plan_wedges(backend: Backend, oriented: OrientedGraph, slots: int, counters: int) -> tuple[WedgeTable, TaskShape]:
    ends = min(oriented.each, SCRATCH_WORDS[backend.name] // slots)
    table = WedgeTable(slots, ends, STEP_WEDGES[backend.name], ROUNDS)
    return table, TaskShape(words=2, depth=HALVINGS + 1, longest=1, counters=counters, scratch=table.ends * slots)


@portable
def start_wedges(oriented: OrientedGraph, worker: Worker, root: int, task: Int64s) -> int:
    worker.path[0], task[0], task[1] = root, root - root % oriented.each, root
    return DESCEND | 1 if degree_of(oriented.graph, root) > 1 else 0


@portable
def _entries_to(graph: Graph, middle: int, low: int, high: int) -> tuple[int, int]:
    """Return the range of the middle's entries whose neighbours are at least `low` and below `high`."""
    first, last = graph.offsets[middle], graph.offsets[middle + 1]
    if graph.neighbours[first] < low:
        first = lower_bound(graph.neighbours, first, last, low)
    return first, lower_bound(graph.neighbours, first, last, high)


@portable
def strided_middles(window: WedgeWindow, last: int) -> range:
    """Return this thread's share of the root's entries before `last`. The threads of a group get the same."""
    return range(window.first + (thread_rank() >> window.group_bits), last, max(1, subwarp_size() >> window.group_bits))


@portable
def strided_ends(graph: Graph, window: WedgeWindow, middle: int, low: int) -> range:
    """Return this thread's share of the middle's entries that lead to vertices from `low` to the window's end."""
    first, last = _entries_to(graph, middle, low, window.high)
    return range(
        first + (thread_rank() & ((1 << window.group_bits) - 1)), last, min(subwarp_size(), 1 << window.group_bits)
    )


@portable
def slot_of_ways(to_middle: int, to_end: int) -> int:
    return 3 * (to_middle - OUT) + to_end - OUT


@portable
def next_window(graph: Graph, table: WedgeTable, first: int, last: int, task: Int64s, child: Int64s) -> WedgeWindow:
    """Take the next window of ends out of a task. It is empty if the task is halved instead, or has no wedges."""
    low, high = task[0], task[1]
    wedges, least = 0, high
    for entry in strided_range(first, last):
        onward, stop = _entries_to(graph, graph.neighbours[entry], low, high)
        if onward < stop:
            wedges, least = wedges + stop - onward, min(least, graph.neighbours[onward])
    wedges, low = subwarp_sum(wedges), -subwarp_max(-least)
    subwarp_sync()
    flags, end, group_bits = DONE, low, 0
    if wedges > max(table.wedges, WEDGES_FOR_A_SEARCH * (last - first)) and high - low > 1:
        half = (low + high) >> 1
        flags, task[0], task[1], child[0], child[1] = DESCEND | 1, low, half, half, high
    elif wedges:
        task[0] = end = min(high, low + table.ends)
        flags = DONE if end == high else 0
    while (2 << group_bits) <= subwarp_size() and (
        ((last - first) << (group_bits + 1)) <= max(subwarp_size(), wedges // table.rounds)
    ):
        group_bits += 1
    return WedgeWindow(flags, first, last, low, end, end - low > SPARSE * wedges, group_bits)


@portable
def count_wedges(graph: Graph, table: WedgeTable, worker: Worker, window: WedgeWindow) -> None:
    """Count the wedges to each end of the window. If it is sparse, the slots of other vertices keep stale values."""
    for word in strided_range(0, 0 if window.is_sparse else (window.high - window.low) * table.slots):
        worker.scratch[word] = 0
    for entry in strided_middles(window, window.last if window.is_sparse else 0):
        for onward in strided_ends(graph, window, graph.neighbours[entry], window.low):
            for slot in range(table.slots):
                worker.scratch[(graph.neighbours[onward] - window.low) * table.slots + slot] = 0
    subwarp_sync()
    for entry in strided_middles(window, window.last):
        is_above = graph.neighbours[entry] > worker.path[0]
        for onward in strided_ends(graph, window, graph.neighbours[entry], window.low):
            slot = slot_of_ways(graph.ways[entry], graph.ways[onward]) if table.slots == BY_WAYS else is_above
            add_one(worker.scratch, (graph.neighbours[onward] - window.low) * table.slots + slot)
    subwarp_sync()
