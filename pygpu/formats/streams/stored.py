"""An input as it is stored: a file on disk, a named pipe or standard input."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pygpu.formats.gzip.bgzf import END_OF_FILE

HEAD_BYTES = 18  # a BGZF block's header, which is enough to tell the formats apart
_MOST_READERS, _READ_BYTES = 8, 2 << 20


def unheard(size: int) -> None:
    """Stands in for an `advance` that nobody listens to."""


class StoredInput(io.RawIOBase):
    """Its `head` tells the format before anything is consumed, even of a pipe; `tail` is the last bytes read.

    `advance` hears of each read's size. Large reads from disk take several threads,
    since one cannot copy from the system's cache as fast as a GPU uses the bytes.
    """

    def __init__(self, name: str, file: io.FileIO, threads: int = 1, advance: Callable[[int], None] = unheard) -> None:
        self.name, self.file, self.threads, self.advance = name, file, threads, advance
        self._readers = ThreadPoolExecutor(min(max(threads, 1), _MOST_READERS))
        head = memoryview(bytearray(HEAD_BYTES))
        self.head = self._unread = bytes(head[: self._fill(head)])
        self.tail = b""
        self.is_exhausted = False  # whether the last read found nothing more

    @property
    def size(self) -> int:
        """Return the bytes of a file on disk, and 0 for a pipe."""
        return os.fstat(self.file.fileno()).st_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer, unless the input ends."""
        target = memoryview(buffer)
        replayed, self._unread = self._unread[: len(target)], self._unread[len(target) :]
        target[: len(replayed)] = replayed
        size = len(replayed) + self._fill(target[len(replayed) :])
        self.tail = (self.tail + bytes(target[:size][-len(END_OF_FILE) :]))[-len(END_OF_FILE) :]
        self.is_exhausted = not size
        self.advance(size)
        return size

    def _fill(self, target: memoryview) -> int:
        file = self.file
        if len(target) > _READ_BYTES and file.seekable():
            start = file.tell()
            sizes = self._readers.map(
                lambda at: os.preadv(file.fileno(), [target[at : at + _READ_BYTES]], start + at),
                range(0, len(target), _READ_BYTES),
            )
            return file.seek(start + sum(sizes)) - start
        filled = 0
        while filled < len(target) and (size := file.readinto(target[filled:])):
            filled += size
        return filled

    def close(self) -> None:
        self._readers.shutdown()
        super().close()
