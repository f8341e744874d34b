"""The inner loop of inter_sequence.py: fill one tile of columns in 16 bits, with a pair in each SIMD element.

The scratch has PER_ROW SIMD values for each row: two that describe its target letters, and then the border. One more
row at the end is padding.
"""

from typing import Any, NamedTuple

from pygpu.align.engine.ends import pack_end
from pygpu.align.engine.int16_recurrence import LARGEST, advance
from pygpu.align.engine.params import GLOBAL, LOCAL, SEMIGLOBAL, DpParams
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


class KernelVariant(NamedTuple):
    """Compile-time constants of a kernel."""

    of_bases: bool  # match and mismatch scores, with no table
    locate: bool  # if not, the mode is local and only the score is found
    segment: int  # columns


class Segment(NamedTuple):
    """A thread's columns: arrays of SIMD values."""

    letters: Any  # the query's, in the block's shared memory: see `letter_index`
    above: Any  # the cells of the row before
    down: Any
    end_row: Any  # the cells of the best row so far in local mode, and of the last row otherwise
    end_offset: Any  # added to a cell: its score where an alignment may end in any row, and elsewhere 0 or less


class Tile(NamedTuple):
    used: int  # columns of a segment
    scratch: Any
    rows: int
    border_rows: int  # for which this thread writes the border: all for a tile's last thread, or none
    opening_twice: int
    extension_twice: int
    target_lengths: Any


@portable
def letter_index(column: int, zero: Any) -> int:
    """Return a column's place in `Segment.letters`. Columns go in fours, and the threads' fours are interleaved."""
    return 4 * ((column >> 2) * (THREADS if simd_width(zero) == 2 else 1) + block_thread()) + (column & 3)


@portable
def match_and_mismatch(params: DpParams) -> tuple[int, int]:
    """Return their scores as `DpParams.table` would hold them."""
    return params.highest + params.gap_open + params.gap_extend, params.lowest + params.gap_open + params.gap_extend


@portable
def _add_substitution(params: DpParams, variant: KernelVariant, diagonal: Any, letters: Any, row: Any) -> Any:
    if variant.of_bases:
        match, mismatch = match_and_mismatch(params)
        return add(diagonal, base_scores(letters, row[0], row[1], match, mismatch))
    return add(diagonal, look_up(params.table, add(letters, row[0])))


@inlined
def _step(params: DpParams, variant: KernelVariant, own: Segment, tile: Tile, steps: int, state: Any) -> Any:
    """Compute one row of the thread's segment, and pass its last cell and gap to the next thread."""
    row, this_row, corner, left, across, best, best_row = state
    next_row = load_four(tile.scratch, PER_ROW * uint32(min(uint32(row + 1), tile.rows)))
    left, across = left if thread_rank() else this_row[2], across if thread_rank() else this_row[3]
    if not variant.locate or uint32(row) < tile.rows:  # rows of padding raise no local score
        row_best = zero = broadcast(best, 0)
        # The shift adds 0, but keeps the compiler from holding the letters in registers.
        first = uint32(letter_index(0, zero) + (steps >> 31))
        letters = load_four(own.letters, first)
        entering, corner = _add_substitution(params, variant, corner, letters[0], this_row), left
        for column in range(variant.segment):
            if (STOPS >> column) & 1 and column >= tile.used:
                break
            diagonal, ahead = entering, column + 1
            if ahead < variant.segment:  # computed early, so that the new cell can take the register of the one above
                if (ahead & 3) == 0:
                    letters = load_four(own.letters, first + letter_index(ahead, zero) - letter_index(0, zero))
                entering = _add_substitution(params, variant, own.above[column], letters[ahead & 3], this_row)
            if ahead & 1 and not variant.locate:
                best = max3(best, diagonal, entering)
            left, across, own.down[column] = advance(
                diagonal, across, own.down[column], tile.opening_twice, tile.extension_twice
            )
            own.above[column] = left
            if variant.locate:
                row_best = add_max(left, own.end_offset[column], row_best)
        if variant.locate:
            here = broadcast(zero, row)
            row_best = if_greater(tile.target_lengths, here, row_best, zero)
            new, old = (row_best, best) if params.mode == LOCAL else (tile.target_lengths, here)
            for column in range(variant.segment):
                own.end_row[column] = if_greater(new, old, own.above[column], own.end_row[column])
            best_row, best = if_greater(row_best, best, here, best_row), max3(best, row_best, row_best)
    if uint32(row) < tile.border_rows:
        tile.scratch[PER_ROW * uint32(row) + 2], tile.scratch[PER_ROW * uint32(row) + 3] = left, across
    return int32(row + 1), next_row, corner, shuffle_up(left, 1), shuffle_up(across, 1), best, best_row


@inlined
def fill(params: DpParams, variant: KernelVariant, own: Segment, tile: Tile, corner: Any) -> tuple[Any, Any]:
    """Run the wavefront down a tile. Return the thread's best scores where any row may be the end, and their rows."""
    zero, row, steps = broadcast(corner, 0), int32(-thread_rank()), int32(warp_max(tile.rows) + subwarp_size() - 1)
    state = row, load_four(tile.scratch, PER_ROW * min(uint32(row), tile.rows)), corner, corner, corner, zero, zero
    while steps > 0:
        steps = int32(steps - 1)
        state = _step(params, variant, own, tile, steps, state)
    return state[5], state[6]


@inlined
def best_end(
    params: DpParams, variant: KernelVariant, own: Segment, element: int, first: int, last_cell: Any, filled: Any
) -> int:
    """Return the best end of one element's pair within a segment that starts at column `first`, packed.

    `last_cell` is the pair's last row and column, and `filled` is the result of `fill`.
    """
    top, final, row = int32(-LARGEST << 5), last_cell[1] - first, get_element(filled[1], element)
    for column in range(variant.segment):
        if column == final or (column < final and params.mode != GLOBAL):
            top = max(top, int32((get_element(own.end_row[column], element) << 5) | (31 - column)))
    score, column = (top >> 5) + params.gap_open + params.gap_extend, first + 31 - (top & 31)
    end = pack_end(score, row if params.mode == LOCAL else last_cell[0], column)
    if params.mode == SEMIGLOBAL and final < variant.segment:
        return max(end, pack_end(get_element(filled[0], element), row, last_cell[1]))
    return end
