"""Turn a library's modes into an `InsertModel`, by a smooth estimate of the density of its sizes.

Each mode's density is a Gaussian kernel density estimate, which follows its skew, mixed with Student's t distribution,
which gives it tails where there are few pairs to estimate from. The fewer pairs a mode has, the more the t counts.
A mode that `rounding.py` has given a bell curve has that instead.
"""

import math
from collections.abc import Sequence

import numpy as np

from pygpu.mapping.inserts.modes import Floats, Mode
from pygpu.mapping.short.insert_size import HIGHEST_PENALTY, NOT_PROPER, InsertModel
from pygpu.runtime.kernels import Int64s

_DEGREES = 8  # of freedom: real libraries have heavier tails than a normal distribution
_T_PEAK = math.gamma((_DEGREES + 1) / 2) / math.gamma(_DEGREES / 2) / math.sqrt(math.pi * _DEGREES)
LEAST_T, _PAIRS_OF_T = 0.1, 300  # the t's least weight; and it weighs as much as so many pairs
_BANDWIDTH = 0.3  # in spreads, which widens a normal mode by 4 %
_STEPS, _KERNEL_REACH = 4, 5  # grid points for each bandwidth; and the bandwidths to a kernel's end
_LEAST_RATIO = 1e-6  # of a size to the median, for those of the other orientation


def _student(mode: Mode, sizes: Int64s) -> Floats:
    return _T_PEAK / mode.spread * (1 + ((sizes - mode.median) / mode.spread) ** 2 / _DEGREES) ** (-(_DEGREES + 1) / 2)


def _estimated(mode: Mode, sizes: Int64s) -> Floats:
    step, reach = _BANDWIDTH * mode.spread / _STEPS, _STEPS * _KERNEL_REACH
    points = np.rint((mode.sizes - mode.median) / step).astype(np.int64)
    kernel = np.exp(-((np.arange(-reach, reach + 1) / _STEPS) ** 2) / 2)
    heights = np.convolve(np.bincount(points - points.min()), kernel / kernel.sum() / step / len(points))
    grid = mode.median + step * (np.arange(len(heights)) + points.min() - reach)
    weight = max(LEAST_T, _PAIRS_OF_T / (_PAIRS_OF_T + len(points)))
    return (1 - weight) * np.interp(sizes, grid, heights, 0, 0) + weight * _student(mode, sizes)


def density_of(mode: Mode, sizes: Int64s) -> Floats:
    """Return the share of a mode's pairs that has each size."""
    if mode.curve is None:
        return _estimated(mode, sizes)
    (power, weight), ratios = mode.curve, np.maximum(sizes / mode.median, _LEAST_RATIO)
    deviations = ((ratios**power - 1) / power if power else np.log(ratios)) * mode.median / mode.spread
    normal = np.exp(-(deviations**2) / 2) * ratios ** (power - 1) / mode.spread / math.sqrt(2 * math.pi)
    return (1 - weight) * normal + weight * _student(mode, sizes)


def _weight(mode: Mode, modes: Sequence[Mode]) -> float:
    """Return a mode's pairs as a share of the largest's; if it has a curve, rounded to half an octave."""
    share = len(mode.sizes) / max(len(each.sizes) for each in modes)
    return 2 ** (round(2 * math.log2(share)) / 2) if mode.curve else share


def fit_model(modes: Sequence[Mode]) -> InsertModel:
    """Return the model on the host. There must be a mode."""
    shortest, longest = min(mode.shortest for mode in modes), max(mode.longest for mode in modes)
    sizes = np.arange(shortest, longest + 1)
    density = np.sum([_weight(mode, modes) * density_of(mode, sizes) for mode in modes], axis=0)
    phred = np.minimum((10 * np.log10(density.max() / density)).round(), HIGHEST_PENALTY)
    is_proper = np.any([(sizes >= mode.shortest) & (sizes <= mode.longest) for mode in modes], axis=0)
    return InsertModel(shortest, longest, np.where(is_proper, phred, NOT_PROPER).astype(np.uint8))


def penalties(model: InsertModel, sizes: Int64s) -> Int64s:
    """Look up any sizes in a model that is on the host."""
    is_inside = (sizes >= model.shortest) & (sizes <= model.longest)
    return np.where(is_inside, model.penalty.take(sizes - model.shortest, mode="clip"), NOT_PROPER).astype(np.int64)


def either(one: InsertModel, other: InsertModel) -> InsertModel:
    """Return the model that gives each size the lower of two models' penalties."""
    shortest, longest = min(one.shortest, other.shortest), max(one.longest, other.longest)
    sizes = np.arange(shortest, longest + 1)
    return InsertModel(shortest, longest, np.minimum(penalties(one, sizes), penalties(other, sizes)).astype(np.uint8))
