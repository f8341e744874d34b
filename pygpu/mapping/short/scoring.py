"""The mapper's scores, which by default are BWA-MEM's, and the least that a mapped read must score.

An alignment gains `end_bonus` for each end of the read that it reaches, which has the effect of BWA-MEM's clipping
penalty. Limits that are given "in matches" are multiplied by a match's score.
"""

import math
from typing import NamedTuple

from pygpu.align.banded.recurrence import BandScoring
from pygpu.runtime.kernels import portable

DEFAULT_SCORING = BandScoring(match=1, mismatch=4, gap_open=6, gap_extend=1, end_bonus=5, ambiguous=1)
PHRED_PER_MATCH = 6  # one base in four matches by chance; so by default a substitution costs 30
SHORTEST_MAPPED = 18  # bases; a shorter read is left unmapped
MIN_SCORE = 30  # in matches
CLIP_COST = 5  # in matches, for each clipped end of a short read: a part of it fits somewhere by chance far sooner
PHRED_AT_CHANCE = 20  # one random read in a hundred may reach the chance score


class ScoreLimits(NamedTuple):
    """Scores without end bonuses."""

    enough: int  # any alignment that reaches it may be reported
    lowest: int  # what the shortest reads need
    chance: int  # a whole random read seldom scores so much anywhere in the genome


def score_limits(match: int, min_score: int | None, positions: int, bisulfite: bool) -> ScoreLimits:
    """`min_score` is the user's, which holds for reads of any length. The genome has about so many `positions`."""
    letters = 8 / 3 if bisulfite else 4  # the inverse of the chance that two bases match
    chance = match * math.ceil(math.log(2 * positions * (1 + bisulfite) * 10 ** (PHRED_AT_CHANCE / 10), letters))
    if min_score is None:
        return ScoreLimits(match * MIN_SCORE, chance, chance)
    return ScoreLimits(max(1, min_score), max(1, min_score), chance)


@portable
def needed_score(scoring: BandScoring, limits: ScoreLimits, length: int, clipped_ends: int) -> int:
    """Return what a read's alignment must score, without end bonuses, for the read to be mapped on its own."""
    whole = max(limits.lowest, (scoring.match * length) >> 1)
    return min(limits.enough, whole + scoring.match * CLIP_COST * clipped_ends)


@portable
def in_proper_pair(needed: int) -> int:
    """Return what is enough in place of `needed` for a mate in a proper pair."""
    return max(1, 2 * needed // 3)


@portable
def highest_score(scoring: BandScoring, length: int) -> int:
    return scoring.match * length + 2 * scoring.end_bonus


@portable
def substitution_cost(scoring: BandScoring) -> int:
    """Return what one substitution takes from a score."""
    return scoring.match + scoring.mismatch


@portable
def ends_reached(start: int, end: int, length: int) -> int:
    """Count the ends of a read of this length that an alignment of the bases from `start` up to `end` reaches."""
    return int(start == 0) + int(end == length)


@portable
def phred_of(scoring: BandScoring, score: int) -> int:
    return PHRED_PER_MATCH * score if scoring.match == 1 else PHRED_PER_MATCH * score // scoring.match
