"""Inflate gzip on the host, as raw streams: with ISA-L on one thread, or with rapidgzip on several."""

import io
import os
from collections.abc import Callable
from gzip import BadGzipFile
from typing import Any

import numpy as np
from isal import igzip_lib, isal_zlib

from pygpu.formats.gzip.bgzf import END_OF_FILE

CORRUPT = BadGzipFile, isal_zlib.error  # what they raise for bad data; for data that is cut short, EOFError
PADDING = b"\0 \t\r\n"  # which editors, `echo` and tape archives add to a file
_STEP_BYTES, _STORED_STEP_BYTES = 1 << 20, 1 << 16
_MAGIC = b"\x1f\x8b"
_MOST_PADDING = 4  # bytes that rapidgzip ignores
_TAIL_BYTES = len(END_OF_FILE) + _MOST_PADDING


def not_a_member(start: bytes) -> BadGzipFile:
    return BadGzipFile(f"expected the start of a member, found {start[:8]!r}")


class SerialInflater(io.RawIOBase):
    """Inflates member after member, and skips padding. ISA-L's file reader would lose data on meeting that.

    ISA-L inflates only into an object of its own. In small steps, that is copied while the cache still holds it.
    """

    def __init__(self, stored: io.RawIOBase) -> None:
        self._stored, self._unread = stored, b""
        self._member: igzip_lib.IgzipDecompressor | None = None
        self.ends_empty = False  # whether the last member held nothing, as BGZF's end-of-file block does

    def readable(self) -> bool:
        return True

    def _start_member(self) -> igzip_lib.IgzipDecompressor | None:
        while len(start := self._unread.lstrip(PADDING)) < len(_MAGIC) and (more := self._read_stored()):
            self._unread = start + more
        if not start:
            return None
        if not _MAGIC.startswith(start[: len(_MAGIC)]):
            raise not_a_member(start)
        self._unread, self.ends_empty = start, True
        return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)

    def _read_stored(self) -> bytes:
        return self._stored.read(_STORED_STEP_BYTES) or b""

    def readinto(self, buffer: Any) -> int:
        target, filled = np.frombuffer(buffer, np.uint8), 0
        while filled < len(target) and (member := self._member or self._start_member()):
            is_starved = member.needs_input
            stored, self._unread = (self._unread or self._read_stored()) if is_starved else b"", b""
            data = member.decompress(stored, min(_STEP_BYTES, len(target) - filled))
            if is_starved and not (stored or data or member.eof):
                raise EOFError
            target[filled : filled + len(data)] = np.frombuffer(data, np.uint8)
            filled += len(data)
            self.ends_empty &= not data
            self._member, self._unread = (None, member.unused_data) if member.eof else (member, b"")
        return filled


class ParallelInflater(io.RawIOBase):
    """Takes a file on disk. `advance` hears of the stored bytes that have been inflated."""

    def __init__(self, descriptor: int, threads: int, advance: Callable[[int], None]) -> None:
        import rapidgzip  # few runs need it, and it would slow the start of all

        self._size, self._done, self._advance = os.fstat(descriptor).st_size, 0, advance
        self._stream = rapidgzip.open(descriptor, parallelization=threads)
        self.ends_empty = END_OF_FILE in os.pread(descriptor, _TAIL_BYTES, max(0, self._size - _TAIL_BYTES))

    @staticmethod
    def can_read(descriptor: int, size: int) -> bool:
        """Say whether the file has no more padding than rapidgzip takes."""
        tail = os.pread(descriptor, _TAIL_BYTES, max(0, size - _TAIL_BYTES))
        return tail.endswith(END_OF_FILE) or bool(tail[-_MOST_PADDING - 1 :].strip(PADDING))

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
