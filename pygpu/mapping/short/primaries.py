"""Choose each read's primary alignment: its best on its own, unless a proper pair is at least as likely.

A proper pair scores its two alignments less the insert's penalty. Mates that are placed each on its own score theirs
less UNPAIRED_PENALTY. `rank_key` breaks ties.
"""

from typing import NamedTuple

from pygpu.mapping.short.candidates import CandidateSearch, candidates_of
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.pairing import UNPAIRED_PENALTY, Partners, rank_key
from pygpu.mapping.short.scoring import LOWEST_PAIRED_SCORE, LOWEST_SCORE, PHRED_PER_POINT, end_bonuses
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_sync
from pygpu.runtime.kernels import Bytes, Int32s, kernel, portable


class Primaries(NamedTuple):
    """By read."""

    row: Int32s  # the candidate; -1 for an unmapped read
    proper: Bytes  # whether it is in a proper pair
    alone: Int32s  # what the mate adds to a candidate with no partner: its best score less UNPAIRED_PENALTY, in Phred


@portable
def alignment_score(extended: Extensions, row: int, length: int) -> int:
    """Return the score without end bonuses, as the AS and XS tags give it."""
    return extended.score[row] - end_bonuses(extended.start[row], extended.end[row], length)


@portable
def pair_score(extended: Extensions, partners: Partners, alone: int, row: int) -> int:
    """Return the score, in Phred, of the best pair that has this candidate, proper or not."""
    return PHRED_PER_POINT * extended.score[row] + max(partners.support[row], alone)


@portable
def _best_alone(search: CandidateSearch, extended: Extensions, read: int) -> int:
    """Return the read's candidate with the highest score, or -1."""
    first, last = candidates_of(search, read)
    best, best_rank, best_score = -1, 0, 1
    for row in strided_range(first, last):
        score = extended.score[row]
        if score >= best_score and rank_key(search, row, score) > best_rank:
            best, best_rank, best_score = row, rank_key(search, row, score), score
    return subwarp_argmax(best_rank, best)


@portable
def _if_mappable(search: CandidateSearch, extended: Extensions, read: int, row: int) -> int:
    return row if row >= 0 and alignment_score(extended, row, search.strands.length[read]) >= LOWEST_SCORE else -1


@kernel(subwarp=8)
def _choose_single(read: int, search: CandidateSearch, extended: Extensions, primaries: Primaries) -> None:
    primaries.row[read] = _if_mappable(search, extended, read, _best_alone(search, extended, read))
    primaries.proper[read] = primaries.alone[read] = 0


@portable
def _is_proper(search: CandidateSearch, extended: Extensions, row: int, partner: int) -> bool:
    """Say whether both mates score enough, and whether, if they face inwards, they still do once clipped."""
    hits = search.candidates.hit
    forward, reverse = (partner, row) if strand_of(hits[row]) & 1 else (row, partner)
    one = alignment_score(extended, forward, search.strands.length[strand_of(hits[forward]) >> 1])
    other = alignment_score(extended, reverse, search.strands.length[strand_of(hits[reverse]) >> 1])
    facing = diagonal_of(hits[forward]) + extended.start[forward] < diagonal_of(hits[reverse]) + extended.end[reverse]
    outwards = (
        diagonal_of(hits[forward]) >= diagonal_of(hits[reverse]) + search.strands.length[strand_of(hits[reverse]) >> 1]
    )
    return (
        (facing or outwards)
        and min(one, other) >= LOWEST_PAIRED_SCORE
        and one + other >= LOWEST_SCORE + LOWEST_PAIRED_SCORE
    )


@kernel(subwarp=8)
def _choose_pair(
    pair: int, search: CandidateSearch, extended: Extensions, partners: Partners, primaries: Primaries
) -> None:
    """Replace the mates' own choices with a proper pair, if that is at least as likely."""
    read, apart = 2 * pair, -UNPAIRED_PENALTY
    for mate in range(read, read + 2):
        score = PHRED_PER_POINT * extended.score[primaries.row[mate]] if primaries.row[mate] >= 0 else 0
        primaries.alone[mate ^ 1] = max(0, score - UNPAIRED_PENALTY)
        apart += score
    first, last = candidates_of(search, read)
    best, best_rank = -1, 0
    for row in strided_range(first, last):
        partner, together = partners.row[row], PHRED_PER_POINT * extended.score[row] + partners.support[row]
        if (
            partner >= 0
            and together >= apart
            and rank_key(search, row, together) > best_rank
            and _is_proper(search, extended, row, partner)
        ):
            best, best_rank = row, rank_key(search, row, together)
    best = subwarp_argmax(best_rank, best)
    subwarp_sync()
    if best >= 0:
        primaries.row[read], primaries.row[read + 1] = best, partners.row[best]
        primaries.proper[read] = primaries.proper[read + 1] = 1


def choose_primaries(
    backend: Backend, search: CandidateSearch, extended: Extensions, partners: Partners, paired: bool
) -> Primaries:
    reads = len(search.strands.length)
    primaries = backend.table(Primaries, reads)
    _choose_single(backend, reads, search, extended, primaries)
    if paired:
        _choose_pair(backend, reads // 2, search, extended, partners, primaries)
    return primaries
