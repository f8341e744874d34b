"""Tally the wedges from a vertex to lower ones, for as many of those at a time as the scratch holds.

A wedge leads from the root over a middle to an end. A task is a range of ends, and is halved while it has many wedges.
"""

from typing import NamedTuple

from pygpu.graph.engine import DESCEND, DONE, OUT, Graph, TaskShape, Worker, degree_of
from pygpu.graph.motifs.ranked import Ranked, add_one, first_from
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

# The scratch has so many slots for each end: one, or by whether the middle is above the root, or by the two ways.
PLAIN, BY_HEIGHT, BY_WAYS = 1, 2, 9
SCRATCH_WORDS = {"cpu": 1 << 18, "cuda": 1 << 13}
STEP_WEDGES = {"cpu": 1 << 20, "cuda": 1 << 12}
WEDGES_FOR_A_SEARCH = 8  # each step searches the list of every middle
SPARSE = 8  # vertices for each wedge
HALVINGS = 32
ROUNDS = 4


class Table(NamedTuple):
    slots: int
    ends: int  # that fit at once
    wedges: int  # that make a task worth halving
    rounds: int


class Step(NamedTuple):
    flags: int
    first: int  # the root's entries that lead to middles
    last: int
    low: int  # the ends
    high: int
    is_sparse: bool
    group_bits: int  # so many members, as a power of two, take each middle together


def plan(backend: Backend, ranked: Ranked, slots: int, counters: int) -> tuple[Table, TaskShape]:
    table = Table(slots, min(ranked.each, SCRATCH_WORDS[backend.name] // slots), STEP_WEDGES[backend.name], ROUNDS)
    return table, TaskShape(words=2, depth=HALVINGS + 1, longest=1, counters=counters, scratch=table.ends * slots)


@portable
def start_wedges(ranked: Ranked, worker: Worker, root: int, task: Int64s) -> int:
    worker.path[0], task[0], task[1] = root, root - root % ranked.each, root
    return DESCEND | 1 if degree_of(ranked.graph, root) > 1 else 0


@portable
def _entries_to(graph: Graph, middle: int, low: int, high: int) -> tuple[int, int]:
    first, last = graph.offsets[middle], graph.offsets[middle + 1]
    if graph.neighbours[first] < low:
        first = first_from(graph.neighbours, first, last, low)
    return first, first_from(graph.neighbours, first, last, high)


@portable
def own_middles(step: Step, last: int) -> range:
    return range(step.first + (thread_rank() >> step.group_bits), last, max(1, subwarp_size() >> step.group_bits))


@portable
def own_ends(graph: Graph, step: Step, middle: int, low: int) -> range:
    """Return this member's share of the middle's entries that lead to vertices from `low` to the step's last end."""
    first, last = _entries_to(graph, middle, low, step.high)
    return range(
        first + (thread_rank() & ((1 << step.group_bits) - 1)), last, min(subwarp_size(), 1 << step.group_bits)
    )


@portable
def slot_of_ways(to_middle: int, to_end: int) -> int:
    return 3 * (to_middle - OUT) + to_end - OUT


@portable
def next_step(graph: Graph, table: Table, first: int, last: int, task: Int64s, child: Int64s) -> Step:
    """Take the next ends out of a task. There are none if it is halved, or has no wedges."""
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
    while (2 << group_bits) <= subwarp_size() and ((last - first) << (group_bits + 1)) <= max(
        subwarp_size(), wedges // table.rounds
    ):
        group_bits += 1
    return Step(flags, first, last, low, end, end - low > SPARSE * wedges, group_bits)


@portable
def tally(graph: Graph, table: Table, worker: Worker, step: Step) -> None:
    """Count the wedges to each end. If they are sparse, the slots of other vertices are left as they were."""
    for word in strided_range(0, 0 if step.is_sparse else (step.high - step.low) * table.slots):
        worker.scratch[word] = 0
    for entry in own_middles(step, step.last if step.is_sparse else 0):
        for onward in own_ends(graph, step, graph.neighbours[entry], step.low):
            for slot in range(table.slots):
                worker.scratch[(graph.neighbours[onward] - step.low) * table.slots + slot] = 0
    subwarp_sync()
    for entry in own_middles(step, step.last):
        is_above = graph.neighbours[entry] > worker.path[0]
        for onward in own_ends(graph, step, graph.neighbours[entry], step.low):
            slot = slot_of_ways(graph.ways[entry], graph.ways[onward]) if table.slots == BY_WAYS else is_above
            add_one(worker.scratch, (graph.neighbours[onward] - step.low) * table.slots + slot)
    subwarp_sync()
