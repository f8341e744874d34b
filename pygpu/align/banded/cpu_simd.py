"""Banded Smith-Waterman on the CPU, by inter-sequence SIMD: one band in each 16-bit element of a vector register."""

from pygpu.align.banded.recurrence import (
    LONGEST_QUERY,
    TRANSITION,
    WIDEST_BAND,
    Bands,
    BandScoring,
    Ends,
    Sequences,
    Steps,
    advance,
    converted_base,
    steps_of,
)
from pygpu.formats.bases import NO_BASE, PER_WORD, word_at
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores, add, broadcast
from pygpu.runtime.device.simd_elements import bit_or, get_element, if_equal, if_greater, store_element
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import kernel

_TARGET_ROOM = LONGEST_QUERY + WIDEST_BAND + PER_WORD
_BAND_ROOM = WIDEST_BAND + 1


@kernel(grain=16, only="cpu")
def score_vectors(
    group: int,
    sequences: Sequences,
    bands: Bands,
    count: int,
    width: int,
    scoring: BandScoring,
    zero: Scores,
    ends: Ends,
) -> None:
    """Write the best score and its cell for the CPU_SIMD_WIDTH bands of a group. recurrence.py has the tie rule.

    The bases are first transposed, so that one vector holds the same position of every band.
    """
    first = group * CPU_SIMD_WIDTH
    elements = min(CPU_SIMD_WIDTH, count - first)
    queries, targets = stack(zero, LONGEST_QUERY), stack(zero, _TARGET_ROOM)
    last_row, converted = stack(zero, 1), stack(zero, 1)
    rows = 0
    for element in range(elements):
        rows = max(rows, bands.length[first + element])
    for row in range(rows):
        queries[row] = broadcast(zero, NO_BASE)
    for place in range(rows + width):
        targets[place] = zero
    last_row[0] = converted[0] = zero
    for element in range(elements):
        query, length, low = bands.query[first + element], bands.length[first + element], bands.low[first + element]
        store_element(last_row, 0, element, length - 1)
        store_element(converted, 0, element, converted_base(sequences.ga_start, low))
        for place in range(0, length + width, PER_WORD):
            word = word_at(sequences.targets, low + place)
            for base in range(PER_WORD):
                store_element(targets, place + base, element, (word >> (60 - 4 * base)) & 15)
        for place in range(0, length, PER_WORD):
            word = word_at(sequences.queries, query + place)
            for base in range(min(PER_WORD, length - place)):
                store_element(queries, place + base, element, (word >> (60 - 4 * base)) & 15)

    steps, one = steps_of(scoring, zero, 1), broadcast(zero, 1)
    reward, bonus = broadcast(zero, scoring.match + scoring.mismatch), broadcast(zero, scoring.end_bonus)
    cells, insertions = stack(zero, _BAND_ROOM), stack(zero, _BAND_ROOM)
    for column in range(width + 1):
        cells[column], insertions[column] = bonus, zero
    best, best_row, best_column = broadcast(zero, -1), zero, zero
    for row in range(rows):
        ignored = if_equal(queries[row], converted[0], broadcast(zero, TRANSITION), zero)
        letters = bit_or(queries[row], ignored)
        mismatch = if_equal(queries[row], broadcast(zero, NO_BASE), broadcast(zero, -scoring.ambiguous), steps.mismatch)
        row_steps = Steps(mismatch, steps.gap_first, steps.gap_next)
        deletion = row_best = row_column = here = zero
        for column in range(width):
            gain = if_equal(letters, bit_or(targets[row + column], ignored), reward, zero)
            rewarded = add(cells[column], gain)
            cell, deletion, insertions[column] = advance(rewarded, deletion, insertions[column + 1], row_steps)
            cells[column] = cell
            row_column = if_greater(row_best, cell, row_column, here)
            row_best = if_greater(row_best, cell, row_best, cell)
            here = add(here, one)
        this_row = broadcast(zero, row)
        row_best = add(row_best, if_equal(this_row, last_row[0], bonus, zero))
        best_row = if_greater(row_best, best, this_row, best_row)
        best_column = if_greater(row_best, best, row_column, best_column)
        best = if_greater(row_best, best, row_best, best)

    for element in range(elements):
        ends.score[first + element] = get_element(best, element)
        ends.row[first + element] = get_element(best_row, element)
        ends.column[first + element] = get_element(best_column, element)
