"""GC-bias correction and log2 copy ratios, on the host.

Each window's depth is multiplied by the overall level over the level of the windows with its percent of GC. A level is
a median, as in Yoon et al. (2009, Genome Research 19:1586), or a mean.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.weights import ONE_READ
from pygpu.formats.bed import Intervals
from pygpu.runtime.kernels import Bytes, Int64s

Floats = NDArray[np.float64]
LEVELS: dict[str, Callable[[Floats], float]] = {"median": np.median, "mean": np.mean, "none": np.median}
PERCENTS = 101
FEWEST_WINDOWS = 30  # from which a level is taken
NO_DEPTH_LOG2 = -20  # as CNVkit has it
LEAST_WEIGHT = 0.0001  # since CNVkit drops a window of weight 0


class DepthSignal(NamedTuple):
    """By window."""

    depth: Floats
    gc: Floats  # the share of G and C among its A, C, G and T; NaN if it has none
    percent: Bytes  # that, rounded
    normalised: Floats  # NaN if masked
    log2: Floats  # NaN if masked
    weight: Floats  # for CNVkit's segmentation

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Flag the windows that the GC trend is fitted to. One with no reads is left out, as deleted or unmappable."""
        return self.normalised > 0


def by_percent(percent: Bytes, values: Floats) -> tuple[Floats, Int64s]:
    """Sort values by GC. Return them, and where each percent starts among them, followed by their number."""
    return values[np.argsort(percent, kind="stable")], np.append(0, np.bincount(percent, minlength=PERCENTS).cumsum())


def _gc_factors(percent: Bytes, depth: Floats, level: Callable[[Floats], float]) -> tuple[Floats, Floats]:
    """Return, by percent of GC, the correction factor and a weight for segmentation, which is at most 1.

    A percent with few windows takes in its neighbours on both sides. The weight is the inverse of a ratio's variance,
    which grows as fewer reads are expected, and as the level comes from another GC than the window's own. Without it,
    the few nearly empty windows of extreme GC hide whole copy-number events from a segmenter.
    """
    depth, edges = by_percent(percent, depth)
    factors, distances, overall, reach = np.ones(PERCENTS), np.zeros(PERCENTS), level(depth), np.arange(PERCENTS)
    percent_sums = np.append(0, np.cumsum(np.diff(edges) * reach))
    for own in range(PERCENTS):
        lows, highs = np.maximum(own - reach, 0), np.minimum(own + reach + 1, PERCENTS)
        enough = np.argmax(edges[highs] - edges[lows] >= min(FEWEST_WINDOWS, len(depth)))
        low, high = lows[enough], highs[enough]
        factors[own] = overall / level(depth[edges[low] : edges[high]])
        distances[own] = own - (percent_sums[high] - percent_sums[low]) / (edges[high] - edges[low])
    return factors, 1 / (np.maximum(factors, 1) * (1 + distances**2))


def centred_log2(values: Floats) -> Floats:
    """Return log2 of each value over the median of those above 0."""
    positive = values[values > 0]
    return np.log2(np.maximum(values / (np.median(positive) if len(positive) else 1), 2.0**NO_DEPTH_LOG2))


def make_signal(
    windows: Intervals,
    known: Int64s,
    gc_bases: Int64s,
    areas: list[Int64s],
    method: str,
    max_n: float,
    on_alt: NDArray[np.bool_],
) -> DepthSignal:
    """Take the windows' counts from `count_bases`, and their summed depths in the sample and then in any control.

    `on_alt` flags the windows on ALT contigs, whose depth says nothing of copy number. It must not flag all.
    """
    sizes = windows.end - windows.start
    percent = ((200 * gc_bases + known) // np.maximum(2 * known, 1)).astype(np.uint8)
    depths = [area / (ONE_READ * sizes) for area in areas]
    masked = on_alt | (known == 0) | ((sizes - known) / sizes > max_n)
    for control in depths[1:]:
        masked |= control == 0

    def normalise(depth: Floats) -> tuple[Floats, Floats]:
        depth = np.where(masked, np.nan, depth)
        if method == "none" or not (usable := depth > 0).any():
            return depth, np.ones(PERCENTS)
        factors, gc_weight = _gc_factors(percent[usable], depth[usable], LEVELS[method])
        return depth * factors[percent], gc_weight

    (normalised, *controls), gc_weights = zip(*map(normalise, depths), strict=True)
    weight = np.minimum(known / np.median(sizes[~on_alt]), 1) * np.min(gc_weights, axis=0)[percent]
    gc = np.where(known > 0, gc_bases / np.maximum(known, 1), np.nan)
    log2 = centred_log2(normalised / controls[0] if controls else normalised)
    return DepthSignal(depths[0], gc, percent, normalised, log2, np.maximum(weight, LEAST_WEIGHT))
