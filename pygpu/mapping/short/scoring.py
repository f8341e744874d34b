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
_LOWEST_STATED = 19  # in matches: BWA-MEM reports nothing shorter than its seeds, whatever its -T
CLIP_COST = 5  # in matches: a short read needs so much more for each clipped end, as parts of it match by chance
PHRED_AT_CHANCE = 20  # one random read in a hundred may reach the chance score


class ScoreLimits(NamedTuple):
    """Scores without end bonuses."""

    enough: int  # any alignment that reaches it may be reported
    lowest: int  # what the shortest reads need
    chance: int  # a whole random read seldom scores so much anywhere in the genome


def score_limits(match: int, min_score: int | None, positions: int, bisulfite: bool) -> ScoreLimits:
    """`min_score` is the user's -T, or None for the default. `positions` is the genome's size, with its padding."""
    letters = 8 / 3 if bisulfite else 4  # the inverse of the chance that two bases match
    chance = match * math.ceil(math.log(2 * positions * (1 + bisulfite) * 10 ** (PHRED_AT_CHANCE / 10), letters))
    if min_score is None:
        return ScoreLimits(match * MIN_SCORE, chance, chance)
    return ScoreLimits(max(min_score, match * _LOWEST_STATED), max(min_score, chance), chance)


@portable
def needed_score(scoring: BandScoring, limits: ScoreLimits, length: int, clipped_ends: int) -> int:
    """Return what a read's alignment must score, without end bonuses, for the read to be mapped on its own."""
    whole = max(limits.lowest, (scoring.match * length) >> 1)
    return min(limits.enough, whole + scoring.match * CLIP_COST * clipped_ends)


@portable
def needed_in_pair(scoring: BandScoring, limits: ScoreLimits, length: int, clipped_ends: int) -> int:
    """Return what a mate in a proper pair needs: two thirds as much.

    A low -T is not cut further, or a random mate would find enough of a match in its partner's window.
    """
    by_default = ScoreLimits(scoring.match * MIN_SCORE, limits.chance, limits.chance)
    needed = needed_score(scoring, limits, length, clipped_ends)
    return min(needed, 2 * max(needed, needed_score(scoring, by_default, length, clipped_ends)) // 3)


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
