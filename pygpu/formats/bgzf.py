"""Write BGZF, the blocked gzip of BAM files (SAM specification, section 4.1)."""

import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, NamedTuple

import numpy as np
from isal import igzip_lib

from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int64s
from pygpu.runtime.overlap import map_in_order

BLOCK_BYTES = 0xFF00
_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
END_OF_FILE = _HEADER + bytes.fromhex("1b0003000000000000000000")
_LEVEL = 1
_TASK_BYTES = 32 * BLOCK_BYTES


def is_bgzf(head: bytes) -> bool:
    return head[:4] == _HEADER[:4] and head[12:14] == b"BC"


class Blocks(NamedTuple):
    """Where each block starts, the end-of-file block included: in the data, and in the file."""

    in_data: Int64s
    in_file: Int64s

    def virtual(self, offsets: Int64s) -> Int64s:
        """Turn offsets in the uncompressed data into BGZF's virtual offsets."""
        block = np.searchsorted(self.in_data, offsets, side="right") - 1
        return self.in_file[block] << 16 | offsets - self.in_data[block]


def _compress(data: Bytes) -> tuple[bytes, Int64s]:
    """Return the blocks, and a row of (data bytes, stored bytes) for each."""
    parts, sizes = [], []
    for start in range(0, len(data), BLOCK_BYTES):
        block = data.data[start : start + BLOCK_BYTES]
        body = igzip_lib.compress(block, _LEVEL, igzip_lib.COMP_GZIP_NO_HDR)
        stored = len(_HEADER) + 2 + len(body)
        parts += [_HEADER, struct.pack("<H", stored - 1), body]
        sizes.append((len(block), stored))
    return b"".join(parts), np.array(sizes)


def write_bgzf(backend: Backend, file: IO[bytes], pieces: Iterable[Bytes]) -> Blocks:
    """Compress device arrays on the host's threads. Each piece starts a new block."""
    ahead = 3 * backend.threads
    ring = backend.host_buffer((ahead + 1) * _TASK_BYTES).reshape(ahead + 1, -1)

    def tasks() -> Iterator[Bytes]:
        parts = (piece[start : start + _TASK_BYTES] for piece in pieces for start in range(0, len(piece), _TASK_BYTES))
        for number, part in enumerate(parts):
            buffer = ring[number % len(ring), : len(part)]
            backend.copy_out(buffer, part)
            yield buffer

    def store(compressed: tuple[bytes, Int64s]) -> Int64s:
        file.write(compressed[0])
        return compressed[1]

    with ThreadPoolExecutor(backend.threads) as pool, ThreadPoolExecutor(1) as writer:
        compressed = map_in_order(pool, _compress, tasks(), ahead)
        sizes = [np.zeros((1, 2), np.int64), *map_in_order(writer, store, compressed, ahead)]
    file.write(END_OF_FILE)
    return Blocks(*np.concatenate(sizes).cumsum(axis=0).T.copy())
