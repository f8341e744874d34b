"""Cut BGZF into blocks, and inflate them: on a GPU in a kernel, on the CPU with ISA-L, which is faster there."""

import io
import struct
from collections.abc import Generator
from itertools import count, pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from isal import isal_zlib

from pygpu.errors import InputError
from pygpu.formats.gzip.bgzf import END_OF_FILE
from pygpu.formats.gzip.host_inflate import CORRUPT, PADDING
from pygpu.formats.gzip.inflate import Members, inflate
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s

LARGEST_BLOCK = 1 << 16  # stored or inflated
_STEP_BYTES = 1 << 20  # of the padding after a file
_USUAL_RATIO = 5  # few BAM files inflate by more; what does not fit in one piece is moved to the next
_HEADER, _SUBFIELD, _SIZE = struct.Struct("<4s6xH4sH"), struct.Struct("<2xH"), struct.Struct("<I")
MAGIC, _SIZE_SUBFIELD = END_OF_FILE[:4], END_OF_FILE[12:16]
_EXTRA_AT, _AFTER_EXTRA = 12, 10  # an empty stream and the trailer are the least that follow the extra field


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


def _is_padding(stored: bytes | memoryview) -> bool:
    return not bytes(stored).strip(PADDING)


def _whole_blocks(name: str, offset: int, stored: Bytes, room: int) -> StoredBlocks:
    """Return the first blocks, as many as inflate to at most `room` bytes."""
    in_file, in_data, at, view = [0], [0], 0, stored.data
    while at + _HEADER.size <= len(view):
        magic, extra, subfield, last_byte = _HEADER.unpack_from(view, at)
        if magic != MAGIC and _is_padding(view[at:]):
            break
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


def read_blocks(
    backend: Backend, name: str, file: io.RawIOBase, file_bytes: int, piece_bytes: int, buffers: int
) -> Generator[StoredBlocks]:
    """Yield whole blocks that inflate to about `piece_bytes`, in a ring of so many host buffers.

    `file` fills each buffer unless it ends. `file_bytes` is 0 if its size is not known.
    """
    ring: list[Bytes] = []
    room = max(piece_bytes, LARGEST_BLOCK)
    wanted = min(room // _USUAL_RATIO, file_bytes or room) + LARGEST_BLOCK
    rest, offset, ended_well = np.zeros(0, np.uint8), 0, False
    for number in count():
        if number < buffers:
            ring.append(backend.host_buffer(wanted))
        stored = ring[number % buffers]
        stored[: len(rest)] = rest
        size = len(rest) + (file.readinto(stored[len(rest) :].data) or 0)
        blocks = _whole_blocks(name, offset, stored[:size], room)
        rest, offset = stored[len(blocks.stored) : size], offset + len(blocks.stored)
        if not len(blocks.stored):
            break
        ended_well = blocks.in_data[-2] == blocks.in_data[-1]
        yield blocks
    is_cut = not _is_padding(rest.data)
    while not is_cut and (more := file.read(_STEP_BYTES)):
        if not _is_padding(more):
            raise _corrupt(name, offset, "no block starts there")
    if is_cut or not ended_well:
        problem = "it ends inside a block" if is_cut else "it has no end-of-file block"
        raise InputError(f"{name} is truncated: {problem}. Copy or download the file again")


def _inflate_on_gpu(backend: Backend, name: str, blocks: StoredBlocks, data: Bytes) -> None:
    if len(broken := inflate(backend, blocks.stored, Members(blocks.in_file, blocks.in_data), data)):
        raise _corrupt(name, blocks.offset + blocks.in_file[broken[0]], "a block does not inflate to its checksum")


def _inflate_on_cpu(backend: Backend, name: str, blocks: StoredBlocks, data: Bytes) -> None:
    def inflate_part(edges: tuple[int, int]) -> None:
        part, target = blocks.part(*edges), data[blocks.in_data[edges[0]] : blocks.in_data[edges[1]]]
        # The reader behind `igzip.open`. Given a buffer in place of a file, it copies nothing while it holds the GIL.
        reader = isal_zlib._GzipReader(cast(Any, part.stored.data))
        try:
            filled = reader.readinto(target.data)
            if filled != len(target) or reader.read(1):
                raise _corrupt(name, part.offset, "a block is not of the size that it claims")
        except (*CORRUPT, EOFError) as error:
            raise _corrupt(name, part.offset, error) from error

    size = len(blocks.in_data) - 1
    list(backend.host_pool.map(inflate_part, pairwise([*range(0, size, size // backend.threads + 1), size])))


def inflate_blocks(backend: Backend, name: str, blocks: StoredBlocks, into: Bytes | None = None) -> Bytes:
    """Return their content on the device, with every CRC checked. With `into`, it is put at the start of that."""
    size = int(blocks.in_data[-1])
    data = backend.empty(size, np.uint8) if into is None else into[:size]
    (_inflate_on_gpu if backend.name == "cuda" else _inflate_on_cpu)(backend, name, blocks, data)
    return data
