"""Traceback: from each alignment's end to its start and its CIGAR, in bounded memory.

A score bounds the gaps of its alignment, so only a band around the end's diagonal is filled again. The columns go in
blocks, with checkpoints: a forward pass keeps the border between each two blocks, and a block's moves are recomputed
when the path reaches it. Among equal paths the traceback takes a pair of letters, then a deletion, then an insertion,
so gaps are left-aligned.
"""

from typing import NamedTuple

from pygpu.align.engine.arrays import PairBatch, Paths
from pygpu.align.engine.ends import unpack_end
from pygpu.align.engine.int32_banded import (
    ACROSS,
    ACROSS_EXTENDS,
    DIAGONAL,
    DOWN,
    DOWN_EXTENDS,
    SEGMENT,
    SOURCE,
    STARTS,
    BandWindow,
    TileScratch,
    fill_tile,
    first_row,
    segment_size,
    window_of,
)
from pygpu.align.engine.params import GLOBAL, LOCAL, TABLE_ROW, DpParams, edge_score
from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.runtime.device.subwarps import subwarp_size, subwarp_sync
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int32s, Int64s, UInt32s, inlined, kernel, portable

BLOCK = SEGMENT * WARP


class Traces(NamedTuple):
    """A pair's scratch has its CIGAR operations, last first, then its borders, then a block's moves."""

    batch: PairBatch
    params: DpParams
    band: int
    ends: Int64s
    paths: Paths  # filled in here, except for the CIGARs
    operations: Int32s  # how many each pair has


@portable
def _most_gapped(params: DpParams, score: int, own: int, other: int) -> int:
    """Bound how many of one sequence's letters face gaps, given the two lengths."""
    spare = max(0, params.highest * own - score - params.gap_open) // max(1, params.highest + params.gap_extend)
    if params.gap_extend:
        return min(own, spare, max(0, params.highest * other - score - params.gap_open) // params.gap_extend)
    return min(own, spare) if params.highest else own


@portable
def _window(traces: Traces, pair: int) -> tuple[BandWindow, int]:
    """Return a window that holds every best path to the end, and the most operations of one."""
    whole = window_of(traces.batch, pair, traces.band)
    score, row, column = unpack_end(traces.ends[pair])
    inserted = _most_gapped(traces.params, score, column + 1, row + 1)
    deleted = _most_gapped(traces.params, score, row + 1, column + 1)
    low, high = max(whole.low, row - column - deleted), min(whole.high, row - column + inserted)
    most = min(2 * (inserted + deleted) + 1, row + column + 2)
    return BandWindow(whole.query_start, column + 1, whole.target_start, row + 1, low, high), most


@kernel(grain=256)
def plan_traces(pair: int, traces: Traces, sizes: Int64s) -> None:
    """Write a pair's score and end, and walk back along the diagonal.

    If that accounts for the whole score, the alignment has no gap and is finished, and its size is 0. Otherwise `sizes`
    gets the words of scratch that its traceback needs.
    """
    batch, params, paths = traces.batch, traces.params, traces.paths
    window, most = _window(traces, pair)
    rest, row, column = unpack_end(traces.ends[pair])
    paths.score[pair], paths.target_end[pair], paths.query_end[pair] = rest, row + 1, column + 1
    while min(row, column) >= 0 and (rest > 0 or params.mode != LOCAL):
        letters = (
            TABLE_ROW * batch.targets.codes[window.target_start + row]
            + batch.queries.codes[window.query_start + column]
        )
        rest, row, column = rest - params.table[letters] + params.gap_open + params.gap_extend, row - 1, column - 1
    paths.target_start[pair], paths.query_start[pair] = row + 1, column + 1
    traces.operations[pair], sizes[pair] = row + 1 < window.rows, 0
    if rest or edge_score(params, max(row, column)):
        segments = min(BLOCK, window.columns + SEGMENT - 1) // SEGMENT
        sizes[pair] = most + (window.columns // BLOCK + 2 + segments) * segment_size(window)


@portable
def _append(scratch: Int32s, at: int, last: int, kind: int, length: int) -> tuple[int, int]:
    """Add to a CIGAR. Return the next place in the scratch, and the last operation.

    That operation is held back, and grows, until one of another kind comes.
    """
    if not length or kind == (last & 15) or not last:
        return at, (((last >> 4) + length) << 4) | kind if length else last
    scratch[at] = last
    return at + 1, (length << 4) | kind


@inlined
def _trace(pair: int, traces: Traces, scratch: Int32s, start: int) -> None:
    """Visit the blocks from first to last for their borders, and then back again along the path.

    Every thread of a sub-warp walks the path, and all write the same values.
    """
    window, most = _window(traces, pair)
    size, width, final = segment_size(window), SEGMENT * subwarp_size(), (window.columns - 1) // BLOCK
    # The border that enters each block. The first block has none, so its place serves between the tiles of any block.
    borders = start + most
    moves = borders + (window.columns // BLOCK + 2) * size
    row, column, gap, at, last = window.rows - 1, window.columns - 1, STARTS, start, 0
    for visit in range(2 * final + 1):
        block = min(visit, 2 * final - visit)
        for tile in range(block * BLOCK, min(column + 1, (block + 1) * BLOCK), width):
            source = borders + size * block * (tile % BLOCK == 0)
            sink = borders + size * (block + 1) * ((tile + width) % BLOCK == 0)
            room = TileScratch(scratch, source, sink, moves + tile % BLOCK // SEGMENT * size)
            fill_tile(traces.batch, traces.params, window, tile, room, True)
        subwarp_sync()
        while visit >= final and column >= block * BLOCK and row >= 0:
            place = moves + column % BLOCK // SEGMENT * size + 2 * (row - first_row(window, column & -SEGMENT))
            move = scratch[place + ((column >> 3) & 1)] >> (4 * (column & 7))
            extends = (gap == DOWN and move & DOWN_EXTENDS) or (gap == ACROSS and move & ACROSS_EXTENDS)
            gap = gap if extends else move & SOURCE
            if gap == STARTS:
                break
            at, last = _append(
                scratch, at, last, MATCH if gap == DIAGONAL else DELETION if gap == DOWN else INSERTION, 1
            )
            row, column = row - (gap != ACROSS), column - (gap != DOWN)
        if visit >= final and (row < 0 or column >= block * BLOCK):
            break
    if traces.params.mode == GLOBAL:
        at, last = _append(scratch, at, last, DELETION if row >= 0 else INSERTION, row + column + 2)
        row = column = -1
    scratch[at], traces.operations[pair] = last, at + 1 - start
    traces.paths.target_start[pair], traces.paths.query_start[pair] = row + 1, column + 1


@kernel(grain=1)
def trace_by_thread(item: int, traces: Traces, pairs: Int64s, places: Int64s, scratch: Int32s) -> None:
    """Write the start and the CIGAR operations of pair `pairs[item]`, whose scratch begins at `places[item]`."""
    _trace(pairs[item], traces, scratch, places[item])


@kernel(subwarp=WARP, width=WARP, only="cuda")
def trace_by_warp(item: int, traces: Traces, pairs: Int64s, places: Int64s, scratch: Int32s) -> None:
    """`trace_by_thread` with a whole warp, for a long query."""
    _trace(pairs[item], traces, scratch, places[item])


@kernel()
def gather_cigar(
    item: int, paths: Paths, first: int, sizes: Int64s, places: Int64s, scratch: Int32s, offsets: Int64s, cigar: UInt32s
) -> None:
    """Copy the operations of pair `first + item` from its scratch, in their order. An ungapped pair gets one M."""
    pair, count = first + item, offsets[item + 1] - offsets[item]
    for number in range(count):
        ungapped = ((paths.query_end[pair] - paths.query_start[pair]) << 4) | MATCH
        cigar[offsets[item] + number] = scratch[places[item] + count - 1 - number] if sizes[pair] else ungapped
