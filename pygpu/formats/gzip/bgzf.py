"""Write BGZF, the blocked gzip of BAM files (SAM specification, section 4.1). The host only stores the bytes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from pygpu.formats.byte_cursor import put_bytes
from pygpu.formats.gzip.crc import CRC_TABLE, crc32
from pygpu.formats.gzip.deflate import BLOCK_BYTES, deflate
from pygpu.formats.transfers import write_pieces
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, UInt32s, kernel

_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
END_OF_FILE = _HEADER + bytes.fromhex("1b0003000000000000000000")
_HEADER_WORDS = tuple(int.from_bytes(half, "little", signed=True) for half in (_HEADER[:8], _HEADER[8:]))
_BEFORE, _AFTER = len(_HEADER) + 2, 8


def is_bgzf(head: bytes) -> bool:
    return head[:4] == _HEADER[:4] and head[12:14] == b"BC"


class Blocks(NamedTuple):
    """Where each block starts, the end-of-file block included: in the data, and in the file."""

    in_data: Int64s
    in_file: Int64s

    def virtual(self, offsets: Int64s) -> Int64s:
        """Turn offsets in the uncompressed data into BGZF's virtual offsets."""
        block = np.searchsorted(self.in_data, offsets, side="right") - 1
        return (self.in_file[block] << 16) | (offsets - self.in_data[block])


class _Piece(NamedTuple):
    file: int
    data: Bytes


@kernel(grain=1, width=8)
def _frame(block: int, data: Bytes, size: int, table: UInt32s, edges: Int64s, stored: Bytes) -> None:
    """Put a block's header, with its size, before its deflate stream, and its CRC and length after."""
    start, end = block * BLOCK_BYTES, min(size, (block + 1) * BLOCK_BYTES)
    cursor = put_bytes(stored, put_bytes(stored, edges[block], _HEADER_WORDS[0], 8), _HEADER_WORDS[1], 8)
    put_bytes(stored, cursor, edges[block + 1] - edges[block] - 1, 2)
    put_bytes(stored, edges[block + 1] - _AFTER, crc32(table, data, start, end) | ((end - start) << 32), _AFTER)


def _whole_blocks(backend: Backend, batches: Iterable[Sequence[Bytes]], header: bool) -> Iterator[_Piece]:
    """Regroup each file's pieces into whole blocks, enough of them to keep the device busy."""
    size = max(1, backend.deflate_bytes // BLOCK_BYTES) * BLOCK_BYTES
    waiting: dict[int, tuple[Bytes, int]] = {}
    for number, pieces in enumerate(batches):
        for file, piece in enumerate(pieces):
            while len(piece):
                data, filled = waiting.pop(file, None) or (backend.empty(size, np.uint8), 0)
                taken = min(len(piece), size - filled)
                data[filled : filled + taken], piece = piece[:taken], piece[taken:]
                if filled + taken == size or (header and not number):
                    yield _Piece(file, data[: filled + taken])
                else:
                    waiting[file] = data, filled + taken
    for file, (data, filled) in waiting.items():
        yield _Piece(file, data[:filled])


def write_bgzf_files(
    backend: Backend,
    files: Sequence[IO[bytes]],
    batches: Iterable[Sequence[Bytes]],
    header: bool = False,
) -> list[Blocks]:
    """Write whole files. Each batch has a piece for each; with `header`, the first gets blocks of its own.

    The bytes depend neither on the device nor on how the data is cut into pieces.
    """
    table = backend.to_device(CRC_TABLE)
    sizes = [[np.zeros((2, 1), np.int64)] for _ in files]

    def compress(piece: _Piece) -> tuple[_Piece, Int64s]:
        file, data = piece
        stored, edges = deflate(backend, data, _BEFORE, _AFTER)
        _frame(backend, len(edges) - 1, data, len(data), table, edges, stored)
        in_data = np.minimum(np.arange(len(edges)) * BLOCK_BYTES, len(data))
        return _Piece(file, stored), np.diff([in_data, backend.to_host(edges)])

    def compressed() -> Iterator[tuple[IO[bytes], Bytes]]:
        for piece, blocks in backend.map(compress, _whole_blocks(backend, batches, header)):
            sizes[piece.file].append(blocks)
            yield files[piece.file], piece.data

    write_pieces(backend, compressed())
    for file in files:
        file.write(END_OF_FILE)
    return [Blocks(*np.concatenate(blocks, axis=1).cumsum(axis=1)) for blocks in sizes]


def write_bgzf(backend: Backend, file: IO[bytes], pieces: Iterable[Bytes]) -> Blocks:
    """Write a whole file. The first piece, such as a BAM header, gets blocks of its own."""
    return write_bgzf_files(backend, [file], ([piece] for piece in pieces), header=True)[0]
