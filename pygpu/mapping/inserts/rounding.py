"""Give a library's modes bell curves of round figures, where those fit about as well as their own density estimates.

An estimate differs a little with each sample of a library. It would move reads between the copies of a repeat when
the same pairs come in another order, as from a sorted BAM. The figures are rounded to 10 or 20 times their sampling
error, so most samples of one library give the very same curves.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.mapping.inserts.density import LEAST_T, density_of
from pygpu.mapping.inserts.modes import PROPER_SPREADS, BellCurve, Mode


class _Rounding(NamedTuple):
    spreads: Sequence[float]  # round numbers, in units of a power of ten
    median_step: float  # about, in spreads
    curves: Sequence[BellCurve]
    most_misfit: float  # nats a pair


_FEWEST_IN_LARGE = 5000  # pairs in a mode
_LARGE = _Rounding(
    (1, 1.1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10),
    0.2,
    [BellCurve(power, weight) for power in (1, 0.5, 0) for weight in (LEAST_T, 0.6)],
    0.03,
)
_SMALL = _Rounding((1, 1.5, 2, 3, 4.5, 7, 10), 0.5, [BellCurve(1, LEAST_T)], 0.3)
_MEDIAN_STEPS = 1, 2.5, 5, 10
_TAIL_DEVIATIONS = 3.1  # to the last thousandth of a curve
_TAIL_STEP = 2  # spreads, by which a longer tail is proper further


def _nearest(value: float, round_numbers: Sequence[float]) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return unit * min(round_numbers, key=lambda number: abs(math.log(number * unit / value)))


def _with_curve(mode: Mode, curve: BellCurve, rounding: _Rounding) -> Mode:
    limits = (1, LONGEST_INSERT) if mode.median > 0 else (-LONGEST_INSERT, -1)
    spread = _nearest(mode.spread, rounding.spreads)
    step = _nearest(rounding.median_step * spread, _MEDIAN_STEPS)
    median = float(np.clip(step * round(mode.median / step), *limits))
    tail = _TAIL_DEVIATIONS * min(1, spread / abs(median))
    long_tail = abs(median) * ((1 + curve.power * tail) ** (1 / curve.power) - 1 if curve.power else math.expm1(tail))

    def rounded_end(end: int, side: int) -> int:
        reach = max(PROPER_SPREADS * spread, long_tail * (side * median > 0))
        further = _TAIL_STEP * spread * max(0, round((abs(end - mode.median) - reach) / spread / _TAIL_STEP))
        return end if end in limits else round(float(np.clip(median + side * (reach + further), *limits)))

    return Mode(mode.sizes, median, spread, rounded_end(mode.shortest, -1), rounded_end(mode.longest, 1), False, curve)


def _rounded(mode: Mode) -> Mode:
    """Return the mode with the likeliest curve, or as it is."""
    if mode.is_amplicon:
        return mode
    rounding = _LARGE if len(mode.sizes) >= _FEWEST_IN_LARGE else _SMALL
    sizes, counts = np.unique(mode.sizes, return_counts=True)

    def fit(each: Mode) -> float:
        return float(counts @ np.log(density_of(each, sizes))) / len(mode.sizes)

    best = max((_with_curve(mode, curve, rounding) for curve in rounding.curves), key=fit)
    return best if fit(mode) - fit(best) <= rounding.most_misfit else mode


def rounded(modes: list[Mode]) -> list[Mode]:
    """Small modes are rounded coarsely, which is worth it only if there are large ones and each has a curve."""
    curves = [_rounded(mode) for mode in modes]
    large = [mode.curve for mode in curves if len(mode.sizes) >= _FEWEST_IN_LARGE]
    return curves if large and all(large) else modes
