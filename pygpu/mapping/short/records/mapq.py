"""MAPQ: the Phred-scaled chance that a read comes from elsewhere than its reported alignment.

The reported alignment has the weight 1. Each suboptimal alignment i of the same bases has a weight by its deficit d[i],
which is how much less likely it is, in Phred. One more term stands for the best alignment that seeding may have missed:

  W = 10^(-u / 10) + sum over i of 10^(-t x d[i] / 10)
  Q = -10 log10(W / (1 + W)), rounded down, and at most HIGHEST_MAPQ

- d[i] is the difference of their likelihoods, where i's includes what `extended.hidden` gives it; and PHRED_FOR_FAVOUR
  if only one is favoured. In a proper pair, each has its mate's support added, less what overlapping mates count twice.
- t, the trust, is the square of the alignment's score over the most that its span could score, and at least 1/2. The
  more a read differs from its best place, the less one more difference says.
- u is the deficit of the unseen alignment: see `_unseen_deficit`. In a proper pair the mate's is added, up to
  MOST_PHRED_FROM_MATE.

MAPQ is 0 if any d[i] is under TIE_PHRED. Otherwise it is Q, but no more than the Q that the read has on its own plus
the lesser of MOST_PHRED_FROM_MATE and the mate's MAPQ. All of it is computed in fixed point, so that every back end
gives the same.
"""

from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import HIGHEST_MAPQ
from pygpu.formats.bases import PER_WORD
from pygpu.mapping.short.candidates import LONGEST_GAP, CandidateSearch, candidates_of, mismatches_in
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.pairing import TIE_PHRED, insert_of
from pygpu.mapping.short.primaries import Contenders, Primaries, alignment_score, clipped_ends, read_length
from pygpu.mapping.short.scoring import CLIP_COST, PHRED_AT_CHANCE, phred_of, substitution_cost
from pygpu.mapping.short.seeding.following import SKIPPED_TANDEM, SeedCoverage
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_max, subwarp_sum
from pygpu.runtime.kernels import Int16s, kernel, portable

MOST_PHRED_FROM_MATE = 40  # some fragments are chimeric, so a mate's evidence is worth no more
# The deficit of an unseen copy: so much for each seed that was followed in full, less so much for each difference
# that the reported alignment has itself.
PHRED_PER_SEED, PHRED_PER_DIFFERENCE = 30, 20
PHRED_FOR_FAVOUR = 13  # of a favoured candidate over one that is not
_WEIGHT_ONE = 1 << 40  # weights are in fixed point
_TRUST_BITS = 8  # and so is the trust, with so many bits after the point
_FULL_TRUST = 1 << _TRUST_BITS
_NEGLIGIBLE_DEFICIT = 110  # a higher one has no weight


class MapqEvidence(NamedTuple):
    """What the earlier stages found, from which MAPQ is computed."""

    contenders: Contenders
    primaries: Primaries
    coverage: SeedCoverage
    # By candidate: the likelihood that it may have as another's rival, on its own and with its mate's support.
    as_rival: Int16s
    as_paired_rival: Int16s


@kernel()
def _weigh_rival(row: int, search: CandidateSearch, evidence: MapqEvidence) -> None:
    """Write a candidate's likelihood as a suboptimal alignment: with its `extended.hidden`, and its partner's."""
    contenders, hidden = evidence.contenders, evidence.contenders.extended.hidden
    own = contenders.likelihood[row] + phred_of(search.scoring, hidden[row]) + PHRED_FOR_FAVOUR * search.favoured[row]
    partner, alone = contenders.partners.row[row], evidence.primaries.alone[strand_of(search.candidates.hit[row]) >> 1]
    support = contenders.partners.support[row] + phred_of(search.scoring, hidden[partner]) if partner >= 0 else 0
    evidence.as_rival[row], evidence.as_paired_rival[row] = own, own + max(support, alone)


def gather_evidence(
    backend: Backend, search: CandidateSearch, contenders: Contenders, primaries: Primaries, coverage: SeedCoverage
) -> MapqEvidence:
    count = len(contenders.likelihood)
    evidence = MapqEvidence(contenders, primaries, coverage, *(backend.empty(count, np.int16) for _ in range(2)))
    _weigh_rival(backend, count, search, evidence)
    return evidence


@portable
def _weight(deficit: int) -> int:
    """Return 10^(-deficit / 10) in fixed point, taking three Phred for a halving. A deficit counts as at least -30.

    `fraction` is 1024 x 10^(-r / 10) for the remainder r of 0, 1 or 2 Phred. Its factor of 1024 undoes the 30 that is
    added.
    """
    if deficit > _NEGLIGIBLE_DEFICIT:
        return 0
    deficit = max(deficit, -30) + 30
    fraction = 1024 if deficit % 3 == 0 else 813 if deficit % 3 == 1 else 645
    return (_WEIGHT_ONE * fraction) >> (deficit // 3)


@portable
def _quality_of(weight: int) -> int:
    """Return Q for the summed weight W, by inverting `_weight` at the chance of error W / (1 + W)."""
    error = (weight // ((_WEIGHT_ONE + weight) >> 24)) << 16
    quality = 0
    if error <= _weight(HIGHEST_MAPQ):
        return HIGHEST_MAPQ
    while error <= _weight(quality + 1):
        quality += 1
    return quality


@portable
def span_in_read(search: CandidateSearch, extended: Extensions, row: int) -> tuple[int, int]:
    """Return a candidate's aligned bases, 0-based and half-open in the read as it was sequenced."""
    strand = strand_of(search.candidates.hit[row])
    if strand & 1:
        length = search.strands.length[strand >> 1]
        return length - extended.end[row], length - extended.start[row]
    return extended.start[row], extended.end[row]


@portable
def cover_same_bases(search: CandidateSearch, extended: Extensions, row: int, other: int) -> bool:
    """Say whether two alignments overlap in the read by at least half of the shorter."""
    start, end = span_in_read(search, extended, row)
    other_start, other_end = span_in_read(search, extended, other)
    return 2 * (min(end, other_end) - max(start, other_start)) >= min(end - start, other_end - other_start)


@portable
def is_alternative(search: CandidateSearch, extended: Extensions, row: int, other: int) -> bool:
    """Say whether `other` aligns the same bases of the read as `row` at another locus.

    The same place in the other copy of a bisulfite reference is not another locus.
    """
    hit, other_hit = search.candidates.hit[row], search.candidates.hit[other]
    apart = abs(abs(diagonal_of(hit) - diagonal_of(other_hit)) - search.ga_start)
    is_same_locus = search.ga_start != 0 and strand_of(hit) == strand_of(other_hit) and apart <= LONGEST_GAP
    return (
        other != row
        and extended.score[other] != 0
        and not is_same_locus
        and cover_same_bases(search, extended, row, other)
    )


@portable
def own_likelihood(search: CandidateSearch, evidence: MapqEvidence, read: int, row: int, with_mate: bool) -> int:
    """Return the likelihood of a reported alignment, from which a rival's is taken to give its deficit."""
    own = evidence.contenders.likelihood[row] + PHRED_FOR_FAVOUR * search.favoured[row]
    return own + max(evidence.contenders.partners.support[row], evidence.primaries.alone[read]) if with_mate else own


@portable
def rival_likelihood(evidence: MapqEvidence, row: int, with_mate: bool) -> int:
    return evidence.as_paired_rival[row] if with_mate else evidence.as_rival[row]


@portable
def _unseen_deficit(search: CandidateSearch, evidence: MapqEvidence, read: int, row: int) -> int:
    """Return how much less likely than `row`, in Phred, the best alignment is that seeding may have missed.

    That is at least a chance alignment. If some hits were not followed, it may be a copy of a repeat,
    which need differ only in the seeds that were followed in full.
    """
    extended, coverage = evidence.contenders.extended, evidence.coverage
    chance = evidence.contenders.limits.chance + search.scoring.match * CLIP_COST * clipped_ends(search, extended, row)
    deficit = max(0, PHRED_AT_CHANCE + phred_of(search.scoring, alignment_score(search, extended, row) - chance))
    for strand in range(2 * read, 2 * read + 2):
        if coverage.skipped[strand]:
            start, end = extended.start[row], extended.end[row]
            flawless = search.scoring.match * (end - start)
            differences = (flawless - alignment_score(search, extended, row)) // substitution_cost(search.scoring)
            seeds = coverage.differences[strand]
            deficit = min(deficit, max(0, PHRED_PER_SEED * seeds - PHRED_PER_DIFFERENCE * min(differences, seeds)))
    return deficit


@portable
def _overlap_mismatches(search: CandidateSearch, row: int, overlap: tuple[int, int]) -> int:
    """Count the mismatches on a candidate's diagonal, among some bases of the read as it was sequenced."""
    hit, (start, end), count = search.candidates.hit[row], overlap, 0
    if strand_of(hit) & 1:
        start, end = read_length(search, row) - end, read_length(search, row) - start
    for offset in range(start & -PER_WORD, end, PER_WORD):
        count += count_ones(mismatches_in(search, strand_of(hit), diagonal_of(hit), offset, start, end))
    return count


@portable
def _counted_twice(search: CandidateSearch, row: int, other: int, overlap: tuple[int, int], most: int) -> int:
    """Return, in Phred and up to `most`, what a rival's further mismatches cost it where the mates overlap.

    Both mates see those, but they are one difference of the molecule's, which a single variant would explain.
    """
    if overlap[0] >= overlap[1] or most <= 0:
        return 0
    further = _overlap_mismatches(search, other, overlap) - _overlap_mismatches(search, row, overlap)
    return max(0, min(most, further * phred_of(search.scoring, substitution_cost(search.scoring))))


@portable
def limited_by_mate(mapq: int, alone: int, mate_mapq: int) -> int:
    """Cap a paired read's MAPQ at the sum of its mate's and of the one that it has `alone`. The cap is at least 1.

    If the mate is misplaced, its support for this read's place is worth nothing.
    """
    return min(mapq, max(1, alone + mate_mapq))


@portable
def mapping_quality(search: CandidateSearch, evidence: MapqEvidence, read: int, row: int) -> tuple[int, int, int]:
    """Return an alignment's MAPQ, its Q without the mate, and the row of its best suboptimal alignment, or -1.

    That is the one with the highest AS, and of equals the lowest row. All threads of the sub-warp must call this.
    """
    extended, primaries = evidence.contenders.extended, evidence.primaries
    with_mate = row == primaries.row[read] and primaries.proper[read] != 0
    start, end = extended.start[row], extended.end[row]
    score_share = _FULL_TRUST * alignment_score(search, extended, row) // (search.scoring.match * (end - start))
    trust = max(_FULL_TRUST // 2, (score_share * score_share) >> _TRUST_BITS)

    unseen = _unseen_deficit(search, evidence, read, row)
    own_unseen = pair_unseen = _weight(unseen)
    if with_mate and not evidence.coverage.skipped[strand_of(search.candidates.hit[row])] & SKIPPED_TANDEM:
        # An unseen copy needs a partner too: one that was also unseen, or none. In a tandem repeat it shares ours.
        mate_unseen = _unseen_deficit(search, evidence, read ^ 1, primaries.row[read ^ 1])
        pair_unseen = _weight(unseen + min(mate_unseen, MOST_PHRED_FROM_MATE))
    insert = insert_of(search, row, primaries.row[read ^ 1]) if with_mate else 0
    overlap = max(0, insert - search.strands.length[read ^ with_mate]), min(insert, search.strands.length[read])
    own_weight = pair_weight = suboptimal_score = tied = 0
    suboptimal = -1
    first, last = candidates_of(search, read)
    single, paired = (
        own_likelihood(search, evidence, read, row, False),
        own_likelihood(search, evidence, read, row, with_mate),
    )
    for other in strided_range(first, last):
        own, deficit = single - evidence.as_rival[other], paired - rival_likelihood(evidence, other, with_mate)
        # After a tie the MAPQ is 0, so no more weights are needed.
        has_weight = not tied and ((min(own, deficit) * trust) >> _TRUST_BITS) <= _NEGLIGIBLE_DEFICIT
        if (has_weight or extended.score[other] > suboptimal_score) and is_alternative(search, extended, row, other):
            score = alignment_score(search, extended, other)
            if score > suboptimal_score:
                suboptimal, suboptimal_score = other, score
            if has_weight:
                deficit -= _counted_twice(search, row, other, overlap, min(own, deficit - own))
                own_weight += _weight((max(0, own) * trust) >> _TRUST_BITS)
                pair_weight += _weight((deficit * trust) >> _TRUST_BITS)
                tied |= deficit < TIE_PHRED
    suboptimal = subwarp_argmax(suboptimal_score, suboptimal)
    if subwarp_max(tied):
        return 0, 0, suboptimal
    own_weight, pair_weight = subwarp_sum(own_weight) + own_unseen, subwarp_sum(pair_weight) + pair_unseen
    alone = _quality_of(own_weight)
    return min(_quality_of(pair_weight), alone + MOST_PHRED_FROM_MATE), alone, suboptimal
