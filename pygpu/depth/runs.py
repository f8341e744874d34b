"""Turn aligned blocks into runs of equal depth: a sparse difference array, and its prefix sum.

Each block gives two events: depth rises at its start and falls at its end. An event is one word, with its position
above its change, so sorting the words and summing the changes gives the depth.

Overlapping mates count once: at each base, a fragment is as deep as the deeper of its two mates. Both mates' blocks
count in full, and further events take back the lesser depth.
"""

from typing import NamedTuple

import numpy as np

from pygpu.depth.weights import ONE_READ
from pygpu.pileup.block_overlaps import BlockEdges, edge_at, edge_group, overlap_edges
from pygpu.pileup.blocks import DUPLICATE, SECOND_MATE, AlignedBlocks, FinishedBlocks
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel, portable

# An event's bits, from the highest: its position, whether it changes the duplicates' depth, its change plus ONE_READ.
_OF_DUPLICATES = 1 << (2 * ONE_READ).bit_length()
_POSITION_SHIFT = _OF_DUPLICATES.bit_length()


class DepthRuns(NamedTuple):
    """Run r goes from edges[r] up to edges[r + 1] on the axis. Depths are in weights; an empty run's mean nothing."""

    edges: Int64s
    depths: Int64s
    duplicates: Int64s  # the depth that they would add
    areas: Int64s  # by edge: the sum of the depth from the first edge up to it
    size: int


@portable
def _event(position: int, change: int, of_duplicates: bool) -> int:
    """The change is at most ONE_READ, up or down."""
    return (position << _POSITION_SHIFT) | (_OF_DUPLICATES if of_duplicates else 0) | (ONE_READ + change)


@kernel(grain=1 << 15)
def _emit(block: int, blocks: AlignedBlocks, begin: int, end: int, events: Int64s) -> None:
    """Write a block's two events, cut to the stretch from `begin` up to `end`."""
    weight, duplicate = blocks.weight[block], (blocks.traits[block] & DUPLICATE) != 0
    events[2 * block] = _event(min(max(blocks.start[block], begin), end), weight, duplicate)
    events[2 * block + 1] = _event(min(blocks.end[block], end), -weight, duplicate)


@portable
def _is_fragments_first(edges: BlockEdges, edge: int, blocks: AlignedBlocks) -> bool:
    group, fragment = edge_group(edges, edge), blocks.fragment[edge_at(edges, edge)[1]]
    while edge and edge_group(edges, edge - 1) == group:
        edge -= 1
        if blocks.fragment[edge_at(edges, edge)[1]] == fragment:
            return False
    return True


@kernel(grain=1 << 14)
def _take_back(edge: int, edges: BlockEdges, size: int, blocks: AlignedBlocks, events: Int64s, added: Int64s) -> None:
    """Write the events that subtract the lesser of two mates' depths, in any order, and count them in added[0].

    The thread of a fragment's first edge walks all its edges. Each gives at most two events.
    """
    if not _is_fragments_first(edges, edge, blocks):
        return
    group, fragment = edge_group(edges, edge), blocks.fragment[edge_at(edges, edge)[1]]
    first = second = all_first = all_second = 0  # each mate's depth, without and with duplicates
    while edge < size and edge_group(edges, edge) == group:
        position, row, is_end = edge_at(edges, edge)
        change = (1 - 2 * is_end) * blocks.weight[row] if blocks.fragment[row] == fragment else 0
        counted = 0 if blocks.traits[row] & DUPLICATE else change
        shared, all_shared = min(first, second), min(all_first, all_second)
        if blocks.traits[row] & SECOND_MATE:
            second, all_second = second + counted, all_second + change
        else:
            first, all_first = first + counted, all_first + change
        correction = shared - min(first, second)
        of_duplicates = all_shared - min(all_first, all_second) - correction
        if correction:
            events[atomic_add(added, 0, 1)] = _event(position, correction, False)
        if of_duplicates:
            events[atomic_add(added, 0, 1)] = _event(position, of_duplicates, True)
        edge += 1


def _sorted_events(backend: Backend, stretch: FinishedBlocks) -> Int64s:
    blocks, edges = stretch.blocks, overlap_edges(backend, stretch)
    count, size = len(blocks.start), len(edges.key)
    events, added = backend.empty(2 * (count + size), np.int64), backend.zeros(1, np.int64)
    _emit(backend, count, blocks, stretch.begin, stretch.end, events)
    _take_back(backend, size, edges, size, blocks, events[2 * count :], added)
    events = events[: 2 * count + backend.value(added, 0)]
    if count:
        events.sort()
    return events


@kernel(grain=1 << 16)
def _change(row: int, events: Int64s, changes: Int64s, duplicate_changes: Int64s) -> None:
    change = (events[row] & (_OF_DUPLICATES - 1)) - ONE_READ
    duplicate_changes[row] = change if events[row] & _OF_DUPLICATES else 0
    changes[row] = 0 if events[row] & _OF_DUPLICATES else change


@kernel(grain=1 << 16)
def _measure(run: int, events: Int64s, begin: int, end: int, runs: DepthRuns) -> None:
    """Run r ends at event r. Give each run its edge and its own area."""
    low = events[run - 1] >> _POSITION_SHIFT if run else begin
    high = events[run] >> _POSITION_SHIFT if run < runs.size - 1 else end
    runs.edges[run], runs.areas[run] = low, runs.depths[run] * (high - low)
    if run == runs.size - 1:
        runs.edges[run + 1] = end


@portable
def area_up_to(runs: DepthRuns, position: int) -> int:
    """Return the sum of the depth from the runs' start up to a position, which may lie outside them."""
    position = min(max(position, runs.edges[0]), runs.edges[runs.size])
    run = upper_bound(runs.edges, 1, runs.size, position) - 1
    return runs.areas[run] + runs.depths[run] * (position - runs.edges[run])


def depth_runs(backend: Backend, stretch: FinishedBlocks) -> DepthRuns:
    events = _sorted_events(backend, stretch)
    size, changes = len(events) + 1, [backend.empty(len(events), np.int64) for _ in range(2)]
    _change(backend, len(events), events, *changes)
    depths, duplicates = map(backend.prefix_sums, changes)
    runs = DepthRuns(backend.empty(size + 1, np.int64), depths, duplicates, backend.empty(size, np.int64), size)
    _measure(backend, size, events, stretch.begin, stretch.end, runs)
    return runs._replace(areas=backend.prefix_sums(runs.areas))
