"""Local scores of every sequence of one set against every sequence of another, in 16 bits.

One set is laid end to end in tracks, a track to a lane, as the matrix's columns. Each sequence is padded to whole
segments, and a team's member keeps one segment in registers. A team's segments make a tile, whose profile holds its
scores against each letter. The sequences of the other set run down past it, each member a row behind the one before,
and leave a border for the next tile. All lanes see the same row letter, so one 16-byte load gives a GPU eight cells'
scores, with no bank conflict.
"""

import sys
from typing import Any, NamedTuple

from pygpu.align.engine.arrays import Coded, stretch
from pygpu.align.engine.int16_recurrence import advance
from pygpu.align.engine.params import TABLE_ROW, Rules
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.blocks import block_of, block_subwarps, block_sync, block_thread, block_threads, shared
from pygpu.runtime.device.simd import Scores, add, broadcast, from_bits, max3
from pygpu.runtime.device.simd_elements import bit_select, get_element, look_up, simd_width, vectors_from
from pygpu.runtime.device.spans import after, load_four, stack
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.device.warps import in_register, shuffle_up, warp_max
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, inlined, kernel, portable

GPU_SEGMENT, GPU_TEAM, GPU_TEAMS = 32, 8, 16  # columns of a member, members of a team, teams of a block
CPU_SEGMENT = 8
_PROFILE = TABLE_ROW * GPU_SEGMENT * GPU_TEAM


class Tracks(NamedTuple):
    """A bundle is a track for each lane. Bundle b has the tiles from first_tiles[b] up to first_tiles[b + 1]."""

    codes: Int16s  # by column, then lane
    owners: Int32s  # by segment, then lane: the sequence, or -1
    continues: Int16s  # the same: all ones, or 0 in a sequence's first segment
    first_tiles: Int64s
    bundles: int
    stride: int  # of a sequence in the scores


class Runs(NamedTuple):
    """The sequences that run down the rows. A team takes `together` neighbours of `numbers`."""

    sequences: Coded
    numbers: Int64s
    places: Int64s  # of each one's rows, in a bundle's part of the border
    total: int
    together: int
    bundle_rows: int  # from one bundle's part of the border to the next
    stride: int


@kernel(grain=64)
def lay_track(
    item: int, sequences: Coded, numbers: Int64s, firsts: Int64s, segment: int, lanes: int, tracks: Tracks
) -> None:
    """`firsts` has each sequence's first place in `tracks.owners`."""
    start, length = stretch(sequences, numbers[item])
    first, lane = divmod(firsts[item], lanes)
    for column in range(length):
        tracks.codes[(first * segment + column) * lanes + lane] = sequences.codes[start + column]
    for later in range((length + segment - 1) // segment):
        tracks.owners[firsts[item] + later * lanes] = numbers[item]
        tracks.continues[firsts[item] + later * lanes] = -(later > 0)


@portable
def _make_profile(tracks: Tracks, tile: int, segment: int, rules: Rules, zero: Any, profile: Any) -> None:
    """A member's columns go in fours, and the members' fours alternate. One more row than there are letters pads."""
    width = segment * subwarp_size()
    place = block_thread()
    while place < width:
        four, owner = divmod(uint32(place >> 2), uint32(subwarp_size()))
        codes = vectors_from(tracks.codes, tile * width, zero)[owner * segment + 4 * four + (place & 3)]
        for letter in range(rules.letters + 1):
            profile[letter * width + place] = look_up(rules.table, add(codes, broadcast(zero, letter * TABLE_ROW)))
        place += block_threads()


class _Member(NamedTuple):
    segment: int
    extension: int  # as `advance` takes it
    profile: Any
    above: Any
    down: Any


class _Run(NamedTuple):
    codes: Any
    rows: int
    kept_rows: int  # of which this member leaves the border
    border: Any
    continues: Any
    own: int  # the place of the member's first columns in a row of the profile


@inlined
def _step(rules: Rules, own: _Member, run: _Run, state: Any) -> Any:
    row, letter, from_border, corner, left, across, best = state
    edge = from_bits(best, rules.opening_twice)
    left = bit_select(run.continues, left if run.own else from_border[0], edge)
    across = bit_select(run.continues, across if run.own else from_border[1], edge)
    scores_at, following = uint32(letter * (own.segment * subwarp_size()) + run.own), uint32(row + 1)
    letter = int32(rules.letters)
    if following < run.rows:  # asked for a row early
        letter, from_border = int32(run.codes[following]), (run.border[2 * following], run.border[2 * following + 1])
    gains = load_four(own.profile, scores_at)
    entering, corner = add(corner, gains[0]), left
    for column in range(own.segment):
        diagonal, ahead = entering, column + 1
        if ahead < own.segment:  # ahead of time, so that the cell can take its register
            if (ahead & 3) == 0:
                gains = load_four(own.profile, scores_at + ahead * subwarp_size())
            entering = add(own.above[column], gains[ahead & 3])
        if ahead & 1:
            best = max3(best, diagonal, entering)
        left, across, own.down[column] = advance(diagonal, across, own.down[column], rules.opening_twice, own.extension)
        own.above[column] = left
    if uint32(row) < run.kept_rows:
        run.border[2 * uint32(row)], run.border[2 * uint32(row) + 1] = left, across
    return int32(following), letter, from_border, corner, shuffle_up(left, 1), shuffle_up(across, 1), best


@inlined
def _best_scores(rules: Rules, own: _Member, run: _Run, zero: Any) -> Any:
    """Before its first row and after its last, a member takes padding, which raises no score."""
    edge = from_bits(zero, rules.opening_twice)
    for column in range(own.segment):
        own.above[column] = own.down[column] = edge
    letter, from_border = int32(rules.letters), (edge, edge)
    if run.rows and thread_rank() == 0:
        letter, from_border = int32(run.codes[0]), (run.border[0], run.border[1])
    state = int32(-thread_rank()), letter, from_border, edge, edge, edge, zero
    steps = int32(warp_max(run.rows) + subwarp_size() - 1)
    while steps > 0:  # two to a round spare a GPU from moving the row between registers
        state, steps = _step(rules, own, run, _step(rules, own, run, state)), int32(steps - 2)
    return state[6]


@inlined
def _sweep(
    item: int, tracks: Tracks, runs: Runs, rules: Rules, extension: int, zero: Any, border: Int16s, scores: Int32s
) -> None:
    lanes, segment = simd_width(zero), GPU_SEGMENT if simd_width(zero) == 2 else CPU_SEGMENT
    own = _Member(segment, extension, shared(zero, _PROFILE), stack(zero, GPU_SEGMENT), stack(zero, GPU_SEGMENT))
    block, bundle = divmod(uint32(block_of(item)), uint32(tracks.bundles))
    first = (item + (block - block_of(item)) * block_subwarps()) * runs.together
    for tile in range(tracks.first_tiles[bundle], tracks.first_tiles[bundle + 1]):
        block_sync()
        _make_profile(tracks, tile, segment, rules, zero, own.profile)
        block_sync()
        own_segment = tile * subwarp_size() + thread_rank()
        continues = vectors_from(tracks.continues, 0, zero)[own_segment]
        for later in range(runs.together if lanes > 2 else 1):
            slot = min(first + later, runs.total - 1)
            start, length = stretch(runs.sequences, runs.numbers[slot])
            rows = uint32(length * (first + later < runs.total))
            kept_rows, place = in_register(rows * (thread_rank() == subwarp_size() - 1)), in_register(4 * thread_rank())
            own_border = vectors_from(border, 2 * (bundle * runs.bundle_rows + runs.places[slot]), zero)
            run = _Run(
                after(runs.sequences.codes, start), rows, uint32(kept_rows), own_border, continues, uint32(place)
            )
            best = _best_scores(rules, own, run, zero)
            for lane in range(lanes):
                owner = tracks.owners[own_segment * lanes + lane]
                if owner >= 0:
                    raise_to(scores, owner * tracks.stride + runs.numbers[slot] * runs.stride, get_element(best, lane))


# On the CPU, one thread takes a launch's items in turn, so they can share a border.
@kernel(grain=sys.maxsize, width=GPU_TEAM * GPU_TEAMS, subwarp=GPU_TEAM, registers=128)
def sweep(item: int, tracks: Tracks, runs: Runs, rules: Rules, zero: Scores, border: Int16s, scores: Int32s) -> None:
    _sweep(item, tracks, runs, rules, rules.extension_twice, zero, border, scores)


@kernel(width=GPU_TEAM * GPU_TEAMS, subwarp=GPU_TEAM, registers=128, only="cuda")
def sweep_by_ones(
    item: int, tracks: Tracks, runs: Runs, rules: Rules, zero: Scores, border: Int16s, scores: Int32s
) -> None:
    """For the usual gap_extend of 1. A GPU is bound by the registers that it reads, and a constant needs none."""
    _sweep(item, tracks, runs, rules, -1, zero, border, scores)
