"""Lay a plot out: ranges, ticks and SVG paths.

Paths lie in a square of `SIDE` units that the browser stretches to any shape. The labels are HTML, placed by
percentages, so that they keep their size on a narrow screen.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import fmean

from pygpu.report.parts import Axis, Plot, Series

SIDE = 2000


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def place(self, value: float) -> float:
        """From 0 to 1. A value beyond the range lies at the edge."""
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


@dataclass(frozen=True)
class Drawing:
    x: Scale
    y: Scale
    paths: Sequence[tuple[Series, str]]
    bands: Sequence[tuple[str, float, float]]
    """Each one's name, start and width, as shares of the x axis."""


def draw(plot: Plot, most_points: int) -> Drawing | None:
    """Return None if there is nothing to draw."""
    series = [_thinned(one, most_points) for one in plot.series if any(y is not None for y in one.y)]
    if not series:
        return None
    margins = [_half_column(one) for one in series]
    ends = [end for one, margin in zip(series, margins, strict=True) for end in (one.x[0] - margin, one.x[-1] + margin)]
    x = _scale(plot.x, ends, 6, widen=False)
    y = _scale(plot.y, [value for one in series for value in one.y if value is not None], 5, widen=True)
    edges = pairwise(map(x.place, accumulate((length for _, length in plot.x.bands), initial=0)))
    bands = [(name, start, end - start) for (name, _), (start, end) in zip(plot.x.bands, edges, strict=True)]
    return Drawing(x, y, [(one, _path(one, x, y)) for one in series], bands)


def _thinned(series: Series, most_points: int) -> Series:
    """Reduce a long series to fewer points, each the mean of its neighbours."""
    size = -(-len(series.x) // most_points)
    if size == 1:
        return series
    starts = range(0, len(series.x), size)
    groups = ([y for y in series.y[start : start + size] if y is not None] for start in starts)
    x = [fmean(series.x[start : start + size]) for start in starts]
    return replace(series, x=x, y=[fmean(group) if group else None for group in groups])


def _half_column(series: Series) -> float:
    if series.mark != "columns":
        return 0
    return (series.x[1] - series.x[0]) / 2 if len(series.x) > 1 else 0.5


def _scale(axis: Axis, values: Sequence[float], most_steps: int, widen: bool) -> Scale:
    """Step by 1, 2 or 5 times a power of ten. With `widen`, an end that follows the data moves out to a tick."""
    low = (min(values) if axis.low is None else axis.low) * axis.scale
    high = (max(axis.reach, *values) if axis.high is None else axis.high) * axis.scale
    if high <= low:
        high = low + 1
    least = max((high - low) / most_steps, 1 if axis.whole else 0)
    power = math.floor(math.log10(least))
    step = next(size for factor in (1, 2, 5, 10) if (size := factor * 10.0**power) >= least * (1 - 1e-9))
    if widen:
        low = math.floor(low / step + 1e-9) * step if axis.low is None else low
        high = math.ceil(high / step - 1e-9) * step if axis.high is None else high
    marks = [number * step for number in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    ticks = [((mark - low) / (high - low), f"{mark:,.10g}".replace("-", "\N{MINUS SIGN}")) for mark in marks]
    return Scale(low / axis.scale, high / axis.scale, [] if axis.bands else ticks)


def _points(series: Series, x: Scale, y: Scale) -> Iterator[tuple[float, float | None]]:
    """Columns are one outline, from the baseline and back to it."""
    half = _half_column(series)
    inside = [(at, value) for at, value in zip(series.x, series.y, strict=True) if x.low <= at <= x.high]
    if not half or not inside:
        yield from inside
        return
    yield inside[0][0] - half, y.low
    for at, value in inside:
        yield from ((at - half, value or 0), (at + half, value or 0))
    yield inside[-1][0] + half, y.low


def _path(series: Series, x: Scale, y: Scale) -> str:
    """Moves are relative, to keep the page small. Each is followed by a line of no length, which shows as a dot."""
    steps, left, top, joined = [], 0, 0, False
    for at, value in _points(series, x, y):
        if value is not None:
            across, down = round(SIDE * x.place(at)) - left, round(SIDE * (1 - y.place(value))) - top
            if not joined:
                steps.append(f"m{across} {down}h0")
            elif across or down:
                steps.append(f"l{across} {down}" if across and down else f"v{down}" if down else f"h{across}")
            left, top = left + across, top + down
        joined = value is not None and series.mark != "dots"
    return "".join(steps)
