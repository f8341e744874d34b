"""Gapped extension: score a read's most promising candidates in a band around their diagonals."""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import WIDEST_BAND, Bands, Ends
from pygpu.align.banded.scores import score_bands
from pygpu.mapping.short.candidates import LONGEST_GAP, Candidates, Search, candidates_of, neighbours_of, sequences_of
from pygpu.mapping.short.hits import commonness_of, diagonal_of, strand_of
from pygpu.mapping.short.pairing import ROW_BITS, UNPAIRED_PENALTY, Partners, ranked
from pygpu.mapping.short.scoring import END_BONUS, GAP_EXTEND, GAP_OPEN, PHRED_PER_POINT, SCORING, perfect_score
from pygpu.mapping.short.strands import start_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import keep_best, keep_subwarp_best
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Int16s, Int64s, kernel, portable

NARROW_BAND = 64
MARGIN = 20  # diagonals beyond those of the seeds, at the least
LONG_READ = 300  # beyond it, one indel makes more of them likely
BEST_EXTENDED = 8  # candidates of a read, by their estimates and their mates'
RARE_EXTENDED = 16  # and more of them that have a nearly unique seed
# Beside a candidate that is within so many points of perfect, those that are hopelessly far below it are not extended:
NEARLY_PERFECT, HOPELESS = 20, 70  # or half the read's length, if that is more
LEADING = 10  # points below the most promising candidate
_REACH = WIDEST_BAND + LONGEST_GAP  # between two candidates whose bands overlap


class Extended(NamedTuple):
    """By candidate: its best alignment, gapped or not. A score of 0 means that it is part of another's."""

    score: Int16s
    start: Int16s  # of a gapped alignment, only an estimate until its traceback
    end: Int16s
    width: Int16s  # of the band; 0 where the ungapped alignment stands
    column: Int16s  # in which the gapped alignment ends
    hidden: Int16s  # what gaps would add to it, were a better alignment not in its band; it counts against MAPQ


@portable
def band_low(candidates: Candidates, row: int, width: int) -> int:
    return diagonal_of(candidates.hit[row]) + ((candidates.above[row] - candidates.below[row] - width) >> 1)


@portable
def _width(search: Search, row: int, is_leading: bool) -> int:
    candidates, length = search.candidates, search.strands.length[strand_of(search.candidates.hit[row]) >> 1]
    if candidates.score[row] >= perfect_score(length) - GAP_OPEN - GAP_EXTEND:
        return 0  # no gap can improve it
    clip, loss = (
        max(candidates.start[row], length - candidates.end[row]),
        perfect_score(length) - candidates.estimate[row],
    )
    if is_leading and min(clip + END_BONUS, loss) > GAP_OPEN + GAP_EXTEND * (NARROW_BAND >> 1):
        return WIDEST_BAND  # an end with no seed could pay for a gap that the narrow band cannot hold
    spread = candidates.below[row] + candidates.above[row]
    return WIDEST_BAND if spread + 2 * MARGIN > NARROW_BAND or (spread and length > LONG_READ) else NARROW_BAND


@portable
def _promise(candidates: Candidates, partners: Partners, alone: int, row: int) -> int:
    return PHRED_PER_POINT * candidates.estimate[row] + max(partners.support[row], alone)


@kernel(subwarp=8)
def _select(read: int, search: Search, partners: Partners, widths: Int16s) -> None:
    candidates, length = search.candidates, search.strands.length[read]
    first, last = candidates_of(search, read)
    best, rare = stack(0, BEST_EXTENDED), stack(0, RARE_EXTENDED)
    best_size = rare_size = alone = settled = top = 0
    for row in strided_range(first, last):
        alone = max(alone, partners.support[row] - UNPAIRED_PENALTY)
        if candidates.estimate[row] >= perfect_score(length) - NEARLY_PERFECT:
            settled = max(settled, PHRED_PER_POINT * candidates.estimate[row] + partners.support[row])
    alone, lowest = subwarp_max(alone), subwarp_max(settled) - PHRED_PER_POINT * max(HOPELESS, length >> 1)
    for row in strided_range(first, last):
        promise = _promise(candidates, partners, alone, row)
        if candidates.estimate[row] and promise >= lowest:
            value, top = (ranked(search, row, promise) << ROW_BITS) | (row - first), max(top, promise)
            if commonness_of(candidates.hit[row]) <= 1:
                rare_size = keep_best(rare, rare_size, RARE_EXTENDED, value)
            else:
                best_size = keep_best(best, best_size, BEST_EXTENDED, value)
    best_size = keep_subwarp_best(best, best_size, BEST_EXTENDED)
    rare_size = keep_subwarp_best(rare, rare_size, RARE_EXTENDED)
    leading = subwarp_max(top) - PHRED_PER_POINT * LEADING
    for place in range(best_size + rare_size):
        row = first + ((best[place] if place < best_size else rare[place - best_size]) & ((1 << ROW_BITS) - 1))
        widths[row] = _width(search, row, _promise(candidates, partners, alone, row) >= leading)


@kernel()
def _list_bands(band: int, search: Search, rows: Int64s, width: int, bands: Bands) -> None:
    strand = strand_of(search.candidates.hit[rows[band]])
    bands.query[band], bands.length[band] = start_of(search.strands, strand), search.strands.length[strand >> 1]
    bands.low[band] = band_low(search.candidates, rows[band], width)


@kernel()
def _adopt(band: int, rows: Int64s, ends: Ends, width: int, extended: Extended) -> None:
    row, score, end = rows[band], ends.score[band], ends.row[band] + 1
    if score > extended.score[row]:
        extended.score[row], extended.end[row] = score, end
        extended.start[row] = max(0, min(extended.start[row], end - score))
        extended.width[row], extended.column[row] = width, ends.column[band]


@portable
def _last_diagonal(candidates: Candidates, extended: Extended, row: int) -> int:
    if extended.width[row]:
        return band_low(candidates, row, extended.width[row]) + extended.column[row]
    return diagonal_of(candidates.hit[row])


@portable
def _outranks(candidates: Candidates, extended: Extended, row: int, other: int) -> bool:
    """Order by score, then by ungapped score, then by position."""
    own = (extended.score[row] << 16) | candidates.score[row]
    theirs = (extended.score[other] << 16) | candidates.score[other]
    return own > theirs or (own == theirs and row < other)


@portable
def _share_a_piece(candidates: Candidates, row: int, other: int) -> bool:
    apart = diagonal_of(candidates.hit[other]) - diagonal_of(candidates.hit[row])
    own, theirs = candidates.joined[row], apart + candidates.joined[other]
    return own in (apart, theirs) or theirs == 0


@kernel()
def _settle(row: int, search: Search, extended: Extended, settled: Extended) -> None:
    """Bands overlap, so two candidates may find one alignment. The lesser goes back to its ungapped one.

    In a tandem repeat it may have a gapped alignment of its own, some periods away, which that one hid.
    """
    candidates, gapped = search.candidates, extended.width[row] != 0
    hidden = min(candidates.estimate[row], extended.score[row]) - candidates.score[row] if gapped else 0
    if gapped:
        low, high = neighbours_of(search, row, _REACH, _REACH)
        last = _last_diagonal(candidates, extended, row)
        for other in range(low, high):
            shared = last == diagonal_of(candidates.hit[other]) or last == _last_diagonal(candidates, extended, other)
            if shared and candidates.estimate[other] and _outranks(candidates, extended, other, row):
                gapped, hidden = False, 0 if _share_a_piece(candidates, row, other) else hidden
    if gapped:
        settled.score[row], settled.start[row], settled.end[row] = (
            extended.score[row],
            extended.start[row],
            extended.end[row],
        )
    else:
        settled.score[row] = candidates.score[row] if candidates.estimate[row] else 0
        settled.start[row], settled.end[row] = candidates.start[row], candidates.end[row]
    settled.width[row], settled.column[row] = extended.width[row] * gapped, extended.column[row]
    settled.hidden[row] = 0 if gapped else hidden


def extend(backend: Backend, search: Search, partners: Partners) -> Extended:
    """`partners` are those found from the estimates."""
    candidates, count = search.candidates, len(search.candidates.hit)
    widths, *zeros = (backend.zeros(count, np.int16) for _ in range(4))
    _select(backend, len(search.strands.length), search, partners, widths)
    extended = Extended(candidates.score.copy(), candidates.start.copy(), candidates.end.copy(), *zeros)
    for width in NARROW_BAND, WIDEST_BAND:
        rows = backend.where(widths == width)
        bands = backend.table(Bands, len(rows))
        _list_bands(backend, len(rows), search, rows, width, bands)
        ends = score_bands(backend, sequences_of(search), bands, width, SCORING)
        _adopt(backend, len(rows), rows, ends, width, extended)
    settled = backend.table(Extended, count)
    _settle(backend, count, search, extended, settled)
    return settled
