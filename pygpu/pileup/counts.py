"""A pile of counters for each position, in a window that moves along the axis.

Its memory depends on neither the genome's size nor the depth, only on the window and the longest alignment.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.pileup.mates import MatedBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, portable

_LEAST_WINDOW, _LARGEST_WINDOW = 64, 1 << 25


class PositionCounts(NamedTuple):
    """`channels` counters for each position of the axis from `origin` on. They start at 0."""

    counters: Int64s
    origin: int
    channels: int


class FinishedCounts(NamedTuple):
    counts: PositionCounts
    size: int  # how many leading positions are handed over. One more is final, to look ahead at


@portable
def counter_at(counts: PositionCounts, position: int, channel: int) -> int:
    """Return the index in `counts.counters`."""
    return (position - counts.origin) * counts.channels + channel


def window_for(batch_bytes: int) -> int:
    """Return a window whose counters take, in each channel, about as much memory as a batch."""
    return min(max(batch_bytes // 8, _LEAST_WINDOW), _LARGEST_WINDOW)


class CountPile:
    """`count(reads, first, last, counts)` is the consumer's: it adds the records from `first` up to `last`.

    The counters then cover those records' alignments and the position after each, as far as the axis goes. Records that
    are added together start within `window` positions, and as many at most are handed over at once. Stretches that no
    read covers may be passed over, unless `every_position` is set.
    """

    def __init__(
        self,
        backend: Backend,
        count: Callable[[MatedBatch, int, int, PositionCounts], None],
        channels: int,
        axis_length: int,
        window: int,
        every_position: bool = False,
    ) -> None:
        self._backend, self._count = backend, count
        self._axis_length, self._window, self._every_position = axis_length, window, every_position
        self._counts = PositionCounts(backend.empty(0, np.int64), 0, channels)
        self._covered = 0  # the counters of the positions from here on are still 0

    def _extend(self, end: int) -> None:
        old, origin, channels = self._counts
        if (size := (end - origin) * channels) > len(old):
            counters = self._backend.zeros(size, np.int64)
            counters[: len(old)] = old
            self._counts = PositionCounts(counters, origin, channels)

    def add(self, content: MatedBatch, first: int) -> int:
        last, end = content.batch.size, content.last_end
        if content.last_start >= self._counts.origin + self._window:
            starts = content.batch.fields.start
            last = int(self._backend.xp.searchsorted(starts, starts[first : first + 1] + self._window)[0])
            end = int(content.reads.end[first:last].max())
        self._covered = max(self._covered, min(end + 1, self._axis_length))
        self._extend(self._covered)
        self._count(content, first, last, self._counts)
        return last

    def finish(self, frontier: int) -> Iterator[FinishedCounts]:
        end = min(frontier - 1, self._axis_length)
        wanted = end if self._every_position else min(end, self._covered)
        while (size := min(wanted - self._counts.origin, self._window)) > 0:
            self._extend(self._counts.origin + size + 1)
            yield FinishedCounts(self._counts, size)
            counters, origin, channels = self._counts
            self._counts = PositionCounts(counters[size * channels :], origin + size, channels)
        self._counts = self._counts._replace(origin=max(self._counts.origin, end))
