"""A pile of counters for each position, in a window that moves along the axis.

Its memory depends on neither the genome's size nor the depth, only on the window and the longest alignment.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.pileup.mates import MatedBatch
from pygpu.pileup.sweep import reach
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel, portable

_LEAST_WINDOW, _LARGEST_WINDOW = 64, 1 << 25


class PositionCounts(NamedTuple):
    """`channels` counters for each position of the axis from `origin` on. They start at 0."""

    counters: Int64s
    origin: int
    channels: int


class FinishedCounts(NamedTuple):
    """Valid until the next is asked for."""

    counts: PositionCounts
    size: int  # how many leading positions are handed over. One more is final, to look ahead at


@portable
def counter_at(counts: PositionCounts, position: int, channel: int) -> int:
    """Return the index in `counts.counters`."""
    return (position - counts.origin) * counts.channels + channel


def window_for(batch_bytes: int) -> int:
    """Return a window whose counters take, in each channel, about as much memory as a batch."""
    return min(max(batch_bytes // 8, _LEAST_WINDOW), _LARGEST_WINDOW)


@kernel(grain=1 << 20, width=256)
def _clear(index: int, counters: Int64s) -> None:
    counters[index] = 0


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
        self._buffers = [self._counts.counters] * 2  # the counters lie in the first; reuse spares the CPU page faults

    def _extend(self, end: int) -> None:
        old, origin, channels = self._counts
        if (size := (end - origin) * channels) > len(old):
            used, spare = self._buffers
            self._buffers = [spare if len(spare) >= size else self._backend.empty(size + size // 8, np.int64), used]
            self._counts = PositionCounts(self._buffers[0][:size], origin, channels)
            if len(old):
                self._counts.counters[: len(old)] = old
            _clear(self._backend, size - len(old), self._counts.counters[len(old) :])

    def add(self, content: MatedBatch, first: int) -> int:
        last, end = content.batch.size, content.last_end
        if content.last_start >= self._counts.origin + self._window:
            starts, ends = content.batch.fields.start[first:], content.reads.end[first:]
            records, end = reach(self._backend, starts, ends, self._backend.value(starts, 0) + self._window)
            last = first + records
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
