"""Banded Smith-Waterman on a GPU: an anti-diagonal wavefront across threads, on packed 16-bit DPX instructions.

A group of threads scores two bands at once, one in each half of a register. Each thread keeps sixteen
columns in registers and runs one row behind the thread to its left. So in one step it needs the deletion
that its left neighbour made in the step before, and the insertion that its right neighbour makes first
thing in this step. Both come by shuffle. Scores are scaled by sixteen, to leave room for the column.
"""

from pygpu.align.banded.recurrence import (
    TRANSITION,
    Bands,
    BandScoring,
    Ends,
    Sequences,
    Steps,
    advance,
    converted_base,
    mismatch_penalty,
    steps_of,
)
from pygpu.formats.bases import EACH_BASE, PER_WORD, word_at
from pygpu.runtime.device.bits import int32, shift_right, uint32
from pygpu.runtime.device.simd import Scores, add_max, broadcast, from_bits, to_bits
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.warps import shuffle_down, shuffle_up, shuffle_xor, warp_max
from pygpu.runtime.kernels import kernel, portable

COLUMNS = PER_WORD
_LAST_ROW = 0xFFF
_EACH_BASE = EACH_BASE >> 32
_LOW_BITS, _ALL_BUT_TRANSITIONS = 7 * _EACH_BASE, (15 ^ TRANSITION) * _EACH_BASE


@portable
def _query_word(sequences: Sequences, query: int, length: int, row: int) -> int:
    """Return the bases from a row on, with NO_BASE for rows outside the query."""
    before = shift_right(-1, 4 * min(max(-row, 0), 15)) ^ -1
    after = shift_right(-1, 4 * max(length - row, 0)) if length - row < PER_WORD else 0
    return word_at(sequences.queries, query + min(row, length)) | before | after


@portable
def _target_words(sequences: Sequences, position: int) -> tuple[int, int]:
    return word_at(sequences.targets, position), word_at(sequences.targets, position + PER_WORD)


@portable
def _matches(bases: int, targets: int, converted: int) -> int:
    """Compare a word's first base with eight 4-bit targets. Each match sets its nibble's top bit; ignore the rest."""
    base = uint32(shift_right(bases, 60))
    kept = uint32(_ALL_BUT_TRANSITIONS) if base == uint32(converted) else uint32(-1)
    changed = uint32((uint32(targets) ^ uint32(base * uint32(_EACH_BASE))) & kept)
    return uint32(~(uint32((changed & uint32(_LOW_BITS)) + uint32(_LOW_BITS)) | changed))


@portable
def _mismatch_step(scoring: BandScoring, bases: int) -> int:
    """Return what a mismatch of a word's first base adds to a scaled score, as the low half of a register."""
    return uint32(uint32(-COLUMNS * mismatch_penalty(scoring, uint32(shift_right(bases, 60)))) & uint32(0xFFFF))


@portable
def _in_halves(a: int, b: int) -> tuple[int, int]:
    """Interleave two bands' match flags, a band in each 16-bit half: one word for columns 0-3, and one for 4-7."""
    return uint32((a >> uint32(16)) | (b & uint32(0xFFFF0000))), uint32((a & uint32(0xFFFF)) | (b << uint32(16)))


@portable
def _ranked(row_best: int, row: int, length: int, bonus: int) -> int:
    """Put the row between its best score and that score's column, so that the largest value follows the tie rule."""
    ranked = int32((int32((row_best << 16) | row_best) & int32(0xFFF0000F)) | int32((_LAST_ROW - row) << 4))
    return int32(ranked + (int32(bonus << 20) if row == int32(length - 1) else int32(0)))


@portable
def _store(ends: Ends, band: int, ranked: int, rank: int, group: int, wanted: bool) -> None:
    """Write a band's end. Among the group's threads that have the best score and row, the last has the column."""
    best, distance = int32(ranked >> 4), int32(1)
    while distance < group:
        best, distance = max(best, shuffle_xor(best, distance)), int32(distance << 1)
    column, distance = int32(COLUMNS * rank + (ranked & 15) if (ranked >> 4) == best else 0), int32(1)
    while distance < group:
        column, distance = max(column, shuffle_xor(column, distance)), int32(distance << 1)
    if wanted and rank == 0:
        ends.score[band], ends.row[band], ends.column[band] = best >> 16, _LAST_ROW - (best & _LAST_ROW), column


@kernel(only="cuda")
def score_wavefront(
    thread: int,
    sequences: Sequences,
    bands: Bands,
    count: int,
    group_bits: int,
    scoring: BandScoring,
    zero: Scores,
    ends: Ends,
) -> None:
    """Write the best score and its cell for two bands. recurrence.py has the tie rule.

    Launch whole warps, with 2 ** group_bits threads for every two bands.
    """
    group = int32(1 << group_bits)
    rank = int32(thread & (group - 1))
    pair = (thread >> group_bits) << 1
    a, b = min(pair, count - 1), min(pair + 1, count - 1)
    length_a, length_b = int32(bands.length[a]), int32(bands.length[b])
    query_a, query_b = bands.query[a], bands.query[b]
    target_a, target_b = bands.low[a] + COLUMNS * rank, bands.low[b] + COLUMNS * rank
    converted_a = int32(converted_base(sequences.ga_start, bands.low[a]))
    converted_b = int32(converted_base(sequences.ga_start, bands.low[b]))
    rows = warp_max(max(length_a, length_b))

    steps = steps_of(scoring, zero, COLUMNS)
    reward, bonus = scoring.match + scoring.mismatch, int32(scoring.end_bonus)
    start = broadcast(zero, COLUMNS * scoring.end_bonus)
    cells, insertions = stack(zero, COLUMNS), stack(zero, COLUMNS)
    for column in range(COLUMNS):
        cells[column], insertions[column] = start, zero
    deletion = zero
    best_a = best_b = int32(0)
    bases_a = bases_b = window_a = window_b = next_a = next_b = 0

    step, last_step = int32(0), int32(rows + group - 1)
    while step < last_step:
        row = int32(step - rank)  # rows outside the query match nothing
        if (step & 15) == 0:
            bases_a = _query_word(sequences, query_a, length_a, row)
            bases_b = _query_word(sequences, query_b, length_b, row)
            window_a, next_a = _target_words(sequences, target_a + min(row, length_a))
            window_b, next_b = _target_words(sequences, target_b + min(row, length_b))
        if row == 0:
            best_a = best_b = int32(0)
        mismatch = uint32(_mismatch_step(scoring, bases_a) | (_mismatch_step(scoring, bases_b) << uint32(16)))
        row_steps = Steps(from_bits(zero, mismatch), steps.gap_first, steps.gap_next)
        if row < 0:  # the cells keep the bonus, and no gap takes it into the first row
            row_steps = Steps(zero, broadcast(zero, -COLUMNS * scoring.end_bonus), steps.gap_next)
        flags = _in_halves(
            _matches(bases_a, window_a >> 32, converted_a), _matches(bases_b, window_b >> 32, converted_b)
        ) + _in_halves(_matches(bases_a, window_a, converted_a), _matches(bases_b, window_b, converted_b))
        window_a, window_b = (window_a << 4) | shift_right(next_a, 60), (window_b << 4) | shift_right(next_b, 60)
        bases_a, bases_b, next_a, next_b = bases_a << 4, bases_b << 4, next_a << 4, next_b << 4

        from_right = row_best = zero
        for column in range(COLUMNS):
            # One shift serves two columns, since the scale lets a flag stand for 16 as well as for 1.
            unit = 1 if column & 1 else COLUMNS
            matched = uint32(flags[column >> 2] >> uint32(3 if column & 2 else 11)) & uint32(0x10001 * unit)
            cell, deletion, insertions[column] = advance(
                from_bits(zero, uint32(to_bits(cells[column]) + uint32(matched) * uint32(reward * (COLUMNS // unit)))),
                deletion,
                insertions[(column + 1) & (COLUMNS - 1)] if column < COLUMNS - 1 else from_right,
                row_steps,
            )
            cells[column] = cell
            row_best = add_max(cell, broadcast(zero, column), row_best)
            if column == 0:
                from_right = shuffle_down(insertions[0], 1)
                if rank == int32(group - 1):
                    from_right = zero
        deletion = shuffle_up(deletion, 1)
        if rank == 0:
            deletion = zero
        best_a = max(best_a, _ranked(int32(to_bits(row_best) & 0xFFFF), row, length_a, bonus))
        best_b = max(best_b, _ranked(int32(to_bits(row_best) >> 16), row, length_b, bonus))
        step = int32(step + 1)

    _store(ends, a, best_a, rank, group, pair < count)
    _store(ends, b, best_b, rank, group, pair < count)
