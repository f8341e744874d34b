"""Write BGZF, the blocked gzip of BAM files (SAM specification, section 4.1). The host only stores the bytes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from pygpu.formats.gzip.deflate import BLOCK_BYTES
from pygpu.formats.gzip.members import BGZF_HEADER, gzip_members
from pygpu.formats.transfers import write_pieces
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s

END_OF_FILE = BGZF_HEADER + bytes.fromhex("1b0003000000000000000000")


def is_bgzf(head: bytes) -> bool:
    return head[:4] == BGZF_HEADER[:4] and head[12:14] == b"BC"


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

    The bytes depend neither on the threads nor on how the data is cut into pieces.
    """
    sizes = [[np.zeros((2, 1), np.int64)] for _ in files]

    def compress(piece: _Piece) -> tuple[_Piece, Int64s]:
        file, data = piece
        in_data = np.append(np.arange(0, len(data), BLOCK_BYTES), len(data))
        stored, in_file = gzip_members(backend, data, in_data, bgzf=True)
        return _Piece(file, stored), np.diff([in_data, in_file])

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
