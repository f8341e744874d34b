"""Count 4-cycles, with or without chords, as pairs of wedges with the same ends (Chiba and Nishizeki, 1985).

The root A is the cycle's highest vertex, and the two wedges lead over C and D to B.
"""

from typing import NamedTuple

from pygpu.graph.engine import BOTH, OUT, Application, Worker
from pygpu.graph.motifs.degree_order import OrientedGraph
from pygpu.graph.motifs.edges import GraphletCounters, add_copies
from pygpu.graph.motifs.graphlets import code, opposite
from pygpu.graph.motifs.wedges import (
    BY_WAYS,
    PLAIN,
    WedgeTable,
    count_wedges,
    next_window,
    slot_of_ways,
    start_wedges,
    strided_ends,
    strided_middles,
)
from pygpu.runtime.device.subwarps import subwarp_sum, thread_rank
from pygpu.runtime.kernels import Int64s, portable

MULTIPLICITY = {"cycle": 2}  # how often each copy is counted


class CycleSearch(NamedTuple):
    oriented: OrientedGraph
    counters: GraphletCounters
    table: WedgeTable


@portable
def _pair_by_ways(data: CycleSearch, worker: Worker, number: int, word: int, ac: int, cb: int) -> None:
    """Pair the wedge A-C-B with every other wedge A-D-B, and count the pairs by the ways of their four edges."""
    for ad in range(OUT, BOTH + 1):
        for db in range(OUT, BOTH + 1):
            others = worker.scratch[word + slot_of_ways(ad, db)] - ((ad == ac) & (db == cb))
            add_copies(data.counters, worker, number, code(0, ac, opposite(cb), ad, opposite(db), 0), others)


def _start(data: CycleSearch, worker: Worker, root: int, task: Int64s) -> int:
    return start_wedges(data.oriented, worker, root, task)


def _expand(data: CycleSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    graph, root, pairs = data.oriented.graph, worker.path[0], 0
    number = root // data.oriented.each
    window = next_window(graph, data.table, graph.offsets[root], data.oriented.uppers[root], task, child)
    if window.low == window.high:
        return window.flags
    count_wedges(graph, data.table, worker, window)
    for entry in strided_middles(window, window.last):
        for onward in strided_ends(graph, window, graph.neighbours[entry], window.low):
            end = graph.neighbours[onward] - window.low
            if data.table.slots == PLAIN:
                pairs += worker.scratch[end] - 1
            else:
                _pair_by_ways(data, worker, number, end * BY_WAYS, graph.ways[entry], graph.ways[onward])
    pairs = subwarp_sum(pairs)
    add_copies(data.counters, worker, number, code(0, BOTH, BOTH, BOTH, BOTH, 0), 0 if thread_rank() else pairs)
    return window.flags


CYCLES = Application(_start, _expand, subwarp=32)
