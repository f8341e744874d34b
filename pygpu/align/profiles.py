"""Local scores of every sequence of one set against every sequence of another, in 16 bits.

One set is laid end to end in tracks, a track to a lane, as the matrix's columns. Each sequence is padded to whole
segments, and a team's member keeps one segment in registers. A team's segments make a tile, whose profile holds its
scores against each letter. The sequences of the other set run down past it, each member a row behind the one before,
and leave a border for the next tile. All lanes see the same row letter, so one 16-byte load gives a GPU eight cells'
scores, with no bank conflict.
"""

import sys
from typing import Any, NamedTuple

from pygpu.align.packed import advance, gaps_of, least_bias
from pygpu.align.problem import MOST_LETTERS, Coded
from pygpu.align.rules import TABLE_ROW, Rules, stretch
from pygpu.runtime.atomics import raise_to
from pygpu.runtime.bits import int32, uint32
from pygpu.runtime.blocks import block_meet, block_thread, block_threads, load_four
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, inlined, kernel, portable
from pygpu.runtime.lane_access import get_lane, if_greater, lane_count, load_lanes, look_up, store_lanes
from pygpu.runtime.lanes import Scores, add, add_unsigned, as_addend, from_lower_thread, in_every_lane, max3
from pygpu.runtime.spans import stack
from pygpu.runtime.teams import member, members, shared, warp_max

GPU_SEGMENT, GPU_TEAM, GPU_TEAMS = 32, 8, 16  # columns of a member, members of a team, teams of a block
CPU_SEGMENT = 8
_GPU_PROFILE, _CPU_PROFILE = MOST_LETTERS * GPU_SEGMENT * GPU_TEAM, MOST_LETTERS * CPU_SEGMENT


class Tracks(NamedTuple):
    """A bundle is a track for each lane. Bundle b has the tiles from first_tiles[b] up to first_tiles[b + 1]."""

    codes: Int16s  # by column, then lane
    owners: Int32s  # by segment, then lane: the sequence, or -1
    continues: Int16s  # the same: 1 unless it is the sequence's first segment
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
        tracks.continues[firsts[item] + later * lanes] = later > 0


@portable
def _make_profile(tracks: Tracks, tile: int, segment: int, rules: Rules, zero: Any, profile: Any) -> None:
    """A member's columns go in fours, and the members' fours alternate. A gap's first cost is added back."""
    width, opened = segment * members(), in_every_lane(zero, rules.gap_open + rules.gap_extend)
    for place in range(block_thread(), width, block_threads()):
        column = (place >> 2) % members() * segment + place // (4 * members()) * 4 + (place & 3)
        codes = load_lanes(tracks.codes, tile * width + column, zero)
        for letter in range(rules.letters):
            found = look_up(rules.table, add_unsigned(codes, in_every_lane(zero, letter * TABLE_ROW)))
            profile[letter * width + place] = as_addend(add(found, opened))


@inlined
def _sweep(
    item: int, tracks: Tracks, runs: Runs, rules: Rules, border: Int16s, scores: Int32s, segment: int, room: Any
) -> None:
    zero, profile, above, down = room
    teams = block_threads() // members()
    block, bundle = divmod(item // teams, tracks.bundles)
    first = (block * teams + item % teams) * runs.together
    bias, lanes = least_bias(rules), lane_count(zero)
    gaps = gaps_of(rules, zero, bias)
    edge = add_unsigned(gaps.floor, gaps.first)
    for tile in range(tracks.first_tiles[bundle], tracks.first_tiles[bundle + 1]):
        block_meet()
        _make_profile(tracks, tile, segment, rules, zero, profile)
        block_meet()
        own = tile * members() + member()
        continues = load_lanes(tracks.continues, own, zero)
        for run in range(first, first + runs.together):
            number, place = runs.numbers[min(run, runs.total - 1)], runs.places[min(run, runs.total - 1)]
            start, length = stretch(runs.sequences, number)
            rows = uint32(length * (run < runs.total))
            at = 2 * (bundle * runs.bundle_rows + place)
            for column in range(segment):
                above[column] = down[column] = edge
            best, corner = gaps.floor, edge
            left, across = load_lanes(border, at, zero), load_lanes(border, at + 1, zero)
            letter = int32(runs.sequences.codes[start]) if rows else int32(0)
            row, steps = int32(-member()), int32(warp_max(rows) + members() - 1)
            while steps > 0:
                next_left, next_across, following = left, across, uint32(row + 1)
                if uint32(row) < rows:
                    scores_at = uint32(letter * (segment * members()) + 4 * member())
                    if following < rows:  # asked for a row early
                        letter = int32(runs.sequences.codes[start + following])
                        if member() == 0:
                            next_left = load_lanes(border, at + 2 * following, zero)
                            next_across = load_lanes(border, at + 2 * following + 1, zero)
                    diagonal, corner = corner, if_greater(continues, zero, left, edge)
                    across, cell = if_greater(continues, zero, across, gaps.floor), zero
                    gains = load_four(profile, scores_at)
                    entering = add_unsigned(diagonal, gains[0])
                    for column in range(segment):
                        diagonal, before, ahead = entering, cell, column + 1
                        if ahead < segment:  # ahead of time, so that the cell can take its register
                            if ahead & 3 == 0:
                                gains = load_four(profile, scores_at + ahead * members())
                            entering = add_unsigned(above[column], gains[ahead & 3])
                        cell, left, across, down[column] = advance(diagonal, across, down[column], gaps)
                        above[column] = left
                        if column & 1:
                            best = max3(best, before, cell)
                    if member() == members() - 1:
                        store_lanes(border, at + 2 * uint32(row), left)
                        store_lanes(border, at + 2 * uint32(row) + 1, across)
                left, across = from_lower_thread(left, 1), from_lower_thread(across, 1)
                if member() == 0:
                    left, across = next_left, next_across
                row, steps = int32(row + 1), int32(steps - 1)
            for lane in range(lanes):
                owner = tracks.owners[own * lanes + lane]
                if owner >= 0:
                    raise_to(scores, owner * tracks.stride + number * runs.stride, get_lane(best, lane) - bias)


@kernel(width=GPU_TEAM * GPU_TEAMS, team=GPU_TEAM, only="cuda", registers=128)
def sweep_on_gpu(
    item: int, tracks: Tracks, runs: Runs, rules: Rules, zero: Scores, border: Int16s, scores: Int32s
) -> None:
    room = zero, shared(zero, _GPU_PROFILE), stack(zero, GPU_SEGMENT), stack(zero, GPU_SEGMENT)
    _sweep(item, tracks, runs, rules, border, scores, GPU_SEGMENT, room)


@kernel(grain=sys.maxsize, only="cpu")  # one thread takes a launch's items in turn, so they can share a border
def sweep_on_cpu(
    item: int, tracks: Tracks, runs: Runs, rules: Rules, zero: Scores, border: Int16s, scores: Int32s
) -> None:
    room = zero, shared(zero, _CPU_PROFILE), stack(zero, CPU_SEGMENT), stack(zero, CPU_SEGMENT)
    _sweep(item, tracks, runs, rules, border, scores, CPU_SEGMENT, room)
