"""Write tab-separated tables, with a kernel that formats one row for each item.

Rows differ in length, so each such kernel runs twice: to measure them and then, after a prefix sum, to write them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.ascii import DOT, MINUS, NEWLINE, TAB
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal
from pygpu.formats.device_strings import DeviceStrings, put_string, upload_packed
from pygpu.formats.fasta.sequence_batch import PackedStrings, joined_texts, prefix_sum
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, Kernel, kernel, portable

_PIECE_ROWS = 1 << 18
_MISSING = -(1 << 62)
_NAN = int.from_bytes(b"NaN", "little")
_QUOTED = re.compile('["\t\n\r]')


class Labels(NamedTuple):
    """A column of text: row r shows names[values[r]]."""

    values: Int64s
    names: Sequence[str]


class Numbers(NamedTuple):
    """A column of numbers, rounded half up to `decimals` places."""

    values: NDArray[Any]
    decimals: int = 0


class _TablePiece(NamedTuple):
    values: Int64s  # column after column: numbers times their scale, or rows of `labels`
    scales: Int64s  # by column: a power of ten, or 0 for labels
    labels: DeviceStrings
    rows: int
    columns: int


def escape_cell(name: str) -> str:
    """Escape a name for a table's cell.

    One that a spreadsheet would run as a formula gets a `'` in front. One with a quote, a tab or a line end is quoted.
    """
    name = "'" + name if name.startswith(("=", "+", "-", "@")) else name
    return '"' + name.replace('"', '""') + '"' if _QUOTED.search(name) else name


def escape_cells(names: Sequence[str]) -> PackedStrings:
    """Escape many names for cells, with no loop over them if none would change."""
    texts = PackedStrings.of(names)
    firsts, whole = texts.text[texts.offsets[:-1][np.diff(texts.offsets) > 0]].tobytes(), texts.text.tobytes()
    if any(sign in firsts for sign in b"=+-@") or any(sign in whole for sign in b'"\t\n\r'):
        return PackedStrings.of(list(map(escape_cell, texts)))
    return texts


@portable
def put_number(data: Bytes, cursor: int, value: int, scale: int) -> int:
    """Write the fixed-point number value / scale with all its decimals. `scale` is a power of ten."""
    if value == _MISSING:
        return put_bytes(data, cursor, _NAN, 3)
    if value < 0:
        cursor, value = put_byte(data, cursor, MINUS), -value
    cursor = put_decimal(data, cursor, value // scale)
    if scale == 1:
        return cursor
    # The leading 1 keeps the fraction's zeros, and the point then takes its place.
    end = put_decimal(data, cursor, scale + value % scale)
    put_byte(data, cursor, DOT)
    return end


def encode_rows(backend: Backend, put: Kernel[Any], rows: int, *arguments: Any) -> tuple[Bytes, Int64s]:
    """Run a kernel whose last arguments are `measuring, places, data`, and return its rows and their prefix sums.

    When `measuring`, it must set places[row] to the row's size. Otherwise it writes the row at data[places[row]].
    """
    sizes = backend.empty(rows, np.int64)
    put(backend, rows, *arguments, True, sizes, backend.empty(0, np.uint8))
    places, size = backend.offsets(sizes)
    data = backend.empty(size, np.uint8)
    put(backend, rows, *arguments, False, places, data)
    return data, places


def encode_pieces(backend: Backend, put: Kernel[Any], items: Int64s, *arguments: Any) -> Iterator[Bytes]:
    """Yield a row for each of `items`, in pieces of bounded size. The kernel gets a piece's items, then `arguments`."""
    for first in range(0, len(items), _PIECE_ROWS):
        piece = items[first : first + _PIECE_ROWS]
        yield encode_rows(backend, put, len(piece), piece, *arguments)[0]


@portable
def end_cell(data: Bytes, cursor: int, column: int, columns: int) -> int:
    """Write a tab or, after the last column, a newline."""
    return put_byte(data, cursor, TAB if column + 1 < columns else NEWLINE)


@kernel(grain=1 << 14)
def _put_row(row: int, cells: _TablePiece, measuring: bool, places: Int64s, data: Bytes) -> None:
    cursor = MEASURING if measuring else places[row]
    for column in range(cells.columns):
        value = cells.values[column * cells.rows + row]
        if cells.scales[column]:
            cursor = put_number(data, cursor, value, cells.scales[column])
        else:
            cursor = put_string(data, cursor, cells.labels, value)
        cursor = end_cell(data, cursor, column, cells.columns)
    if measuring:
        places[row] = cursor - MEASURING


def format_table(
    backend: Backend, columns: Sequence[Labels | Numbers], shown: NDArray[np.bool_] | None = None
) -> Iterator[Bytes]:
    """Take columns on the host, and yield their rows as text on the device, in pieces. `shown` may flag some rows."""
    labels = [PackedStrings.of(column.names if isinstance(column, Labels) else []) for column in columns]
    first_labels = prefix_sum(list(map(len, labels)))[:-1]
    scales = np.array([10**column.decimals if isinstance(column, Numbers) else 0 for column in columns])
    joined = joined_texts(labels)
    shared = backend.to_device(scales), upload_packed(backend, joined.text, joined.offsets)
    for first in range(0, len(columns[0].values), _PIECE_ROWS):
        parts = [column.values[first : first + _PIECE_ROWS] for column in columns]
        if shown is not None and not (flags := shown[first : first + _PIECE_ROWS]).all():
            parts = [part[flags] for part in parts]
        values = np.empty((len(columns), rows := len(parts[0])), np.int64)
        for target, part, scale, first_label in zip(values, parts, scales, first_labels, strict=True):
            if scale == 1 and part.dtype.kind == "i":
                target[:] = part
            elif scale:
                scaled = np.asarray(part * scale, np.float64)
                np.floor(np.add(scaled, 0.5, out=scaled), out=scaled)
                np.copyto(scaled, _MISSING, where=np.isnan(scaled))
                target[:] = scaled
            else:
                target[:] = part + first_label
        cells = _TablePiece(backend.to_device(values.ravel()), *shared, rows, len(columns))
        yield encode_rows(backend, _put_row, rows, cells)[0]


def write_text(backend: Backend, path: Path, pieces: Iterable[Bytes], titles: Sequence[str] = ()) -> None:
    """Write a line of titles, if there are any, and then pieces of text from the device."""
    with path.open("wb") as file:
        if titles:
            file.write("\t".join(titles).encode() + b"\n")
        file.writelines(backend.to_host(piece).data for piece in pieces)


def write_table(backend: Backend, path: Path, columns: Sequence[Labels | Numbers], titles: Sequence[str] = ()) -> None:
    write_text(backend, path, format_table(backend, columns), titles)
