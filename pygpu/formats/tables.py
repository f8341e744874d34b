"""Format tab-separated tables in a kernel."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.fasta.sequence_batch import Texts, joined_texts, prefix_sum
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, Kernel, kernel, portable

_PIECE_ROWS = 1 << 18
_MISSING = -(1 << 62)
_NAN = int.from_bytes(b"NaN", "little")
_QUOTED = re.compile('["\t\n\r]')
_TAB, _NEWLINE, _MINUS, _POINT = b"\t\n-."


class Labels(NamedTuple):
    """A column of text: row r shows names[values[r]]."""

    values: Int64s
    names: Sequence[str]


class Numbers(NamedTuple):
    values: NDArray[Any]
    decimals: int = 0


class _Cells(NamedTuple):
    values: Int64s  # column after column: numbers times their scale, or labels' numbers
    scales: Int64s  # by column: a power of ten, or 0 for labels
    text: Bytes
    label_edges: Int64s
    rows: int
    columns: int


def as_text(name: str) -> str:
    """Keep a spreadsheet from taking a name for a formula, and any reader from taking its quotes for the table's."""
    name = "'" + name if name.startswith(("=", "+", "-", "@")) else name
    return '"' + name.replace('"', '""') + '"' if _QUOTED.search(name) else name


def all_as_text(names: Sequence[str]) -> Texts:
    """Apply `as_text` to many names, with no loop over them if none would change."""
    texts = Texts.of(names)
    firsts, whole = texts.text[texts.offsets[:-1][np.diff(texts.offsets) > 0]].tobytes(), texts.text.tobytes()
    if any(sign in firsts for sign in b"=+-@") or any(sign in whole for sign in b'"\t\n\r'):
        return Texts.of(list(map(as_text, texts)))
    return texts


@portable
def put_number(data: Bytes, cursor: int, value: int, scale: int) -> int:
    """Write value / scale, which is a power of ten, with all its decimals."""
    if value == _MISSING:
        return put_bytes(data, cursor, _NAN, 3)
    if value < 0:
        cursor, value = put_byte(data, cursor, _MINUS), -value
    cursor = put_decimal(data, cursor, value // scale)
    if scale == 1:
        return cursor
    # The leading 1 keeps the fraction's zeros, and the point then takes its place.
    end = put_decimal(data, cursor, scale + value % scale)
    put_byte(data, cursor, _POINT)
    return end


def encode_rows(backend: Backend, put: Kernel[Any], rows: int, *arguments: Any) -> tuple[Bytes, Int64s]:
    """Run a kernel that ends in `measuring, places, data`: once to measure its rows, and once to write them.

    Return them, and where each starts, followed by the total.
    """
    sizes = backend.empty(rows, np.int64)
    put(backend, rows, *arguments, True, sizes, backend.empty(0, np.uint8))
    places, size = backend.offsets(sizes)
    data = backend.empty(size, np.uint8)
    put(backend, rows, *arguments, False, places, data)
    return data, places


@kernel()
def _put_row(row: int, cells: _Cells, measuring: bool, places: Int64s, data: Bytes) -> None:
    """Write a row at its place or, when measuring, set that to its size."""
    cursor = MEASURING if measuring else places[row]
    for column in range(cells.columns):
        value = cells.values[column * cells.rows + row]
        if cells.scales[column]:
            cursor = put_number(data, cursor, value, cells.scales[column])
        else:
            start = cells.label_edges[value]
            cursor = put_text(data, cursor, cells.text, start, cells.label_edges[value + 1] - start)
        cursor = put_byte(data, cursor, _TAB if column + 1 < cells.columns else _NEWLINE)
    if measuring:
        places[row] = cursor - MEASURING


def format_table(backend: Backend, columns: Sequence[Labels | Numbers]) -> Iterator[Bytes]:
    """Take columns on the host, and yield their rows as text on the device, in pieces."""
    labels = [Texts.of(column.names if isinstance(column, Labels) else []) for column in columns]
    first_labels = prefix_sum(list(map(len, labels)))[:-1]
    scales = np.array([10**column.decimals if isinstance(column, Numbers) else 0 for column in columns])
    joined = joined_texts(labels)
    shared = scales, joined.text, joined.offsets
    on_device = [backend.to_device(array) for array in shared]
    for first in range(0, len(columns[0].values), _PIECE_ROWS):
        parts = [column.values[first : first + _PIECE_ROWS] for column in columns]
        values = np.empty((len(columns), rows := len(parts[0])), np.int64)
        for target, part, scale, first_label in zip(values, parts, scales, first_labels, strict=True):
            if scale == 1 and part.dtype.kind == "i":
                target[:] = part
            elif scale:
                target[:] = np.where(np.isnan(part), _MISSING, np.floor(part * scale + 0.5))
            else:
                target[:] = part + first_label
        cells = _Cells._make([backend.to_device(values.ravel()), *on_device, rows, len(columns)])
        yield encode_rows(backend, _put_row, rows, cells)[0]


def write_table(backend: Backend, path: Path, columns: Sequence[Labels | Numbers], titles: Sequence[str] = ()) -> None:
    with path.open("wb") as file:
        if titles:
            file.write("\t".join(titles).encode() + b"\n")
        file.writelines(backend.to_host(piece).data for piece in format_table(backend, columns))
