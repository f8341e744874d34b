"""Inflate gzip on the host, as raw streams: with ISA-L on one thread, or with rapidgzip on several."""

import io
import os
from collections.abc import Callable
from gzip import BadGzipFile
from typing import Any

import numpy as np
import rapidgzip
from isal import igzip, isal_zlib

CORRUPT = BadGzipFile, isal_zlib.error  # what they raise for bad data; for data that is cut short, EOFError
_STEP_BYTES = 1 << 20


class SerialInflater(io.RawIOBase):
    """ISA-L inflates only into an object of its own. In small steps, that is copied while the cache still holds it."""

    def __init__(self, stored: io.IOBase) -> None:
        self._stream = igzip.open(stored)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        target, filled = np.frombuffer(buffer, np.uint8), 0
        while filled < len(target) and (data := self._stream.read(min(_STEP_BYTES, len(target) - filled))):
            target[filled : filled + len(data)] = np.frombuffer(data, np.uint8)
            filled += len(data)
        return filled


class ParallelInflater(io.RawIOBase):
    """Takes a file on disk. `advance` hears of the stored bytes that have been inflated."""

    def __init__(self, descriptor: int, threads: int, advance: Callable[[int], None]) -> None:
        self._size, self._done, self._advance = os.fstat(descriptor).st_size, 0, advance
        self._stream = rapidgzip.open(descriptor, parallelization=threads)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._stream.readinto(buffer)
        except (RuntimeError, ValueError) as error:
            raise BadGzipFile("or cut short") from error
        done = self._stream.tell_compressed() // 8
        if not size and done < self._size:  # which rapidgzip itself takes for the end
            raise EOFError
        self._advance(done - self._done)
        self._done = done
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()
