"""The kernel that takes a group from its reads to its consensus: a warp on a GPU, a thread on the CPU."""

from typing import NamedTuple

from pygpu.consensus.poa.alignment import FULL, LOW_BITS, fill, fill_within_bounds
from pygpu.consensus.poa.band import find_guide
from pygpu.consensus.poa.band_check import bound_losses
from pygpu.consensus.poa.graph import (
    JOINED,
    LETTER,
    NODE_SIZE,
    ROW_SIZE,
    TRAITS,
    UPPER_CASE,
    WORDS_PER_LETTER,
    WORDS_PER_NODE,
    Graph,
    Read,
    add_read,
    lay_out,
    list_rows,
    number_flagged,
    padded,
    start_node,
)
from pygpu.consensus.poa.heaviest_bundle import heaviest_path
from pygpu.consensus.poa.kmers import scratch_words
from pygpu.consensus.poa.params import Rules
from pygpu.consensus.poa.traceback import trace
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

NO_ROOM_FOR_NODES, NO_ROOM_FOR_CELLS = -1, -2
MOST_STRIPS = (1 << 31) - 1


class Reads(NamedTuple):
    letters: Bytes
    qualities: Bytes
    offsets: Int64s
    groups: Int64s  # the first read of each, followed by the number of reads
    weighted: bool


class Jobs(NamedTuple):
    """Worker w does jobs w, w + workers and so on, in the words of `memory` from `starts[w]` to `starts[w + 1]`."""

    total: int
    workers: int
    groups: Int64s
    capacities: Int64s  # in nodes: a multiple of STRIP
    longest: Int64s
    starts: Int64s
    memory: Int32s


class Found(NamedTuple):
    """A group's consensus starts where its reads do. The columns are those of its multiple alignment."""

    lengths: Int64s  # of each consensus, or what there was no room for
    letters: Bytes
    with_columns: bool
    widths: Int64s
    columns: Int32s
    read_columns: Int32s


@portable
def _number_columns(graph: Graph, count: int) -> int:
    """Write each node's column to `bands`, and return the number of columns."""
    width = 0
    for first in range(1, count, subwarp_size()):
        rank = first + thread_rank()
        starts_one = rank < count and not graph.rows[rank * ROW_SIZE] & JOINED
        column, width = number_flagged(starts_one, width)
        if rank < count:
            graph.bands[graph.order[rank]] = column - (not starts_one)
    subwarp_sync()
    return width


@portable
def _report(graph: Graph, count: int, length: int, group: int, reads: Reads, found: Found) -> None:
    start = reads.offsets[reads.groups[group]]
    for at in strided_range(0, length):
        found.letters[start + at] = graph.nodes[graph.cells[length - 1 - at] * NODE_SIZE + TRAITS] & LETTER
    if found.with_columns:
        found.widths[group] = _number_columns(graph, count)
        for at in strided_range(0, length):
            found.columns[start + at] = graph.bands[graph.cells[length - 1 - at]]
        for at in strided_range(start, reads.offsets[reads.groups[group + 1]]):
            found.read_columns[at] = graph.bands[found.read_columns[at]]


@portable
def _align(graph: Graph, count: int, last: int, length: int, words: int, rules: Rules, scores: Scores) -> bool:
    """Find the read's steps. Say whether the cells had room."""
    if scratch_words(count, length) > words:
        return False
    guide, room = find_guide(graph, count, last, length, rules), int32(min(words >> LOW_BITS, MOST_STRIPS))
    rank, column = fill(graph, count, length, room, guide, rules, scores)
    checking = rules.checked and guide.margin < length
    while rank != FULL:
        trace(graph, rank, column, length, rules)
        if not (checking and bound_losses(graph, count, length, rank, column, guide, rules)):
            return True
        rank, column = fill_within_bounds(graph, count, length, room, guide, rules, scores)
        checking = False
    return False


@portable
def _build(
    graph: Graph, capacity: int, words: int, group: int, reads: Reads, rules: Rules, found: Found, scores: Scores
) -> int:
    start_node(graph, 0, 0, 0)
    graph.order[0] = 0
    for field in range(ROW_SIZE):
        graph.rows[field] = LETTER * (field == TRAITS)
    count, edges, last = 1, 0, 0
    for number in range(reads.groups[group], reads.groups[group + 1]):
        first = reads.offsets[number]
        length = reads.offsets[number + 1] - first
        if not length:
            continue
        subwarp_sync()
        for at in strided_range(0, padded(length)):
            graph.letters[at] = reads.letters[first + at - 1] & UPPER_CASE if 0 < at <= length else 0
        subwarp_sync()
        if count == 1:
            for at in strided_range(1, length + 1):
                graph.steps[at] = 0
            subwarp_sync()
        elif not _align(graph, count, last, length, words, rules, scores):
            return NO_ROOM_FOR_CELLS
        read = Read(reads.letters, reads.qualities, first, length, reads.weighted)
        count, edges = add_read(graph, count, edges, capacity, read, rules.mode)
        if not count:
            return NO_ROOM_FOR_NODES
        if found.with_columns:
            for at in strided_range(0, length):
                found.read_columns[first + at] = graph.steps[at + 1]
        last = list_rows(graph, count, rules.mode)
    if 3 * count > words:
        return NO_ROOM_FOR_CELLS
    length = heaviest_path(graph, count, last, rules.mode) if count > 1 and not thread_rank() else 0
    subwarp_sync()
    length = from_rank(int32(length), 0)
    _report(graph, count, length, group, reads, found)
    return length


@kernel(grain=1, width=2 * WARP, subwarp=WARP, registers=64)
def build_groups(worker: int, jobs: Jobs, reads: Reads, rules: Rules, found: Found, scores: Scores) -> None:
    """Reads are added in their given order. The result does not depend on how much memory a job has."""
    for job in range(worker, jobs.total, jobs.workers):
        group, capacity, longest = jobs.groups[job], jobs.capacities[job], jobs.longest[job]
        words = jobs.starts[worker + 1] - jobs.starts[worker]
        words -= capacity * WORDS_PER_NODE + padded(longest) * WORDS_PER_LETTER
        graph = lay_out(jobs.memory, jobs.starts[worker], capacity, longest)
        found.lengths[group] = _build(graph, capacity, words, group, reads, rules, found, scores)
        subwarp_sync()
