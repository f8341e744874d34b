"""The kernel that takes a group from its reads to its consensus: a warp on a GPU, a thread on the CPU."""

from typing import NamedTuple

from pygpu.consensus.poa.alignment import LOW_BITS, OUT_OF_ROOM, fill, fill_within_bounds
from pygpu.consensus.poa.band import find_guide
from pygpu.consensus.poa.band_check import bound_losses
from pygpu.consensus.poa.graph import (
    LETTER,
    NODE_SIZE,
    ROW_SIZE,
    SAME_COLUMN,
    TRAITS,
    UPPER_CASE_MASK,
    WORDS_PER_LETTER,
    WORDS_PER_NODE,
    PoaGraph,
    WeightedRead,
    add_read,
    lay_out,
    list_rows,
    number_flagged,
    padded,
    start_node,
)
from pygpu.consensus.poa.heaviest_bundle import heaviest_bundle
from pygpu.consensus.poa.kmers import scratch_words
from pygpu.consensus.poa.params import PoaParams
from pygpu.consensus.poa.traceback import trace
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

NO_ROOM_FOR_NODES, NO_ROOM_FOR_CELLS = -1, -2
MOST_VECTORS = (1 << 31) - 1


class GroupedReads(NamedTuple):
    letters: Bytes
    qualities: Bytes
    offsets: Int64s
    groups: Int64s  # the first read of each, followed by the number of reads
    weighted: bool


class GroupJobs(NamedTuple):
    """Worker w does jobs w, w + workers and so on, in the words of `memory` from `starts[w]` to `starts[w + 1]`."""

    total: int
    workers: int
    groups: Int64s
    capacities: Int64s  # in nodes: a multiple of ROW_VECTOR
    longest: Int64s  # each job's longest read
    starts: Int64s
    memory: Int32s


class ConsensusBuffers(NamedTuple):
    """The kernel's output. A group's consensus starts at its reads' offset. Columns are of its multiple alignment."""

    lengths: Int64s  # of each consensus, or NO_ROOM_FOR_NODES or NO_ROOM_FOR_CELLS
    letters: Bytes
    with_columns: bool
    widths: Int64s
    columns: Int32s
    read_columns: Int32s


@portable
def _number_columns(graph: PoaGraph, count: int) -> int:
    """Write each node's column to `bands`, and return the number of columns."""
    width = 0
    for first in range(1, count, subwarp_size()):
        rank = first + thread_rank()
        starts_one = rank < count and not graph.rows[rank * ROW_SIZE] & SAME_COLUMN
        column, width = number_flagged(starts_one, width)
        if rank < count:
            graph.bands[graph.order[rank]] = column - (not starts_one)
    subwarp_sync()
    return width


@portable
def _write_results(
    graph: PoaGraph, count: int, length: int, group: int, reads: GroupedReads, found: ConsensusBuffers
) -> None:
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
def _align(graph: PoaGraph, count: int, last: int, length: int, words: int, params: PoaParams, scores: Scores) -> bool:
    """Align the read in `graph.letters`, and leave its `steps`. Return False if the cells need more than `words`."""
    if scratch_words(count, length) > words:
        return False
    guide, room = find_guide(graph, count, last, length, params), int32(min(words >> LOW_BITS, MOST_VECTORS))
    rank, column = fill(graph, count, length, room, guide, params, scores)
    checking = params.checked and guide.margin < length
    while rank != OUT_OF_ROOM:
        trace(graph, rank, column, length, params)
        if not (checking and bound_losses(graph, count, length, rank, column, guide, params)):
            return True
        rank, column = fill_within_bounds(graph, count, length, room, guide, params, scores)
        checking = False
    return False


@portable
def _build(
    graph: PoaGraph,
    capacity: int,
    words: int,
    group: int,
    reads: GroupedReads,
    params: PoaParams,
    found: ConsensusBuffers,
    scores: Scores,
) -> int:
    """Build one group's graph and write its results. Return the consensus's length, or what there was no room for."""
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
            graph.letters[at] = reads.letters[first + at - 1] & UPPER_CASE_MASK if 0 < at <= length else 0
        subwarp_sync()
        if count == 1:
            for at in strided_range(1, length + 1):
                graph.steps[at] = 0
            subwarp_sync()
        elif not _align(graph, count, last, length, words, params, scores):
            return NO_ROOM_FOR_CELLS
        read = WeightedRead(reads.letters, reads.qualities, first, length, reads.weighted)
        count, edges = add_read(graph, count, edges, capacity, read, params.mode)
        if not count:
            return NO_ROOM_FOR_NODES
        if found.with_columns:
            for at in strided_range(0, length):
                found.read_columns[first + at] = graph.steps[at + 1]
        last = list_rows(graph, count, params.mode)
    if 3 * count > words:
        return NO_ROOM_FOR_CELLS
    length = heaviest_bundle(graph, count, last, params.mode) if count > 1 and not thread_rank() else 0
    subwarp_sync()
    length = from_rank(int32(length), 0)
    _write_results(graph, count, length, group, reads, found)
    return length


@kernel(grain=1, width=2 * WARP, subwarp=WARP, registers=64)
def build_groups(
    worker: int, jobs: GroupJobs, reads: GroupedReads, params: PoaParams, found: ConsensusBuffers, scores: Scores
) -> None:
    """Find the consensus of each of a worker's groups, by partial order alignment.

    Reads are added in their given order. The result does not depend on how much memory a job has.
    """
    for job in range(worker, jobs.total, jobs.workers):
        group, capacity, longest = jobs.groups[job], jobs.capacities[job], jobs.longest[job]
        words = jobs.starts[worker + 1] - jobs.starts[worker]
        words -= capacity * WORDS_PER_NODE + padded(longest) * WORDS_PER_LETTER
        graph = lay_out(jobs.memory, jobs.starts[worker], capacity, longest)
        found.lengths[group] = _build(graph, capacity, words, group, reads, params, found, scores)
        subwarp_sync()
