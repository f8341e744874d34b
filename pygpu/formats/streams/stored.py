"""An input as it is stored: a file on disk, a named pipe or standard input."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

HEAD_BYTES = 18  # a BGZF block's header, which is enough to tell the formats apart
_MOST_READERS, _READ_BYTES = 8, 2 << 20


def unheard(size: int) -> None:
    """Stands in for an `advance` that nobody listens to."""


class StoredInput(io.RawIOBase):
    """Its `head` tells the format before anything is consumed, even of a pipe.

    `advance` hears of each read's size. Large reads from disk take several threads,
    since one cannot copy from the system's cache as fast as a GPU uses the bytes.
    """

    def __init__(self, name: str, file: io.FileIO, threads: int = 1, advance: Callable[[int], None] = unheard) -> None:
        self.name, self.file, self.threads, self.advance = name, file, threads, advance
        self._readers = ThreadPoolExecutor(min(max(threads, 1), _MOST_READERS))
        self._unread = bytearray()
        self.head = self.ahead(0, HEAD_BYTES)
        self.is_exhausted = False  # whether the last read found nothing more

    @property
    def size(self) -> int:
        """Return the bytes of a file on disk, and 0 for a pipe."""
        return os.fstat(self.file.fileno()).st_size

    def readable(self) -> bool:
        return True

    def ahead(self, start: int, end: int) -> bytes:
        """Return some of the bytes that are yet to be read, and leave them so."""
        if end > len(self._unread):
            more = memoryview(bytearray(end - len(self._unread)))
            self._unread += more[: self._fill(more)]
        return bytes(self._unread[start:end])

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer, unless the input ends."""
        target = memoryview(buffer)
        replayed = self._unread[: len(target)]
        del self._unread[: len(target)]
        target[: len(replayed)] = replayed
        size = len(replayed) + self._fill(target[len(replayed) :])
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


class Preview(io.RawIOBase):
    """Reads an input without consuming it, so that even a pipe can be read from its start afterwards."""

    def __init__(self, stored: StoredInput) -> None:
        self._stored, self._at = stored, 0

    def readinto(self, buffer: Any) -> int:
        data = self._stored.ahead(self._at, self._at + len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
