"""Slice, gather and sort results on the device. Each result is a row of vertices, and the offsets start at 0.

The listing's order is by descending size, and then lexicographic by the vertices' numbers.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pygpu.graph.engine import ResultRows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Int64s, kernel

_KEY_BITS = 63


def row_count(rows: ResultRows) -> int:
    return len(rows.offsets) - 1


def sizes_of(rows: ResultRows) -> Int64s:
    return rows.offsets[1:] - rows.offsets[:-1]


def slice_rows(rows: ResultRows, first: int, last: int) -> ResultRows:
    start = int(rows.offsets[first])
    return ResultRows(rows.offsets[first : last + 1] - start, rows.vertices[start : int(rows.offsets[last])])


def concatenate_rows(backend: Backend, parts: Sequence[ResultRows]) -> ResultRows:
    if len(parts) == 1:
        return parts[0]
    offsets, _ = backend.offsets(backend.xp.concatenate([sizes_of(rows) for rows in parts]))
    return ResultRows(offsets, backend.xp.concatenate([rows.vertices for rows in parts]))


def split_rows(backend: Backend, offsets: Int64s, step: int) -> Iterator[tuple[int, int]]:
    """Split rows into ranges (first, last) that hold about `step` elements each, and at least one row."""
    firsts = backend.xp.searchsorted(offsets, backend.to_device(np.arange(0, int(offsets[-1]), step)))
    return pairwise(np.unique([*backend.to_host(firsts).tolist(), len(offsets) - 1]).tolist())


def on_device(backend: Backend, rows: ResultRows) -> ResultRows:
    """Take rows that are on the host to the device."""
    return ResultRows(backend.to_device(rows.offsets), backend.to_device(rows.vertices))


def on_host(backend: Backend, rows: ResultRows) -> ResultRows:
    return ResultRows(backend.to_host(rows.offsets), backend.to_host(rows.vertices))


@kernel(grain=4096, subwarp=8)
def _copy_row(row: int, chosen: Int64s, source: ResultRows, ascending: bool, target: ResultRows) -> None:
    """Copy row chosen[row]. With `ascending`, each vertex goes to its rank: the count of smaller ones in the row."""
    first, start = source.offsets[chosen[row]], target.offsets[row]
    size = target.offsets[row + 1] - start
    for index in strided_range(0, size):
        vertex, rank = int32(source.vertices[first + index]), int32(0)
        for other in range(size * ascending):
            rank = int32(rank + (int32(source.vertices[first + other]) < vertex))
        target.vertices[start + (rank if ascending else index)] = vertex


def gather_rows(backend: Backend, rows: ResultRows, chosen: Int64s, ascending: bool = False) -> ResultRows:
    """Copy the chosen rows. `ascending` also sorts the vertices of each, which must all differ."""
    offsets, total = backend.offsets(rows.offsets[1:][chosen] - rows.offsets[chosen])
    copy = ResultRows(offsets, backend.empty(total, np.int32))
    _copy_row(backend, len(chosen), chosen, rows, ascending, copy)
    return copy


@kernel()
def _pack_key(item: int, order: Int64s, rows: ResultRows, column: int, bits: int, keys: Int64s) -> None:
    """Pack a row's vertices from `column` on into a sort key: as many as fit, at `bits` each, padded with zeros."""
    first, end, key = rows.offsets[order[item]] + column, rows.offsets[order[item] + 1], 0
    for index in range(first, first + _KEY_BITS // bits):
        key = (key << bits) | (rows.vertices[index] if index < end else 0)
    keys[item] = key


def argsort_rows(backend: Backend, rows: ResultRows, vertices: int, wanted: int | None = None) -> Int64s:
    """Return the numbers of the first `wanted` rows in the listing's order. There must be at least one row.

    It is a least-significant-digit radix sort, whose digits are groups of columns. A pass takes only the rows that are
    long enough to reach its columns, and the last pass sorts by size.
    """
    negated = rows.offsets[:-1] - rows.offsets[1:]
    order = backend.order(negated)
    falling = negated[order]
    longer = backend.to_host(backend.xp.searchsorted(falling, backend.to_device(-np.arange(-int(falling[0])))))
    if wanted is not None and wanted < len(order):  # longer[n] rows have more than n vertices
        order = order[: longer[longer >= wanted][-1]]
    bits = vertices.bit_length()
    for column in reversed(range(0, len(longer), _KEY_BITS // bits)):
        reaching = order[: longer[column]]
        keys = backend.empty(len(reaching), np.int64)
        _pack_key(backend, len(keys), reaching, rows, column, bits, keys)
        reaching[:] = reaching[backend.order(keys)]
    return order[backend.order(negated[order])][:wanted]
