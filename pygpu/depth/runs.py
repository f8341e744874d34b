"""Turn blocks into runs of equal depth, with no array of the genome's size.

Each block gives two events: depth rises at its start and falls at its end. An event is one word, its place on the axis
above its change, so sorting the words and summing the changes gives the depth.
"""

from typing import NamedTuple

import numpy as np

from pygpu.depth.blocks import DUPLICATE, Blocks
from pygpu.depth.weights import WHOLE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel, portable

# An event's bits, from the highest: its place, whether it changes the duplicates' depth, and its change plus WHOLE.
_OF_DUPLICATES = 1 << (2 * WHOLE).bit_length()
_PLACE_SHIFT = _OF_DUPLICATES.bit_length()


class Runs(NamedTuple):
    """Run r goes from edges[r] up to edges[r + 1] on the axis. Depths are in weights; an empty run's mean nothing."""

    edges: Int64s
    depths: Int64s
    duplicates: Int64s  # the depth that they would add
    areas: Int64s  # by edge: the sum of the depth from the first edge up to it
    size: int


@portable
def event(place: int, change: int, of_duplicates: bool) -> int:
    """The change is at most WHOLE, up or down."""
    return (place << _PLACE_SHIFT) | (_OF_DUPLICATES if of_duplicates else 0) | (WHOLE + change)


@kernel(grain=1 << 15)
def _emit(block: int, blocks: Blocks, begin: int, end: int, events: Int64s) -> None:
    """Write a block's two events, cut to the stretch from `begin` up to `end`."""
    weight, duplicate = blocks.weight[block], (blocks.traits[block] & DUPLICATE) != 0
    events[2 * block] = event(min(max(blocks.start[block], begin), end), weight, duplicate)
    events[2 * block + 1] = event(min(blocks.end[block], end), -weight, duplicate)


@kernel(grain=1 << 16)
def _change(row: int, events: Int64s, changes: Int64s, duplicate_changes: Int64s) -> None:
    change = (events[row] & (_OF_DUPLICATES - 1)) - WHOLE
    duplicate_changes[row] = change if events[row] & _OF_DUPLICATES else 0
    changes[row] = 0 if events[row] & _OF_DUPLICATES else change


@kernel(grain=1 << 16)
def _measure(run: int, events: Int64s, begin: int, end: int, runs: Runs) -> None:
    """Run r ends at event r. Give each run its edge and its own area."""
    low = events[run - 1] >> _PLACE_SHIFT if run else begin
    high = events[run] >> _PLACE_SHIFT if run < runs.size - 1 else end
    runs.edges[run], runs.areas[run] = low, runs.depths[run] * (high - low)
    if run == runs.size - 1:
        runs.edges[run + 1] = end


@portable
def area_up_to(runs: Runs, place: int) -> int:
    place = min(max(place, runs.edges[0]), runs.edges[runs.size])
    run = upper_bound(runs.edges, 1, runs.size, place) - 1
    return runs.areas[run] + runs.depths[run] * (place - runs.edges[run])


def runs_between(backend: Backend, blocks: Blocks, corrections: Int64s, begin: int, end: int) -> Runs:
    """Take blocks that end after `begin`, and any further events from there to `end`. Return the runs between."""
    count = len(blocks.start)
    events = backend.empty(2 * count + len(corrections), np.int64)
    _emit(backend, count, blocks, begin, end, events)
    events[2 * count :] = corrections
    if len(events):
        events.sort()
    size, changes = len(events) + 1, [backend.empty(len(events), np.int64) for _ in range(2)]
    _change(backend, len(events), events, *changes)
    depths, duplicates = (backend.offsets(column)[0] for column in changes)
    runs = Runs(backend.empty(size + 1, np.int64), depths, duplicates, backend.empty(size, np.int64), size)
    _measure(backend, size, events, begin, end, runs)
    return runs._replace(areas=backend.offsets(runs.areas)[0])
