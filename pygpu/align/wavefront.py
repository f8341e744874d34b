"""The GPU's schedule for band scores: a wavefront across threads, on packed DPX instructions.

A group of threads scores two bands at once, one in each half of a register. Each thread keeps eight
columns in registers and runs one row behind the thread to its left. So in one step it needs the deletion
that its left neighbour made in the step before, and the insertion that its right neighbour makes first
thing in this step. Both come by shuffle. Scores are scaled by eight, to leave room for the column.
"""

from pygpu.align.recurrence import TRANSITION, Bands, Ends, Scoring, Sequences, advance, converted_base, steps_of
from pygpu.formats.bases import NO_BASE, word_at
from pygpu.runtime.bits import int32, shift_right, uint32
from pygpu.runtime.kernels import kernel, portable
from pygpu.runtime.lanes import (
    WARP,
    Scores,
    add_max,
    from_bits,
    from_higher_thread,
    from_lower_thread,
    from_xor_thread,
    in_every_lane,
    to_bits,
)
from pygpu.runtime.spans import stack

COLUMNS = 8
_ROW_BITS, _COLUMN_BITS = 10, 8
_LAST_ROW = (1 << _ROW_BITS) - 1
_ALL_BUT_TRANSITIONS = (15 ^ TRANSITION) * 0x11111111


@portable
def _matches(query: int, target: int, row: int, length: int, converted: int) -> int:
    """Compare the query word's first base with the target word's first eight: bit 28 - 4c is column c."""
    base = uint32(shift_right(query, 60)) if uint32(row) < uint32(length) else uint32(NO_BASE)
    changed = uint32(uint32(shift_right(target, 32)) ^ uint32(base * uint32(0x11111111)))
    changed = uint32(changed & uint32(_ALL_BUT_TRANSITIONS)) if base == uint32(converted) else changed
    changed = uint32(changed | changed >> uint32(2))
    return uint32(~uint32(changed | changed >> uint32(1)) & uint32(0x11111111))


@portable
def _ranked(row_best: int, row: int, length: int, bonus: int) -> int:
    """Pack a row's best score, the row and the column, so that the largest value follows the tie rule."""
    if uint32(row) >= uint32(length):
        return int32(0)
    score = int32((row_best >> 3) + (bonus if row == int32(length - 1) else int32(0)))
    return int32((score << _ROW_BITS | _LAST_ROW - row) << _COLUMN_BITS | row_best & 7)


@portable
def _store(ends: Ends, band: int, ranked: int) -> None:
    ends.score[band] = ranked >> _ROW_BITS + _COLUMN_BITS
    ends.row[band] = _LAST_ROW - (ranked >> _COLUMN_BITS & _LAST_ROW)
    ends.column[band] = ranked & (1 << _COLUMN_BITS) - 1


@kernel(only="cuda")
def score_wavefront(
    thread: int,
    sequences: Sequences,
    bands: Bands,
    count: int,
    group_bits: int,
    scoring: Scoring,
    zero: Scores,
    ends: Ends,
) -> None:
    """Launch whole warps, with 2 ** group_bits threads for every two bands."""
    group = int32(1 << group_bits)
    member = int32(thread & group - 1)
    pair = thread >> group_bits << 1
    a, b = min(pair, count - 1), min(pair + 1, count - 1)
    length_a, length_b = int32(bands.length[a]), int32(bands.length[b])
    query_a, query_b = bands.query[a], bands.query[b]
    target_a, target_b = bands.low[a] + COLUMNS * member, bands.low[b] + COLUMNS * member
    converted_a = int32(converted_base(sequences.bottom, bands.low[a]))
    converted_b = int32(converted_base(sequences.bottom, bands.low[b]))
    rows, distance = max(length_a, length_b), int32(1)
    while distance < WARP:  # the whole warp takes the same number of steps, since it shuffles together
        rows, distance = max(rows, from_xor_thread(rows, distance)), int32(distance << 1)

    steps = steps_of(scoring, zero, COLUMNS)
    reward, bonus = uint32(COLUMNS * (scoring.match + scoring.mismatch)), int32(scoring.end_bonus)
    start = in_every_lane(zero, COLUMNS * scoring.end_bonus)
    cells, insertions = stack(zero, COLUMNS), stack(zero, COLUMNS)
    for column in range(COLUMNS):
        cells[column] = insertions[column] = zero
    deletion = zero
    best_a = best_b = int32(0)
    bases_a = bases_b = window_a = window_b = 0

    step, last_step = int32(0), int32(rows + group - 1)
    while step < last_step:
        row = int32(step - member)  # rows outside the query match nothing, so they change nothing
        if step & 7 == 0:
            bases_a = word_at(sequences.queries, query_a + min(row, length_a))
            bases_b = word_at(sequences.queries, query_b + min(row, length_b))
            window_a = word_at(sequences.targets, target_a + min(row, length_a))
            window_b = word_at(sequences.targets, target_b + min(row, length_b))
        matches_a = _matches(bases_a, window_a, row, length_a, converted_a)
        matches_b = _matches(bases_b, window_b, row, length_b, converted_b)
        bases_a, bases_b, window_a, window_b = bases_a << 4, bases_b << 4, window_a << 4, window_b << 4
        first_four = uint32(matches_a >> uint32(16) | matches_b & uint32(0xFFFF0000))
        last_four = uint32(matches_a & uint32(0xFFFF) | matches_b << uint32(16))

        from_right = row_best = zero
        for column in range(COLUMNS):
            flags = uint32((first_four if column < 4 else last_four) >> uint32(12 - 4 * (column & 3))) & uint32(0x10001)
            cell, deletion, insertions[column] = advance(
                start if row == 0 else cells[column],
                from_bits(zero, uint32(flags * reward)),
                deletion,
                insertions[column + 1 & COLUMNS - 1] if column < COLUMNS - 1 else from_right,
                steps,
            )
            cells[column] = cell
            row_best = add_max(cell, in_every_lane(zero, column), row_best)
            if column == 0:
                from_right = from_higher_thread(insertions[0], 1)
                if member == int32(group - 1):
                    from_right = zero
        deletion = from_lower_thread(deletion, 1)
        if member == 0:
            deletion = zero
        best_a = max(best_a, _ranked(int32(to_bits(row_best) & 0xFFFF), row, length_a, bonus))
        best_b = max(best_b, _ranked(int32(to_bits(row_best) >> 16), row, length_b, bonus))
        step = int32(step + 1)

    best_a, best_b, distance = int32(best_a + COLUMNS * member), int32(best_b + COLUMNS * member), int32(1)
    while distance < group:
        best_a, best_b = max(best_a, from_xor_thread(best_a, distance)), max(best_b, from_xor_thread(best_b, distance))
        distance = int32(distance << 1)
    if member == 0 and pair < count:
        _store(ends, a, best_a)
        _store(ends, b, best_b)
