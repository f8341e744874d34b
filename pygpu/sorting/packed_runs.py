"""Sort packed records into runs, and merge the runs, wherever they lie.

A run is cut into frames of about equal size, whose first keys are a sparse index. The merge needs no heap: it takes one
range of keys at a time, fetches the frames of every run that may hold them, and sorts those records. Background threads
meanwhile fetch the next range.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.copiers import Copiers, await_all
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, kernel
from pygpu.sorting.buffer import BYTES_TO_SORT_A_RECORD, Records, frames_of_ranges, key_ranges, sorted_pieces
from pygpu.sorting.packing import UNIT_BYTES, PackedRecords, gather_units, read_headers, unpack
from pygpu.sorting.spills import Spill

_KEY, _ROW, _BYTE, _FRAME_WORDS = range(4)  # of a frame's first record
_FRAME_BYTES = 32 << 10
_SIZE_CLASSES = 32  # of runs, so that a card's memory pool can give one the block of an earlier one
_RANGES_IN_MEMORY = 4  # one is fetched and one is unpacked, and sorting its keys may take twice as much
_BATCHES_IN_A_RANGE = 16  # few enough that the CPU's other threads have work in hand while it is sorted
_FRAMES_WORTH_A_READ = 16
_LEAST_RELEASED = 16 << 20  # bytes of a spill at once


class PackedRun(NamedTuple):
    frames: Int64s  # [frame, word], on the host, with a last row for the run's end
    stored: Bytes | Spill  # the former is on the device


@kernel()
def _describe_frame(frame: int, keys: Int64s, order: Int64s, starts: Int64s, rows: int, frames: Int64s) -> None:
    """A frame has the records that start in its _FRAME_BYTES, which may be none."""
    row, at = upper_bound(starts, 0, rows, frame * (_FRAME_BYTES // UNIT_BYTES) - 1), _FRAME_WORDS * frame
    frames[at + _KEY] = keys[order[min(row, rows - 1)]]
    frames[at + _ROW], frames[at + _BYTE] = row, UNIT_BYTES * starts[row]


class RunBuffer:
    """Collects packed records in `memory` bytes. It grows beyond that only to hold a single larger batch."""

    def __init__(self, backend: Backend, memory: int) -> None:
        self._backend, self._memory = backend, memory
        self.clear()

    def clear(self) -> None:
        self._units: UInt32s = self._backend.empty(0, np.uint32)
        self._columns: list[tuple[Int64s, Int32s]] = []
        self._used = self.rows = 0

    def has_room_for(self, packed: PackedRecords) -> bool:
        units, rows = self._used + len(packed.units), self.rows + len(packed.key)
        return not self.rows or UNIT_BYTES * units + BYTES_TO_SORT_A_RECORD * rows <= self._memory

    def add(self, packed: PackedRecords) -> None:
        start, end = self._used, self._used + len(packed.units)
        if end > len(self._units):  # then it is empty
            self._units = self._backend.empty(max(end, self._memory // UNIT_BYTES), np.uint32)
        self._units[start:end] = packed.units
        self._columns.append((packed.key, packed.length))
        self._used, self.rows = end, self.rows + len(packed.key)

    def drain(self) -> tuple[Int64s, Bytes]:
        """Empty the buffer into a sorted run. Return its frames and its bytes."""
        backend, rows, used = self._backend, self.rows, self._used
        keys, lengths = map(backend.join, zip(*self._columns, strict=True))
        order = backend.order(keys)
        sources = backend.take(backend.prefix_sums(lengths), order)
        targets = backend.prefix_sums(backend.take(lengths, order))
        units = backend.empty(used + -used % (len(self._units) // _SIZE_CLASSES + 1), np.uint32)[:used]
        gather_units(backend, rows, sources, self._units, targets, units)
        count = -(-units.nbytes // _FRAME_BYTES) + 1
        frames = backend.empty(_FRAME_WORDS * count, np.int64)
        _describe_frame(backend, count, keys, order, targets, rows, frames)
        frames = backend.to_host(frames).reshape(count, _FRAME_WORDS)
        self._columns, self._used, self.rows = [], 0, 0  # not before that wait, as they may be another stream's
        return frames, units.view(np.uint8)


class _Extent(NamedTuple):
    """A half-open range of a run's bytes."""

    stored: Bytes | Spill
    start: int
    end: int


class _Fetched(NamedTuple):
    """The frames for one range of keys, end to end in the order of their runs."""

    data: Bytes
    chunks: list[Future[None]]  # which are still being copied into it
    firsts: Int64s  # [unit or row, frame], on the host, with a last column for the end


def _read_spills(extents: Sequence[tuple[Spill, int]], edges: Sequence[int], at: int, chunk: Bytes) -> None:
    """Fill a chunk of some extents that lie end to end. Each is a spill and its first byte, and starts at its edge."""
    number = bisect_right(edges, at) - 1
    while len(chunk):
        (spill, start), size = extents[number], min(len(chunk), edges[number + 1] - at)
        spill.read(start + at - edges[number], chunk[:size])
        number, at, chunk = number + 1, at + size, chunk[size:]


def _frames_per_range(backend: Backend, runs: int, memory: int) -> int:
    """Frames overhang a range at both ends. With fewer than two for each run, most of what is read would be those."""
    wanted = max(_BATCHES_IN_A_RANGE * backend.batch_bytes // _FRAME_BYTES, _FRAMES_WORTH_A_READ * runs)
    return max(min(wanted, memory // (_RANGES_IN_MEMORY * _FRAME_BYTES)), 2 * runs)


class _Merge:
    def __init__(self, backend: Backend, copiers: Copiers, runs: Sequence[PackedRun], memory: int) -> None:
        self._backend, self._copiers, self._runs = backend, copiers, runs
        first_keys = [run.frames[:-1, _KEY] for run in runs]
        per_range = _frames_per_range(backend, len(runs), memory)
        self.ranges = key_ranges(np.concatenate(first_keys), per_range)
        # These are by [range, run, first or last + 1]. The frames are numbered through all the runs.
        own = np.stack([frames_of_ranges(keys, self.ranges) for keys in first_keys], axis=1)
        self._frames = own + np.cumsum([0, *(len(run.frames) for run in runs[:-1])])[:, None]
        table = np.concatenate([run.frames for run in runs])
        self._bytes = table[self._frames, _BYTE]
        self._frame_sizes = np.stack([np.diff(table[:, _BYTE]) // UNIT_BYTES, np.diff(table[:, _ROW])])
        self._usual_bytes = min(per_range + 2 * len(runs), len(table)) * _FRAME_BYTES
        self._released = np.zeros(len(runs), np.int64)

    def fetch(self, number: int) -> _Fetched:
        """Start to bring a range's frames together on the device."""
        spans = zip(self._runs, self._bytes[number].tolist(), strict=True)
        extents = [_Extent(run.stored, start, end) for run, (start, end) in spans if start < end]
        size, at, chunks = sum(extent.end - extent.start for extent in extents), 0, []
        data = self._backend.empty(max(size, self._usual_bytes), np.uint8)[:size]
        for _, neighbours in groupby(extents, lambda extent: isinstance(extent.stored, Spill)):
            spilled, edges = [], [0]
            for stored, start, end in neighbours:
                if isinstance(stored, Spill):
                    spilled.append((stored, start))
                    edges.append(edges[-1] + end - start)
                else:
                    data[at : at + end - start] = stored[start:end]
                    at += end - start
            if spilled:
                chunks += self._copiers.give(data[at : at + edges[-1]], partial(_read_spills, spilled, edges))
                at += edges[-1]
        first, last = self._frames[number].T
        counts = last - first
        frames = np.arange(counts.sum()) + (last - counts.cumsum()).repeat(counts)
        firsts = np.zeros((2, len(frames) + 1), np.int64)
        self._frame_sizes[:, frames].cumsum(axis=1, out=firsts[:, 1:])
        return _Fetched(data, chunks, firsts)

    def release_before(self, number: int) -> None:
        """Give back the room of the spills' bytes that neither this range nor a later one needs."""
        needed = self._bytes[number, :, 0]
        for run in np.flatnonzero(needed - self._released >= _LEAST_RELEASED).tolist():
            if isinstance(spill := self._runs[run].stored, Spill):
                self._copiers.pool.submit(spill.release, int(self._released[run]), int(needed[run]))
            self._released[run] = needed[run]


def merge_packed_runs(
    backend: Backend, copiers: Copiers, runs: Sequence[PackedRun], templates: Bytes, memory: int
) -> Iterator[Records]:
    """Yield the runs' records in order, in pieces. Equal keys share a piece, and come in the order of their runs."""
    merge = _Merge(backend, copiers, runs, memory)
    ahead = merge.fetch(0)
    for number, wanted in enumerate(merge.ranges, 1):
        data, chunks, firsts = ahead
        with backend.timed("waiting for input"):
            await_all(chunks)
        if number < len(merge.ranges):
            ahead = merge.fetch(number)
            merge.release_before(number)
        units, rows, (_, edges) = data.view(np.uint32), int(firsts[1, -1]), firsts.shape
        starts, keys, sizes = (backend.empty(rows, element) for element in (np.int64, np.int64, np.int32))
        on_device = backend.to_device(firsts.ravel())
        read_headers(backend, edges - 1, units, on_device[:edges], on_device[edges:], starts, keys, sizes)
        yield from sorted_pieces(
            backend, keys, sizes, wanted, memory, partial(unpack, backend, units, starts, templates)
        )
