"""Sort records of any length in the device's memory: sort their keys, then gather their bytes in that order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

BYTES_TO_SORT_A_RECORD = 80  # its three columns, their joined and sorted copies, and the sort's own space
_LEAST_PIECE_BYTES = 32 << 20


class Records(NamedTuple):
    """Byte strings laid end to end in `data`, each with a sort key and a label that travels with it."""

    key: Int64s
    label: Int64s
    size: Int32s
    data: Bytes

    @property
    def memory_to_sort(self) -> int:
        """Return the bytes of memory that it takes to sort them."""
        return len(self.data) + BYTES_TO_SORT_A_RECORD * len(self.key)


@kernel(grain=4096, subwarp=8)
def _gather(row: int, order: Int64s, sources: Int64s, data: Bytes, targets: Int64s, gathered: Bytes) -> None:
    """Copy the record order[row]. `sources` are byte offsets by record, and `targets` by row, less targets[0]."""
    source, target = sources[order[row]], targets[row] - targets[0]
    for byte in strided_range(0, targets[row + 1] - targets[row]):
        gathered[target + byte] = data[source + byte]


def _piece_edges(backend: Backend, keys: Int64s, offsets: Int64s, piece_bytes: int) -> list[int]:
    """Return the rows that cut sorted records into pieces of about `piece_bytes`, never between equal keys."""
    xp = backend.xp
    targets = backend.to_device(np.arange(0, int(offsets[-1]), piece_bytes))
    firsts = xp.searchsorted(keys, keys[xp.searchsorted(offsets[1:], targets, side="right")])
    return [*np.unique(backend.to_host(firsts)).tolist(), len(keys)]


def _piece_bytes(backend: Backend, memory: int) -> int:
    return min(memory, max(_LEAST_PIECE_BYTES, backend.deflate_bytes // 2))


def sort_records(
    backend: Backend, records: Records, memory: int, bounds: tuple[int, int] | None = None
) -> Iterator[Records]:
    """Sort stably, and yield pieces. Equal keys share a piece. Only keys in the half-open range `bounds` are kept."""
    order = backend.order(records.key)
    if bounds:
        first, last = backend.to_host(backend.xp.searchsorted(records.key[order], backend.to_device(np.array(bounds))))
        order = order[first:last]
    sources, _ = backend.offsets(records.size)
    keys, labels, sizes = records.key[order], records.label[order], records.size[order]
    targets, _ = backend.offsets(sizes)
    for first, last in pairwise(_piece_edges(backend, keys, targets, _piece_bytes(backend, memory))):
        data = backend.empty(int(targets[last]) - int(targets[first]), np.uint8)
        _gather(backend, last - first, order[first:last], sources, records.data, targets[first : last + 1], data)
        yield Records(keys[first:last], labels[first:last], sizes[first:last], data)


class SortBuffer:
    """Collects records in one array of `memory` bytes. It grows beyond that only to hold a single larger batch."""

    def __init__(self, backend: Backend, memory: int) -> None:
        self._backend, self._memory = backend, memory
        self._data = backend.empty(0, np.uint8)
        self._columns: list[tuple[Int64s, Int64s, Int32s]] = []
        self._bytes = self._reserved = 0  # the records' data; all that it will take to sort them

    def has_room_for(self, records: Records) -> bool:
        return not self._columns or self._reserved + records.memory_to_sort <= self._memory

    def add(self, records: Records) -> None:
        start, end = self._bytes, self._bytes + len(records.data)
        if end > len(self._data):
            size = min(self._memory, _LEAST_PIECE_BYTES) if end < _LEAST_PIECE_BYTES else self._memory
            grown = self._backend.empty(max(size, end), np.uint8)
            grown[:start] = self._data[:start]
            self._data = grown
        self._data[start:end] = records.data
        if len(records.key):
            self._columns.append(records[:3])
        self._bytes, self._reserved = end, self._reserved + records.memory_to_sort

    def drain(self) -> Iterator[Records]:
        """Empty the buffer, and yield its records as `sort_records` does."""
        if self._columns:
            keys, labels, sizes = map(self._backend.xp.concatenate, zip(*self._columns, strict=True))
            self._columns, self._bytes, self._reserved = [], 0, 0
            yield from sort_records(self._backend, Records(keys, labels, sizes, self._data), self._memory)

    def close(self) -> None:
        self._data = self._backend.empty(0, np.uint8)
