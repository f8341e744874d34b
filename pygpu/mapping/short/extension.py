"""Gapped extension: banded Smith-Waterman with affine gaps (Gotoh), for each read's most promising candidates.

This module chooses the candidates and their bands, and `align.banded` does the dynamic programming. That gives only
each alignment's score and last cell; `traceback` recovers the few that are reported. The other candidates keep their
ungapped alignments.
"""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import WIDEST_BAND, Bands, Ends
from pygpu.align.banded.scores import score_bands
from pygpu.mapping.short.candidates import (
    LONGEST_GAP,
    CandidateSearch,
    DiagonalCandidates,
    candidate_count,
    candidates_of,
    neighbours_of,
    sequences_of,
)
from pygpu.mapping.short.hit_keys import diagonal_of, log_frequency_of, strand_of
from pygpu.mapping.short.pairing import ROW_BITS, UNPAIRED_PENALTY, Partners, rank_key
from pygpu.mapping.short.read_packing import strand_start
from pygpu.mapping.short.scoring import PHRED_PER_MATCH, highest_score, phred_of, substitution_cost
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import keep_best, keep_subwarp_best
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Int16s, Int64s, kernel, portable
from pygpu.runtime.uneven import uneven_kernel

NARROW_BAND = 64  # diagonals; the other width is WIDEST_BAND
BAND_MARGIN = 20  # diagonals that a narrow band must have on either side of those of the chain
LONG_READ = 300  # bases: in a longer read, one indel makes more of them likely
RARE_EXTENDED = 16  # the most candidates of a read that are extended, of those whose seed has up to three hits
COMMON_EXTENDED = 8  # and of the others
# If a candidate is within NEARLY_PERFECT matches of a perfect score, none is extended that is more than HOPELESS below
# it, or half the read's length if that is more.
NEARLY_PERFECT, HOPELESS = 20, 70
CLOSE = 24  # nor is any that would be further below it than this, even if its clipped bases all matched
LEADING = 10  # in matches: a candidate this close to the most promising may get the widest band for a clipped end
_REACH = WIDEST_BAND + LONGEST_GAP  # the most diagonals between two candidates whose bands overlap


class Extensions(NamedTuple):
    """By candidate: its best alignment, gapped or not."""

    score: Int16s  # 0 if the candidate is only a piece of another's alignment
    start: Int16s  # 0-based in the strand; of a gapped alignment, only an estimate until it is traced back
    end: Int16s  # one past the last base
    width: Int16s  # of the band; 0 if the ungapped alignment stands
    column: Int16s  # of the band, in which the gapped alignment ends
    hidden: Int16s  # about what gaps would add to the score, had it a band to itself; it lowers MAPQ


@portable
def band_first_diagonal(candidates: DiagonalCandidates, row: int, width: int) -> int:
    """Return the lowest diagonal of a band that is centred on the candidate's chain."""
    return diagonal_of(candidates.hit[row]) + ((candidates.above[row] - candidates.below[row] - width) >> 1)


@portable
def _band_width(search: CandidateSearch, row: int, is_leading: bool) -> int:
    """Return the width of the band that a candidate needs, or 0 for none."""
    candidates, length = search.candidates, search.strands.length[strand_of(search.candidates.hit[row]) >> 1]
    scoring = search.scoring
    if candidates.score[row] >= highest_score(scoring, length) - scoring.gap_open - scoring.gap_extend:
        return 0  # no gap can improve it
    clip = scoring.match * max(candidates.start[row], length - candidates.end[row]) + scoring.end_bonus
    loss = highest_score(scoring, length) - candidates.estimate[row]
    if is_leading and min(clip, loss) > scoring.gap_open + scoring.gap_extend * (NARROW_BAND >> 1):
        return WIDEST_BAND  # an end with no seed could pay for a gap that the narrow band cannot hold
    spread = candidates.below[row] + candidates.above[row]
    return WIDEST_BAND if spread + 2 * BAND_MARGIN > NARROW_BAND or (spread and length > LONG_READ) else NARROW_BAND


@portable
def _pair_estimate(search: CandidateSearch, partners: Partners, alone: int, row: int) -> int:
    """Return, in Phred, a candidate's estimate plus its partner's support or, if more, what the mate adds `alone`."""
    return phred_of(search.scoring, search.candidates.estimate[row]) + max(partners.support[row], alone)


@uneven_kernel(candidate_count)
def _choose_bands(read: int, search: CandidateSearch, partners: Partners, widths: Int16s) -> None:
    """Set the band's width for the read's candidates that have the highest `_pair_estimate`; `rank_key` breaks ties."""
    candidates, length = search.candidates, search.strands.length[read]
    first, last = candidates_of(search, read)
    common, rare = stack(0, COMMON_EXTENDED), stack(0, RARE_EXTENDED)
    common_size = rare_size = alone = nearly_perfect = top = 0
    for row in strided_range(first, last):
        alone = max(alone, partners.support[row] - UNPAIRED_PENALTY)
        if candidates.estimate[row] >= highest_score(search.scoring, length) - search.scoring.match * NEARLY_PERFECT:
            nearly_perfect = max(nearly_perfect, _pair_estimate(search, partners, 0, row))
    alone, nearly_perfect = subwarp_max(alone), subwarp_max(nearly_perfect)
    lowest = nearly_perfect - PHRED_PER_MATCH * max(HOPELESS, length >> 1)
    for row in strided_range(first, last):
        pair_estimate = _pair_estimate(search, partners, alone, row)
        clipped = length - (candidates.end[row] - candidates.start[row])
        could_be_close = pair_estimate + PHRED_PER_MATCH * (clipped + CLOSE) >= nearly_perfect
        if candidates.estimate[row] and pair_estimate >= lowest and could_be_close:
            value, top = (rank_key(search, row, pair_estimate) << ROW_BITS) | (row - first), max(top, pair_estimate)
            if log_frequency_of(candidates.hit[row]) <= 1:
                rare_size = keep_best(rare, rare_size, RARE_EXTENDED, value)
            else:
                common_size = keep_best(common, common_size, COMMON_EXTENDED, value)
    common_size = keep_subwarp_best(common, common_size, COMMON_EXTENDED)
    rare_size = keep_subwarp_best(rare, rare_size, RARE_EXTENDED)
    leading = subwarp_max(top) - PHRED_PER_MATCH * LEADING
    for rank in range(common_size + rare_size):
        row = first + ((common[rank] if rank < common_size else rare[rank - common_size]) & ((1 << ROW_BITS) - 1))
        widths[row] = _band_width(search, row, _pair_estimate(search, partners, alone, row) >= leading)


@kernel()
def _list_bands(band: int, search: CandidateSearch, rows: Int64s, width: int, bands: Bands) -> None:
    strand = strand_of(search.candidates.hit[rows[band]])
    bands.query[band], bands.length[band] = strand_start(search.strands, strand), search.strands.length[strand >> 1]
    bands.low[band] = band_first_diagonal(search.candidates, rows[band], width)


@kernel()
def _keep_if_better(band: int, rows: Int64s, ends: Ends, width: int, match: int, extended: Extensions) -> None:
    """Replace a candidate's ungapped alignment with its band's, if that scores more."""
    row, score, end = rows[band], ends.score[band], ends.row[band] + 1
    if score > extended.score[row]:
        extended.score[row], extended.end[row] = score, end
        extended.start[row] = max(0, min(extended.start[row], end - score // match))
        extended.width[row], extended.column[row] = width, ends.column[band]


@portable
def _last_diagonal(candidates: DiagonalCandidates, extended: Extensions, row: int) -> int:
    """Return the diagonal on which a candidate's alignment ends."""
    if extended.width[row]:
        return band_first_diagonal(candidates, row, extended.width[row]) + extended.column[row]
    return diagonal_of(candidates.hit[row])


@portable
def _outranks(candidates: DiagonalCandidates, extended: Extensions, row: int, other: int) -> bool:
    """Order by score, then by ungapped score, then by position."""
    own = (extended.score[row] << 16) | candidates.score[row]
    theirs = (extended.score[other] << 16) | candidates.score[other]
    return own > theirs or (own == theirs and row < other)


@portable
def _share_a_piece(candidates: DiagonalCandidates, row: int, other: int) -> bool:
    """Say whether one of two candidates is chained to the other, or both to the same third."""
    apart = diagonal_of(candidates.hit[other]) - diagonal_of(candidates.hit[row])
    own, theirs = candidates.joined[row], apart + candidates.joined[other]
    return own in (apart, theirs) or theirs == 0


@kernel()
def _resolve_overlaps(row: int, search: CandidateSearch, extended: Extensions, resolved: Extensions) -> None:
    """Bands overlap, so two candidates may find the same alignment. Give the lesser its ungapped one back.

    In a tandem repeat the lesser may have a gapped alignment of its own, some periods away, which the better one hid.
    `hidden` keeps what that would add, so that MAPQ still sees the tie.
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
        resolved.score[row] = extended.score[row]
        resolved.start[row], resolved.end[row] = extended.start[row], extended.end[row]
    else:
        resolved.score[row] = candidates.score[row] if candidates.estimate[row] else 0
        resolved.start[row], resolved.end[row] = candidates.start[row], candidates.end[row]
    resolved.width[row], resolved.column[row] = extended.width[row] * gapped, extended.column[row]
    resolved.hidden[row] = 0 if gapped else hidden


@uneven_kernel(candidate_count)
def _presume_gains(read: int, search: CandidateSearch, widths: Int16s, extended: Extensions, bests: Int16s) -> None:
    """Find a read's best score, and set `hidden` for its candidates that were given no band.

    A repeat has too many copies to extend them all, so the others' gapped scores are guessed. Each is given its chained
    estimate. If extension raised the best candidate above its own estimate, each is also given that rise plus the cost
    of two substitutions, but no more than aligning its clipped bases after one gap could add.
    """
    candidates, scoring, (first, last) = search.candidates, search.scoring, candidates_of(search, read)
    best = 0  # a score in the high bits, and its rise over the estimate in the low 16
    for row in strided_range(first, last):
        gain = max(0, extended.score[row] - candidates.estimate[row])
        best = max(best, (extended.score[row] << 16) | gain)
    best = subwarp_max(best)
    bests[read], gain = best >> 16, best & 0xFFFF
    presumed = gain + 2 * substitution_cost(scoring) if gain else 0
    for row in strided_range(first, last):
        if candidates.estimate[row] and not widths[row]:
            clipped = search.strands.length[read] - (candidates.end[row] - candidates.start[row])
            most = scoring.match * clipped + scoring.end_bonus - scoring.gap_open - scoring.gap_extend
            chained = candidates.estimate[row] - candidates.score[row]
            extended.hidden[row] = max(chained, min(chained + presumed, most))


def align_in_bands(backend: Backend, search: CandidateSearch, widths: Int16s, extended: Extensions) -> None:
    """Align each candidate whose width is not 0 in its band, and keep the result in `extended` if it scores more."""
    for width in NARROW_BAND, WIDEST_BAND:
        rows = backend.find(widths, width)
        bands = backend.table(Bands, len(rows))
        _list_bands(backend, len(rows), search, rows, width, bands)
        ends = score_bands(backend, sequences_of(search), bands, width, search.scoring)
        _keep_if_better(backend, len(rows), rows, ends, width, search.scoring.match, extended)


def extend_candidates(backend: Backend, search: CandidateSearch, partners: Partners) -> tuple[Extensions, Int16s]:
    """Return every candidate's best alignment, and every read's highest score.

    `partners` are those found from the candidates' estimates.
    """
    candidates, count, reads = search.candidates, len(search.candidates.hit), len(search.strands.length)
    widths, *zeros = (backend.zeros(count, np.int16) for _ in range(4))
    _choose_bands(backend, reads, search, partners, widths)
    extended = Extensions(*map(backend.copy, (candidates.score, candidates.start, candidates.end)), *zeros)
    align_in_bands(backend, search, widths, extended)
    resolved, bests = backend.table(Extensions, count), backend.empty(reads, np.int16)
    _resolve_overlaps(backend, count, search, extended, resolved)
    _presume_gains(backend, reads, search, widths, resolved, bests)
    return resolved, bests
