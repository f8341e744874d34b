"""A list of strings on the device."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.formats.byte_cursor import put_text
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, portable


class Texts(NamedTuple):
    """String i lies between the line ends at breaks[i] and breaks[i + 1]."""

    text: Bytes
    breaks: Int64s


def from_lines(backend: Backend, lines: bytes | bytearray) -> Texts:
    """The text starts and ends with a line end."""
    text = backend.to_device(np.frombuffer(lines, np.uint8))
    return Texts(text, backend.find(text, ord("\n")))


def to_texts(backend: Backend, strings: Iterable[str]) -> Texts:
    """One with line ends in it counts as several."""
    return from_lines(backend, "\n".join(["", *strings, ""]).encode())


@portable
def put_string(data: Bytes, cursor: int, texts: Texts, number: int) -> int:
    start = texts.breaks[number] + 1
    return put_text(data, cursor, texts.text, start, texts.breaks[number + 1] - start)
