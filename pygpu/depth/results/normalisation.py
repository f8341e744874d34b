"""GC-bias correction and log2 copy ratios, on the host.

Each window's depth is multiplied by the overall level over the level of the windows with its percent of GC. A level is
a median, as in Yoon et al. (2009, Genome Research 19:1586), or a mean.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.coverage import DepthScope
from pygpu.depth.weights import ONE_READ
from pygpu.depth.windows import count_bases
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s

Floats = NDArray[np.float64]
PERCENTS = 101
FEWEST_WINDOWS = 30  # from which a level is taken
NO_DEPTH_LOG2 = -20  # as CNVkit has it
LEAST_WEIGHT = 0.0001  # since CNVkit drops a window of weight 0


def median(values: NDArray[Any], may_reorder: bool = False) -> float:
    """Equals `np.median` where there is no NaN. That selects several ranks at once, and so uses no SIMD."""
    half, parted = len(values) // 2, values if may_reorder else values.copy()
    parted.partition(half)
    return float(parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2)


LEVELS: dict[str, Callable[[Floats], float]] = {"median": median, "mean": np.mean, "none": median}


class WindowContent(NamedTuple):
    """What the reference alone says of the windows. All but the last two are by window."""

    full_area: Int64s  # at a depth of 1
    gc: Floats  # the share of G and C among its A, C, G and T; NaN if it has none
    percent: Bytes  # that, rounded
    masked: NDArray[np.bool_]
    weight: Floats  # its A, C, G and T over the usual size, at most 1
    order: Int64s  # the windows, sorted by percent
    edges: Int64s  # where each percent starts in that order, followed by the number of windows


def window_content(backend: Backend, scope: DepthScope, max_n: float) -> WindowContent:
    """Windows on ALT contigs are masked, as their depth says nothing of copy number. Not all may lie on those."""
    windows, on_alt = scope.windows, scope.is_alt[scope.windows.contig]
    (known, gc_bases), sizes = count_bases(backend, scope.reference, windows), windows.end - windows.start
    percent = ((200 * gc_bases + known) // np.maximum(2 * known, 1)).astype(np.uint8)
    return WindowContent(
        ONE_READ * sizes,
        np.divide(gc_bases, known, out=np.full(len(known), np.nan), where=known > 0),
        percent,
        on_alt | (known == 0) | ((sizes - known) / sizes > max_n),
        np.minimum(known / median(sizes[~on_alt], may_reorder=True), 1),
        np.argsort(percent, kind="stable"),
        np.append(0, np.bincount(percent, minlength=PERCENTS).cumsum()),
    )


class DepthSignal(NamedTuple):
    """By window."""

    depth: Floats
    normalised: Floats  # NaN if masked
    log2: Floats  # NaN if masked
    weight: Floats  # for CNVkit's segmentation
    unmasked: NDArray[np.bool_]
    usable: NDArray[np.bool_]  # for the GC trend. One with no reads is not, as it may be deleted or unmappable


def by_percent(content: WindowContent, values: Floats, usable: NDArray[np.bool_]) -> tuple[Floats, Int64s]:
    """Sort the usable values by GC. Return them, and where each percent starts among them, followed by their number."""
    usable = usable[content.order]
    counts = [np.count_nonzero(usable[first:last]) for first, last in pairwise(content.edges)]
    return values[content.order[usable]], np.cumsum([0, *counts])


def _gc_factors(depth: Floats, edges: Int64s, level: Callable[[Floats], float]) -> tuple[Floats, Floats]:
    """Return, by percent of GC, the correction factor and a weight for segmentation, which is at most 1.

    A percent with few windows takes in its neighbours on both sides. The weight is the inverse of a ratio's variance,
    which grows as fewer reads are expected, and as the level comes from another GC than the window's own. Without it,
    the few nearly empty windows of extreme GC hide whole copy-number events from a segmenter.
    """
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
    ratios = values / (median(positive, may_reorder=True) if len(positive) else 1)
    return np.log2(np.maximum(ratios, 2.0**NO_DEPTH_LOG2, out=ratios), out=ratios)


def make_signal(content: WindowContent, areas: list[Int64s], method: str) -> DepthSignal:
    """Take the windows' summed depths in the sample, and then in any control."""
    depths, masked = [area / content.full_area for area in areas], content.masked
    for control in depths[1:]:
        masked = masked | (control == 0)

    def normalise(depth: Floats) -> tuple[Floats, Floats]:
        depth = np.where(masked, np.nan, depth)
        if method == "none" or not (usable := depth > 0).any():
            return depth, np.ones(PERCENTS)
        factors, gc_weight = _gc_factors(*by_percent(content, depth, usable), LEVELS[method])
        return np.multiply(depth, factors[content.percent], out=depth), gc_weight

    (normalised, *controls), gc_weights = zip(*map(normalise, depths), strict=True)
    weight = np.min(gc_weights, axis=0)[content.percent]
    np.maximum(np.multiply(content.weight, weight, out=weight), LEAST_WEIGHT, out=weight)
    log2 = centred_log2(normalised / controls[0] if controls else normalised)
    return DepthSignal(depths[0], normalised, log2, weight, ~masked, normalised > 0)
