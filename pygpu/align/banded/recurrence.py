"""Gotoh's recurrence for affine gaps within a band: what the CPU's and the GPU's kernels compute.

An alignment is local, with a bonus for each end of the query that it reaches. Row i is the query's base i.
A band's column c lies on the diagonal `low + c`, so cell (i, c) pairs query base i with target base
`low + c + i`. A cell takes a match from (i - 1, c), a deletion from (i, c - 1), or an insertion from
(i - 1, c + 1). Among equal scores, the alignment ends in the first row, and there in the last column. It never starts
with a gap, but a high bonus can make it end with an insertion.
"""

from typing import NamedTuple

from pygpu.formats.bases import NO_BASE, A, C, T, differences, where_base, word_at
from pygpu.runtime.kernels import Int32s, Int64s, portable

LONGEST_QUERY = 1000
NARROWEST_BAND, WIDEST_BAND = 16, 256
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
    """Bases packed as in formats/bases.py. A query has only A, C, G, T and NO_BASE, which matches nothing.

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


@portable
def converted_base(ga_start: int, position: int) -> int:
    """Return the query base that bisulfite conversion makes at this target position (T or A), or -1 for none."""
    return -1 if not ga_start else A if position >= ga_start else T


@portable
def mismatch_penalty(scoring: BandScoring, query_base: int) -> int:
    return scoring.ambiguous if query_base == NO_BASE else scoring.mismatch


@portable
def mismatched_bases(sequences: Sequences, word: int, position: int) -> int:
    """Set the lowest bit of each base of a query's word that does not match the targets', from `position` on."""
    ga_start = sequences.ga_start
    ignored = TRANSITION * where_base(word, converted_base(ga_start, position)) if ga_start else 0
    return differences(word | ignored, word_at(sequences.targets, position) | ignored)
