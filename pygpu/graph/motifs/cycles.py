"""Cycles of 4 vertices, with or without chords: two wedges from the highest vertex, A, over C and D to B."""

from typing import NamedTuple

from pygpu.graph.engine import BOTH, OUT, Application, Worker
from pygpu.graph.motifs.edges import Counters, add_copies
from pygpu.graph.motifs.patterns import code, opposite
from pygpu.graph.motifs.ranked import Ranked
from pygpu.graph.motifs.wedges import (
    BY_WAYS,
    PLAIN,
    Table,
    next_step,
    own_ends,
    own_middles,
    slot_of_ways,
    start_wedges,
    tally,
)
from pygpu.runtime.device.subwarps import subwarp_sum, thread_rank
from pygpu.runtime.kernels import Int64s, portable

TIMES = {"cycle": 2}


class Cycles(NamedTuple):
    ranked: Ranked
    counters: Counters
    table: Table


@portable
def _pair_by_ways(data: Cycles, worker: Worker, number: int, word: int, ac: int, cb: int) -> None:
    for ad in range(OUT, BOTH + 1):
        for db in range(OUT, BOTH + 1):
            others = worker.scratch[word + slot_of_ways(ad, db)] - ((ad == ac) & (db == cb))
            add_copies(data.counters, worker, number, code(0, ac, opposite(cb), ad, opposite(db), 0), others)


def _start(data: Cycles, worker: Worker, root: int, task: Int64s) -> int:
    return start_wedges(data.ranked, worker, root, task)


def _expand(data: Cycles, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    graph, root, pairs = data.ranked.graph, worker.path[0], 0
    number = root // data.ranked.each
    step = next_step(graph, data.table, graph.offsets[root], data.ranked.uppers[root], task, child)
    if step.low == step.high:
        return step.flags
    tally(graph, data.table, worker, step)
    for entry in own_middles(step, step.last):
        for onward in own_ends(graph, step, graph.neighbours[entry], step.low):
            end = graph.neighbours[onward] - step.low
            if data.table.slots == PLAIN:
                pairs += worker.scratch[end] - 1
            else:
                _pair_by_ways(data, worker, number, end * BY_WAYS, graph.ways[entry], graph.ways[onward])
    pairs = subwarp_sum(pairs)
    add_copies(data.counters, worker, number, code(0, BOTH, BOTH, BOTH, BOTH, 0), 0 if thread_rank() else pairs)
    return step.flags


CYCLES = Application(_start, _expand, subwarp=32)
