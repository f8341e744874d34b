"""Put FASTQ records onto four lines each: join wrapped lines, and drop blank ones between records."""

import numpy as np

from pygpu.formats.ascii import AT_SIGN, PLUS
from pygpu.formats.fastq.records import line_end, line_start
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

MALFORMED, UNFINISHED, BLANK = -1, 0, 1  # in place of a record's count of lines


@portable
def _width(text: Bytes, newlines: Int64s, line: int) -> int:
    """Measure a line without its trailing blanks."""
    start = line_start(newlines, line)
    return line_end(text, start, newlines[line]) - start


@portable
def _join(text: Bytes, newlines: Int64s, first: int, end: int, kept: Bytes) -> None:
    """Make one line of those from `first` up to `end`, by marking the line ends between them as dropped."""
    for line in range(first, end - 1):
        for place in range(line_end(text, line_start(newlines, line), newlines[line]), newlines[line] + 1):
            kept[place] = False


@portable
def _plus_line(text: Bytes, newlines: Int64s, lines: int, title: int) -> int:
    line = title + 1
    while line < lines and text[line_start(newlines, line)] != PLUS and text[line_start(newlines, line)] != AT_SIGN:
        line += 1
    return line


@kernel(grain=1024)
def _measure(title: int, text: Bytes, newlines: Int64s, lines: int, spans: Int32s) -> None:
    """Count the lines of the record that would start here."""
    if text[line_start(newlines, title)] != AT_SIGN:
        spans[title] = MALFORMED if _width(text, newlines, title) else BLANK
        return
    plus, missing = _plus_line(text, newlines, lines, title), 0  # qualities
    for line in range(title + 1, plus):
        missing += _width(text, newlines, line)
    end = plus + 1
    while end < lines and (missing > 0 or end == plus + 1):
        end, missing = end + 1, missing - _width(text, newlines, end)
    if missing > 0 or end == plus + 1:
        spans[title] = UNFINISHED
    else:
        spans[title] = (
            MALFORMED if missing or plus == title + 1 or text[line_start(newlines, plus)] == AT_SIGN else end - title
        )


@kernel()
def _follow(only: int, spans: Int32s, lines: int, starts: Bytes, usable: Int64s) -> None:
    """Go from record to record: a line of qualities may start with '@' or '+', so only its place tells its kind.

    `usable` gets the count of whole records. A malformed one ends the walk, and is counted but left as it is.
    """
    line = records = 0
    while line < lines and spans[line] >= BLANK:
        starts[line] = True
        line, records = line + spans[line], records + (spans[line] != BLANK)
    usable[0] = records + (line < lines and spans[line] == MALFORMED)


@kernel(grain=1024)
def _unwrap(title: int, text: Bytes, newlines: Int64s, lines: int, spans: Int32s, starts: Bytes, kept: Bytes) -> None:
    if starts[title] and spans[title] == BLANK:
        _join(text, newlines, title, title + 2, kept)
    elif starts[title]:
        plus = _plus_line(text, newlines, lines, title)
        _join(text, newlines, title + 1, plus, kept)
        _join(text, newlines, plus + 1, title + spans[title], kept)


def unwrap(backend: Backend, text: Bytes, newlines: Int64s) -> tuple[Bytes, int]:
    """Return the text with its whole records unwrapped, and how many records can now be parsed."""
    lines, kept, usable = len(newlines), backend.xp.ones(len(text), np.uint8), backend.empty(1, np.int64)
    spans, starts = backend.empty(lines, np.int32), backend.xp.zeros(lines, np.uint8)
    _measure(backend, lines, text, newlines, lines, spans)
    _follow(backend, 1, spans, lines, starts, usable)
    _unwrap(backend, lines, text, newlines, lines, spans, starts, kept)
    return text[backend.where(kept)], int(usable[0])
