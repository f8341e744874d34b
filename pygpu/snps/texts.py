"""A list of strings on the device."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bam import put_text
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int64s, portable


class Texts(NamedTuple):
    """String i lies between the line ends at breaks[i] and breaks[i + 1]."""

    text: Bytes
    breaks: Int64s


def to_texts(backend: Backend, lines: list[str]) -> Texts:
    """Each line of these is one string."""
    text = backend.to_device(np.frombuffer("\n".join(["", *lines, ""]).encode(), np.uint8))
    return Texts(text, backend.where(text == ord("\n")))


@portable
def put_string(data: Bytes, cursor: int, texts: Texts, number: int) -> int:
    start = texts.breaks[number] + 1
    return put_text(data, cursor, texts.text, start, texts.breaks[number + 1] - start)
