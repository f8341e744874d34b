"""Recognise a FASTA file by its stored bytes, which takes no device and far less time than parsing it.

Its name, its place and its times say nothing: a copy is the same file, and an edit may keep all three.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from pygpu.errors import reading
from pygpu.formats.streams.inputs import STANDARD_INPUT
from pygpu.run_log import current_run

PIECE_BYTES = 16 << 20  # large, since a thread waits for the GIL twice a piece
_MOST_THREADS, _BYTES_WORTH_A_THREAD = 8, 128 << 20


class StoredBytes(NamedTuple):
    size: int
    crc32: int


Summed = Callable[[], StoredBytes | None]
_begun: ContextVar[tuple[Path, Summed] | None] = ContextVar("summing", default=None)


def _is_unchanged(path: Path, before: os.stat_result) -> bool:
    now = path.stat()
    return os.path.samestat(now, before) and (now.st_size, now.st_mtime_ns) == (before.st_size, before.st_mtime_ns)


@contextmanager
def summing_bytes(path: Path, threads: int, size: int | None = None) -> Iterator[Summed]:
    """Start to read a file on other threads, and yield a function that waits for the result.

    That is None for a pipe or a missing file, if the file is not of the given size, or if it has changed meanwhile.
    One of the threads is left to the caller. Within another such block for the same file, that one's work is used.
    """
    if (begun := _begun.get()) and begun[0] == path:
        yield begun[1]
        return
    if path == STANDARD_INPUT or not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where it may not look)
        yield lambda: None
        return
    with ExitStack() as stack:
        with reading(path):
            file = stack.enter_context(path.open("rb", buffering=0)).fileno()
        before, own = os.fstat(file), threading.local()
        current_run().inputs.append(before)

        def sum_piece(start: int) -> StoredBytes:
            if not hasattr(own, "buffer"):
                own.buffer = np.empty(min(PIECE_BYTES, before.st_size), np.uint8)
            piece = own.buffer[: os.preadv(file, [own.buffer], start)]
            return StoredBytes(len(piece), isal_zlib.crc32(piece))

        pool = ThreadPoolExecutor(max(1, min(threads - 1, _MOST_THREADS, before.st_size // _BYTES_WORTH_A_THREAD)))
        stack.callback(pool.shutdown, cancel_futures=True)
        starts = range(0, before.st_size if size in (None, before.st_size) else 0, PIECE_BYTES)
        pieces = [pool.submit(sum_piece, start) for start in starts]
        pool.shutdown(wait=False)  # so that the threads, and their buffers, go when they are done

        def result() -> StoredBytes | None:
            total = crc = 0
            with reading(path):
                for piece in (future.result() for future in pieces):
                    total, crc = total + piece.size, isal_zlib.crc32_combine(crc, piece.crc32, piece.size)
                return StoredBytes(total, crc) if total == before.st_size and _is_unchanged(path, before) else None

        stack.callback(_begun.reset, _begun.set((path, result)))
        yield result
