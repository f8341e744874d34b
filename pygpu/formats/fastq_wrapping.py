"""Put FASTQ records whose bases and qualities run over several lines onto four lines each."""

import numpy as np

from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

AT, PLUS, RETURN = b"@+\r"


@portable
def _width(text: Bytes, newlines: Int64s, line: int) -> int:
    """Measure a line, which is not the first, without its end."""
    return newlines[line] - newlines[line - 1] - 1 - (text[newlines[line] - 1] == RETURN)


@portable
def _join(text: Bytes, newlines: Int64s, first: int, end: int, kept: Bytes) -> None:
    for line in range(first, end - 1):
        kept[newlines[line]] = False
        kept[newlines[line] - 1] = text[newlines[line] - 1] != RETURN


@kernel()
def _unwrap(only: int, text: Bytes, newlines: Int64s, lines: int, kept: Bytes, usable: Int64s) -> None:
    """Walk the lines in order: a line of qualities may start with '@' or '+', so only their number tells its kind.

    `usable` gets the count of whole records. A malformed one ends the walk, and is counted but left as it is.
    """
    title = usable[0] = 0
    while True:
        plus, bases = title + 1, 0
        while plus < lines and text[newlines[plus - 1] + 1] != PLUS and text[newlines[plus - 1] + 1] != AT:
            plus, bases = plus + 1, bases + _width(text, newlines, plus)
        end, qualities = plus + 1, 0
        while end < lines and (qualities < bases or end == plus + 1):
            end, qualities = end + 1, qualities + _width(text, newlines, end)
        if qualities < bases or end == plus + 1:
            return
        usable[0] += 1
        if qualities > bases or plus == title + 1 or text[newlines[plus - 1] + 1] == AT:
            return
        _join(text, newlines, title + 1, plus, kept)
        _join(text, newlines, plus + 1, end, kept)
        title = end


def unwrap(backend: Backend, text: Bytes, newlines: Int64s) -> tuple[Bytes, int]:
    """Return the text with its whole records unwrapped, and how many records can now be parsed."""
    kept, usable = backend.xp.ones(len(text), np.uint8), backend.empty(1, np.int64)
    _unwrap(backend, 1, text, newlines, len(newlines), kept, usable)
    return text[backend.where(kept)], int(usable[0])
