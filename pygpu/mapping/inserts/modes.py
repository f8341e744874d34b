"""Find the modes of a library's insert sizes: the peaks that are its own, and the sizes that are proper around each.

The sizes of each orientation are counted in cells, and the cells that stand above the background are cut into peaks at
their dips. Chimeras and Hi-C contacts join strands at random, so pairs on one strand show how high the background is.
The result does not depend on the order of the pairs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.mapping.inserts.loci import (
    at_breakpoints,
    cells_of,
    in_amplicons,
    is_clustered,
    is_widespread,
    typical_insert,
)
from pygpu.mapping.inserts.sample import InsertSample
from pygpu.runtime.kernels import Int64s

Floats = NDArray[np.float64]
FEWEST_PAIRS = 25  # to fit a model to
_IQR_PER_SD = 1.349  # in a normal distribution
_LEAST_SPREAD = 15  # bases: amplicons have one size, and indels still change it
PROPER_SPREADS = 5  # to either side of a mode's median
_TAIL = 0.001  # a skewed mode is proper up to this share of its pairs from its end
_CELLS = int(cells_of(np.array(LONGEST_INSERT))) + 1
_OVER_BACKGROUND, _LEAST_IN_CELL = 3, 0.0005  # the second is a share of the pairs
_FEWEST_IN_MODE = 6
# Sequencers read fragments of up to about this length. A mode that is longer, or outward, is of a jumping (mate-pair)
# library, and needs more evidence.
_LONGEST_FRAGMENT = 1200
_LEAST_OF_FRAGMENTS, _LEAST_OF_JUMPS = 0.002, 0.1  # shares of the pairs
_NEARLY_ALL = 0.8  # a peak with this share needs none
_OVER_GAP = 5  # how many times commoner its sizes are than some shorter ones


class BellCurve(NamedTuple):
    """Student's t, mixed with the density under which a power of the size is normal (Box and Cox 1964)."""

    power: float  # 1 is normal, and 0 log-normal
    weight: float  # of the t


class Mode(NamedTuple):
    """Sizes are signed, as in `InsertModel`."""

    sizes: Int64s
    median: float
    spread: float  # the standard deviation of a normal distribution with these quartiles
    shortest: int
    longest: int
    is_amplicon: bool
    curve: BellCurve | None = None  # with none, its density is estimated from its sizes


def _mode(sizes: Int64s, is_amplicon: bool = False) -> Mode:
    least, low, median, high, most = np.quantile(sizes, [_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL])
    spread = max((high - low) / _IQR_PER_SD, _LEAST_SPREAD)
    if is_amplicon:
        least, most = sizes.min() - PROPER_SPREADS * _LEAST_SPREAD, sizes.max() + PROPER_SPREADS * _LEAST_SPREAD
    elif 0 < median <= _LONGEST_FRAGMENT:  # a tail that goes on is of chimeras
        most = min(most, _LONGEST_FRAGMENT)
    limits = (1, LONGEST_INSERT) if median > 0 else (-LONGEST_INSERT, -1)
    ends = min(least, median - PROPER_SPREADS * spread), max(most, median + PROPER_SPREADS * spread)
    shortest, longest = np.clip(ends, *limits).astype(int).tolist()
    return Mode(sizes, median, spread, shortest, longest, is_amplicon)


def _smoothed_counts(sizes: Int64s) -> Floats:
    counts = np.bincount(cells_of(sizes), minlength=_CELLS)
    return np.convolve(counts, [0.25, 0.5, 0.25], "same")


def _peaks(heights: Floats) -> Iterator[tuple[int, int]]:
    """Yield each peak's half-open span of cells. It ends at a 0, or at a dip too deep to be sampling noise."""
    first, top, dip = 0, 0.0, 0
    for cell, height in enumerate([*heights, 0]):
        rim = min(top, height)
        if not height:
            if top:
                yield first, cell
            first, top = cell + 1, 0
        elif top and heights[dip] < rim / 2 - rim**0.5:
            yield first, dip
            first, top, dip = dip, height, cell
        elif height > top:
            top, dip = height, cell
        elif height < heights[dip]:
            dip = cell


def _candidates(pairs: InsertSample, same_strand: Int64s, total: int) -> Iterator[InsertSample]:
    """Yield the pairs of each peak. Outward pairs are a background too, for inward ones of a fragment's length."""
    inward, outward = (pairs.rows(sign * pairs.size > 0) for sign in (1, -1))
    by_chance = _smoothed_counts(same_strand[same_strand <= LONGEST_INSERT]) / 2  # they are two orientations of four
    mirrored = _smoothed_counts(outward.size[outward.size >= -2 * _LONGEST_FRAGMENT])
    for facing, background in (inward, np.maximum(by_chance, mirrored)), (outward, by_chance):
        heights, cells = _smoothed_counts(facing.size), cells_of(facing.size)
        heights[heights <= _OVER_BACKGROUND * background + _LEAST_IN_CELL * total] = 0
        for first, end in _peaks(heights):
            yield facing.rows((cells >= first) & (cells < end))


def _is_mode(peak: Int64s, sizes: Int64s, same_strand: int) -> bool:
    """Judge a peak among all the sample's sizes.

    The distances between random places, and those of Hi-C's contacts, only get rarer as they get longer. So a jumping
    library must have a gap below its peak.
    """
    if len(peak) < _FEWEST_IN_MODE:
        return False
    if 0 < (median := np.median(peak)) <= _LONGEST_FRAGMENT:
        return len(peak) >= _LEAST_OF_FRAGMENTS * len(sizes)
    if len(peak) >= _NEARLY_ALL * (len(sizes) + same_strand):
        return True
    *below, at_peak = np.histogram(sizes / median, np.arange(1, 10, 2) / 8)[0].tolist()
    is_common = len(peak) >= max(_LEAST_OF_JUMPS * len(sizes), same_strand / 2)  # which Hi-C's self-circles are not
    return is_common and at_peak >= _OVER_GAP * min(below) + _FEWEST_IN_MODE


def find_modes(sample: InsertSample) -> list[Mode]:
    """Return the modes in rising order of size; none if too few pairs show any."""
    pairs, same_strand = sample.rows(sample.size != 0), sample.same_strand[sample.same_strand != 0]
    if (total := len(pairs.size)) < FEWEST_PAIRS:
        return []
    is_amplicon, is_variant = in_amplicons(pairs), at_breakpoints(pairs)
    amplicons = np.sort(pairs.size[is_amplicon])
    groups = np.split(amplicons, 1 + np.flatnonzero(np.diff(amplicons) > 2 * _LEAST_SPREAD))
    modes = [_mode(sizes, is_amplicon=True) for sizes in groups if len(sizes)]
    if not modes and 2 * is_variant.sum() > total:  # what most pairs have is no variant
        is_variant[:] = False
    insert = typical_insert(pairs.size)
    peaks = _candidates(pairs.rows(~is_amplicon & ~is_variant), same_strand, total)
    for peak in sorted(peaks, key=lambda peak: -len(peak.size)):
        if _is_mode(peak.size, pairs.size, len(same_strand)) and (
            not modes or (is_widespread(peak, insert) and not is_clustered(peak, pairs, insert))
        ):
            modes.append(_mode(peak.size))
    if 2 * sum(len(mode.sizes) for mode in modes) < FEWEST_PAIRS:
        return []
    modes.sort(key=lambda mode: mode.median)
    for number, mode in enumerate(modes):
        if mode.median > 0:  # degraded DNA and adapter read-through give fragments of any shorter length
            modes[number] = mode._replace(shortest=1) if mode.median <= _LONGEST_FRAGMENT else mode
            break
    return modes
