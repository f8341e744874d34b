"""`Records`, and the steps that every merge takes: cut the keys into ranges, and sort one range into pieces."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

BYTES_TO_SORT_A_RECORD = 80  # its columns, their sorted copies, and the sort's own space
_LEAST_PIECE_BYTES = 32 << 20
_BATCH_BYTES_PER_ROW = 16  # a piece of tiny records has a row for so many bytes of a batch of text


class Records(NamedTuple):
    """Byte strings laid end to end in `data`, each with a sort key and a label that travels with it."""

    key: Int64s
    label: Int64s
    size: Int32s
    data: Bytes

    def copied(self, backend: Backend) -> "Records":
        copy = backend.copy
        return Records(copy(self.key), copy(self.label), copy(self.size), copy(self.data))


class KeyRange(NamedTuple):
    """Both ends are inclusive."""

    lowest: int
    highest: int


# Given some rows, their offsets in a piece plus a constant, and the piece's bytes, it returns their labels and data.
Fetch = Callable[[Int64s, Int64s, int], tuple[Int64s, Bytes]]


def key_ranges(samples: Int64s, per_range: int) -> list[KeyRange]:
    """Cut all keys into ranges that each have about so many of the samples. These are on the host, with the lowest."""
    lowest = np.unique(np.sort(samples)[::per_range]).tolist()
    return [KeyRange(low, high - 1) for low, high in pairwise([*lowest, 1 << 63])]


def frames_of_ranges(first_keys: Int64s, ranges: list[KeyRange]) -> Int64s:
    """A frame is some consecutive records of a run. Return the first and last + 1 that may hold each range's keys."""
    lowest, highest = np.array(ranges, np.int64).reshape(-1, 2).T
    return np.stack([np.maximum(first_keys.searchsorted(lowest) - 1, 0), first_keys.searchsorted(highest, "right")], 1)


@portable
def _first_with(keys: Int64s, rows: int, key: int) -> int:
    return 0 if keys[0] >= key else upper_bound(keys, 0, rows, key - 1)


@kernel()
def _find_edge(
    piece: int, keys: Int64s, offsets: Int64s, rows: int, wanted: KeyRange, step: int, row_bytes: int, edges: Int64s
) -> None:
    """Write the row and the offset at which a piece starts. A row counts as its size and `row_bytes` more."""
    row, last = _first_with(keys, rows, wanted.lowest), upper_bound(keys, 0, rows, wanted.highest)
    high = last
    while row < high:
        middle = (row + high) >> 1
        reached = offsets[middle] + middle * row_bytes >= piece * step
        row, high = (row if reached else middle + 1), (middle if reached else high)
    if row < last:
        row = _first_with(keys, row, keys[row])
    edges[2 * piece], edges[2 * piece + 1] = row, offsets[row]


def sorted_pieces(
    backend: Backend, keys: Int64s, sizes: Int32s, wanted: KeyRange, memory: int, fetch: Fetch
) -> Iterator[Records]:
    """Sort stably, and yield the records whose keys are wanted, in even pieces. Equal keys share a piece."""
    order = backend.order(keys)
    keys, sizes = backend.take(keys, order), backend.take(sizes, order)
    offsets, total = backend.offsets(sizes)
    piece_bytes = min(memory, max(_LEAST_PIECE_BYTES, backend.deflate_bytes))
    row_bytes = piece_bytes * _BATCH_BYTES_PER_ROW // backend.batch_bytes + 1
    total += len(keys) * row_bytes
    pieces = -(-total // piece_bytes)
    edges = backend.empty(2 * (pieces + 1), np.int64)
    _find_edge(backend, pieces + 1, keys, offsets, len(keys), wanted, -(-total // pieces), row_bytes, edges)
    for (first, start), (last, end) in pairwise(backend.to_host(edges).reshape(-1, 2).tolist()):
        if first < last:
            labels, data = fetch(order[first:last], offsets[first : last + 1], end - start)
            yield Records(keys[first:last], labels, sizes[first:last], data)
