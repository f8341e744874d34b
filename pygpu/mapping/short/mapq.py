"""Mapping quality: the chance that a read belongs to one of its placement's rivals, in whole Phred units."""

from typing import NamedTuple

from pygpu.mapping.short.candidates import LONGEST_GAP, Search, candidates_of
from pygpu.mapping.short.extension import Extended
from pygpu.mapping.short.hits import diagonal_of, strand_of
from pygpu.mapping.short.pairing import Partners
from pygpu.mapping.short.primaries import Primaries, likelihood
from pygpu.mapping.short.scoring import DIFFERENCE, PHRED_PER_POINT, bonuses
from pygpu.mapping.short.seeds import TANDEM, Coverage
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_max, subwarp_sum
from pygpu.runtime.kernels import portable

HIGHEST = 60
TIE = 3  # Phred: a rival this close is as good
MOST_FROM_MATE = 40  # chimeric fragments make a mate's word no better than this
CHANCE_SCORE = 24  # what a read scores somewhere in a large genome by chance
# Against an unseen copy: each seed that was followed in full, less each difference of the read itself.
PHRED_PER_SEED, PHRED_PER_DIFFERENCE = 30, 20
PHRED_FOR_FAVOUR = 13
_CERTAIN = 1 << 40  # the weight of the placement itself


class Evidence(NamedTuple):
    extended: Extended
    partners: Partners
    primaries: Primaries
    coverage: Coverage


@portable
def _weight(deficit: int) -> int:
    """Return _CERTAIN x 10 ** (-deficit / 10), taking three Phred for a halving."""
    if deficit > 110:
        return 0
    deficit = max(deficit, -30) + 30
    third = 1024 if deficit % 3 == 0 else 813 if deficit % 3 == 1 else 645
    return (_CERTAIN * third) >> (deficit // 3)


@portable
def _phred(rivals: int) -> int:
    """Turn the rivals' summed weight into a quality."""
    share = (rivals // ((_CERTAIN + rivals) >> 24)) << 16
    quality = 0
    if share <= _weight(HIGHEST):
        return HIGHEST
    while share <= _weight(quality + 1):
        quality += 1
    return quality


@portable
def span_in_read(search: Search, extended: Extended, row: int) -> tuple[int, int]:
    strand = strand_of(search.candidates.hit[row])
    if strand & 1:
        length = search.strands.length[strand >> 1]
        return length - extended.end[row], length - extended.start[row]
    return extended.start[row], extended.end[row]


@portable
def are_rivals(search: Search, extended: Extended, row: int, other: int) -> bool:
    """Say whether two candidates place the same bases: half or more of those in the shorter."""
    start, end = span_in_read(search, extended, row)
    other_start, other_end = span_in_read(search, extended, other)
    return 2 * (min(end, other_end) - max(start, other_start)) >= min(end - start, other_end - other_start)


@portable
def is_elsewhere(search: Search, extended: Extended, row: int, other: int) -> bool:
    """Say whether `other` is a rival at another place. The same place in the other copy of the genome is not one."""
    hit, other_hit = search.candidates.hit[row], search.candidates.hit[other]
    apart = abs(abs(diagonal_of(hit) - diagonal_of(other_hit)) - search.bottom)
    is_twin = search.bottom != 0 and strand_of(hit) == strand_of(other_hit) and apart <= LONGEST_GAP
    return other != row and extended.score[other] != 0 and not is_twin and are_rivals(search, extended, row, other)


@portable
def deficit_of(search: Search, evidence: Evidence, read: int, row: int, other: int, with_mate: bool) -> int:
    """Return how much less likely `other` is than `row`: on its own or, for a primary, with its mate's support."""
    extended, partners, alone = evidence.extended, evidence.partners, evidence.primaries.alone[read]
    favour = PHRED_FOR_FAVOUR * (search.favoured[row] - search.favoured[other])
    if with_mate:
        return favour + likelihood(extended, partners, alone, row) - likelihood(extended, partners, alone, other)
    return favour + PHRED_PER_POINT * (extended.score[row] - extended.score[other])


@portable
def _unseen_deficit(search: Search, evidence: Evidence, read: int, row: int) -> int:
    """Return how much less likely, in Phred, the best placement is that the seeds may have missed."""
    extended, coverage = evidence.extended, evidence.coverage
    deficit = PHRED_PER_POINT * max(0, extended.score[row] - CHANCE_SCORE)
    for strand in range(2 * read, 2 * read + 2):
        if coverage.skipped[strand]:
            start, end = extended.start[row], extended.end[row]
            lost = (end - start + bonuses(start, end, search.strands.length[read]) - extended.score[row]) // DIFFERENCE
            complete = coverage.differences[strand]
            deficit = min(deficit, max(0, PHRED_PER_SEED * complete - PHRED_PER_DIFFERENCE * min(lost, complete)))
    return deficit


@portable
def mapping_quality(search: Search, evidence: Evidence, read: int, row: int) -> tuple[int, int]:
    """Return the quality of one of a read's placements, and its best rival (-1 for none)."""
    extended, primaries = evidence.extended, evidence.primaries
    with_mate = row == primaries.row[read] and primaries.proper[read] != 0
    start, end = extended.start[row], extended.end[row]
    # The more a read differs from its best place, the less one more difference says: from 256 down to 128.
    share = 256 * extended.score[row] // (end - start + bonuses(start, end, search.strands.length[read]))
    trust = max(128, (share * share) >> 8)

    unseen = _unseen_deficit(search, evidence, read, row)
    own_unseen = pair_unseen = _weight(unseen)
    if with_mate and not evidence.coverage.skipped[strand_of(search.candidates.hit[row])] & TANDEM:
        # An unseen rival needs a partner too: one that was also unseen, or none. In a tandem repeat it shares ours.
        mate_unseen = _unseen_deficit(search, evidence, read ^ 1, primaries.row[read ^ 1])
        pair_unseen = _weight(unseen + min(mate_unseen, MOST_FROM_MATE))
    own_rivals = pair_rivals = second_score = tied = 0
    runner_up = -1
    first, last = candidates_of(search, read)
    for other in strided_range(first, last):
        if is_elsewhere(search, extended, row, other):
            if extended.score[other] > second_score:
                runner_up, second_score = other, extended.score[other]
            hidden = PHRED_PER_POINT * extended.hidden[other]
            own = deficit_of(search, evidence, read, row, other, False) - hidden
            deficit = deficit_of(search, evidence, read, row, other, with_mate) - hidden
            own_rivals += _weight((max(0, own) * trust) >> 8)
            pair_rivals += _weight((deficit * trust) >> 8)
            tied |= deficit < TIE
    runner_up = subwarp_argmax(second_score, runner_up)
    if subwarp_max(tied):
        return 0, runner_up
    own_rivals, pair_rivals = subwarp_sum(own_rivals) + own_unseen, subwarp_sum(pair_rivals) + pair_unseen
    return min(_phred(pair_rivals), _phred(own_rivals) + MOST_FROM_MATE), runner_up
