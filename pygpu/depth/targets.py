"""Stretches of the axis over which depth is counted, and how many of their bases a run holds."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.runs import Runs
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, portable


class Stretches(NamedTuple):
    """On the device. They are sorted, and do not overlap."""

    starts: Int64s
    ends: Int64s
    bases_before: Int64s  # followed by the total
    size: int


@portable
def _bases_before(stretches: Stretches, place: int) -> int:
    row = upper_bound(stretches.ends, 0, stretches.size, place)
    return stretches.bases_before[row] + (max(place - stretches.starts[row], 0) if row < stretches.size else 0)


@portable
def bases_in_run(stretches: Stretches, runs: Runs, run: int) -> int:
    return _bases_before(stretches, runs.edges[run + 1]) - _bases_before(stretches, runs.edges[run])


class Targets:
    """Takes stretches that do not overlap, in any order."""

    def __init__(self, backend: Backend, starts: Int64s, ends: Int64s) -> None:
        self._starts, self._ends = np.sort(starts), np.sort(ends)
        bases_before = np.append(0, np.cumsum(self._ends - self._starts))
        self._on_device = [backend.to_device(column) for column in (self._starts, self._ends, bases_before)]
        self.bases = int(bases_before[-1])

    def between(self, begin: int, end: int) -> Stretches:
        first, last = int(self._ends.searchsorted(begin, "right")), int(self._starts.searchsorted(end, "right"))
        starts, ends, bases_before = self._on_device
        return Stretches(starts[first:], ends[first:], bases_before[first:], last - first)
