"""Traceback in a band: recover the alignment that ends in a known cell. Gaps are left-aligned."""

from pygpu.align.banded.recurrence import (
    TRANSITION,
    WIDEST_BAND,
    BandScoring,
    Sequences,
    Steps,
    advance,
    converted_base,
    mismatch_penalty,
    steps_of,
)
from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.bases import base_at
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import from_rank, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, portable

# A cell's byte says which move gave its score, and whether each gap that leaves it began earlier.
_FIRST_MATCH, _MOVE, _LONGER_DELETION, _LONGER_INSERTION = 3, 3, 4, 8
_BAND_ROOM = WIDEST_BAND + 1


@portable
def record_moves(
    sequences: Sequences, query: int, rows: int, low: int, width: int, scoring: BandScoring, moves: Bytes, offset: int
) -> None:
    """Fill the band again, and write each cell's move to rows x width bytes of `moves`, from `offset`.

    A sub-warp's threads share the columns, as in wavefront.py. Among equal scores the move is a match, then a deletion.
    """
    gaps, share = steps_of(scoring, 0, 1), max(2, (width + subwarp_size() - 1) // subwarp_size())
    first = thread_rank() * share
    own = max(0, min(share, width - first))
    cells, insertions = stack(int32(0), _BAND_ROOM), stack(int32(0), _BAND_ROOM)
    for column in range(share + 1):
        cells[column], insertions[column] = scoring.end_bonus, 0
    deletion = 0
    for row in range(-thread_rank(), rows + subwarp_size() - 1 - thread_rank()):
        count = own if 0 <= row < rows else 0
        letter = base_at(sequences.queries, query + row) if count else 0
        ignored, column = TRANSITION * (letter == converted_base(sequences.ga_start, low)), 0
        steps = Steps(-mismatch_penalty(scoring, letter), gaps.gap_first, gaps.gap_next)
        while column < share:
            if column < count:
                before, insertion = cells[column], insertions[column + 1]
                target = base_at(sequences.targets, low + row + first + column)
                reward = (scoring.match + scoring.mismatch) * ((letter | ignored) == (target | ignored))
                cell, next_deletion, next_insertion = advance(before + reward, deletion, insertion, steps)
                if cell == before + reward + steps.mismatch:
                    move = MATCH if row and before else _FIRST_MATCH
                else:
                    move = DELETION if cell == deletion else INSERTION
                opened = cell + steps.gap_first
                move |= (_LONGER_DELETION * (next_deletion > opened)) | (_LONGER_INSERTION * (next_insertion > opened))
                moves[offset + row * width + first + column] = move
                cells[column], deletion, insertions[column] = cell, next_deletion, next_insertion
            if subwarp_size() > 1 and not column:
                from_right = from_rank(int32(insertions[0]), min(thread_rank() + 1, subwarp_size() - 1))
                insertions[share] = from_right * (thread_rank() + 1 < subwarp_size())
            column += 1
        deletion = from_rank(int32(deletion), max(thread_rank() - 1, 0)) * (thread_rank() > 0)
    subwarp_sync()


@portable
def walk_back(
    moves: Bytes, offset: int, width: int, row: int, column: int, cigar: Int32s, end: int
) -> tuple[int, int, int]:
    """Write the CIGAR so that it stops just before `end`. Return its start, and the first cell's row and column."""
    start, last, in_gap = end, -1, False
    while True:
        move = moves[offset + row * width + column]
        if not (in_gap and move & (_LONGER_DELETION if last == DELETION else _LONGER_INSERTION)):
            kind = MATCH if (move & _MOVE) == _FIRST_MATCH else move & _MOVE
        else:
            kind = last
        if kind != last:
            start, last = start - 1, kind
            cigar[start] = kind
        cigar[start] += 1 << 4
        if kind == MATCH and (move & _MOVE) == _FIRST_MATCH:
            return start, row, column
        in_gap = kind != MATCH
        row -= kind != DELETION
        column += int(kind == INSERTION) - int(kind == DELETION)
