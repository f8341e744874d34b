"""Mapping quality: the chance that a read belongs to one of its placement's rivals, in whole Phred units."""

from typing import NamedTuple

from pygpu.mapping.candidates import Search, candidates_of
from pygpu.mapping.extension import Extended
from pygpu.mapping.hits import strand_of
from pygpu.mapping.pairing import Partners
from pygpu.mapping.primaries import Primaries, likelihood
from pygpu.mapping.scoring import DIFFERENCE, PHRED_PER_POINT, bonuses
from pygpu.mapping.seeds import Coverage
from pygpu.runtime.kernels import portable

HIGHEST = 60
TIE = 3  # Phred: a rival this close is as good
MOST_FROM_MATE = 40  # chimeric fragments make a mate's word no better than this
CHANCE_SCORE = 24  # what a read scores somewhere in a large genome by chance
# Against an unseen copy: each seed that was followed in full, less each difference of the read itself.
PHRED_PER_SEED, PHRED_PER_DIFFERENCE = 30, 20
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
    return _CERTAIN * third >> deficit // 3


@portable
def _phred(rivals: int) -> int:
    """Turn the rivals' summed weight into a quality."""
    share = rivals // (_CERTAIN + rivals >> 24) << 16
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
def deficit_of(evidence: Evidence, read: int, row: int, other: int) -> int:
    """Return how much less likely `other` is than the read's primary `row`, with its mate's support."""
    alone = evidence.primaries.alone[read]
    return likelihood(evidence.extended, evidence.partners, alone, row) - likelihood(
        evidence.extended, evidence.partners, alone, other
    )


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
    trust = max(128, share * share >> 8)

    unseen = _unseen_deficit(search, evidence, read, row)
    own_rivals = pair_rivals = _weight(unseen)
    if with_mate:
        # An unseen rival needs a partner too: one that was also unseen, or none.
        mate_unseen = _unseen_deficit(search, evidence, read ^ 1, primaries.row[read ^ 1])
        pair_rivals = _weight(unseen + min(mate_unseen, MOST_FROM_MATE))
    runner_up, tied = -1, False
    first, last = candidates_of(search, read)
    for other in range(first, last):
        if other != row and extended.score[other] and are_rivals(search, extended, row, other):
            if runner_up < 0 or extended.score[other] > extended.score[runner_up]:
                runner_up = other
            own = PHRED_PER_POINT * (extended.score[row] - extended.score[other])
            deficit = deficit_of(evidence, read, row, other) if with_mate else own
            own, deficit = (
                own - PHRED_PER_POINT * extended.hidden[other],
                deficit - PHRED_PER_POINT * extended.hidden[other],
            )
            own_rivals += _weight(max(0, own) * trust >> 8)
            pair_rivals += _weight(deficit * trust >> 8)
            tied |= deficit < TIE
    return (0 if tied else min(_phred(pair_rivals), _phred(own_rivals) + MOST_FROM_MATE)), runner_up
