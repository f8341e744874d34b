"""Tally the wedges from a vertex to lower ones, for as many of those at a time as the scratch holds.

A wedge leads from the root over a middle to an end. A task is a range of ends, and is halved while it has many wedges.
"""

from typing import NamedTuple

from pygpu.graph.engine import DESCEND, DONE, OUT, Graph, Shape, Worker
from pygpu.graph.motifs.ranked import Ranked, add_one, degree, first_from
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s, portable
from pygpu.runtime.teams import meet, own_share, team_max, team_sum

# The scratch has so many slots for each end: one, or by whether the middle is above the root, or by the two ways.
PLAIN, BY_HEIGHT, BY_WAYS = 1, 2, 9
SCRATCH_WORDS = {"cpu": 1 << 18, "cuda": 1 << 13}
STEP_WEDGES = {"cpu": 1 << 20, "cuda": 1 << 12}
WEDGES_FOR_A_SEARCH = 8  # each step searches the list of every middle
SPARSE = 8  # vertices for each wedge
HALVINGS = 32


class Table(NamedTuple):
    slots: int
    ends: int  # that fit at once
    wedges: int  # that make a task worth halving


def plan(backend: Backend, ranked: Ranked, slots: int, counters: int) -> tuple[Table, Shape]:
    table = Table(slots, min(ranked.each, SCRATCH_WORDS[backend.name] // slots), STEP_WEDGES[backend.name])
    return table, Shape(words=2, depth=HALVINGS + 1, longest=1, counters=counters, scratch=table.ends * slots)


@portable
def start_wedges(ranked: Ranked, worker: Worker, root: int, task: Int64s) -> int:
    worker.path[0], task[0], task[1] = root, root - root % ranked.each, root
    return DESCEND | 1 if degree(ranked.graph, root) > 1 else 0


@portable
def entries_to(graph: Graph, middle: int, low: int, high: int) -> tuple[int, int]:
    """Return the range of a vertex's entries that lead to vertices from low to before high."""
    first, last = graph.offsets[middle], graph.offsets[middle + 1]
    if graph.neighbours[first] < low:
        first = first_from(graph.neighbours, first, last, low)
    return first, first_from(graph.neighbours, first, last, high)


@portable
def slot_of_ways(to_middle: int, to_end: int) -> int:
    return 3 * (to_middle - OUT) + to_end - OUT


@portable
def tally(graph: Graph, table: Table, worker: Worker, middles: int, low: int, high: int, sparse: bool) -> None:
    """Count the wedges to each end. If they are sparse, the slots of other vertices are left as they were."""
    root, scratch = worker.path[0], worker.scratch
    for word in own_share(0, 0 if sparse else (high - low) * table.slots):
        scratch[word] = 0
    for entry in own_share(graph.offsets[root], middles if sparse else 0):
        first, last = entries_to(graph, graph.neighbours[entry], low, high)
        for onward in range(first, last):
            for slot in range(table.slots):
                scratch[(graph.neighbours[onward] - low) * table.slots + slot] = 0
    meet()
    for entry in own_share(graph.offsets[root], middles):
        middle = graph.neighbours[entry]
        first, last = entries_to(graph, middle, low, high)
        for onward in range(first, last):
            word = (graph.neighbours[onward] - low) * table.slots
            word += slot_of_ways(graph.ways[entry], graph.ways[onward]) if table.slots == BY_WAYS else middle > root
            add_one(scratch, word)
    meet()


@portable
def next_ends(
    graph: Graph, table: Table, worker: Worker, middles: int, task: Int64s, child: Int64s
) -> tuple[int, int, int, bool]:
    """Take a step, over the root's entries before `middles`.

    Return its flags, the range of ends that it is to tally, and whether their wedges are sparse.
    """
    first_entry, low, high = graph.offsets[worker.path[0]], task[0], task[1]
    wedges, least = 0, high
    for entry in own_share(first_entry, middles):
        first, last = entries_to(graph, graph.neighbours[entry], low, high)
        if first < last:
            wedges, least = wedges + last - first, min(least, graph.neighbours[first])
    wedges, low = team_sum(wedges), -team_max(-least)
    meet()
    if not wedges:
        return DONE, low, low, False
    if wedges > max(table.wedges, WEDGES_FOR_A_SEARCH * (middles - first_entry)) and high - low > 1:
        half = (low + high) >> 1
        task[0], task[1], child[0], child[1] = low, half, half, high
        return DESCEND | 1, low, low, False
    task[0] = end = min(high, low + table.ends)
    return DONE if end == high else 0, low, end, end - low > SPARSE * wedges
