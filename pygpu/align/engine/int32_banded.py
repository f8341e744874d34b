"""The recurrence in 32 bits, within a band, for one pair at a time.

A team takes the columns a strip at a time. Each member keeps a segment of them in registers, and works a row behind the
member before. A border holds the cell and the gap that leave each of a column's rows in the band.
"""

from typing import NamedTuple

from pygpu.align.engine.arrays import Task, pair_stretches
from pygpu.align.engine.ends import NO_END, as_end, end_on_edge
from pygpu.align.engine.params import GLOBAL, LOCAL, PAD, TABLE_ROW, Rules, edge_score
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.simd import add_max, max3
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import subwarp_max, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP, shuffle_up
from pygpu.runtime.kernels import Int32s, Int64s, inlined, kernel, portable

SEGMENT = 16
NO_BAND = LONGEST_SEQUENCE
# A cell's move has four bits: where its score came from, and whether each gap that leaves it was already open.
STARTS, DIAGONAL, DOWN, ACROSS = range(4)
SOURCE, DOWN_GOES_ON, ACROSS_GOES_ON = 3, 4, 8
_OUTSIDE = -100_000_000  # below every score, and SEGMENT times it has 32 bits


class Window(NamedTuple):
    """The cells whose row - column is from `low` to `high`, in the matrix's first rows and columns."""

    query_start: int
    columns: int
    target_start: int
    rows: int
    low: int
    high: int


class Room(NamedTuple):
    """Where a strip reads its border and writes the next, and where its first segment's moves go."""

    scratch: Int32s
    source: int
    sink: int
    moves: int


@portable
def window_of(task: Task, pair: int, band: int) -> Window:
    query_start, columns, target_start, rows = pair_stretches(task, pair)
    low, high = max(-columns, min(0, rows - columns) - band), min(rows, max(0, rows - columns) + band)
    return Window(query_start, columns, target_start, rows, low, high)


@portable
def first_row(window: Window, column: int) -> int:
    return max(0, column + window.low)


@portable
def segment_size(window: Window) -> int:
    """Return the words of a segment's moves, two for each of its rows in the band. A border takes no more."""
    return 2 * min(window.rows, window.high - window.low + SEGMENT)


@portable
def _edge(rules: Rules, window: Window, row: int, column: int) -> int:
    on_edge = min(row, column) < 0 and window.low <= row - column <= window.high
    return int32(edge_score(rules, max(row, column)) if on_edge else _OUTSIDE)


@portable
def _from_border(rules: Rules, window: Window, room: Room, row: int, column: int) -> tuple[int, int]:
    if min(row, column) >= 0 and row < window.rows and window.low <= row - column <= window.high:
        at = room.source + 2 * (row - first_row(window, column))
        return int32(room.scratch[at]), int32(room.scratch[at + 1])
    cell = _edge(rules, window, row, column)
    return cell, int32(cell - rules.gap_open - rules.gap_extend)


@portable
def _columns_between(first: int, last: int) -> int:
    """Return a bit for each of these that a segment has."""
    return uint32(~(-1 << min(SEGMENT, max(0, last + 1))) & (-1 << min(SEGMENT, max(0, first))))


@inlined
def fill_strip(task: Task, rules: Rules, window: Window, strip: int, room: Room, traced: bool) -> int:
    """Fill the columns from `strip` on. Keep their moves, or else return the best end among the member's."""
    first, last = strip + SEGMENT * thread_rank(), strip + SEGMENT * subwarp_size() - 1
    top, bottom = first_row(window, strip), min(window.rows, last + window.high + 1)
    opening, extension = int32(-rules.gap_open - rules.gap_extend), int32(-rules.gap_extend)
    floor, outside = int32(0 if rules.mode == LOCAL else _OUTSIDE), int32(_OUTSIDE)
    codes, above, down, moves = stack(floor, SEGMENT), stack(floor, SEGMENT), stack(floor, SEGMENT), stack(floor, 2)
    for column in range(SEGMENT):
        codes[column] = (
            task.queries.codes[window.query_start + first + column] if first + column < window.columns else PAD
        )
        above[column] = _edge(rules, window, top - 1, first + column)
        down[column] = above[column] + opening
    subwarp_sync()
    corner, left, across = _edge(rules, window, top - 1, first - 1), outside, outside
    if thread_rank() == 0:
        corner = _from_border(rules, window, room, top - 1, strip - 1)[0]
        left, across = _from_border(rules, window, room, top, strip - 1)
    end, final = NO_END, window.columns - 1 - first
    for row in range(top - thread_rank(), bottom + subwarp_size() - 1 - thread_rank()):
        next_left, next_across = left, across
        if thread_rank() == 0:
            next_left, next_across = _from_border(rules, window, room, row + 1, strip - 1)
        if top <= row < bottom:
            inside = _columns_between(row - first - window.high, min(final, row - first - window.low))
            may_end = inside
            if rules.mode != LOCAL and (rules.mode == GLOBAL or row < window.rows - 1):
                may_end &= _columns_between(final, final if rules.mode != GLOBAL or row == window.rows - 1 else -1)
            table_row = uint32(TABLE_ROW * task.targets.codes[window.target_start + row])
            diagonal, corner, best, moves[0], moves[1] = corner, left, int32(SEGMENT * _OUTSIDE), 0, 0
            for column in range(SEGMENT):
                entering = int32(diagonal + opening + rules.table[uint32(table_row + codes[column])])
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
                    move |= (DOWN_GOES_ON * (int32(down[column]) != opened)) | (ACROSS_GOES_ON * (across != opened))
                    moves[column >> 3] |= move << (4 * (column & 7))
                elif uint32(may_end & (1 << column)):
                    best = max(best, int32(SEGMENT * left + SEGMENT - 1 - column))
            if traced and inside:
                at = room.moves + thread_rank() * segment_size(window) + 2 * (row - first_row(window, first))
                room.scratch[at], room.scratch[at + 1] = moves[0], moves[1]
            if may_end and not traced:
                end = max(end, as_end(best // SEGMENT, row, first + SEGMENT - 1 - best % SEGMENT))
            if thread_rank() == subwarp_size() - 1 and inside >> (SEGMENT - 1):
                at = room.sink + 2 * (row - first_row(window, last))
                room.scratch[at], room.scratch[at + 1] = left, across
        if subwarp_size() > 1:
            left, across = shuffle_up(left, 1), shuffle_up(across, 1)
        if thread_rank() == 0:
            left, across = next_left, next_across
    return end


@inlined
def _locate(pair: int, task: Task, rules: Rules, band: int, room: Room, ends: Int64s) -> None:
    window = window_of(task, pair, band)
    end = end_on_edge(rules, window.rows, window.columns)
    for strip in range(0, window.columns, SEGMENT * subwarp_size()):
        end = max(end, fill_strip(task, rules, window, strip, room, False))
    ends[pair] = subwarp_max(end)


@kernel(grain=1)
def locate_alone(
    item: int, task: Task, rules: Rules, bands: Int64s, pairs: Int64s, places: Int64s, scratch: Int32s, ends: Int64s
) -> None:
    _locate(pairs[item], task, rules, bands[item], Room(scratch, places[item], places[item], 0), ends)


@kernel(subwarp=WARP, width=WARP, only="cuda")
def locate_in_team(
    item: int, task: Task, rules: Rules, bands: Int64s, pairs: Int64s, places: Int64s, scratch: Int32s, ends: Int64s
) -> None:
    _locate(pairs[item], task, rules, bands[item], Room(scratch, places[item], places[item], 0), ends)
