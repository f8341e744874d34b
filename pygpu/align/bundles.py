"""Find where alignments end, in 16 bits, with a pair in each lane.

A bundle is a pair for each lane, padded to the longest. A team takes its columns a tile at a time. Each member keeps a
segment of them in registers, and works a row behind the member before. The scratch has three values for each row: its
letters, and the cell and the gap that leave the last tile.
"""

from typing import Any, NamedTuple

from pygpu.align.packed import LARGEST, advance, gaps_of, least_bias, safe_score
from pygpu.align.rules import (
    GLOBAL,
    LOCAL,
    OVERFLOWED,
    PAD,
    SEMIGLOBAL,
    TABLE_ROW,
    Rules,
    Task,
    as_end,
    edge_score,
    pair_stretches,
)
from pygpu.runtime.atomics import raise_to
from pygpu.runtime.bits import int32, uint32
from pygpu.runtime.kernels import Int16s, Int64s, inlined, kernel, portable
from pygpu.runtime.lane_access import (
    add_if_same,
    as_wanted,
    get_lane,
    if_greater,
    lane_count,
    load_lanes,
    look_up,
    store_lanes,
    with_lane,
)
from pygpu.runtime.lanes import Scores, add, add_max, add_unsigned, as_addend, from_lower_thread, in_every_lane, max3
from pygpu.runtime.spans import stack
from pygpu.runtime.teams import meet, member, members, own_share, warp_max

SCORE_SEGMENT, SCORE_TEAM, END_SEGMENT, END_TEAM = 38, 4, 20, 8  # on a GPU
_CPU_SEGMENT = 8
PER_ROW = 3


class Bundles(NamedTuple):
    """Launch whole warps: the teams past the last bundle only keep in step."""

    pairs: Int64s  # by bundle, then lane
    pair_count: int
    places: Int64s  # of each bundle's first row in the scratch
    scratch: Int16s


@portable
def _pair(task: Task, bundles: Bundles, slot: int) -> tuple[int, int, int, int]:
    return pair_stretches(task, bundles.pairs[slot]) if slot < bundles.pair_count else (0, 0, 0, 0)


@portable
def _letters(codes: Any, starts: Any, lengths: Any, place: int, factor: int, zero: Any) -> Any:
    letters = zero
    for lane in range(lane_count(zero)):
        letters = with_lane(letters, lane, factor * (codes[starts[lane] + place] if place < lengths[lane] else PAD))
    return letters


@portable
def _paired(rules: Rules, diagonal: Any, wanted: Any, letters: Any, of_bases: bool) -> Any:
    if of_bases:
        return add_if_same(diagonal, wanted, letters, int32(rules.highest - rules.lowest))
    return add(diagonal, look_up(rules.table, add_unsigned(wanted, letters)))


@inlined
def _align(
    bundle: int, task: Task, bundles: Bundles, rules: Rules, ends: Int64s, zero: Any, of_bases: bool, locate: bool
) -> None:
    """Unless it is to `locate` them, the ends are local, and only their scores count."""
    lanes, scratch, mode = lane_count(zero), bundles.scratch, rules.mode if locate else LOCAL
    segment = _CPU_SEGMENT if lanes > 2 else END_SEGMENT if locate else SCORE_SEGMENT
    query_starts, query_lengths = stack(bundle, 32), stack(bundle, 32)
    target_starts, target_lengths = stack(bundle, 32), stack(bundle, 32)
    columns, rows, heights = 0, 0, zero
    for lane in range(lanes):
        stretches = _pair(task, bundles, bundle * lanes + lane)
        query_starts[lane], query_lengths[lane], target_starts[lane], target_lengths[lane] = stretches
        columns, rows = max(columns, stretches[1]), max(rows, stretches[3])
        heights = with_lane(heights, lane, stretches[3])
    width = segment * members()
    tiles = (columns + width - 1) // width
    bias = least_bias(rules) + (mode != LOCAL) * (2 * rules.gap_open + rules.gap_extend * (rows + tiles * width))
    if (locate and rows > LARGEST) or (mode != LOCAL and bias + rules.highest * min(rows, columns) > LARGEST):
        for slot in range(bundle * lanes, min(bundles.pair_count, (bundle + 1) * lanes)):
            ends[bundles.pairs[slot]] = OVERFLOWED
        rows = 0
    gaps = gaps_of(rules, zero, bias * (mode == LOCAL))
    lowered = rules.lowest if of_bases else 0  # a cell is kept with a mismatch added
    mismatch = as_addend(in_every_lane(zero, lowered))
    opening = rules.gap_open + rules.gap_extend
    at = PER_ROW * bundles.places[bundle] if rows else 0
    for row in own_share(0, rows):
        letters = _letters(task.targets.codes, target_starts, target_lengths, row, 1 if of_bases else TABLE_ROW, zero)
        edge = bias + edge_score(rules, row)
        store_lanes(scratch, at + PER_ROW * row, letters)
        store_lanes(scratch, at + PER_ROW * row + 1, in_every_lane(zero, edge + lowered))
        store_lanes(scratch, at + PER_ROW * row + 2, in_every_lane(zero, edge - opening * (mode != LOCAL)))

    wanted, above, down = stack(zero, SCORE_SEGMENT), stack(zero, SCORE_SEGMENT), stack(zero, SCORE_SEGMENT)
    kept, barred = stack(zero, END_SEGMENT), stack(zero, END_SEGMENT)
    for tile in range(warp_max(tiles)):
        meet()
        first, live_rows = tile * width + member() * segment, uint32(rows if tile < tiles else 0)
        for column in range(segment):
            letters = _letters(task.queries.codes, query_starts, query_lengths, first + column, 1, zero)
            edge = bias + (edge_score(rules, first + column) if locate else 0)
            wanted[column] = as_wanted(letters) if of_bases else letters
            above[column], down[column] = in_every_lane(zero, edge + lowered), in_every_lane(zero, edge - opening)
            if locate:
                kept[column] = barred[column] = zero
                for lane in range(lanes):
                    may_end = mode == LOCAL or first + column == query_lengths[lane] - 1
                    barred[column] = with_lane(barred[column], lane, 0 if may_end else -LARGEST)
        corner = in_every_lane(zero, bias + edge_score(rules, first - 1) + lowered)
        best = best_row = letters = left = across = zero
        if live_rows:
            letters, left = load_lanes(scratch, at, zero), load_lanes(scratch, at + 1, zero)
            across = load_lanes(scratch, at + 2, zero)
        row, steps = int32(-member()), int32(warp_max(live_rows) + members() - 1)
        leaves_border = member() == members() - 1 and tile < tiles - 1
        while steps > 0:
            next_left, next_across, following = left, across, uint32(row + 1)
            if uint32(row) < live_rows:
                row_letters, place = letters, at + uint32(PER_ROW * following)
                if following < live_rows:  # asked for a row early
                    letters, next_left = load_lanes(scratch, place, zero), load_lanes(scratch, place + 1, zero)
                    next_across = load_lanes(scratch, place + 2, zero)
                entering, corner = _paired(rules, corner, wanted[0], row_letters, of_bases), left
                cell = row_best = zero
                for column in range(segment):
                    diagonal, before = entering, cell
                    if column + 1 < segment:  # ahead of time, so that the cell can take its register
                        entering = _paired(rules, above[column], wanted[column + 1], row_letters, of_bases)
                    cell, _, across, down[column] = advance(diagonal, across, down[column], gaps)
                    above[column] = left = add_unsigned(cell, mismatch) if of_bases else cell
                    if locate:
                        row_best = add_max(cell, barred[column], row_best)
                    elif column & 1:
                        best = max3(best, before, cell)
                if locate:  # keep the best row of a local alignment, and the last of another
                    here = in_every_lane(zero, row)
                    row_best = if_greater(heights, here, row_best, zero)
                    if mode == LOCAL:
                        new, old = row_best, best
                    else:
                        new, old = heights, here
                    for column in range(segment):
                        kept[column] = if_greater(new, old, above[column], kept[column])
                    best_row, best = if_greater(row_best, best, here, best_row), max3(best, row_best, row_best)
                if leaves_border:
                    store_lanes(scratch, place - 2, left)
                    store_lanes(scratch, place - 1, across)
            left, across = from_lower_thread(left, 1), from_lower_thread(across, 1)
            if member() == 0:
                left, across = next_left, next_across
            row, steps = int32(row + 1), int32(steps - 1)

        for lane in range(lanes):
            length, height = query_lengths[lane], target_lengths[lane]
            if not (live_rows and height and first < length):
                continue
            score, end_row = get_lane(best, lane) - bias, get_lane(best_row, lane)
            end = as_end(score, end_row, length - 1)
            if locate:
                top = int32(-1)
                for column in range(segment):
                    if first + column < length and (mode != GLOBAL or first + column == length - 1):
                        top = max(top, int32(get_lane(kept[column], lane) << 5 | 31 - column))
                end_row = end_row if mode == LOCAL else height - 1
                in_row = as_end((top >> 5) - lowered - bias, end_row, first + 31 - (top & 31))
                if mode == GLOBAL and first + segment < length:
                    continue
                end = max(end, in_row) if mode == SEMIGLOBAL and first + segment >= length else in_row
            wrapped = mode == LOCAL and score > safe_score(rules)
            raise_to(ends, bundles.pairs[bundle * lanes + lane], OVERFLOWED if wrapped else end)


@kernel(grain=1, team=SCORE_TEAM, registers=168)
def score_bases(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, True, False)


@kernel(grain=1, team=END_TEAM, registers=168)
def locate_bases(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, True, True)


@kernel(grain=1, team=END_TEAM, registers=168)
def locate_letters(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, False, True)
