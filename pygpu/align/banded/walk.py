"""Walk back through a band's scores, from the cell in which an alignment ends.

No moves are stored: a cell's move is the one that gives its score. Among equals it is a match, then a deletion, and of
two gaps the shorter. So gaps are left-aligned.
"""

from typing import NamedTuple

from pygpu.align.banded.recurrence import BandScoring, Sequences, mismatch_penalty, mismatched_bases
from pygpu.align.banded.trace_queue import TraceQueue
from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.bases import PER_WORD, word_at
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.kernels import Int16s, Int32s, portable


class Matrix(NamedTuple):
    """Where one band's scores are, among those of its group. Columns are stored in fours."""

    cells: Int16s  # unsigned
    origin: int  # the index of the first row's first column
    row_step: int
    four_step: int
    column_step: int  # within a four
    shift: int  # a cell is (score + bias) << shift, and any lower bits
    bias: int


@portable
def _score_at(matrix: Matrix, row: int, column: int) -> int:
    place = row * matrix.row_step + (column >> 2) * matrix.four_step + (column & 3) * matrix.column_step
    return ((matrix.cells[matrix.origin + place] & 0xFFFF) >> matrix.shift) - matrix.bias


@portable
def _gap_into(matrix: Matrix, row: int, column: int, width: int, score: int, scoring: BandScoring) -> tuple[int, int]:
    """Return the kind and the length of the gap that gives a cell this score."""
    size, opened = 1, score + scoring.gap_open
    while size <= column:
        if _score_at(matrix, row, column - size) == opened + size * scoring.gap_extend:
            return DELETION, size
        size += 1
    size, longest = 1, min(row, width - 1 - column)
    while size < longest and _score_at(matrix, row - size, column + size) != opened + size * scoring.gap_extend:
        size += 1
    return INSERTION, size


@portable
def walk_back(
    sequences: Sequences, queue: TraceQueue, item: int, width: int, scoring: BandScoring, matrix: Matrix, cigar: Int32s
) -> None:
    """Write an alignment's path. Its CIGAR is written backwards, from the end of its room."""
    query, low, paths = queue.bands.query[item], queue.bands.low[item], queue.paths
    row, column, first = queue.bands.length[item] - 1, queue.column[item], paths.last_operation[item]
    score, last_kind = _score_at(matrix, row, column), -1
    while score > 0 and row >= 0:
        word = word_at(sequences.queries, query + row + 1 - PER_WORD)
        matching = trailing_zeros(mismatched_bases(sequences, word, low + column + row + 1 - PER_WORD)) >> 2
        # If the cell before a run of matches has just their score less, then so has each cell between.
        kind, size = MATCH, min(matching, row)
        before = score - size * scoring.match
        if not size or before <= 0 or _score_at(matrix, row - size, column) != before:
            size, before = 1, score - (scoring.match if matching else -mismatch_penalty(scoring, word & 15))
            if before != (_score_at(matrix, row - 1, column) if row else scoring.end_bonus):
                kind, size = _gap_into(matrix, row, column, width, score, scoring)
                before = score + scoring.gap_open + size * scoring.gap_extend
        if kind != last_kind:
            first, last_kind = first - 1, kind
            cigar[first] = kind
        cigar[first] += size << 4
        score, row = before, row - size * (kind != DELETION)
        column += size * (int(kind == INSERTION) - int(kind == DELETION))
    paths.position[item], paths.start[item], paths.first_operation[item] = low + column + row + 1, row + 1, first
