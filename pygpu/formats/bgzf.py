"""Write BGZF, the blocked gzip of BAM files (SAM specification, section 4.1)."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import IO, NamedTuple

import numpy as np
from isal import igzip_lib

from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int64s

BLOCK_BYTES = 0xFF00
_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
END_OF_FILE = _HEADER + bytes.fromhex("1b0003000000000000000000")
_LEVEL = 1
_TASK_BYTES, _TASKS_PER_SEGMENT = 16 * BLOCK_BYTES, 8
_SEGMENT_BYTES = _TASKS_PER_SEGMENT * _TASK_BYTES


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


class BgzfWriter:
    """Compresses device arrays on a pool's threads. Its bytes do not depend on how the data is cut into pieces.

    The data comes to the host in a ring of segments. Each is compressed by several tasks, and then stored.
    """

    def __init__(self, backend: Backend, file: IO[bytes], pool: Executor) -> None:
        self._backend, self._file, self._pool = backend, file, pool
        self._storer = ThreadPoolExecutor(1)
        self._segment, self._filled = backend.host_buffer(_SEGMENT_BYTES), 0
        self._busy: deque[tuple[Bytes, Future[None]]] = deque()
        self._sizes = [np.zeros((1, 2), np.int64)]

    def write(self, piece: Bytes) -> None:
        while len(piece):
            size = min(len(piece), _SEGMENT_BYTES - self._filled)
            self._backend.copy_out(self._segment[self._filled : self._filled + size], piece[:size])
            self._filled, piece = self._filled + size, piece[size:]
            if self._filled == _SEGMENT_BYTES:
                self.end_block()

    def end_block(self) -> None:
        self._send()
        if len(self._busy) * _TASKS_PER_SEGMENT > 3 * self._backend.threads + _TASKS_PER_SEGMENT:
            self._segment, stored = self._busy.popleft()
            with self._backend.timed("waiting for output"):
                stored.result()
        else:
            self._segment = self._backend.host_buffer(_SEGMENT_BYTES)

    def _send(self) -> None:
        data, self._filled = self._segment[: self._filled], 0
        tasks = [self._pool.submit(_compress, data[at : at + _TASK_BYTES]) for at in range(0, len(data), _TASK_BYTES)]
        self._busy.append((self._segment, self._storer.submit(self._store, tasks)))

    def _store(self, tasks: list[Future[tuple[bytes, Int64s]]]) -> None:
        for blocks, sizes in (task.result() for task in tasks):
            self._file.write(blocks)
            self._sizes.append(sizes)

    def finish(self) -> Blocks:
        self._send()
        for _, stored in self._busy:
            stored.result()
        self._file.write(END_OF_FILE)
        return Blocks(*np.concatenate(self._sizes).cumsum(axis=0).T.copy())

    def close(self) -> None:
        self._storer.shutdown(cancel_futures=True)


@contextmanager
def bgzf_writers(backend: Backend, files: Sequence[IO[bytes]]) -> Iterator[list[BgzfWriter]]:
    """Yield writers that share the host's threads. A file is whole only after its writer's `finish`."""
    with ThreadPoolExecutor(backend.threads) as pool, ExitStack() as stack:
        yield [stack.enter_context(closing(BgzfWriter(backend, file, pool))) for file in files]


def write_bgzf(backend: Backend, file: IO[bytes], pieces: Iterable[Bytes]) -> Blocks:
    """Write a whole file. The first piece, such as a BAM header, gets blocks of its own."""
    with bgzf_writers(backend, [file]) as (writer,):
        for number, piece in enumerate(pieces):
            writer.write(piece)
            if not number:
                writer.end_block()
        return writer.finish()
