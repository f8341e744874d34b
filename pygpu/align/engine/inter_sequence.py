"""Scores and ends of many pairs, in 16 bits, by inter-sequence SIMD (Rognes 2011): one pair in each SIMD element.

A sub-warp takes one SIMD group of pairs, padded to the longest of them. Each kernel raises `ends[pair]` to the pair's
best end, which ends.py packs and whose tie rule it gives. It writes OVERFLOWED where 16 bits may not suffice, and
NOT_BASES where a GPU's kernel for DNA meets another letter in the query.
"""

from typing import Any, NamedTuple

from pygpu.align.engine.arrays import PairBatch, pair_spans
from pygpu.align.engine.ends import NOT_BASES, OVERFLOWED, PLACE_BITS, pack_end
from pygpu.align.engine.int16_recurrence import LARGEST, safe_score
from pygpu.align.engine.inter_sequence_tile import (
    PER_ROW,
    STOPS,
    THREADS,
    KernelVariant,
    Segment,
    Tile,
    best_end,
    fill,
    letter_index,
    match_and_mismatch,
)
from pygpu.align.engine.params import GLOBAL, LOCAL, PAD, TABLE_ROW, DpParams, edge_score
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

_SCORE_SEGMENT, _SCORE_SUBWARP, _END_SEGMENT, _END_SUBWARP = 40, 4, 20, 8  # on a GPU
_CPU_SEGMENT = 8
_SHARED_LETTERS = THREADS * _SCORE_SEGMENT


class SimdGroups(NamedTuple):
    """Launch whole warps: the sub-warps past the last group only keep in step."""

    pairs: Int64s  # by group, then element
    pair_count: int
    places: Int64s  # of each group's first row in the scratch
    scratch: Int16s


class _GroupSequences(NamedTuple):
    codes: Any
    starts: Any  # by element
    lengths: Any


@portable
def _letters(side: _GroupSequences, place: int, zero: Any, factor: int) -> Any:
    """Gather each sequence's code at `place`, or PAD past its end, times `factor`."""
    letters = zero
    for element in range(simd_width(zero)):
        code = side.codes[side.starts[element] + place] if int32(place) < int32(side.lengths[element]) else PAD
        letters = with_element(letters, element, factor * code)
    return letters


@portable
def _edge(params: DpParams, variant: KernelVariant, bias: int, place: int, zero: Any) -> Any:
    """Return the cell on the matrix's edge at `place`, as it is stored."""
    cell = bias + edge_score(params, place) if variant.locate else 0
    return broadcast(zero, cell - params.gap_open - params.gap_extend)


@portable
def _plan_tiles(columns: int, segment: int) -> tuple[int, int]:
    """Return the number of tiles, and the columns that each segment uses. These are the same in a whole warp."""
    share = int32(uint32(warp_max(columns) + subwarp_size() - 1) // uint32(subwarp_size()))
    tiles = int32(uint32(share + segment - 1) // uint32(segment))
    least = int32(uint32(share + tiles - 1) // uint32(max(1, tiles))) if tiles else 0
    return warp_max(tiles), warp_max(trailing_zeros((STOPS | (1 << segment)) & (-1 << least)))


@inlined
def _start_segment(
    params: DpParams,
    variant: KernelVariant,
    own: Segment,
    queries: _GroupSequences,
    first: int,
    used: int,
    bias: int,
    zero: Any,
) -> Any:
    """Load the query letters from column `first` on, and set the top edge. Return the highest codes among them."""
    highest, opening = zero, params.gap_open + params.gap_extend
    for column in range(used):
        letters = _letters(queries, first + column, zero, 1)
        highest = max3(highest, if_greater(broadcast(zero, PAD), letters, letters, zero), zero)
        own.letters[letter_index(column, zero)] = column_selectors(letters) if variant.of_bases else letters
    for column in range(variant.segment):
        own.above[column] = own.down[column] = _edge(params, variant, bias, first + column, zero)
        if variant.locate:
            own.end_row[column] = own.end_offset[column] = broadcast(zero, -opening)
            for element in range(simd_width(zero)):
                may_end = params.mode == LOCAL or first + column == queries.lengths[element] - 1
                own.end_offset[column] = with_element(
                    own.end_offset[column], element, opening - LARGEST * (not may_end)
                )
    return highest


@inlined
def _align(
    group: int,
    batch: PairBatch,
    groups: SimdGroups,
    params: DpParams,
    ends: Int64s,
    zero: Any,
    of_bases: bool,
    locate: bool,
) -> None:
    """The body of the three kernels: write the group's rows to the scratch, and fill its tiles from left to right."""
    elements, mode = simd_width(zero), params.mode if locate else LOCAL
    variant = KernelVariant(
        of_bases, locate, _CPU_SEGMENT if elements > 2 else _END_SEGMENT if locate else _SCORE_SEGMENT
    )
    queries = _GroupSequences(batch.queries.codes, stack(group, CPU_SIMD_WIDTH), stack(int32(0), CPU_SIMD_WIDTH))
    targets = _GroupSequences(batch.targets.codes, stack(group, CPU_SIMD_WIDTH), stack(int32(0), CPU_SIMD_WIDTH))
    columns, rows, target_lengths = 0, 0, zero
    for element in range(elements):
        slot = group * elements + element
        spans = pair_spans(batch, groups.pairs[slot]) if slot < groups.pair_count else (0, 0, 0, 0)
        queries.starts[element], queries.lengths[element], targets.starts[element], targets.lengths[element] = spans
        columns, rows = max(columns, queries.lengths[element]), max(rows, targets.lengths[element])
        target_lengths = with_element(target_lengths, element, spans[3])
    tiles, used = _plan_tiles(columns, variant.segment)
    # Outside local mode this is added to every cell, so that none reaches the recurrence's floor of 0.
    bias = (mode != LOCAL) * (1 + 2 * params.gap_open + params.gap_extend * (rows + columns + used * subwarp_size()))
    too_high = mode != LOCAL and bias + params.highest * min(rows, columns) > LARGEST
    if too_high or (rows if locate else min(rows, columns)) > LARGEST:
        for slot in range(group * elements, min(groups.pair_count, (group + 1) * elements)):
            ends[groups.pairs[slot]] = OVERFLOWED
        rows = 0
    scratch = vectors_from(groups.scratch, PER_ROW * groups.places[group] if rows else 0, zero)
    match, mismatch = match_and_mismatch(params)
    for row in strided_range(0, rows + (rows > 0)):
        letters = _letters(targets, row, zero, 1 if of_bases else TABLE_ROW)
        row_letters = row_profiles(letters, match, mismatch) if of_bases else (letters, letters)
        edge = _edge(params, variant, bias, row, zero)
        store_four(scratch, PER_ROW * row, (row_letters[0], row_letters[1], edge, edge))

    row_now = stack(zero, _SCORE_SEGMENT), stack(zero, _SCORE_SEGMENT)
    own = Segment(
        shared(zero, _SHARED_LETTERS), row_now[0], row_now[1], stack(zero, _END_SEGMENT), stack(zero, _END_SEGMENT)
    )
    for number in range(tiles):
        subwarp_sync()
        first = (number * subwarp_size() + thread_rank()) * used
        highest = _start_segment(params, variant, own, queries, first, used, bias, zero)
        live_rows = uint32(rows if number * subwarp_size() * used < columns else 0)
        border_rows = uint32(live_rows if number < tiles - 1 and thread_rank() == subwarp_size() - 1 else 0)
        tile = Tile(
            used,
            scratch,
            live_rows,
            border_rows,
            in_register(params.opening_twice),
            in_register(params.extension_twice),
            target_lengths,
        )
        filled = fill(params, variant, own, tile, _edge(params, variant, bias, first - 1, zero))
        for element in range(elements):
            last_cell, score = (
                (targets.lengths[element] - 1, queries.lengths[element] - 1),
                get_element(filled[0], element),
            )
            if not rows or last_cell[0] < 0 or last_cell[1] < first:
                continue
            if of_bases and elements == 2 and get_element(highest, element) > 3:
                end = NOT_BASES
            elif mode == LOCAL and score > safe_score(params):
                end = OVERFLOWED
            elif not locate:
                end = pack_end(score, 0, 0)
            elif mode != GLOBAL or last_cell[1] < first + used:
                end = best_end(params, variant, own, element, first, last_cell, filled) - bias * (1 << (2 * PLACE_BITS))
            else:
                continue
            raise_to(ends, groups.pairs[group * elements + element], end)


@kernel(grain=1, width=THREADS, subwarp=_SCORE_SUBWARP, registers=128)
def score_bases(group: int, batch: PairBatch, groups: SimdGroups, params: DpParams, zero: Scores, ends: Int64s) -> None:
    """Smith-Waterman with match and mismatch scores. Only the score in each end is meaningful."""
    _align(group, batch, groups, params, ends, zero, True, False)


@kernel(grain=1, width=THREADS, subwarp=_END_SUBWARP, registers=128)
def locate_bases(
    group: int, batch: PairBatch, groups: SimdGroups, params: DpParams, zero: Scores, ends: Int64s
) -> None:
    """Find the score and the last cell in any mode, with match and mismatch scores."""
    _align(group, batch, groups, params, ends, zero, True, True)


@kernel(grain=1, width=THREADS, subwarp=_END_SUBWARP, registers=168)
def locate_letters(
    group: int, batch: PairBatch, groups: SimdGroups, params: DpParams, zero: Scores, ends: Int64s
) -> None:
    """Find the score and the last cell in any mode, with a substitution matrix."""
    _align(group, batch, groups, params, ends, zero, False, True)
