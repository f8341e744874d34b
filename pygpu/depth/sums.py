"""Sum depth and reads over intervals, which may overlap."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.runs import Runs, area_up_to
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel


class Sums(NamedTuple):
    """By interval."""

    area: Int64s  # the sum of the depth at each base, in weights
    reads: Int64s  # the weight of the records that start in it
    records: Int64s  # those that start in it, whether they count or not


class Starts(NamedTuple):
    """Where a batch's records start on the axis, and the total weight of those before each."""

    places: Int64s
    weight_before: Int64s
    size: int


@kernel(grain=1024)
def _add(item: int, first: int, lows: Int64s, highs: Int64s, runs: Runs, starts: Starts, sums: Sums) -> None:
    row = first + item
    if highs[row] > runs.edges[0]:
        low = upper_bound(starts.places, 0, starts.size, lows[row] - 1)
        high = upper_bound(starts.places, low, starts.size, highs[row] - 1)
        sums.area[row] += area_up_to(runs, highs[row]) - area_up_to(runs, lows[row])
        sums.reads[row] += starts.weight_before[high] - starts.weight_before[low]
        sums.records[row] += high - low


class IntervalSums:
    """Takes intervals of the axis in any order."""

    def __init__(self, backend: Backend, lows: Int64s, highs: Int64s) -> None:
        self._backend, self._order = backend, np.argsort(lows, kind="stable")
        self._lows, highs = lows[self._order], highs[self._order]
        self._furthest = np.maximum.accumulate(highs)
        self._on_device = backend.to_device(self._lows), backend.to_device(highs)
        self._sums = Sums._make(backend.zeros(len(lows), np.int64) for _ in Sums._fields)

    def add(self, runs: Runs, starts: Starts, begin: int, end: int) -> None:
        """Add the runs from `begin` up to `end`, and records that start at either or between them."""
        first, last = int(self._furthest.searchsorted(begin, "right")), int(self._lows.searchsorted(end, "right"))
        _add(self._backend, max(last - first, 0), first, *self._on_device, runs, starts, self._sums)

    def total(self) -> Sums:
        """Return the sums on the host, in the order of the intervals as given."""
        sums = np.empty((len(Sums._fields), len(self._order)), np.int64)
        for target, column in zip(sums, self._sums, strict=True):
            target[self._order] = self._backend.to_host(column)
        return Sums(*sums)
