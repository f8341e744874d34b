"""Write bigWig (Kent et al. 2010): a B+ tree of contig names, then bedGraph data and zoom levels, each with an R-tree.

libBigWig is not used, since its time grows with the square of the number of contigs.
"""

import struct
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from pygpu.formats.bed import Intervals
from pygpu.formats.gzip.members import ISAL_LEVEL
from pygpu.runtime.kernels import Bytes, Int64s

_FILE_MAGIC, _NAMES_MAGIC, _INDEX_MAGIC = 0x888FFC26, 0x78CA8C91, 0x2468ACE0
_HEADER, _ZOOM, _TOTALS = struct.Struct("<IHHQQQ4x8xQI8x"), struct.Struct("<I4xQQ"), struct.Struct("<Q4d")
_SECTION = struct.Struct("<III8xBxH")
_VERSION, _BED_GRAPH = 4, 1
_BLOCK_ITEMS, _NODE_ITEMS, _NODE_HEADER = 1024, 256, struct.Struct("<?xH")
_MOST_ZOOMS, _ZOOM_STEP, _SUMMARY_BYTES = 10, 8, 32
_BLOCKS_A_TASK = 128


def _rows(element: str, *columns: NDArray[Any]) -> Bytes:
    """Return a row of bytes for each row of the columns."""
    return np.stack(columns, axis=1, dtype=element, casting="unsafe").view(np.uint8)


def _items(integers: Sequence[Int64s], floats: Sequence[NDArray[np.float64]]) -> Bytes:
    """Like `_rows`, with 32-bit integers and then 32-bit floats."""
    items = np.empty((len(integers[0]), len(integers) + len(floats)), "<u4")
    targets = [*items.T[: len(integers)], *items.view("<f4").T[len(integers) :]]
    for target, column in zip(targets, [*integers, *floats], strict=True):
        target[:] = column
    return items.view(np.uint8)


def _write_tree(file: IO[bytes], lows: Bytes, highs: Bytes, values: Bytes) -> None:
    """Write sorted items as a B+ tree or an R-tree, root first. A parent's keys span those of its children."""
    levels = [(lows, highs)]
    while len(lows) > _NODE_ITEMS:
        firsts = np.arange(0, len(lows), _NODE_ITEMS)
        lows, highs = lows[firsts], highs[np.minimum(firsts + _NODE_ITEMS, len(lows)) - 1]
        levels.append((lows, highs))
    for level, (lows, highs) in reversed([*enumerate(levels)]):
        firsts, key_bytes, links = np.arange(0, max(len(lows), 1), _NODE_ITEMS), lows.shape[1] + highs.shape[1], values
        if level:
            below = file.tell() + len(firsts) * _NODE_HEADER.size + len(lows) * (key_bytes + 8)
            child_bytes = _NODE_HEADER.size + _NODE_ITEMS * (key_bytes + (8 if level > 1 else values.shape[1]))
            links = _rows("<u8", below + child_bytes * np.arange(len(lows)))
        for node in np.split(np.hstack([lows, highs, links]), firsts[1:]):
            file.write(_NODE_HEADER.pack(level == 0, len(node)) + node.tobytes())


def _write_names(file: IO[bytes], names: Sequence[str], lengths: Sequence[int]) -> None:
    keys = np.array([name.encode() for name in names])
    order = np.argsort(keys)
    lows = keys[order].view(np.uint8).reshape(len(keys), -1)
    file.write(struct.pack("<IIIIQ8x", _NAMES_MAGIC, _NODE_ITEMS, keys.itemsize, 8, len(keys)))
    _write_tree(file, lows, lows[:, :0], _rows("<u4", order, np.array(lengths)[order]))


def _groups(contigs: Int64s, keys: Int64s) -> tuple[Int64s, Int64s]:
    """Return the first and the last row of each run of equal contigs and keys."""
    is_edge = np.ones(len(keys) + 1, np.bool_)
    is_edge[1:-1] = (contigs[1:] != contigs[:-1]) | (keys[1:] != keys[:-1])
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:] - 1


def _merged(intervals: Intervals, firsts: Int64s, lasts: Int64s) -> Intervals:
    return intervals.take(firsts)._replace(end=intervals.end[lasts])


def _write_level(pool: Executor, file: IO[bytes], intervals: Intervals, items: Bytes, is_zoom: bool) -> tuple[int, int]:
    """Write items in compressed blocks, each of one contig, and then their index. Return where the two start."""
    contig_starts = np.flatnonzero(intervals.contig[1:] != intervals.contig[:-1]) + 1
    firsts = np.union1d(np.arange(0, len(items), _BLOCK_ITEMS), contig_starts)
    lasts = np.append(firsts, len(items))[1:] - 1
    blocks, data_at = _merged(intervals, firsts, lasts), file.tell()
    file.write(struct.pack("<I", len(items)) if is_zoom else struct.pack("<Q", len(firsts)))
    rows, edges = np.stack([firsts, lasts + 1, *blocks], axis=1).tolist(), [file.tell()]

    def compress(first: int, last: int, *bounds: int) -> bytes:
        heading = b"" if is_zoom else _SECTION.pack(*bounds, _BED_GRAPH, last - first)
        return isal_zlib.compress(heading + items[first:last].tobytes(), ISAL_LEVEL)

    tasks = (rows[first : first + _BLOCKS_A_TASK] for first in range(0, len(rows), _BLOCKS_A_TASK))
    for compressed in pool.map(lambda task: [compress(*row) for row in task], tasks):
        edges += [edges[-1] + size for size in accumulate(map(len, compressed))]
        file.write(b"".join(compressed))
    lows, highs = _rows("<u4", blocks.contig, blocks.start), _rows("<u4", blocks.contig, blocks.end)
    bounds = lows[:1].tobytes() + highs[-1:].tobytes()
    file.write(struct.pack("<IIQ16sQI4x", _INDEX_MAGIC, _NODE_ITEMS, len(firsts), bounds, edges[-1], 1))
    _write_tree(file, lows, highs, _rows("<u8", np.array(edges[:-1]), np.diff(edges)))
    return data_at, edges[-1]


def write_bigwig(
    pool: Executor,
    path: Path,
    names: Sequence[str],
    lengths: Sequence[int],
    intervals: Intervals,
    values: NDArray[np.float64],
) -> None:
    """Write a value for each interval. They must be sorted, and must not overlap. The pool compresses."""
    with path.open("wb") as file:
        names_at = file.seek(_HEADER.size + _MOST_ZOOMS * _ZOOM.size + _TOTALS.size)
        _write_names(file, names, lengths)
        items = _items(intervals[1:], [values])
        data_at, index_at = _write_level(pool, file, intervals, items, is_zoom=False)

        bases = intervals.end - intervals.start
        squares = values * values
        summary = [bases, values, values, values * bases, np.multiply(squares, bases, out=squares)]
        joins: list[Any] = [np.add, np.minimum, np.maximum, np.add, np.add]
        totals = [join.reduce(column) if len(column) else 0 for join, column in zip(joins, summary, strict=True)]
        zooms: list[bytes] = []
        span = _ZOOM_STEP * totals[0] // max(len(values), 1)
        while 0 < span < max(lengths) and len(zooms) < _MOST_ZOOMS:
            firsts, lasts = _groups(intervals.contig, intervals.start // span)
            if 2 * len(firsts) <= len(intervals.start):
                intervals = _merged(intervals, firsts, lasts)
                summary = [join.reduceat(column, firsts) for join, column in zip(joins, summary, strict=True)]
                items = _items([*intervals, summary[0]], summary[1:])
                zooms.append(_ZOOM.pack(span, *_write_level(pool, file, intervals, items, is_zoom=True)))
            span *= _ZOOM_STEP
        file.write(struct.pack("<I", _FILE_MAGIC))

        offsets = names_at, data_at, index_at, names_at - _TOTALS.size
        file.seek(0)
        file.write(_HEADER.pack(_FILE_MAGIC, _VERSION, len(zooms), *offsets, _BLOCK_ITEMS * _SUMMARY_BYTES))
        file.write(b"".join(zooms).ljust(_MOST_ZOOMS * _ZOOM.size, b"\0") + _TOTALS.pack(*totals))
