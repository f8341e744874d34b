"""Histograms, which are lists of counts indexed by value, made ready to draw."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from pygpu.report.parts import Axis, Points


def shares(counts: Sequence[float], first: int = 0) -> Points:
    """Return each value, counted from `first`, and its share. An empty histogram has no points."""
    total = sum(counts)
    return (list(range(first, first + len(counts))), [count / total for count in counts]) if total else ([], [])


def at_least(counts: Sequence[float]) -> Points:
    """Return each value, and the share of the counts that are at least that value."""
    tails = list(accumulate(reversed(counts)))[::-1] if any(counts) else []
    return range(len(tails)), [tail / tails[0] for tail in tails]


def density(counts: Sequence[float], bins: int = 100, step: int = 1) -> Points:
    """Return the middles of at most `bins` bins and the share for each value in them, without the last 0.1 %.

    Each count is of `step` consecutive values.
    """
    total = sum(counts)
    end = bisect_left(list(accumulate(counts)), 0.999 * total) + 1
    width = -(-end // bins)
    starts = range(0, end if total else 0, width)
    heights = [sum(counts[start : start + width]) / width / step / total for start in starts]
    return [start * step + (width * step - 1) / 2 for start in starts], heights


def percent_of(what: str, high: float | None = None) -> Axis:
    return Axis(f"% of {what}", 0, high, scale=100)
