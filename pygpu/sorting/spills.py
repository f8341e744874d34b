"""Where sorted runs go once the device is full: to the host's memory, and then to a temporary file.

Several threads may write or read a spill at once. Its room is given back as it is merged, for the output to use.
"""

import ctypes
import mmap
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from pygpu.errors import reading, writing
from pygpu.runtime import file_space
from pygpu.runtime.host_memory import free_host_memory
from pygpu.runtime.kernels import Bytes, UInt32s

LEAST_FREE = 2 << 30  # of the host's memory, for the rest of the run
BLOCK_BYTES = 16 << 10  # of a file, which have one checksum. A copier's chunk is whole blocks
_libc = ctypes.CDLL(None)


class HostShare:
    """The host's memory that some sorters may fill between them: `wanted` bytes, or by default half of what is free.

    What is free is looked up for each run, so jobs that share a machine leave each other room.
    """

    def __init__(self, wanted: int | None) -> None:
        self._wanted, self._taken = wanted, 0

    def take(self, size: int) -> Bytes | None:
        taken = self._taken + size
        if self._wanted is not None and taken > self._wanted:
            return None
        if free_host_memory() - size < max(LEAST_FREE, taken if self._wanted is None else 0):
            return None
        with suppress(MemoryError):  # as under `ulimit -v`
            array, self._taken = np.empty(size, np.uint8), taken
            return array
        return None


class HostSpill:
    def __init__(self, array: Bytes) -> None:
        self._array = array

    def write(self, at: int, chunk: Bytes) -> None:
        self._array[at : at + len(chunk)] = chunk

    def read(self, at: int, chunk: Bytes) -> None:
        chunk[:] = self._array[at : at + len(chunk)]

    def release(self, start: int, end: int) -> None:
        """Give back the whole pages among these bytes."""
        first = self._array.ctypes.data + start
        skipped = -first % mmap.PAGESIZE
        if (size := (end - start - skipped) // mmap.PAGESIZE * mmap.PAGESIZE) > 0:
            _libc.madvise(ctypes.c_void_p(first + skipped), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def _block_sums(blocks: Bytes) -> UInt32s:
    return np.add.reduceat(blocks.view(np.uint32), np.arange(0, len(blocks), BLOCK_BYTES) // 4, dtype=np.uint32)


class FileSpill:
    """`size` bytes of a temporary file, from the byte `start`. They are 32-bit words, and are written in whole blocks.

    Each block is checked against its sum as it is read, since kernels trust it. A network's file system that is full
    may accept a write, and later give zeros for it.
    """

    def __init__(self, name: str, file: IO[bytes], start: int, size: int) -> None:
        self._name, self._file, self._start, self._size = name, file, start, size
        self._sums = np.empty(-(-size // BLOCK_BYTES), np.uint32)

    def _sums_of(self, at: int, blocks: Bytes) -> UInt32s:
        return self._sums[at // BLOCK_BYTES : -(-(at + len(blocks)) // BLOCK_BYTES)]

    def write(self, at: int, chunk: Bytes) -> None:
        self._sums_of(at, chunk)[:] = _block_sums(chunk)
        with writing(self._name):
            while len(chunk):
                written = os.pwrite(self._file.fileno(), chunk.data, self._start + at)
                at, chunk = at + written, chunk[written:]

    def _read_blocks(self, at: int, blocks: Bytes) -> Bytes:
        with reading(self._name):
            is_whole = file_space.read(self._file.fileno(), self._start + at, blocks)
            if not is_whole or (_block_sums(blocks) != self._sums_of(at, blocks)).any():
                raise OSError("one is truncated or corrupt. Is the disk full?")
        return blocks

    def read(self, at: int, chunk: Bytes) -> None:
        while len(chunk):
            if (skipped := at % BLOCK_BYTES) or len(chunk) < BLOCK_BYTES:
                block = np.empty(min(BLOCK_BYTES, self._size - at + skipped), np.uint8)
                part = self._read_blocks(at - skipped, block)[skipped : skipped + len(chunk)]
                chunk[: len(part)] = part
            else:
                part = self._read_blocks(at, chunk[: len(chunk) & -BLOCK_BYTES])
            at, chunk = at + len(part), chunk[len(part) :]

    def release(self, start: int, end: int) -> None:
        """Give back the blocks that end among these bytes."""
        start, end = start & -BLOCK_BYTES, end & -BLOCK_BYTES
        file_space.free(self._file.fileno(), self._start + start, end - start)


Spill = HostSpill | FileSpill


class SpillSpace:
    """One sorter's spills. Its file has no name, so nothing is left of it however the process ends."""

    def __init__(self, host: HostShare, folder: Path) -> None:
        self._host, self._folder = host, folder
        self._file: IO[bytes] | None = None
        self._end = 0

    def reserve(self, size: int) -> Spill:
        if (array := self._host.take(size)) is not None:
            return HostSpill(array)
        name = f"temporary files in {self._folder}"
        with writing(name):
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        self._end += size
        return FileSpill(name, self._file, self._end - size, size)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a network's file system may repeat the error of a write
                self._file.close()
