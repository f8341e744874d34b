"""Put FASTQ records onto four lines each: join wrapped lines, and drop blank ones between records."""

import numpy as np

from pygpu.formats.fastq_records import line_end
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

AT, PLUS = b"@+"


@portable
def _start(newlines: Int64s, line: int) -> int:
    return newlines[line - 1] + 1 if line else 0


@portable
def _width(text: Bytes, newlines: Int64s, line: int) -> int:
    """Measure a line without its trailing blanks."""
    start = _start(newlines, line)
    return line_end(text, start, newlines[line]) - start


@portable
def _join(text: Bytes, newlines: Int64s, first: int, end: int, kept: Bytes) -> None:
    for line in range(first, end - 1):
        for place in range(line_end(text, _start(newlines, line), newlines[line]), newlines[line] + 1):
            kept[place] = False


@kernel()
def _unwrap(only: int, text: Bytes, newlines: Int64s, lines: int, kept: Bytes, usable: Int64s) -> None:
    """Walk the lines in order: a line of qualities may start with '@' or '+', so only their number tells its kind.

    `usable` gets the count of whole records. A malformed one ends the walk, and is counted but left as it is.
    """
    title = usable[0] = 0
    while True:
        while title < lines and not _width(text, newlines, title):
            _join(text, newlines, title, title + 2, kept)
            title += 1
        plus, bases = title + 1, 0
        while plus < lines and text[_start(newlines, plus)] != PLUS and text[_start(newlines, plus)] != AT:
            plus, bases = plus + 1, bases + _width(text, newlines, plus)
        end, qualities = plus + 1, 0
        while end < lines and (qualities < bases or end == plus + 1):
            end, qualities = end + 1, qualities + _width(text, newlines, end)
        if qualities < bases or end == plus + 1:
            return
        usable[0] += 1
        if qualities > bases or plus == title + 1 or text[_start(newlines, plus)] == AT:
            return
        _join(text, newlines, title + 1, plus, kept)
        _join(text, newlines, plus + 1, end, kept)
        title = end


def unwrap(backend: Backend, text: Bytes, newlines: Int64s) -> tuple[Bytes, int]:
    """Return the text with its whole records unwrapped, and how many records can now be parsed."""
    kept, usable = backend.xp.ones(len(text), np.uint8), backend.empty(1, np.int64)
    _unwrap(backend, 1, text, newlines, len(newlines), kept, usable)
    return text[backend.where(kept)], int(usable[0])
