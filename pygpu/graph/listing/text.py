"""Write results as lines of tab-separated names, or as GMT gene sets."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import NEWLINE, TAB
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.tables import escape_cells
from pygpu.graph.engine import ResultRows
from pygpu.graph.listing.rows import row_count, split_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

PIECE_BYTES = 128 << 20
_TITLE, _DESCRIPTION = (int.from_bytes(word, "little") for word in (b"complex_", b"\tsize="))


class _Lines(NamedTuple):
    rows: ResultRows
    text: Bytes  # the names, end to end
    edges: Int64s  # where each name starts, and then where the last ends
    gmt: bool
    before: int  # the number of lines in earlier pieces


@kernel(grain=4096)
def _put_line(item: int, first: int, lines: _Lines, origin: int, offsets: Int64s, data: Bytes) -> None:
    """Write a row's line at offsets[row] - origin. With a negative `origin`, store its length in offsets[row]."""
    row = first + item
    start, end = lines.rows.offsets[row], lines.rows.offsets[row + 1]
    cursor = MEASURING if origin < 0 else offsets[row] - origin
    if lines.gmt:
        cursor = put_decimal(data, put_bytes(data, cursor, _TITLE, 8), lines.before + row + 1)
        cursor = put_byte(data, put_decimal(data, put_bytes(data, cursor, _DESCRIPTION, 6), end - start), TAB)
    for index in range(start, end):
        vertex = lines.rows.vertices[index]
        cursor = put_text(data, cursor, lines.text, lines.edges[vertex], lines.edges[vertex + 1] - lines.edges[vertex])
        cursor = put_byte(data, cursor, TAB if index + 1 < end else NEWLINE)
    if origin < 0:
        offsets[row] = cursor - MEASURING


def as_lines(backend: Backend, names: Sequence[Hashable], pieces: Iterable[ResultRows], gmt: bool) -> Iterator[Bytes]:
    """Yield text on the device. In GMT a line starts with a title and a description."""
    cells = escape_cells(list(map(str, names)))
    text, edges, before = backend.to_device(cells.text), backend.to_device(cells.offsets), 0
    for rows in pieces:
        lines, sizes = _Lines(rows, text, edges, gmt, before), backend.empty(row_count(rows), np.int64)
        _put_line(backend, len(sizes), 0, lines, -1, sizes, text)
        offsets, _ = backend.offsets(sizes)
        for first, last in split_rows(backend, offsets, PIECE_BYTES):
            origin = int(offsets[first])
            data = backend.empty(int(offsets[last]) - origin, np.uint8)
            _put_line(backend, last - first, first, lines, origin, offsets, data)
            yield data
        before += len(sizes)
