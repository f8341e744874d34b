"""Smith-Waterman scores of every sequence of one set against every sequence of another, in 16 bits.

This is inter-sequence SIMD with a query profile, as in SWIPE (Rognes 2011) and CUDASW++. One set makes the matrix's
columns: its sequences are laid end to end in channels, one channel for each SIMD element, and each is padded to whole
segments. A tile's profile holds the scores of its columns against each letter of the alphabet. The sequences of the
other set make the rows. Each runs down past the tile, and leaves a border for the next tile.

All elements see the same row letter, so one 16-byte load gives a GPU eight cells' scores, with no bank conflict.
"""

import sys
from typing import Any, NamedTuple

from pygpu.align.engine.arrays import Coded, span_of
from pygpu.align.engine.int16_recurrence import advance
from pygpu.align.engine.params import TABLE_ROW, DpParams
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.blocks import block_of, block_subwarps, block_sync, block_thread, block_threads, shared
from pygpu.runtime.device.simd import Scores, add, broadcast, from_bits, max3
from pygpu.runtime.device.simd_elements import bit_select, get_element, look_up, simd_width, vectors_from
from pygpu.runtime.device.spans import after, load_four, stack
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.device.warps import in_register, shuffle_up, warp_max
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, inlined, kernel, portable

GPU_SEGMENT, GPU_SUBWARP, GPU_SUBWARPS_PER_BLOCK = 32, 8, 16  # columns of a thread, threads, sub-warps
CPU_SEGMENT = 8
_PROFILE = TABLE_ROW * GPU_SEGMENT * GPU_SUBWARP


class Channels(NamedTuple):
    """The sequences along the columns. SIMD group g has the tiles from first_tiles[g] up to first_tiles[g + 1]."""

    codes: Int16s  # by column, then element
    owners: Int32s  # by segment, then element: the sequence, or -1
    continues: Int16s  # likewise: all ones, or 0 in a sequence's first segment
    first_tiles: Int64s
    groups: int
    stride: int  # from one sequence to the next, in the matrix of scores


class RowSequences(NamedTuple):
    """The sequences down the rows. A sub-warp takes `per_subwarp` consecutive entries of `numbers`."""

    sequences: Coded
    numbers: Int64s
    places: Int64s  # of each one's rows, in a SIMD group's part of the border
    total: int
    per_subwarp: int
    group_rows: int  # from one group's part of the border to the next
    stride: int


@kernel(grain=64)
def fill_channel(
    item: int, sequences: Coded, numbers: Int64s, firsts: Int64s, segment: int, elements: int, channels: Channels
) -> None:
    """Copy sequence `numbers[item]` into its channel. `firsts[item]` is its first segment's place in `owners`."""
    start, length = span_of(sequences, numbers[item])
    first, element = divmod(firsts[item], elements)
    for column in range(length):
        channels.codes[(first * segment + column) * elements + element] = sequences.codes[start + column]
    for later in range((length + segment - 1) // segment):
        channels.owners[firsts[item] + later * elements] = numbers[item]
        channels.continues[firsts[item] + later * elements] = -(later > 0)


@portable
def _make_profile(channels: Channels, tile: int, segment: int, params: DpParams, zero: Any, profile: Any) -> None:
    """Build a tile's query profile in shared memory, with a row for each letter and one more for padding.

    In a row, a thread's columns go in fours, and the threads' fours are interleaved.
    """
    width = segment * subwarp_size()
    place = block_thread()
    while place < width:
        four, owner = divmod(uint32(place >> 2), uint32(subwarp_size()))
        codes = vectors_from(channels.codes, tile * width, zero)[owner * segment + 4 * four + (place & 3)]
        for letter in range(params.letters + 1):
            profile[letter * width + place] = look_up(params.table, add(codes, broadcast(zero, letter * TABLE_ROW)))
        place += block_threads()


class _Segment(NamedTuple):
    segment: int
    extension: int  # as `advance` takes it
    profile: Any
    above: Any
    down: Any


class _RowSequence(NamedTuple):
    codes: Any
    rows: int
    border_rows: int  # for which this thread writes the border: all for a tile's last thread, or none
    border: Any
    continues: Any
    own: int  # the place of the thread's first columns in a row of the profile


@inlined
def _step(params: DpParams, own: _Segment, seq: _RowSequence, state: Any) -> Any:
    """Compute one row of the thread's segment, and pass its last cell and gap to the next thread."""
    row, letter, from_border, corner, left, across, best = state
    edge = from_bits(best, params.opening_twice)
    left = bit_select(seq.continues, left if seq.own else from_border[0], edge)
    across = bit_select(seq.continues, across if seq.own else from_border[1], edge)
    scores_at, following = uint32(letter * (own.segment * subwarp_size()) + seq.own), uint32(row + 1)
    letter = int32(params.letters)
    if following < seq.rows:  # loaded one row early
        letter, from_border = (int32(seq.codes[following]), (seq.border[2 * following], seq.border[2 * following + 1]))
    gains = load_four(own.profile, scores_at)
    entering, corner = add(corner, gains[0]), left
    for column in range(own.segment):
        diagonal, ahead = entering, column + 1
        if ahead < own.segment:  # computed early, so that the new cell can take the register of the one above
            if (ahead & 3) == 0:
                gains = load_four(own.profile, scores_at + ahead * subwarp_size())
            entering = add(own.above[column], gains[ahead & 3])
        if ahead & 1:
            best = max3(best, diagonal, entering)
        left, across, own.down[column] = advance(
            diagonal, across, own.down[column], params.opening_twice, own.extension
        )
        own.above[column] = left
    if uint32(row) < seq.border_rows:
        seq.border[2 * uint32(row)], seq.border[2 * uint32(row) + 1] = left, across
    return int32(following), letter, from_border, corner, shuffle_up(left, 1), shuffle_up(across, 1), best


@inlined
def _best_scores(params: DpParams, own: _Segment, seq: _RowSequence, zero: Any) -> Any:
    """Run one sequence down the tile, and return the best scores in the thread's segment.

    Before its first row and after its last, a thread computes padding, which raises no score.
    """
    edge = from_bits(zero, params.opening_twice)
    for column in range(own.segment):
        own.above[column] = own.down[column] = edge
    letter, from_border = int32(params.letters), (edge, edge)
    if seq.rows and thread_rank() == 0:
        letter, from_border = int32(seq.codes[0]), (seq.border[0], seq.border[1])
    state = int32(-thread_rank()), letter, from_border, edge, edge, edge, zero
    steps = int32(warp_max(seq.rows) + subwarp_size() - 1)
    while steps > 0:  # two steps in each pass spare a GPU from moving the row between registers
        state, steps = _step(params, own, seq, _step(params, own, seq, state)), int32(steps - 2)
    return state[6]


@inlined
def _score_tiles(
    item: int,
    channels: Channels,
    row_set: RowSequences,
    params: DpParams,
    extension: int,
    zero: Any,
    border: Int16s,
    scores: Int32s,
) -> None:
    elements, segment = simd_width(zero), GPU_SEGMENT if simd_width(zero) == 2 else CPU_SEGMENT
    own = _Segment(segment, extension, shared(zero, _PROFILE), stack(zero, GPU_SEGMENT), stack(zero, GPU_SEGMENT))
    block, group = divmod(uint32(block_of(item)), uint32(channels.groups))
    first = (item + (block - block_of(item)) * block_subwarps()) * row_set.per_subwarp
    for tile in range(channels.first_tiles[group], channels.first_tiles[group + 1]):
        block_sync()
        _make_profile(channels, tile, segment, params, zero, own.profile)
        block_sync()
        own_segment = tile * subwarp_size() + thread_rank()
        continues = vectors_from(channels.continues, 0, zero)[own_segment]
        for later in range(row_set.per_subwarp if elements > 2 else 1):
            slot = min(first + later, row_set.total - 1)
            start, length = span_of(row_set.sequences, row_set.numbers[slot])
            rows = uint32(length * (first + later < row_set.total))
            border_rows, place = (
                in_register(rows * (thread_rank() == subwarp_size() - 1)),
                in_register(4 * thread_rank()),
            )
            own_border = vectors_from(border, 2 * (group * row_set.group_rows + row_set.places[slot]), zero)
            seq = _RowSequence(
                after(row_set.sequences.codes, start), rows, uint32(border_rows), own_border, continues, uint32(place)
            )
            best = _best_scores(params, own, seq, zero)
            for element in range(elements):
                owner = channels.owners[own_segment * elements + element]
                if owner >= 0:
                    raise_to(
                        scores,
                        owner * channels.stride + row_set.numbers[slot] * row_set.stride,
                        get_element(best, element),
                    )


# On the CPU, one thread takes a launch's items in turn, so they can share a border.
@kernel(grain=sys.maxsize, width=GPU_SUBWARP * GPU_SUBWARPS_PER_BLOCK, subwarp=GPU_SUBWARP, registers=128)
def score_by_profile(
    item: int, channels: Channels, row_set: RowSequences, params: DpParams, zero: Scores, border: Int16s, scores: Int32s
) -> None:
    """Raise `scores` to the local scores of one SIMD group of channels against a sub-warp's row sequences.

    A block's sub-warps share a group, and so its profiles. Column sequence c against row sequence r is at
    c x channels.stride + r x row_set.stride. A score above `safe_score` may be too low.
    """
    _score_tiles(item, channels, row_set, params, params.extension_twice, zero, border, scores)


@kernel(width=GPU_SUBWARP * GPU_SUBWARPS_PER_BLOCK, subwarp=GPU_SUBWARP, registers=128, only="cuda")
def score_by_profile_extend_1(
    item: int, channels: Channels, row_set: RowSequences, params: DpParams, zero: Scores, border: Int16s, scores: Int32s
) -> None:
    """`score_by_profile` for the usual gap_extend of 1. Reading registers limits a GPU, and a constant needs none."""
    _score_tiles(item, channels, row_set, params, -1, zero, border, scores)
