"""Gotoh's recurrence for affine gaps within a band, which the CPU's and the GPU's kernels share.

An alignment is local, with a bonus for each end of the query that it reaches. Row i is the query's base i.
A band's column c lies on the diagonal `low + c`, so cell (i, c) pairs query base i with target base
`low + c + i`. A cell takes a match from (i - 1, c), a deletion from (i, c - 1), or an insertion from
(i - 1, c + 1). Among equal scores, the alignment ends in the first row, and there in the last column. It never starts
with a gap, but a high bonus can make it end with an insertion.
"""

from typing import Any, NamedTuple

from pygpu.formats.bases import NO_BASE, A, C, T
from pygpu.runtime.device.simd import add, add_max, broadcast, max_or_zero
from pygpu.runtime.kernels import Int32s, Int64s, portable

LONGEST_QUERY = 1000
WIDEST_BAND = 256
HIGHEST_SCORE = 2047
QUERY_MARGIN = 32  # positions that must be readable on either side of a query
TRANSITION = C ^ T  # the bit in which the codes of C and T differ, as do those of G and A


class BandScoring(NamedTuple):
    """Penalties are positive, and a gap of length L costs gap_open + L x gap_extend.

    A whole query must score at most HIGHEST_SCORE, with its bonuses.
    """

    match: int
    mismatch: int
    gap_open: int
    gap_extend: int
    end_bonus: int
    ambiguous: int  # for a query base that is NO_BASE, in place of `mismatch`; at least 1


class Sequences(NamedTuple):
    """Bases packed as in formats/bases.py. Equal codes match, so a query spells anything ambiguous as NO_BASE.

    For bisulfite reads, the targets have a C-to-T copy of the reference and, from `ga_start` on, a G-to-A copy. A
    query's T also matches a C in the first, and its A a G in the second. Otherwise `ga_start` is 0.
    """

    queries: Int64s
    targets: Int64s
    ga_start: int = 0


class Bands(NamedTuple):
    query: Int64s  # the position of its first base
    length: Int32s
    low: Int64s  # the target position that column 0 pairs with the query's first base


class Ends(NamedTuple):
    """The best score in each band, with its bonuses, and the cell in which it ends."""

    score: Int32s
    row: Int32s
    column: Int32s


class Steps(NamedTuple):
    """What each move adds to a score."""

    mismatch: Any
    gap_first: Any
    gap_next: Any


@portable
def converted_base(ga_start: int, position: int) -> int:
    """Return the query base that bisulfite conversion makes at this target position (T or A), or -1 for none."""
    return -1 if not ga_start else A if position >= ga_start else T


@portable
def mismatch_penalty(scoring: BandScoring, query_base: int) -> int:
    return scoring.ambiguous if query_base == NO_BASE else scoring.mismatch


@portable
def steps_of(scoring: BandScoring, like: Any, scale: int) -> Steps:
    return Steps(
        broadcast(like, -scale * scoring.mismatch),
        broadcast(like, -scale * (scoring.gap_open + scoring.gap_extend)),
        broadcast(like, -scale * scoring.gap_extend),
    )


@portable
def advance(rewarded: Any, deletion: Any, insertion: Any, steps: Steps) -> tuple[Any, Any, Any]:
    """Return a cell's score, and the scores of a deletion and an insertion that leave it.

    `rewarded` is the score of the cell before it on the diagonal, plus match + mismatch if the bases match.
    """
    cell = max_or_zero(add_max(rewarded, steps.mismatch, insertion), deletion)
    opened = add(cell, steps.gap_first)
    return cell, add_max(deletion, steps.gap_next, opened), add_max(insertion, steps.gap_next, opened)
