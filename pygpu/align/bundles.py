"""Find where alignments end, in 16 bits, with a pair in each lane.

A bundle is a pair for each lane, padded to the longest. A team takes its columns a tile at a time. Each member keeps a
segment of them in registers, and works a row behind the member before. The scratch has four values for each row: two
for its letters, then the cell and the gap that leave the last tile. A last row pads.
"""

from typing import Any, NamedTuple

from pygpu.align.packed import LARGEST, advance, safe_score
from pygpu.align.rules import (
    GLOBAL,
    LOCAL,
    NOT_BASES,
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
from pygpu.runtime.blocks import load_four, store_four
from pygpu.runtime.kernels import Int16s, Int64s, inlined, kernel, portable
from pygpu.runtime.lane_access import (
    as_offered,
    as_wanted,
    base_scores,
    get_lane,
    if_greater,
    lane_count,
    lanes_from,
    look_up,
    with_lane,
)
from pygpu.runtime.lanes import CPU_LANES, Scores, add, add_max, from_lower_thread, in_every_lane, max3
from pygpu.runtime.spans import stack
from pygpu.runtime.teams import meet, member, members, own_share, warp_max

SCORE_SEGMENT, SCORE_TEAM, END_SEGMENT, END_TEAM = 40, 4, 20, 8  # on a GPU
_SHORT, _MEDIUM, _LONG = 26, 32, 38  # where a segment may stop early, so that a query needs less padding
_STOPS = 1 << _SHORT | 1 << _MEDIUM | 1 << _LONG
_CPU_SEGMENT = 8
PER_ROW = 4


class Bundles(NamedTuple):
    """Launch whole warps: the teams past the last bundle only keep in step."""

    pairs: Int64s  # by bundle, then lane
    pair_count: int
    places: Int64s  # of each bundle's first row in the scratch
    scratch: Int16s


class _Kind(NamedTuple):
    """Constants of a kernel. Unless it is to `locate` them, the ends are local, and only their scores count."""

    of_bases: bool
    locate: bool
    segment: int


class _Columns(NamedTuple):
    """A member's registers."""

    wanted: Any
    above: Any
    down: Any
    kept: Any  # the best row of a local alignment, and the last row of another
    barred: Any  # added to a cell, gives its score where an alignment may end in any row, and otherwise 0 or less


@portable
def _letters(codes: Any, starts: Any, lengths: Any, place: int, zero: Any, factor: int) -> Any:
    letters = zero
    for lane in range(lane_count(zero)):
        letters = with_lane(letters, lane, factor * (codes[starts[lane] + place] if place < lengths[lane] else PAD))
    return letters


@portable
def _edge(rules: Rules, kind: _Kind, bias: int, place: int, zero: Any) -> Any:
    return in_every_lane(
        zero, (bias + edge_score(rules, place) if kind.locate else 0) - rules.gap_open - rules.gap_extend
    )


@portable
def _base_scores(rules: Rules) -> tuple[int, int]:
    return rules.highest + rules.gap_open + rules.gap_extend, rules.lowest + rules.gap_open + rules.gap_extend


@portable
def _paired(rules: Rules, kind: _Kind, diagonal: Any, wanted: Any, row: Any) -> Any:
    if kind.of_bases:
        match, mismatch = _base_scores(rules)
        return add(diagonal, base_scores(wanted, row[0], row[1], match, mismatch))
    return add(diagonal, look_up(rules.table, add(wanted, row[0])))


@inlined
def _fill(
    rules: Rules, kind: _Kind, own: _Columns, used: int, scratch: Any, rows: int, heights: Any, corner: Any, more: bool
) -> tuple[Any, Any]:
    """Return the member's best scores where an alignment may end, and their rows. `more` says that a tile follows."""
    best = best_row = zero = in_every_lane(corner, 0)
    left = across = corner
    row, steps = int32(-member()), int32(warp_max(rows) + members() - 1)
    kept_rows, leads = uint32(rows * (more and member() == members() - 1)), member() == 0
    next_row = load_four(scratch, PER_ROW * min(uint32(row), rows))
    while steps:
        this_row, next_row = next_row, load_four(scratch, PER_ROW * uint32(min(uint32(row + 1), rows)))
        left, across = this_row[2] if leads else left, this_row[3] if leads else across
        if not kind.locate or uint32(row) < rows:  # rows that pad raise no local score
            entering, corner = _paired(rules, kind, corner, own.wanted[0], this_row), left
            row_best = zero
            for column in range(kind.segment):
                if column == used and _STOPS >> column & 1:
                    break
                diagonal = entering
                if column + 1 < kind.segment:  # ahead of time, so that the cell can take its register
                    entering = _paired(rules, kind, own.above[column], own.wanted[column + 1], this_row)
                if not (kind.locate or column & 1):
                    best = max3(best, diagonal, entering)
                left, across, own.down[column] = advance(diagonal, across, own.down[column], rules)
                own.above[column] = left
                if kind.locate:
                    row_best = add_max(left, own.barred[column], row_best)
            if kind.locate:
                here = in_every_lane(zero, row)
                row_best = if_greater(heights, here, row_best, zero)
                new, old = (row_best, best) if rules.mode == LOCAL else (heights, here)
                for column in range(kind.segment):
                    own.kept[column] = if_greater(new, old, own.above[column], own.kept[column])
                best_row, best = if_greater(row_best, best, here, best_row), max3(best, row_best, row_best)
        if uint32(row) < kept_rows:
            scratch[PER_ROW * uint32(row) + 2], scratch[PER_ROW * uint32(row) + 3] = left, across
        left, across = from_lower_thread(left, 1), from_lower_thread(across, 1)
        row, steps = int32(row + 1), int32(steps - 1)
    return best, best_row


@inlined
def _end(
    rules: Rules, kind: _Kind, own: _Columns, lane: int, first: int, shape: Any, best: int, row: int, bias: int
) -> int:
    """Return the best end in a segment that starts at column `first` of a pair's (rows, columns)."""
    mode, top, final = rules.mode, int32(-LARGEST << 5), shape[1] - 1 - first
    for column in range(kind.segment):
        if column == final or (column < final and mode != GLOBAL):
            top = max(top, int32(get_lane(own.kept[column], lane) << 5 | 31 - column))
    in_row = as_end(
        (top >> 5) + rules.gap_open + rules.gap_extend - bias,
        row if mode == LOCAL else shape[0] - 1,
        first + 31 - (top & 31),
    )
    return (
        max(in_row, as_end(best - bias, row, shape[1] - 1)) if mode == SEMIGLOBAL and final < kind.segment else in_row
    )


@inlined
def _align(
    bundle: int, task: Task, bundles: Bundles, rules: Rules, ends: Int64s, zero: Any, of_bases: bool, locate: bool
) -> None:
    lanes, mode = lane_count(zero), rules.mode if locate else LOCAL
    kind = _Kind(of_bases, locate, _CPU_SEGMENT if lanes > 2 else END_SEGMENT if locate else SCORE_SEGMENT)
    query_starts, widths = stack(bundle, CPU_LANES), stack(bundle, CPU_LANES)
    target_starts, lengths = stack(bundle, CPU_LANES), stack(bundle, CPU_LANES)
    columns, rows, heights = 0, 0, zero
    for lane in range(lanes):
        slot = bundle * lanes + lane
        stretches = pair_stretches(task, bundles.pairs[slot]) if slot < bundles.pair_count else (0, 0, 0, 0)
        query_starts[lane], widths[lane], target_starts[lane], lengths[lane] = stretches
        columns, rows, heights = (
            max(columns, stretches[1]),
            max(rows, stretches[3]),
            with_lane(heights, lane, stretches[3]),
        )
    # All the teams of a warp cut their columns alike.
    tiles = (warp_max(columns) + kind.segment * members() - 1) // (kind.segment * members())
    used = int32((warp_max(columns) - 1) // max(1, tiles * members()) + 1)
    used = int32(
        min(
            kind.segment,
            _SHORT if used <= _SHORT else _MEDIUM if used <= _MEDIUM else _LONG if used <= _LONG else SCORE_SEGMENT,
        )
    )
    # Added to every cell, so that none is below 1 unless it is local.
    bias = (mode != LOCAL) * (1 + 2 * rules.gap_open + rules.gap_extend * (rows + columns + used * members()))
    if (locate and rows > LARGEST) or (mode != LOCAL and bias + rules.highest * min(rows, columns) > LARGEST):
        for slot in range(bundle * lanes, min(bundles.pair_count, (bundle + 1) * lanes)):
            ends[bundles.pairs[slot]] = OVERFLOWED
        rows = 0
    scratch = lanes_from(bundles.scratch, PER_ROW * bundles.places[bundle] if rows else 0, zero)
    opening, (match, mismatch) = rules.gap_open + rules.gap_extend, _base_scores(rules)
    for row in own_share(0, rows + (rows > 0)):
        letters = _letters(task.targets.codes, target_starts, lengths, row, zero, 1 if of_bases else TABLE_ROW)
        offered = as_offered(letters, match, mismatch) if of_bases else (letters, letters)
        edge = _edge(rules, kind, bias, row, zero)
        store_four(scratch, PER_ROW * row, (offered[0], offered[1], edge, edge))

    own = _Columns(
        stack(zero, SCORE_SEGMENT),
        stack(zero, SCORE_SEGMENT),
        stack(zero, SCORE_SEGMENT),
        stack(zero, END_SEGMENT),
        stack(zero, END_SEGMENT),
    )
    for tile in range(tiles):
        meet()
        first, others = (tile * members() + member()) * used, zero
        live_rows = uint32(rows if tile * members() * used < columns else 0)
        for column in range(kind.segment):
            letters = _letters(task.queries.codes, query_starts, widths, first + column, zero, 1)
            others = max3(others, if_greater(in_every_lane(zero, PAD), letters, letters, zero), zero)
            own.wanted[column] = as_wanted(letters) if of_bases else letters
            own.above[column] = own.down[column] = _edge(rules, kind, bias, first + column, zero)
            if locate:
                own.kept[column] = own.barred[column] = in_every_lane(zero, -opening)
                for lane in range(lanes):
                    may_end = mode == LOCAL or first + column == widths[lane] - 1
                    own.barred[column] = with_lane(own.barred[column], lane, opening - LARGEST * (not may_end))
        corner = _edge(rules, kind, bias, first - 1, zero)
        best, best_row = _fill(rules, kind, own, used, scratch, live_rows, heights, corner, tile < tiles - 1)
        for lane in range(lanes):
            if rows and lengths[lane] and first < widths[lane] and (mode != GLOBAL or first + used >= widths[lane]):
                score, shape = get_lane(best, lane), (lengths[lane], widths[lane])
                end = (
                    _end(rules, kind, own, lane, first, shape, score, get_lane(best_row, lane), bias)
                    if locate
                    else as_end(score, 0, 0)
                )
                end = OVERFLOWED if mode == LOCAL and score > safe_score(rules) else end
                raise_to(ends, bundles.pairs[bundle * lanes + lane], end)
            if of_bases and lanes == 2 and rows and get_lane(others, lane) > 3:
                raise_to(ends, bundles.pairs[bundle * lanes + lane], NOT_BASES)


@kernel(grain=1, team=SCORE_TEAM, registers=168)
def score_bases(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, True, False)


@kernel(grain=1, team=END_TEAM, registers=168)
def locate_bases(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, True, True)


@kernel(grain=1, team=END_TEAM, registers=168)
def locate_letters(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, False, True)
