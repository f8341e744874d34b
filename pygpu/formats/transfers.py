"""Move a file's bytes to and from the device, with the file's side on a thread of its own."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import IO

from pygpu.runtime import file_space
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.copiers import Copiers, await_all
from pygpu.runtime.kernels import Bytes

CHUNK_BYTES = 32 << 20
_LEAST_WAITING_BYTES = 32 << 20
_WORTH_ALLOCATING = 4 << 20  # bytes


def write_pieces(backend: Backend, pieces: Iterable[tuple[IO[bytes], Bytes]]) -> None:
    """Write bytes that are on the device, each piece to its file, while the next are made. None may change later."""
    writers: dict[IO[bytes], Copiers] = {}
    waiting: deque[tuple[int, list[Future[None]]]] = deque()
    room = max(_LEAST_WAITING_BYTES, backend.deflate_bytes // 2)
    with ExitStack() as stack:
        for file, data in pieces:
            if file not in writers:
                writers[file] = stack.enter_context(closing(Copiers(backend, 1)))
            waiting.append((len(data), writers[file].take(data, partial(_append, file, len(data)))))
            room -= len(data)
            while len(waiting) > 1 and (room < 0 or all(chunk.done() for chunk in waiting[0][1])):
                size, chunks = waiting.popleft()
                with backend.timed("waiting for output"):
                    await_all(chunks)
                room += size
        with backend.timed("waiting for output"):
            for _, chunks in waiting:
                await_all(chunks)


def _append(file: IO[bytes], piece_bytes: int, at: int, chunk: Bytes) -> None:
    if not at and piece_bytes >= _WORTH_ALLOCATING:
        with suppress(OSError):  # it may be a pipe
            file_space.allocate(file.fileno(), file.tell(), piece_bytes)
    file.write(chunk.data)
