"""Find where alignments end, in 16 bits. A bundle is a pair for each lane, padded to the longest; a team takes one."""

from typing import Any, NamedTuple

from pygpu.align.engine.arrays import Task, pair_stretches
from pygpu.align.engine.ends import NOT_BASES, OVERFLOWED, PLACE_BITS, as_end
from pygpu.align.engine.int16_recurrence import LARGEST, safe_score
from pygpu.align.engine.inter_sequence_tile import (
    PER_ROW,
    STOPS,
    THREADS,
    Kind,
    Segment,
    Tile,
    best_end,
    fill,
    paired_bases,
    wanted_at,
)
from pygpu.align.engine.params import GLOBAL, LOCAL, PAD, TABLE_ROW, Rules, edge_score
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.bits import int32, trailing_zeros, uint32
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores, broadcast, max3
from pygpu.runtime.device.simd_elements import (
    column_selectors,
    get_element,
    if_greater,
    row_profiles,
    simd_width,
    vectors_from,
    with_element,
)
from pygpu.runtime.device.spans import stack, store_four
from pygpu.runtime.device.subwarps import strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import in_register, warp_max
from pygpu.runtime.kernels import Int16s, Int64s, inlined, kernel, portable

_SCORE_SEGMENT, _SCORE_TEAM, _END_SEGMENT, _END_TEAM = 40, 4, 20, 8  # on a GPU
_CPU_SEGMENT = 8
_WANTED = THREADS * _SCORE_SEGMENT


class Bundles(NamedTuple):
    """Launch whole warps: the teams past the last bundle only keep in step."""

    pairs: Int64s  # by bundle, then lane
    pair_count: int
    places: Int64s  # of each bundle's first row in the scratch
    scratch: Int16s


class _Side(NamedTuple):
    codes: Any
    starts: Any  # by lane
    lengths: Any


@portable
def _letters(side: _Side, place: int, zero: Any, factor: int) -> Any:
    letters = zero
    for lane in range(simd_width(zero)):
        code = side.codes[side.starts[lane] + place] if int32(place) < int32(side.lengths[lane]) else PAD
        letters = with_element(letters, lane, factor * code)
    return letters


@portable
def _edge(rules: Rules, kind: Kind, bias: int, place: int, zero: Any) -> Any:
    cell = bias + edge_score(rules, place) if kind.locate else 0
    return broadcast(zero, cell - rules.gap_open - rules.gap_extend)


@portable
def _cut(columns: int, segment: int) -> tuple[int, int]:
    """Return the number of tiles, and the columns that each segment uses. These are the same in a whole warp."""
    share = int32(uint32(warp_max(columns) + subwarp_size() - 1) // uint32(subwarp_size()))
    tiles = int32(uint32(share + segment - 1) // uint32(segment))
    least = int32(uint32(share + tiles - 1) // uint32(max(1, tiles))) if tiles else 0
    return warp_max(tiles), warp_max(trailing_zeros((STOPS | (1 << segment)) & (-1 << least)))


@inlined
def _begin(rules: Rules, kind: Kind, own: Segment, queries: _Side, first: int, used: int, bias: int, zero: Any) -> Any:
    """Set a segment up. Return its highest codes."""
    highest, opening = zero, rules.gap_open + rules.gap_extend
    for column in range(used):
        letters = _letters(queries, first + column, zero, 1)
        highest = max3(highest, if_greater(broadcast(zero, PAD), letters, letters, zero), zero)
        own.wanted[wanted_at(column, zero)] = column_selectors(letters) if kind.of_bases else letters
    for column in range(kind.segment):
        own.above[column] = own.down[column] = _edge(rules, kind, bias, first + column, zero)
        if kind.locate:
            own.kept[column] = own.barred[column] = broadcast(zero, -opening)
            for lane in range(simd_width(zero)):
                may_end = rules.mode == LOCAL or first + column == queries.lengths[lane] - 1
                own.barred[column] = with_element(own.barred[column], lane, opening - LARGEST * (not may_end))
    return highest


@inlined
def _align(
    bundle: int, task: Task, bundles: Bundles, rules: Rules, ends: Int64s, zero: Any, of_bases: bool, locate: bool
) -> None:
    lanes, mode = simd_width(zero), rules.mode if locate else LOCAL
    kind = Kind(of_bases, locate, _CPU_SEGMENT if lanes > 2 else _END_SEGMENT if locate else _SCORE_SEGMENT)
    queries = _Side(task.queries.codes, stack(bundle, CPU_SIMD_WIDTH), stack(int32(0), CPU_SIMD_WIDTH))
    targets = _Side(task.targets.codes, stack(bundle, CPU_SIMD_WIDTH), stack(int32(0), CPU_SIMD_WIDTH))
    columns, rows, heights = 0, 0, zero
    for lane in range(lanes):
        slot = bundle * lanes + lane
        stretches = pair_stretches(task, bundles.pairs[slot]) if slot < bundles.pair_count else (0, 0, 0, 0)
        queries.starts[lane], queries.lengths[lane], targets.starts[lane], targets.lengths[lane] = stretches
        columns, rows = max(columns, queries.lengths[lane]), max(rows, targets.lengths[lane])
        heights = with_element(heights, lane, stretches[3])
    tiles, used = _cut(columns, kind.segment)
    # Added to every cell, so that none is below 1 unless it is local.
    bias = (mode != LOCAL) * (1 + 2 * rules.gap_open + rules.gap_extend * (rows + columns + used * subwarp_size()))
    too_high = mode != LOCAL and bias + rules.highest * min(rows, columns) > LARGEST
    if too_high or (rows if locate else min(rows, columns)) > LARGEST:
        for slot in range(bundle * lanes, min(bundles.pair_count, (bundle + 1) * lanes)):
            ends[bundles.pairs[slot]] = OVERFLOWED
        rows = 0
    scratch = vectors_from(bundles.scratch, PER_ROW * bundles.places[bundle] if rows else 0, zero)
    match, mismatch = paired_bases(rules)
    for row in strided_range(0, rows + (rows > 0)):
        letters = _letters(targets, row, zero, 1 if of_bases else TABLE_ROW)
        offered = row_profiles(letters, match, mismatch) if of_bases else (letters, letters)
        edge = _edge(rules, kind, bias, row, zero)
        store_four(scratch, PER_ROW * row, (offered[0], offered[1], edge, edge))

    row_now = stack(zero, _SCORE_SEGMENT), stack(zero, _SCORE_SEGMENT)
    own = Segment(shared(zero, _WANTED), row_now[0], row_now[1], stack(zero, _END_SEGMENT), stack(zero, _END_SEGMENT))
    for number in range(tiles):
        subwarp_sync()
        first = (number * subwarp_size() + thread_rank()) * used
        highest = _begin(rules, kind, own, queries, first, used, bias, zero)
        live_rows = uint32(rows if number * subwarp_size() * used < columns else 0)
        kept_rows = uint32(live_rows if number < tiles - 1 and thread_rank() == subwarp_size() - 1 else 0)
        tile = Tile(
            used,
            scratch,
            live_rows,
            kept_rows,
            in_register(rules.opening_twice),
            in_register(rules.extension_twice),
            heights,
        )
        found = fill(rules, kind, own, tile, _edge(rules, kind, bias, first - 1, zero))
        for lane in range(lanes):
            last_cell, score = (targets.lengths[lane] - 1, queries.lengths[lane] - 1), get_element(found[0], lane)
            if not rows or last_cell[0] < 0 or last_cell[1] < first:
                continue
            if of_bases and lanes == 2 and get_element(highest, lane) > 3:
                end = NOT_BASES
            elif mode == LOCAL and score > safe_score(rules):
                end = OVERFLOWED
            elif not locate:
                end = as_end(score, 0, 0)
            elif mode != GLOBAL or last_cell[1] < first + used:
                end = best_end(rules, kind, own, lane, first, last_cell, found) - bias * (1 << (2 * PLACE_BITS))
            else:
                continue
            raise_to(ends, bundles.pairs[bundle * lanes + lane], end)


@kernel(grain=1, width=THREADS, subwarp=_SCORE_TEAM, registers=128)
def score_bases(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, True, False)


@kernel(grain=1, width=THREADS, subwarp=_END_TEAM, registers=128)
def locate_bases(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, True, True)


@kernel(grain=1, width=THREADS, subwarp=_END_TEAM, registers=168)
def locate_letters(bundle: int, task: Task, bundles: Bundles, rules: Rules, zero: Scores, ends: Int64s) -> None:
    _align(bundle, task, bundles, rules, ends, zero, False, True)
