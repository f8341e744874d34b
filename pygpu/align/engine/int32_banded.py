"""Gotoh's recurrence for affine gaps in 32 bits, within a band, for one pair at a time.

A thread or a warp takes the columns one tile at a time. The border holds only the rows that are in the band. This
serves pairs whose scores overflow 16 bits, a band that the user gives, and the traceback.
"""

from typing import NamedTuple

from pygpu.align.engine.arrays import PairBatch, pair_spans
from pygpu.align.engine.ends import NO_END, end_on_edge, pack_end
from pygpu.align.engine.params import GLOBAL, LOCAL, PAD, TABLE_ROW, DpParams, edge_score
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.simd import add_max, max3
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import subwarp_max, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP, shuffle_up
from pygpu.runtime.kernels import Int32s, Int64s, inlined, kernel, portable

SEGMENT = 16
NO_BAND = LONGEST_SEQUENCE
# A cell's traceback move has four bits: two for where its score came from (SOURCE masks them), and one for each gap
# that leaves it, set if that gap extends an earlier one.
STARTS, DIAGONAL, DOWN, ACROSS = range(4)
SOURCE, DOWN_EXTENDS, ACROSS_EXTENDS = 3, 4, 8
_OUTSIDE = -100_000_000  # below every score, and SEGMENT times it fits 32 bits


class BandWindow(NamedTuple):
    """A band: the cells whose row - column is from `low` to `high`, in the matrix's first `rows` and `columns`."""

    query_start: int
    columns: int
    target_start: int
    rows: int
    low: int
    high: int


class TileScratch(NamedTuple):
    """Places in `scratch`: the border that a tile reads, the one that it writes, and its first segment's moves."""

    scratch: Int32s
    source: int
    sink: int
    moves: int


@portable
def window_of(batch: PairBatch, pair: int, band: int) -> BandWindow:
    query_start, columns, target_start, rows = pair_spans(batch, pair)
    low, high = max(-columns, min(0, rows - columns) - band), min(rows, max(0, rows - columns) + band)
    return BandWindow(query_start, columns, target_start, rows, low, high)


@portable
def first_row(window: BandWindow, column: int) -> int:
    """Return a column's first row in the band."""
    return max(0, column + window.low)


@portable
def segment_size(window: BandWindow) -> int:
    """Return the words of a segment's moves, two for each of its rows in the band. A border takes no more."""
    return 2 * min(window.rows, window.high - window.low + SEGMENT)


@portable
def _edge(params: DpParams, window: BandWindow, row: int, column: int) -> int:
    on_edge = min(row, column) < 0 and window.low <= row - column <= window.high
    return int32(edge_score(params, max(row, column)) if on_edge else _OUTSIDE)


@portable
def _from_border(params: DpParams, window: BandWindow, room: TileScratch, row: int, column: int) -> tuple[int, int]:
    """Return the cell at this row and column, just left of a tile, and the `across` gap that leaves it."""
    if min(row, column) >= 0 and row < window.rows and window.low <= row - column <= window.high:
        at = room.source + 2 * (row - first_row(window, column))
        return int32(room.scratch[at]), int32(room.scratch[at + 1])
    cell = _edge(params, window, row, column)
    return cell, int32(cell - params.gap_open - params.gap_extend)


@portable
def _columns_between(first: int, last: int) -> int:
    """Return a mask with a bit for each of a segment's columns from `first` to `last`, inclusive."""
    return uint32(~(-1 << min(SEGMENT, max(0, last + 1))) & (-1 << min(SEGMENT, max(0, first))))


@inlined
def fill_tile(
    batch: PairBatch, params: DpParams, window: BandWindow, tile: int, room: TileScratch, traced: bool
) -> int:
    """Fill the tile that starts at column `tile`.

    If `traced`, store each cell's move, eight to a word. Among equal scores the move is STARTS, then DIAGONAL, then
    DOWN. Otherwise return the best end in this thread's segment, packed.
    """
    first, last = tile + SEGMENT * thread_rank(), tile + SEGMENT * subwarp_size() - 1
    top, bottom = first_row(window, tile), min(window.rows, last + window.high + 1)
    opening, extension = int32(-params.gap_open - params.gap_extend), int32(-params.gap_extend)
    floor, outside = int32(0 if params.mode == LOCAL else _OUTSIDE), int32(_OUTSIDE)
    codes, above, down, moves = stack(floor, SEGMENT), stack(floor, SEGMENT), stack(floor, SEGMENT), stack(floor, 2)
    for column in range(SEGMENT):
        codes[column] = (
            batch.queries.codes[window.query_start + first + column] if first + column < window.columns else PAD
        )
        above[column] = _edge(params, window, top - 1, first + column)
        down[column] = above[column] + opening
    subwarp_sync()
    corner, left, across = _edge(params, window, top - 1, first - 1), outside, outside
    if thread_rank() == 0:
        corner = _from_border(params, window, room, top - 1, tile - 1)[0]
        left, across = _from_border(params, window, room, top, tile - 1)
    end, final = NO_END, window.columns - 1 - first
    for row in range(top - thread_rank(), bottom + subwarp_size() - 1 - thread_rank()):
        next_left, next_across = left, across
        if thread_rank() == 0:
            next_left, next_across = _from_border(params, window, room, row + 1, tile - 1)
        if top <= row < bottom:
            inside = _columns_between(row - first - window.high, min(final, row - first - window.low))
            may_end = inside
            if params.mode != LOCAL and (params.mode == GLOBAL or row < window.rows - 1):
                may_end &= _columns_between(final, final if params.mode != GLOBAL or row == window.rows - 1 else -1)
            table_row = uint32(TABLE_ROW * batch.targets.codes[window.target_start + row])
            diagonal, corner, best, moves[0], moves[1] = corner, left, int32(SEGMENT * _OUTSIDE), 0, 0
            for column in range(SEGMENT):
                entering = int32(diagonal + opening + params.table[uint32(table_row + codes[column])])
                diagonal, from_above = int32(above[column]), int32(down[column])
                cell = max3(entering, across, max(from_above, floor))
                left = cell if uint32(inside & (1 << column)) else outside
                opened = int32(left + opening)
                above[column], down[column] = left, add_max(from_above, extension, opened)
                across = add_max(across, extension, opened)
                if traced:
                    move = DOWN if cell == from_above else ACROSS
                    move = DIAGONAL if cell == entering else move
                    move = STARTS if cell == floor else move
                    move |= (DOWN_EXTENDS * (int32(down[column]) != opened)) | (ACROSS_EXTENDS * (across != opened))
                    moves[column >> 3] |= move << (4 * (column & 7))
                elif uint32(may_end & (1 << column)):
                    best = max(best, int32(SEGMENT * left + SEGMENT - 1 - column))
            if traced and inside:
                at = room.moves + thread_rank() * segment_size(window) + 2 * (row - first_row(window, first))
                room.scratch[at], room.scratch[at + 1] = moves[0], moves[1]
            if may_end and not traced:
                end = max(end, pack_end(best // SEGMENT, row, first + SEGMENT - 1 - best % SEGMENT))
            if thread_rank() == subwarp_size() - 1 and inside >> (SEGMENT - 1):
                at = room.sink + 2 * (row - first_row(window, last))
                room.scratch[at], room.scratch[at + 1] = left, across
        if subwarp_size() > 1:
            left, across = shuffle_up(left, 1), shuffle_up(across, 1)
        if thread_rank() == 0:
            left, across = next_left, next_across
    return end


@inlined
def _locate(pair: int, batch: PairBatch, params: DpParams, band: int, room: TileScratch, ends: Int64s) -> None:
    window = window_of(batch, pair, band)
    end = end_on_edge(params, window.rows, window.columns)
    for tile in range(0, window.columns, SEGMENT * subwarp_size()):
        end = max(end, fill_tile(batch, params, window, tile, room, False))
    ends[pair] = subwarp_max(end)


@kernel(grain=1)
def locate_by_thread(
    item: int,
    batch: PairBatch,
    params: DpParams,
    bands: Int64s,
    pairs: Int64s,
    places: Int64s,
    scratch: Int32s,
    ends: Int64s,
) -> None:
    """Write the best end of pair `pairs[item]` within `bands[item]`. Its border is in `scratch` at `places[item]`."""
    _locate(pairs[item], batch, params, bands[item], TileScratch(scratch, places[item], places[item], 0), ends)


@kernel(subwarp=WARP, width=WARP, only="cuda")
def locate_by_warp(
    item: int,
    batch: PairBatch,
    params: DpParams,
    bands: Int64s,
    pairs: Int64s,
    places: Int64s,
    scratch: Int32s,
    ends: Int64s,
) -> None:
    """`locate_by_thread` with a whole warp, for a long query."""
    _locate(pairs[item], batch, params, bands[item], TileScratch(scratch, places[item], places[item], 0), ends)
