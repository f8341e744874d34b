"""The mapper's scores, which are BWA-MEM's defaults. MAPQ is calibrated for them.

A match scores 1, and a gap of length L costs GAP_OPEN + L x GAP_EXTEND. An alignment gains END_BONUS for each end of
the read that it reaches, which has the effect of BWA-MEM's clipping penalty.
"""

from pygpu.align.banded.recurrence import BandScoring
from pygpu.runtime.kernels import portable

MISMATCH, GAP_OPEN, GAP_EXTEND, END_BONUS = 4, 6, 1, 5
SCORING = BandScoring(1, MISMATCH, GAP_OPEN, GAP_EXTEND, END_BONUS)
SUBSTITUTION_COST = 1 + MISMATCH  # what one substitution takes from a perfect score
PHRED_PER_POINT = 6  # so a substitution makes a placement a thousand times less likely
SHORTEST_READ = 30  # bases; a shorter read is left unmapped
LOWEST_SCORE = 30  # without end bonuses; below it a read is unmapped
LOWEST_PAIRED_SCORE = 20  # the same, for a mate in a proper pair


@portable
def perfect_score(length: int) -> int:
    return length + 2 * END_BONUS


@portable
def end_bonuses(start: int, end: int, length: int) -> int:
    """Return what an alignment of the bases from `start` up to `end` gains, in a read of this length."""
    return END_BONUS * (int(start == 0) + int(end == length))
