"""Decide, from a read's candidates so far, how many more of its seeds must have all their hits followed.

An alignment that seeding has missed has a known least number of differences (following.py). The read's *margin* is that
number less the differences of its best candidate. With a margin of 1, no equally good alignment was missed, which is
enough for a read that already has two equal places. Any other read needs SURE_MARGIN, which the mates of a proper pair
may share.

A margin says nothing of an alignment of only the bases that the best candidate clips. So a read that may be chimeric
wants every seed.
"""

import numpy as np

from pygpu.mapping.index.syncmers import SURE_SEED
from pygpu.mapping.short.candidates import CandidateSearch, candidate_count, candidates_of, pair_candidate_count
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.pairing import best_partner, count_tied
from pygpu.mapping.short.scoring import highest_score, phred_of, substitution_cost
from pygpu.mapping.short.seeding.following import EVERY_SEED, SeedCoverage
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum
from pygpu.runtime.kernels import Bytes, portable
from pygpu.runtime.uneven import uneven_kernel

SURE_MARGIN = 4  # differences: they leave MAPQ at 60, even if some are at poor bases


@portable
def _best_estimate(search: CandidateSearch, read: int) -> tuple[int, int]:
    """Return the highest estimate of a read's candidates, and how many have it."""
    first, last = candidates_of(search, read)
    best = copies = 0
    for row in strided_range(first, last):
        estimate = search.candidates.estimate[row]
        best, copies = max(best, estimate), 1 if estimate > best else copies + (estimate == best)
    highest = subwarp_max(best)
    return highest, subwarp_sum(copies * (best == highest))


@portable
def _differences(search: CandidateSearch, read: int, score: int) -> int:
    """Count the substitutions that would cost a read at least what this score lacks."""
    cost = substitution_cost(search.scoring)
    return (max(0, highest_score(search.scoring, search.strands.length[read]) - score) + cost - 1) // cost


@portable
def _exhausted(coverage: SeedCoverage, read: int) -> int:
    return min(coverage.differences[2 * read], coverage.differences[2 * read + 1])


@portable
def _clips_a_seed(search: CandidateSearch, read: int, best: int) -> bool:
    """Say whether a best candidate clips an end that is sure to hold a seed, and no chaining makes up for that."""
    candidates, scoring, length = search.candidates, search.scoring, search.strands.length[read]
    if highest_score(scoring, length) - best < scoring.match * SURE_SEED + scoring.end_bonus:
        return False
    (first, last), clipped = candidates_of(search, read), 0
    for row in strided_range(first, last):
        if candidates.estimate[row] == best:
            clipped = max(clipped, candidates.start[row], length - candidates.end[row])
    return subwarp_max(clipped) >= SURE_SEED


@portable
def _want(search: CandidateSearch, coverage: SeedCoverage, read: int, best: int, margin: int, wants: Bytes) -> None:
    """Ask for the seeds that give a read this margin over its best estimate."""
    seeds = EVERY_SEED if _clips_a_seed(search, read, best) else _differences(search, read, best) + margin
    wants[read] = min(seeds, EVERY_SEED) if _exhausted(coverage, read) < seeds else 0


@portable
def _best_pairs(search: CandidateSearch, model: InsertModel, read: int, best: int, mate_best: int) -> int:
    """Count the read's best candidates that make the likeliest proper pair with one of the mate's, as `count_tied`."""
    estimate, (first, last) = search.candidates.estimate, candidates_of(search, read)
    top = second = 0
    for row in strided_range(first, last):
        if estimate[row] == best and second < phred_of(search.scoring, mate_best):
            partner, support = best_partner(search, row, estimate, False, model)
            if partner >= 0 and estimate[partner] == mate_best:
                top, second = max(top, support), max(second, min(top, support))
    return count_tied(top, second)


@uneven_kernel(candidate_count)
def _judge_read(read: int, search: CandidateSearch, coverage: SeedCoverage, wants: Bytes) -> None:
    best, copies = _best_estimate(search, read)
    _want(search, coverage, read, best, 1 if copies > 1 else SURE_MARGIN, wants)


@portable
def _margin_in_pair(pairs: int, mate_pairs: int, mate_margin: int) -> int:
    """Return the margin that a read needs, given `_best_pairs` of it and of its mate.

    In the only best pair it is what the mate's margin lacks of SURE_MARGIN, up to half. The mate seeks the rest.
    """
    if pairs > 1:
        return 1
    if pairs == mate_pairs == 1:
        return max(1, SURE_MARGIN - max(mate_margin, SURE_MARGIN >> 1))
    return SURE_MARGIN


@uneven_kernel(pair_candidate_count)
def _judge_pair(pair: int, search: CandidateSearch, coverage: SeedCoverage, model: InsertModel, wants: Bytes) -> None:
    one, other = 2 * pair, 2 * pair + 1
    best, other_best = _best_estimate(search, one)[0], _best_estimate(search, other)[0]
    margin = _exhausted(coverage, one) - _differences(search, one, best)
    other_margin = _exhausted(coverage, other) - _differences(search, other, other_best)
    pairs = other_pairs = 0
    if min(margin, other_margin) < SURE_MARGIN and min(best, other_best) > 0:
        pairs = _best_pairs(search, model, one, best, other_best)
        other_pairs = _best_pairs(search, model, other, other_best, best)
    _want(search, coverage, one, best, _margin_in_pair(pairs, other_pairs, other_margin), wants)
    _want(search, coverage, other, other_best, _margin_in_pair(other_pairs, pairs, margin), wants)


def seeds_wanted(backend: Backend, search: CandidateSearch, coverage: SeedCoverage, model: InsertModel | None) -> Bytes:
    """Return by read how many disjoint seeds each strand should have exhausted, or 0 if both have."""
    wants = backend.empty(len(search.strands.length), np.uint8)
    if model:
        _judge_pair(backend, len(wants) // 2, search, coverage, model, wants)
    else:
        _judge_read(backend, len(wants), search, coverage, wants)
    return wants
