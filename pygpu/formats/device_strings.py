"""A list of strings on the device, for kernels that parse or write text."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import NEWLINE
from pygpu.formats.byte_cursor import put_text
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable


class DeviceStrings(NamedTuple):
    """String i is text[starts[i] : ends[i]], in UTF-8."""

    text: Bytes
    starts: Int64s
    ends: Int64s


def upload_packed(backend: Backend, text: Bytes, offsets: Int64s) -> DeviceStrings:
    """Take strings that lie end to end on the host: string i is text[offsets[i] : offsets[i + 1]]."""
    offsets = backend.to_device(offsets)
    return DeviceStrings(backend.to_device(text), offsets[:-1], offsets[1:])


@kernel(grain=1 << 18)
def _start_lines(line: int, newlines: Int64s, starts: Int64s) -> None:
    starts[line] = newlines[line] + 1


def upload_lines(backend: Backend, lines: bytes | bytearray) -> DeviceStrings:
    """Make a string of each line. The text must start with a newline as well as end with one."""
    text = backend.to_device(np.frombuffer(lines, np.uint8))
    newlines = backend.find(text, NEWLINE)
    starts = backend.empty(len(newlines[1:]), np.int64)
    _start_lines(backend, len(starts), newlines, starts)
    return DeviceStrings(text, starts, newlines[1:])


def upload_strings(backend: Backend, strings: Iterable[str]) -> DeviceStrings:
    """A string that holds newlines counts as several."""
    return upload_lines(backend, "\n".join(["", *strings, ""]).encode())


@portable
def put_string(data: Bytes, cursor: int, strings: DeviceStrings, number: int) -> int:
    start = strings.starts[number]
    return put_text(data, cursor, strings.text, start, strings.ends[number] - start)
