"""Cut sorted BAM records into slices, and gather the slices into batches. No cut depends on how the records arrive.

A slice has one contig's records, so that it can carry a checksum of the reference. Only where that would make many
small slices does it have several contigs'.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

SLICE_RECORDS = 8192
_SLICE_MEBIBYTES = 4  # of BAM
_MOST_CONTIGS_APART = 8  # where one slice could hold them all
_SLACK = 8  # bytes after the last record, so that a word can be loaded from any of its bytes


class Batch(NamedTuple):
    """Whole slices. A stretch is the records of one contig within one slice."""

    data: Bytes
    offsets: Int64s  # of the records in `data`, and of their end
    counter: int  # how many records the file has before these
    slice_edges: Int64s  # on the host: the first record of each slice, and then the number of records
    stretch_edges: Int64s  # the same for stretches


@kernel()
def _mark_changes(record: int, data: Bytes, offsets: Int64s, written: int, changes: Bytes) -> None:
    """Set bit 0 where a contig's records begin, and bit 1 in the first record to start in a mebibyte of all the BAM."""
    at, before = offsets[record], offsets[max(record - 1, 0)]
    contig = bam.get_int32(data, at + bam.CONTIG_AT) != bam.get_int32(data, before + bam.CONTIG_AT)
    changes[record] = contig | (((written + at) >> 20 != (written + before) >> 20 or record == 0) << 1)


def _cut(runs: list[int], marks: list[int], mebibytes: list[int], count: int, is_last: bool) -> list[int]:
    """Return the slices' edges. Unless `is_last`, records that may share a slice with later ones are left over.

    `runs` are the records that begin a contig, and `marks` those that begin each of `mebibytes`.
    """
    edges = [0]
    while (first := edges[-1]) < count:
        beyond = bisect_left(mebibytes, mebibytes[bisect_right(marks, first) - 1] + _SLICE_MEBIBYTES)
        last = min([first + SLICE_RECORDS, *marks[beyond : beyond + 1]])
        if last > count and not is_last:
            break
        inside = runs[bisect_right(runs, first) : bisect_left(runs, last)]
        # The last contig may be a large one, or be no contig: it starts a slice of its own.
        edges.append(inside[-(len(inside) >= _MOST_CONTIGS_APART)] if inside else min(last, count))
    return edges


class _Buffer:
    """The records that are not yet in a batch."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._data, self._sizes = backend.empty(0, np.uint8), [backend.empty(0, np.int32)]
        self._start = self._end = 0  # of the records in `_data`
        self._written = self._counter = 0  # the bytes and records before them

    def has_room_for(self, data: Bytes) -> bool:
        return self._end + len(data) + _SLACK <= len(self._data)

    def renew(self, room: int) -> None:
        """Move to new memory, since a batch is using the old."""
        left = self._data[self._start : self._end]
        self._data, self._start, self._end = self._backend.empty(len(left) + room + _SLACK, np.uint8), 0, len(left)
        if len(left):
            self._data[: len(left)] = left

    def add(self, data: Bytes, sizes: Int32s) -> None:
        self._data[self._end : self._end + len(data)] = data
        self._sizes.append(self._backend.copy(sizes))
        self._end += len(data)

    def take(self, size: int, is_last: bool) -> Iterator[Batch]:
        """Yield the whole slices, in batches of about `size` bytes. `renew` must follow."""
        if not self._end:
            return
        backend, sizes = self._backend, self._backend.join(self._sizes)
        offsets, changes = backend.prefix_sums(sizes), backend.empty(len(sizes), np.uint8)
        _mark_changes(backend, len(sizes), self._data, offsets, self._written, changes)
        changed = backend.where(changes)
        rows, kinds, starts = map(backend.to_host, (changed, *(backend.take(of, changed) for of in (changes, offsets))))
        runs, mebibytes = rows[kinds & 1 > 0], (self._written + starts) >> 20
        edges = np.array(_cut(runs.tolist(), rows.tolist(), mebibytes.tolist(), len(sizes), is_last))
        count, stretches = int(edges[-1]), np.union1d(edges, runs)
        self._start, self._sizes = backend.value(offsets, count), [sizes[count:]]
        for part in filter(len, np.array_split(np.arange(len(edges) - 1), max(1, self._start // size))):
            own = edges[part[0] : part[-1] + 2]
            first, last = own[[0, -1]].tolist()
            inside = stretches[(first <= stretches) & (stretches <= last)]
            yield Batch(self._data, offsets[first : last + 1], self._counter + first, own - first, inside - first)
        self._written, self._counter = self._written + self._start, self._counter + count


def batches(backend: Backend, pieces: Iterable[tuple[Bytes, Int32s]], size: int) -> Iterator[Batch]:
    """Regroup pieces of records, each with the records' sizes, into batches of about `size` bytes."""
    buffer = _Buffer(backend)
    for data, sizes in pieces:
        if not buffer.has_room_for(data):
            yield from buffer.take(size, is_last=False)
            buffer.renew(max(size, len(data)))
        buffer.add(data, sizes)
    yield from buffer.take(size, is_last=True)
