"""Choose each read's primary alignment: its likeliest on its own, unless a proper pair is at least as likely.

A proper pair has its two alignments' likelihoods less the insert's penalty. Mates that are placed each on its own have
theirs less UNPAIRED_PENALTY. `rank_key` breaks ties.
"""

from typing import NamedTuple

from pygpu.mapping.short.candidates import CandidateSearch, candidate_count, candidates_of, pair_candidate_count
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.pairing import UNPAIRED_PENALTY, Partners, rank_key
from pygpu.mapping.short.scoring import ScoreLimits, ends_reached, needed_in_pair, needed_score
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_sync
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, portable
from pygpu.runtime.uneven import uneven_kernel


class Contenders(NamedTuple):
    """The alignments to choose from, and what they must score."""

    extended: Extensions
    likelihood: Int16s  # by candidate
    partners: Partners  # by those likelihoods
    limits: ScoreLimits


class Primaries(NamedTuple):
    """By read."""

    row: Int32s  # the candidate; -1 for an unmapped read
    proper: Bytes  # whether it is in a proper pair
    alone: Int32s  # what the mate adds to a candidate with no partner: its best likelihood less UNPAIRED_PENALTY


@portable
def read_length(search: CandidateSearch, row: int) -> int:
    return search.strands.length[strand_of(search.candidates.hit[row]) >> 1]


@portable
def clipped_ends(search: CandidateSearch, extended: Extensions, row: int) -> int:
    return 2 - ends_reached(extended.start[row], extended.end[row], read_length(search, row))


@portable
def alignment_score(search: CandidateSearch, extended: Extensions, row: int) -> int:
    """Return the score without end bonuses, as the AS and XS tags give it."""
    return extended.score[row] - search.scoring.end_bonus * (2 - clipped_ends(search, extended, row))


@portable
def scores_needed(search: CandidateSearch, contenders: Contenders, row: int) -> tuple[int, int]:
    """Return the `alignment_score` with which this candidate could be reported: on its own, and in a proper pair."""
    length, clipped = read_length(search, row), clipped_ends(search, contenders.extended, row)
    alone = needed_score(search.scoring, contenders.limits, length, clipped)
    return alone, needed_in_pair(search.scoring, contenders.limits, length, clipped)


@uneven_kernel(candidate_count)
def _choose_single(read: int, search: CandidateSearch, contenders: Contenders, primaries: Primaries) -> None:
    first, last = candidates_of(search, read)
    best, best_rank, highest = -1, 0, 1
    for row in strided_range(first, last):
        likelihood = contenders.likelihood[row]
        if likelihood >= highest and rank_key(search, row, likelihood) > best_rank:
            best, best_rank, highest = row, rank_key(search, row, likelihood), likelihood
    best = subwarp_argmax(best_rank, best)
    if best >= 0 and alignment_score(search, contenders.extended, best) < scores_needed(search, contenders, best)[0]:
        best = -1
    primaries.row[read], primaries.proper[read], primaries.alone[read] = best, 0, 0


@portable
def _is_proper(search: CandidateSearch, contenders: Contenders, forward: int, reverse: int) -> bool:
    """Say whether both mates score enough, and whether, if they face inwards, they still do once clipped.

    Each may score less than on its own, but they must not fall shorter together than one may.
    """
    extended = contenders.extended
    left, right = diagonal_of(search.candidates.hit[forward]), diagonal_of(search.candidates.hit[reverse])
    outwards = left >= right + read_length(search, reverse)
    facing = left + extended.start[forward] < right + extended.end[reverse]
    one, other = alignment_score(search, extended, forward), alignment_score(search, extended, reverse)
    one_alone, one_paired = scores_needed(search, contenders, forward)
    other_alone, other_paired = scores_needed(search, contenders, reverse)
    together = min(one_alone + other_paired, other_alone + one_paired)
    enough = one >= one_paired and other >= other_paired and one + other >= together
    return (facing or outwards) and enough


@uneven_kernel(pair_candidate_count)
def _choose_pair(pair: int, search: CandidateSearch, contenders: Contenders, primaries: Primaries) -> None:
    """Replace the mates' own choices with a proper pair, if that is at least as likely.

    The forward mate breaks ties, so that it does not matter which is read 1.
    """
    read, apart, partners = 2 * pair, -UNPAIRED_PENALTY, contenders.partners
    for mate in range(read, read + 2):
        likelihood = contenders.likelihood[primaries.row[mate]] if primaries.row[mate] >= 0 else 0
        primaries.alone[mate ^ 1] = max(0, likelihood - UNPAIRED_PENALTY)
        apart += likelihood
    best, best_rank = -1, 0
    for strand in range(2 * read, 2 * read + 4, 2):
        for row in strided_range(search.first[strand], search.first[strand + 1]):
            partner, together = partners.row[row], contenders.likelihood[row] + partners.support[row]
            if (
                partner >= 0
                and together >= apart
                and rank_key(search, row, together) > best_rank
                and _is_proper(search, contenders, row, partner)
            ):
                best, best_rank = row, rank_key(search, row, together)
    best = subwarp_argmax(best_rank, best)
    subwarp_sync()
    if best >= 0:
        forward = strand_of(search.candidates.hit[best]) >> 1
        primaries.row[forward], primaries.row[forward ^ 1] = best, partners.row[best]
        primaries.proper[read] = primaries.proper[read + 1] = 1


def choose_primaries(backend: Backend, search: CandidateSearch, contenders: Contenders, paired: bool) -> Primaries:
    reads = len(search.strands.length)
    primaries = backend.table(Primaries, reads)
    _choose_single(backend, reads, search, contenders, primaries)
    if paired:
        _choose_pair(backend, reads // 2, search, contenders, primaries)
    return primaries
