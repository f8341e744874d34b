"""Fill a tile of columns in 16 bits, with a pair in each lane.

Each member of a team keeps a segment of the tile in registers, and works a row behind the member before. The scratch
has four values for each row: two for its letters, then the cell and the gap that leave the last tile. A last row pads.
"""

from typing import Any, NamedTuple

from pygpu.align.engine.ends import as_end
from pygpu.align.engine.int16_recurrence import LARGEST, advance
from pygpu.align.engine.params import GLOBAL, LOCAL, SEMIGLOBAL, Rules
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.blocks import block_thread
from pygpu.runtime.device.simd import add, add_max, broadcast, max3
from pygpu.runtime.device.simd_elements import base_scores, get_element, if_greater, look_up, simd_width
from pygpu.runtime.device.spans import load_four
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.device.warps import shuffle_up, warp_max
from pygpu.runtime.kernels import inlined, portable

THREADS = 128  # of a GPU's block
PER_ROW = 4
STOPS = (1 << 20) | (1 << 26) | (1 << 32) | (1 << 38)  # columns before which a segment may stop, to need less padding


class Kind(NamedTuple):
    """Constants of a kernel. Unless it is to `locate` them, the ends are local, and only their scores count."""

    of_bases: bool
    locate: bool
    segment: int


class Segment(NamedTuple):
    wanted: Any  # the letters, for the whole block: see `wanted_at`
    above: Any
    down: Any
    kept: Any  # the best row of a local alignment, and the last row of another
    barred: Any  # added to a cell, gives its score where an alignment may end in any row, and otherwise 0 or less


class Tile(NamedTuple):
    used: int  # columns of a segment
    scratch: Any
    rows: int
    kept_rows: int  # of which this member leaves the border
    opening_twice: int
    extension_twice: int
    heights: Any  # each pair's rows


@portable
def wanted_at(column: int, zero: Any) -> int:
    """A member's columns go in fours, and the threads' fours alternate."""
    return 4 * ((column >> 2) * (THREADS if simd_width(zero) == 2 else 1) + block_thread()) + (column & 3)


@portable
def paired_bases(rules: Rules) -> tuple[int, int]:
    """Return what a match and a mismatch add to a kept cell."""
    return rules.highest + rules.gap_open + rules.gap_extend, rules.lowest + rules.gap_open + rules.gap_extend


@portable
def _paired(rules: Rules, kind: Kind, diagonal: Any, wanted: Any, row: Any) -> Any:
    if kind.of_bases:
        match, mismatch = paired_bases(rules)
        return add(diagonal, base_scores(wanted, row[0], row[1], match, mismatch))
    return add(diagonal, look_up(rules.table, add(wanted, row[0])))


@inlined
def _step(rules: Rules, kind: Kind, own: Segment, tile: Tile, steps: int, state: Any) -> Any:
    row, this_row, corner, left, across, best, best_row = state
    next_row = load_four(tile.scratch, PER_ROW * uint32(min(uint32(row + 1), tile.rows)))
    left, across = left if thread_rank() else this_row[2], across if thread_rank() else this_row[3]
    if not kind.locate or uint32(row) < tile.rows:  # rows that pad raise no local score
        row_best = zero = broadcast(best, 0)
        first = uint32(wanted_at(0, zero) + (steps >> 31))  # which adds 0, but keeps the letters out of the registers
        wanted = load_four(own.wanted, first)
        entering, corner = _paired(rules, kind, corner, wanted[0], this_row), left
        for column in range(kind.segment):
            if (STOPS >> column) & 1 and column >= tile.used:
                break
            diagonal, ahead = entering, column + 1
            if ahead < kind.segment:  # ahead of time, so that the cell can take its register
                if (ahead & 3) == 0:
                    wanted = load_four(own.wanted, first + wanted_at(ahead, zero) - wanted_at(0, zero))
                entering = _paired(rules, kind, own.above[column], wanted[ahead & 3], this_row)
            if ahead & 1 and not kind.locate:
                best = max3(best, diagonal, entering)
            left, across, own.down[column] = advance(
                diagonal, across, own.down[column], tile.opening_twice, tile.extension_twice
            )
            own.above[column] = left
            if kind.locate:
                row_best = add_max(left, own.barred[column], row_best)
        if kind.locate:
            here = broadcast(zero, row)
            row_best = if_greater(tile.heights, here, row_best, zero)
            new, old = (row_best, best) if rules.mode == LOCAL else (tile.heights, here)
            for column in range(kind.segment):
                own.kept[column] = if_greater(new, old, own.above[column], own.kept[column])
            best_row, best = if_greater(row_best, best, here, best_row), max3(best, row_best, row_best)
    if uint32(row) < tile.kept_rows:
        tile.scratch[PER_ROW * uint32(row) + 2], tile.scratch[PER_ROW * uint32(row) + 3] = left, across
    return int32(row + 1), next_row, corner, shuffle_up(left, 1), shuffle_up(across, 1), best, best_row


@inlined
def fill(rules: Rules, kind: Kind, own: Segment, tile: Tile, corner: Any) -> tuple[Any, Any]:
    """Return the member's best scores where an alignment may end in any row, and their rows."""
    zero, row, steps = broadcast(corner, 0), int32(-thread_rank()), int32(warp_max(tile.rows) + subwarp_size() - 1)
    state = row, load_four(tile.scratch, PER_ROW * min(uint32(row), tile.rows)), corner, corner, corner, zero, zero
    while steps > 0:
        steps = int32(steps - 1)
        state = _step(rules, kind, own, tile, steps, state)
    return state[5], state[6]


@inlined
def best_end(rules: Rules, kind: Kind, own: Segment, lane: int, first: int, last_cell: Any, found: Any) -> int:
    """Of one pair, in a segment that starts at column `first`. `found` is what `fill` gave."""
    top, final, row = int32(-LARGEST << 5), last_cell[1] - first, get_element(found[1], lane)
    for column in range(kind.segment):
        if column == final or (column < final and rules.mode != GLOBAL):
            top = max(top, int32((get_element(own.kept[column], lane) << 5) | (31 - column)))
    score, column = (top >> 5) + rules.gap_open + rules.gap_extend, first + 31 - (top & 31)
    end = as_end(score, row if rules.mode == LOCAL else last_cell[0], column)
    if rules.mode == SEMIGLOBAL and final < kind.segment:
        return max(end, as_end(get_element(found[0], lane), row, last_cell[1]))
    return end
