"""The mapper's scores. They are BWA-MEM's, and mapping quality is calibrated for them."""

from pygpu.align.banded.recurrence import Scoring
from pygpu.runtime.kernels import portable

MISMATCH, GAP_OPEN, GAP_EXTEND, END_BONUS = 4, 6, 1, 5
SCORING = Scoring(1, MISMATCH, GAP_OPEN, GAP_EXTEND, END_BONUS)
DIFFERENCE = 1 + MISMATCH  # what one substitution takes from a perfect score
PHRED_PER_POINT = 6  # so a substitution makes a placement a thousand times less likely
SHORTEST_READ = 30
LOWEST_SCORE = 30  # without bonuses; below it a read is unmapped
LOWEST_PAIRED_SCORE = 20  # beside a mapped mate


@portable
def perfect_score(length: int) -> int:
    return length + 2 * END_BONUS


@portable
def bonuses(start: int, end: int, length: int) -> int:
    return END_BONUS * (int(start == 0) + int(end == length))
