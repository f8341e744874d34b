"""Read BGZF ahead of its use, and inflate it: on a GPU in a kernel, on the CPU with ISA-L, which is faster there."""

import os
import struct
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from gzip import BadGzipFile
from io import FileIO
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from pygpu.errors import InputError
from pygpu.formats.gzip.bgzf import END_OF_FILE
from pygpu.formats.gzip.inflate import Members, inflate
from pygpu.formats.streams.parallel_reads import READERS, fill
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s
from pygpu.runtime.overlap import ReadAhead

LARGEST_BLOCK = 1 << 16  # stored or inflated
_AHEAD = 1
_SLOTS = _AHEAD + 2
_USUAL_RATIO = 5  # few BAM files inflate by more; what does not fit in one piece is moved to the next
_HEADER, _SUBFIELD, _SIZE = struct.Struct("<4s6xH4sH"), struct.Struct("<2xH"), struct.Struct("<I")
MAGIC, _SIZE_SUBFIELD = END_OF_FILE[:4], END_OF_FILE[12:16]
_EXTRA_AT, _AFTER_EXTRA = 12, 10  # an empty stream and the trailer are the least that follow the extra field


class Source(NamedTuple):
    name: str
    file: FileIO
    head: bytes  # what has already been read from it
    advance: Callable[[int], None]  # hears of the further bytes read


class StoredBlocks(NamedTuple):
    """Whole blocks on the host, and where each starts and ends: as stored, and as inflated."""

    offset: int  # in the file
    stored: Bytes
    in_file: Int64s
    in_data: Int64s

    def part(self, first: int, last: int) -> "StoredBlocks":
        in_file, in_data = self.in_file[first : last + 1], self.in_data[first : last + 1]
        stored = self.stored[in_file[0] : in_file[-1]]
        return StoredBlocks(self.offset + int(in_file[0]), stored, in_file - in_file[0], in_data - in_data[0])


def _corrupt(name: str, at: int, problem: object) -> InputError:
    return InputError(
        f"{name}: the BGZF data is corrupt at or after byte {at:,} ({problem}). Copy or download it again"
    )


def _last_byte(extra: bytes) -> int:
    """Return a block's size less one from an extra field that has other subfields before that one, or else 0."""
    at = 0
    while at + len(_SIZE_SUBFIELD) + 2 <= len(extra):
        if extra.startswith(_SIZE_SUBFIELD, at):
            return int.from_bytes(extra[at + len(_SIZE_SUBFIELD) :][:2], "little")
        at += _SUBFIELD.size + _SUBFIELD.unpack_from(extra, at)[0]
    return 0


def _whole_blocks(name: str, offset: int, stored: Bytes, room: int) -> StoredBlocks:
    """Return the first blocks, as many as inflate to at most `room` bytes."""
    in_file, in_data, at, view = [0], [0], 0, stored.data
    while at + _HEADER.size <= len(view):
        magic, extra, subfield, last_byte = _HEADER.unpack_from(view, at)
        if magic == MAGIC and subfield != _SIZE_SUBFIELD:
            if at + _EXTRA_AT + extra > len(view):
                break
            last_byte = _last_byte(bytes(view[at + _EXTRA_AT :][:extra]))
        if magic != MAGIC or extra < _HEADER.size - _EXTRA_AT or last_byte + 1 < _EXTRA_AT + extra + _AFTER_EXTRA:
            raise _corrupt(name, offset + at, "no block starts there")
        if (at := at + last_byte + 1) > len(view):
            break
        (size,) = _SIZE.unpack_from(view, at - _SIZE.size)
        if size > LARGEST_BLOCK:
            raise _corrupt(name, offset + in_file[-1], f"a block claims {size:,} bytes")
        if in_data[-1] + size > room:
            break
        in_file.append(at)
        in_data.append(in_data[-1] + size)
    return StoredBlocks(offset, stored[: in_file[-1]], np.array(in_file), np.array(in_data))


def _read(backend: Backend, source: Source, room: int, readers: Executor) -> Generator[StoredBlocks]:
    ring: list[Bytes] = []
    wanted = min(room // _USUAL_RATIO, os.fstat(source.file.fileno()).st_size or room) + LARGEST_BLOCK
    rest, offset, ended_well = np.frombuffer(source.head, np.uint8), 0, False
    for number in count():
        if number < _SLOTS:
            ring.append(backend.host_buffer(wanted))
        stored = ring[number % _SLOTS]
        stored[: len(rest)] = rest
        source.advance(size := fill(source.file, stored[len(rest) :].data, readers))
        blocks = _whole_blocks(source.name, offset, stored[: len(rest) + size], room)
        rest, offset = stored[len(blocks.stored) : len(rest) + size], offset + len(blocks.stored)
        if not len(blocks.stored):
            break
        ended_well = blocks.in_data[-2] == blocks.in_data[-1]
        yield blocks
    if len(rest) or not ended_well:
        problem = "it ends inside a block" if len(rest) else "it has no end-of-file block"
        raise InputError(f"{source.name} is truncated: {problem}. Copy or download the file again")


def _inflate_on_gpu(backend: Backend, name: str, blocks: StoredBlocks) -> Bytes:
    data, broken = inflate(backend, blocks.stored, Members(blocks.in_file, blocks.in_data))
    if len(broken):
        raise _corrupt(name, blocks.offset + blocks.in_file[broken[0]], "a block does not inflate to its checksum")
    return data


def _inflate_on_cpu(backend: Backend, name: str, blocks: StoredBlocks) -> Bytes:
    data, size = np.empty(blocks.in_data[-1], np.uint8), len(blocks.in_data) - 1

    def inflate_part(edges: tuple[int, int]) -> None:
        part, target = blocks.part(*edges), data[blocks.in_data[edges[0]] : blocks.in_data[edges[1]]]
        # Of ISA-L's readers, only this one fills a given buffer from many blocks without taking the GIL.
        reader = isal_zlib._GzipReader(part.stored)
        try:
            if reader.readinto(target) != len(target) or reader.read(1):
                raise _corrupt(name, part.offset, "a block is not of the size that it claims")
        except (BadGzipFile, EOFError, isal_zlib.error) as error:
            raise _corrupt(name, part.offset, error) from error

    list(backend.map(inflate_part, pairwise([*range(0, size, size // backend.threads + 1), size])))
    return data


def inflate_blocks(backend: Backend, name: str, blocks: StoredBlocks) -> Bytes:
    return (_inflate_on_gpu if backend.name == "cuda" else _inflate_on_cpu)(backend, name, blocks)


@contextmanager
def inflating(backend: Backend, source: Source, piece_bytes: int) -> Iterator[Iterator[Bytes]]:
    """Start on a file or pipe now, and give its checked content on the device, in pieces of at most `piece_bytes`."""

    def pieces(contents: Iterator[Bytes]) -> Iterator[Bytes]:
        try:
            while True:
                with backend.timed("reading and inflating, in all"):
                    data = next(contents, None)
                if data is None:
                    return
                yield from (data[at : at + piece_bytes] for at in range(0, len(data), piece_bytes))
        except OSError as error:
            raise InputError(f"cannot read {source.name}: {error.strerror or error}") from error

    with ThreadPoolExecutor(min(READERS, backend.threads)) as readers:
        reading = _read(backend, source, max(piece_bytes, LARGEST_BLOCK), readers)
        if backend.name == "cuda":
            with closing(ReadAhead(reading, _AHEAD)) as read:
                yield pieces(_inflate_on_gpu(backend, source.name, blocks) for blocks in read)
        else:
            inflated = (_inflate_on_cpu(backend, source.name, blocks) for blocks in reading)
            with closing(ReadAhead(inflated, _AHEAD)) as ready:
                yield pieces(ready)
