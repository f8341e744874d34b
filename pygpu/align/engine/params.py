"""A scheme as kernels take it, and the rules that they share.

A cell is (row, column), 0-based; row -1 and column -1 are the matrix's edges. Among equal scores, an alignment ends at
the first target letter, and there at the first query letter.
"""

from typing import NamedTuple

import numpy as np

from pygpu.align.scoring.scheme import MOST_LETTERS, Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, portable

LOCAL, GLOBAL, SEMIGLOBAL = range(3)
PAD = MOST_LETTERS  # a code that scores no better than any other pair, and never above 0
TABLE_ROW = PAD + 1


class Rules(NamedTuple):
    table: Int16s  # at row letter x TABLE_ROW + column letter: their score, plus the cost of a gap of one
    letters: int
    highest: int  # score of two letters, and 0 or more
    lowest: int  # 0 or less
    gap_open: int
    gap_extend: int
    mode: int
    opening_twice: int  # what a gap's first letter adds, in both halves of a word
    extension_twice: int


def rules_of(backend: Backend, scheme: Scheme) -> Rules:
    size, lowest = len(scheme.matrix), min(0, int(scheme.matrix.min()))
    table = np.full((TABLE_ROW, TABLE_ROW), lowest, np.int16)
    table[:size, :size] = scheme.matrix.T
    mode = ("local", "global", "semiglobal").index(scheme.mode)
    highest = max(0, int(scheme.matrix.max()))
    gaps = scheme.gap_open, scheme.gap_extend
    twice = ((-cost & 0xFFFF) * 0x10001 for cost in (sum(gaps), scheme.gap_extend))
    return Rules(backend.to_device(table.ravel() + sum(gaps)), size, highest, lowest, *gaps, mode, *twice)


def compares_bases(scheme: Scheme) -> bool:
    """Say whether the first four codes score one value against themselves, and every other pair a penalty."""
    matches = np.diag(np.arange(len(scheme.matrix)) < 4)
    expected = np.where(matches, max(0, scheme.matrix.max()), min(0, scheme.matrix.min()))
    fits_a_byte = expected.max() + scheme.gap_open + scheme.gap_extend < 128
    return bool(fits_a_byte) and np.array_equal(scheme.matrix, expected)


@portable
def edge_score(rules: Rules, place: int) -> int:
    """Score the edge beside a row, or above a column."""
    return -(rules.gap_open + rules.gap_extend * (place + 1)) if rules.mode == GLOBAL and place >= 0 else 0
