"""Inflate BGZF on the host's threads, ahead of its use."""

import os
import struct
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from gzip import BadGzipFile
from io import FileIO
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from pygpu.errors import InputError
from pygpu.formats.bgzf import END_OF_FILE
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.overlap import ReadAhead

LARGEST_BLOCK = 1 << 16  # stored or inflated
_AHEAD = 2
_SLOTS = _AHEAD + 2
_READERS, _READ_BYTES = 4, 4 << 20
_USUAL_RATIO = 5  # few BAM files inflate by more
_HEADER, _SIZE = struct.Struct("<4s6x6sH"), struct.Struct("<I")
_MAGIC, _EXTRA_FIELD = END_OF_FILE[:4], END_OF_FILE[10:16]


class Source(NamedTuple):
    name: str
    file: FileIO
    head: bytes  # what has already been read from it
    advance: Callable[[int], None]  # hears of the further bytes read


class _Inflater:
    def __init__(self, backend: Backend, name: str, piece_bytes: int, readers: Executor, workers: Executor) -> None:
        self.backend, self.name, self.readers, self.workers = backend, name, readers, workers
        self.room = max(piece_bytes, LARGEST_BLOCK)
        self.offset = 0  # in the file, of the stored bytes at hand

    def _corrupt(self, at: int, problem: object) -> InputError:
        return InputError(
            f"{self.name}: the BGZF data is corrupt at or after byte {at:,} ({problem}). Copy or download it again"
        )

    def _read(self, file: FileIO, buffer: Bytes) -> int:
        """Fill the buffer, unless the file ends. One thread cannot copy a file as fast as many can inflate it."""
        if file.seekable():
            start = file.tell()
            sizes = self.readers.map(
                lambda at: os.preadv(file.fileno(), [buffer.data[at : at + _READ_BYTES]], start + at),
                range(0, len(buffer), _READ_BYTES),
            )
            return file.seek(start + sum(sizes)) - start
        filled = 0
        while filled < len(buffer) and (size := file.readinto(buffer.data[filled:])):
            filled += size
        return filled

    def _edges(self, stored: memoryview) -> tuple[list[int], list[int]]:
        """Return where the whole blocks start and end, as stored and as inflated."""
        in_file, in_data, at = [0], [0], 0
        while at + _HEADER.size <= len(stored):
            magic, extra_field, last_byte = _HEADER.unpack_from(stored, at)
            if magic != _MAGIC or extra_field != _EXTRA_FIELD or last_byte + 1 < len(END_OF_FILE):
                raise self._corrupt(self.offset + at, "no block starts there")
            if (at := at + last_byte + 1) > len(stored):
                break
            (size,) = _SIZE.unpack_from(stored, at - _SIZE.size)
            if size > LARGEST_BLOCK:
                raise self._corrupt(self.offset + in_file[-1], f"a block claims {size:,} bytes")
            in_file.append(at)
            in_data.append(in_data[-1] + size)
        return in_file, in_data

    def _inflate(self, stored: Bytes, target: Bytes, offset: int) -> None:
        # Of ISA-L's readers, only this one fills a given buffer from many blocks without taking the GIL.
        reader = isal_zlib._GzipReader(stored)
        try:
            if reader.readinto(target) != len(target) or reader.read(1):
                raise self._corrupt(offset, "a block is not of the size that it claims")
        except (BadGzipFile, EOFError, isal_zlib.error) as error:
            raise self._corrupt(offset, error) from error

    def _chunks(self, source: Source) -> Iterator[tuple[Bytes, list[int], list[int]]]:
        """Yield stored bytes with the edges of their blocks."""
        ring = np.empty((_SLOTS, self.room // _USUAL_RATIO + LARGEST_BLOCK), np.uint8)
        rest, ended_well = np.frombuffer(source.head, np.uint8), False
        for number in count():
            stored = ring[number % _SLOTS]
            stored[: len(rest)] = rest
            if not (size := self._read(source.file, stored[len(rest) :])):
                break
            source.advance(size)
            stored = stored[: len(rest) + size]
            in_file, in_data = self._edges(stored.data)
            yield stored, in_file, in_data
            rest, ended_well = stored[in_file[-1] :], in_data[-2:] == [in_data[-1]] * 2
            self.offset += in_file[-1]
        if len(rest) or not ended_well:
            problem = "it ends inside a block" if len(rest) else "it has no end-of-file block"
            raise InputError(f"{self.name} is truncated: {problem}. Copy or download the file again")

    def pieces(self, source: Source) -> Generator[tuple[Bytes, list[Future[None]]]]:
        """Yield each piece with the tasks that are filling it."""
        ring, slot = [np.empty(0, np.uint8)] * _SLOTS, 0
        for stored, in_file, in_data in self._chunks(source):
            first = 0
            while first < len(in_data) - 1:
                last = bisect_right(in_data, in_data[first] + self.room) - 1
                base, size = in_data[first], in_data[last] - in_data[first]
                if len(ring[slot]) < size:
                    ring[slot] = self.backend.host_buffer(min(self.room, 2 * size))
                cuts = [*range(first, last, (last - first) // (2 * self.backend.threads) + 1), last]
                tasks = [
                    self.workers.submit(
                        self._inflate,
                        stored[in_file[low] : in_file[high]],
                        ring[slot][in_data[low] - base : in_data[high] - base],
                        self.offset + in_file[low],
                    )
                    for low, high in pairwise(cuts)
                ]
                yield ring[slot][:size], tasks
                first, slot = last, (slot + 1) % _SLOTS


@contextmanager
def inflating(backend: Backend, source: Source, piece_bytes: int) -> Iterator[Iterator[Bytes]]:
    """Start on a file or pipe now, and give its checked content in pieces of host memory, of at most `piece_bytes`.

    A piece lasts until the next is taken.
    """

    def finished(started: ReadAhead[tuple[Bytes, list[Future[None]]]]) -> Iterator[Bytes]:
        try:
            for data, tasks in started:
                with backend.timed("waiting for input"):
                    for task in tasks:
                        task.result()
                yield from (data[at : at + piece_bytes] for at in range(0, len(data), piece_bytes))
        except OSError as error:
            raise InputError(f"cannot read {source.name}: {error.strerror or error}") from error

    with ThreadPoolExecutor(min(_READERS, backend.threads)) as readers, ThreadPoolExecutor(backend.threads) as workers:
        inflater = _Inflater(backend, source.name, piece_bytes, readers, workers)
        with closing(ReadAhead(inflater.pieces(source), _AHEAD)) as started:
            yield finished(started)
