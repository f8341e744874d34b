"""Intersect runs of depth with intervals of the axis: sums by interval, and how much of a run lies on target."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.runs import DepthRuns, area_up_to
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel, portable


class IntervalTotals(NamedTuple):
    """By interval."""

    area: Int64s  # the sum of the depth at each base, in weights
    reads: Int64s  # the weight of the records that start in it
    records: Int64s  # those that start in it, whether they count or not


class ReadStarts(NamedTuple):
    """Where some records start on the axis, in order, and the prefix sum of their weights."""

    positions: Int64s
    weight_before: Int64s
    size: int


@kernel(grain=1024)
def _add(
    item: int, first: int, lows: Int64s, highs: Int64s, runs: DepthRuns, starts: ReadStarts, totals: IntervalTotals
) -> None:
    row = first + item
    if highs[row] > runs.edges[0]:
        low = upper_bound(starts.positions, 0, starts.size, lows[row] - 1)
        high = upper_bound(starts.positions, low, starts.size, highs[row] - 1)
        atomic_add(totals.area, row, area_up_to(runs, highs[row]) - area_up_to(runs, lows[row]))
        atomic_add(totals.reads, row, starts.weight_before[high] - starts.weight_before[low])
        atomic_add(totals.records, row, high - low)


class IntervalCounter:
    """Sums depth and reads over half-open intervals, which may overlap and come in any order.

    Threads may add at the same time.
    """

    def __init__(self, backend: Backend, lows: Int64s, highs: Int64s) -> None:
        self._backend, self._order = backend, np.argsort(lows, kind="stable") if (lows[1:] < lows[:-1]).any() else None
        self._lows, highs = (lows, highs) if self._order is None else (lows[self._order], highs[self._order])
        self._furthest = np.maximum.accumulate(highs)
        self._on_device = backend.to_device(self._lows), backend.to_device(highs)
        self._totals = IntervalTotals._make(backend.zeros(len(lows), np.int64) for _ in IntervalTotals._fields)

    def add(self, runs: DepthRuns, starts: ReadStarts, begin: int, end: int) -> None:
        """Add the runs from `begin` up to `end`, and records that start at either or between them."""
        first, last = int(self._furthest.searchsorted(begin, "right")), int(self._lows.searchsorted(end, "right"))
        _add(self._backend, max(last - first, 0), first, *self._on_device, runs, starts, self._totals)

    def total(self) -> IntervalTotals:
        """Return the sums on the host, in the order of the intervals as given."""
        totals = IntervalTotals._make(map(self._backend.to_host, self._totals))
        if self._order is None:
            return totals
        rows = np.argsort(self._order)
        return IntervalTotals._make(column[rows] for column in totals)


class TargetSlice(NamedTuple):
    """Some consecutive `DepthTargets`, on the device."""

    starts: Int64s
    ends: Int64s
    bases_before: Int64s  # the prefix sum of their lengths
    size: int


@portable
def _bases_before(targets: TargetSlice, position: int) -> int:
    row = upper_bound(targets.ends, 0, targets.size, position)
    return targets.bases_before[row] + (max(position - targets.starts[row], 0) if row < targets.size else 0)


@portable
def bases_on_target(targets: TargetSlice, runs: DepthRuns, run: int) -> int:
    return _bases_before(targets, runs.edges[run + 1]) - _bases_before(targets, runs.edges[run])


class DepthTargets:
    """The bases that a histogram of depth is of: half-open intervals that do not overlap, given in any order."""

    def __init__(self, backend: Backend, starts: Int64s, ends: Int64s) -> None:
        self._starts, self._ends = np.sort(starts), np.sort(ends)
        bases_before = np.append(0, np.cumsum(self._ends - self._starts))
        self._on_device = [backend.to_device(column) for column in (self._starts, self._ends, bases_before)]
        self.bases = int(bases_before[-1])

    def between(self, begin: int, end: int) -> TargetSlice:
        first, last = int(self._ends.searchsorted(begin, "right")), int(self._starts.searchsorted(end, "right"))
        starts, ends, bases_before = self._on_device
        return TargetSlice(starts[first:], ends[first:], bases_before[first:], last - first)
