"""Turn the windows' sums into a signal: depth with the GC trend taken out, and its log2 ratio. On the host."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.weights import WHOLE
from pygpu.formats.bed import Intervals
from pygpu.runtime.kernels import Bytes, Int64s

Floats = NDArray[np.float64]
LEVELS: dict[str, Callable[[Floats], float]] = {"median": np.median, "mean": np.mean, "none": np.median}
PERCENTS = 101
FEWEST_WINDOWS = 30  # from which a level is taken
NO_DEPTH_LOG2 = -20  # as CNVkit has it


class Signal(NamedTuple):
    """By window."""

    depth: Floats
    gc: Floats  # the share of its A, C, G and T; NaN if it has none
    percent: Bytes  # that, rounded
    normalised: Floats  # NaN if masked
    log2: Floats  # NaN if masked
    weight: Floats

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which windows the levels come from. Those with no reads are absent from the sample, and say nothing of GC."""
        return self.normalised > 0


def by_percent(percent: Bytes, values: Floats) -> tuple[Floats, Int64s]:
    """Sort values by GC. Return them, and where each percent starts among them, followed by their number."""
    return values[np.argsort(percent, kind="stable")], np.append(0, np.bincount(percent, minlength=PERCENTS).cumsum())


def _factors(percent: Bytes, depth: Floats, level: Callable[[Floats], float]) -> Floats:
    """Return the overall level over that at each percent. A sparse one takes in its neighbours on both sides."""
    depth, edges = by_percent(percent, depth)
    factors, overall, reach = np.ones(PERCENTS), level(depth), np.arange(PERCENTS)
    for own in np.flatnonzero(np.diff(edges)):
        lows, highs = edges[np.maximum(own - reach, 0)], edges[np.minimum(own + reach + 1, PERCENTS)]
        enough = np.argmax(highs - lows >= min(FEWEST_WINDOWS, len(depth)))
        factors[own] = overall / level(depth[lows[enough] : highs[enough]])
    return factors


def centred_log2(values: Floats) -> Floats:
    """Return log2 of each value over the median of those above 0."""
    positive = values[values > 0]
    return np.log2(np.maximum(values / (np.median(positive) if len(positive) else 1), 2.0**NO_DEPTH_LOG2))


def make_signal(
    windows: Intervals, known: Int64s, strong: Int64s, areas: list[Int64s], method: str, max_n: float
) -> Signal:
    """Take the windows' counts of bases, and their areas in the sample and then in any control."""
    sizes = windows.end - windows.start
    percent = ((200 * strong + known) // np.maximum(2 * known, 1)).astype(np.uint8)
    depths = [area / (WHOLE * sizes) for area in areas]
    masked = (known == 0) | ((sizes - known) / sizes > max_n)
    for control in depths[1:]:
        masked |= control == 0

    def normalise(depth: Floats) -> Floats:
        depth = np.where(masked, np.nan, depth)
        if method == "none" or not (usable := depth > 0).any():
            return depth
        return depth * _factors(percent[usable], depth[usable], LEVELS[method])[percent]

    normalised, *controls = map(normalise, depths)
    gc = np.where(known > 0, strong / np.maximum(known, 1), np.nan)
    log2 = centred_log2(normalised / controls[0] if controls else normalised)
    return Signal(depths[0], gc, percent, normalised, log2, np.clip(known / np.median(sizes), 0.001, 1))
