"""Trace alignments back from their ends.

A score bounds the gaps of its alignment, so only a band around the end's diagonal is filled again. The columns go in
blocks: one pass keeps the border between each two, and then each block's moves are made when the path reaches it.
Among equal paths the trace takes a pair of letters, then a deletion, then an insertion, so gaps lie leftmost.
"""

from typing import NamedTuple

from pygpu.align.engine.arrays import Paths, Task
from pygpu.align.engine.ends import from_end
from pygpu.align.engine.int32_banded import (
    ACROSS,
    ACROSS_GOES_ON,
    DIAGONAL,
    DOWN,
    DOWN_GOES_ON,
    SEGMENT,
    SOURCE,
    STARTS,
    Room,
    Window,
    fill_strip,
    first_row,
    segment_size,
    window_of,
)
from pygpu.align.engine.params import GLOBAL, LOCAL, TABLE_ROW, Rules, edge_score
from pygpu.runtime.device.subwarps import subwarp_size, subwarp_sync
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int32s, Int64s, UInt32s, inlined, kernel, portable

BLOCK = SEGMENT * WARP
_MATCH, _INSERTION, _DELETION = range(3)


class Traces(NamedTuple):
    """A pair's scratch has its operations, last first, then its borders, then a block's moves."""

    task: Task
    rules: Rules
    band: int
    ends: Int64s
    paths: Paths  # but for the CIGARs
    operations: Int32s  # how many each pair has


@portable
def _most_gapped(rules: Rules, score: int, own: int, other: int) -> int:
    """Bound how many of one sequence's letters face gaps, given the two lengths."""
    spare = max(0, rules.highest * own - score - rules.gap_open) // max(1, rules.highest + rules.gap_extend)
    if rules.gap_extend:
        return min(own, spare, max(0, rules.highest * other - score - rules.gap_open) // rules.gap_extend)
    return min(own, spare) if rules.highest else own


@portable
def _window(traces: Traces, pair: int) -> tuple[Window, int]:
    """Return a window that holds every best path to the end, and the most operations of one."""
    whole = window_of(traces.task, pair, traces.band)
    score, row, column = from_end(traces.ends[pair])
    inserted = _most_gapped(traces.rules, score, column + 1, row + 1)
    deleted = _most_gapped(traces.rules, score, row + 1, column + 1)
    low, high = max(whole.low, row - column - deleted), min(whole.high, row - column + inserted)
    most = min(2 * (inserted + deleted) + 1, row + column + 2)
    return Window(whole.query_start, column + 1, whole.target_start, row + 1, low, high), most


@kernel(grain=256)
def plan(pair: int, traces: Traces, sizes: Int64s) -> None:
    """Finish the pairs that have no gap, and size the scratch of the others."""
    task, rules, paths = traces.task, traces.rules, traces.paths
    window, most = _window(traces, pair)
    rest, row, column = from_end(traces.ends[pair])
    paths.score[pair], paths.target_end[pair], paths.query_end[pair] = rest, row + 1, column + 1
    while min(row, column) >= 0 and (rest > 0 or rules.mode != LOCAL):
        letters = (
            TABLE_ROW * task.targets.codes[window.target_start + row] + task.queries.codes[window.query_start + column]
        )
        rest, row, column = rest - rules.table[letters] + rules.gap_open + rules.gap_extend, row - 1, column - 1
    paths.target_start[pair], paths.query_start[pair] = row + 1, column + 1
    traces.operations[pair], sizes[pair] = row + 1 < window.rows, 0
    if rest or edge_score(rules, max(row, column)):
        segments = min(BLOCK, window.columns + SEGMENT - 1) // SEGMENT
        sizes[pair] = most + (window.columns // BLOCK + 2 + segments) * segment_size(window)


@portable
def _append(scratch: Int32s, at: int, last: int, kind: int, length: int) -> tuple[int, int]:
    """The last operation is held back until one of another kind comes."""
    if not length or kind == (last & 15) or not last:
        return at, (((last >> 4) + length) << 4) | kind if length else last
    scratch[at] = last
    return at + 1, (length << 4) | kind


@inlined
def _trace(pair: int, traces: Traces, scratch: Int32s, start: int) -> None:
    """All of a team's members walk the path, and write the same."""
    window, most = _window(traces, pair)
    size, width, final = segment_size(window), SEGMENT * subwarp_size(), (window.columns - 1) // BLOCK
    borders = start + most  # the one that enters each block. The first block has none, so its place is for any strip
    moves = borders + (window.columns // BLOCK + 2) * size
    row, column, gap, at, last = window.rows - 1, window.columns - 1, STARTS, start, 0
    for visit in range(2 * final + 1):
        block = min(visit, 2 * final - visit)
        for strip in range(block * BLOCK, min(column + 1, (block + 1) * BLOCK), width):
            source = borders + size * block * (strip % BLOCK == 0)
            sink = borders + size * (block + 1) * ((strip + width) % BLOCK == 0)
            room = Room(scratch, source, sink, moves + strip % BLOCK // SEGMENT * size)
            fill_strip(traces.task, traces.rules, window, strip, room, True)
        subwarp_sync()
        while visit >= final and column >= block * BLOCK and row >= 0:
            place = moves + column % BLOCK // SEGMENT * size + 2 * (row - first_row(window, column & -SEGMENT))
            move = scratch[place + ((column >> 3) & 1)] >> (4 * (column & 7))
            goes_on = (gap == DOWN and move & DOWN_GOES_ON) or (gap == ACROSS and move & ACROSS_GOES_ON)
            gap = gap if goes_on else move & SOURCE
            if gap == STARTS:
                break
            at, last = _append(
                scratch, at, last, _MATCH if gap == DIAGONAL else _DELETION if gap == DOWN else _INSERTION, 1
            )
            row, column = row - (gap != ACROSS), column - (gap != DOWN)
        if visit >= final and (row < 0 or column >= block * BLOCK):
            break
    if traces.rules.mode == GLOBAL:
        at, last = _append(scratch, at, last, _DELETION if row >= 0 else _INSERTION, row + column + 2)
        row = column = -1
    scratch[at], traces.operations[pair] = last, at + 1 - start
    traces.paths.target_start[pair], traces.paths.query_start[pair] = row + 1, column + 1


@kernel(grain=1)
def trace_alone(item: int, traces: Traces, pairs: Int64s, places: Int64s, scratch: Int32s) -> None:
    _trace(pairs[item], traces, scratch, places[item])


@kernel(subwarp=WARP, width=WARP, only="cuda")
def trace_in_team(item: int, traces: Traces, pairs: Int64s, places: Int64s, scratch: Int32s) -> None:
    _trace(pairs[item], traces, scratch, places[item])


@kernel()
def gather_cigar(
    item: int, paths: Paths, first: int, sizes: Int64s, places: Int64s, scratch: Int32s, offsets: Int64s, cigar: UInt32s
) -> None:
    pair, count = first + item, offsets[item + 1] - offsets[item]
    for number in range(count):
        ungapped = ((paths.query_end[pair] - paths.query_start[pair]) << 4) | _MATCH
        cigar[offsets[item] + number] = scratch[places[item] + count - 1 - number] if sizes[pair] else ungapped
