"""A scoring scheme in the form that the dynamic programming kernels take."""

from typing import NamedTuple

import numpy as np

from pygpu.align.scoring.scheme import MOST_LETTERS, Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, portable

LOCAL, GLOBAL, SEMIGLOBAL = range(3)
PAD = MOST_LETTERS  # a code that scores no better than any other pair, and never above 0
TABLE_ROW = PAD + 1


class DpParams(NamedTuple):
    table: Int16s  # at row letter x TABLE_ROW + column letter: their score, plus gap_open + gap_extend
    letters: int  # in the alphabet
    highest: int  # of the substitution scores and 0
    lowest: int  # likewise
    gap_open: int
    gap_extend: int
    mode: int
    opening_twice: int  # -(gap_open + gap_extend), in both 16-bit halves of a word
    extension_twice: int  # -gap_extend, likewise


def dp_params(backend: Backend, scheme: Scheme) -> DpParams:
    size, lowest = len(scheme.matrix), min(0, int(scheme.matrix.min()))
    table = np.full((TABLE_ROW, TABLE_ROW), lowest, np.int16)
    table[:size, :size] = scheme.matrix.T
    mode = ("local", "global", "semiglobal").index(scheme.mode)
    highest = max(0, int(scheme.matrix.max()))
    gaps = scheme.gap_open, scheme.gap_extend
    twice = ((-cost & 0xFFFF) * 0x10001 for cost in (sum(gaps), scheme.gap_extend))
    return DpParams(backend.to_device(table.ravel() + sum(gaps)), size, highest, lowest, *gaps, mode, *twice)


def compares_bases(scheme: Scheme) -> bool:
    """Say whether the scheme is a plain match and mismatch, which the kernels for DNA score without a table.

    Each of the first four codes must score the same against itself, and every other pair one penalty.
    """
    matches = np.diag(np.arange(len(scheme.matrix)) < 4)
    expected = np.where(matches, max(0, scheme.matrix.max()), min(0, scheme.matrix.min()))
    fits_a_byte = expected.max() + scheme.gap_open + scheme.gap_extend < 128
    return bool(fits_a_byte) and np.array_equal(scheme.matrix, expected)


@portable
def edge_score(params: DpParams, place: int) -> int:
    """Return the score on the matrix's edge, beside row `place` or above column `place`."""
    return -(params.gap_open + params.gap_extend * (place + 1)) if params.mode == GLOBAL and place >= 0 else 0
