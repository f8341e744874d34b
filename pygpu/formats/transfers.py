"""Move a file's bytes to and from the device through a ring of host buffers, with the file's side on its own thread."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import count
from typing import IO, Any

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.overlap import ReadAhead

CHUNKS_AHEAD = 2
CHUNK_BYTES = 32 << 20
_BUFFERS, _BUFFER_BYTES = 32, 8 << 20  # together they hold what a GPU deflates at once


def host_chunks(backend: Backend, opening: AbstractContextManager[Any], size: int) -> Generator[Bytes]:
    """Read a buffered stream into a ring with room for a `ReadAhead` of CHUNKS_AHEAD."""
    ring: list[Bytes] = []
    with opening as stream:
        for number in count():
            if not stream.peek(1):
                return
            if number < CHUNKS_AHEAD + 2:
                ring.append(backend.host_buffer(size))
            buffer = ring[number % (CHUNKS_AHEAD + 2)]
            yield buffer[: stream.readinto(buffer.data)]


def read_chunks(backend: Backend, opening: AbstractContextManager[Any], size: int = CHUNK_BYTES) -> ReadAhead[Bytes]:
    """Start to read a buffered stream. A chunk is on the host, and lasts until the next is taken."""
    return ReadAhead(host_chunks(backend, opening, size), CHUNKS_AHEAD)


def write_pieces(backend: Backend, pieces: Iterable[tuple[IO[bytes], Bytes]]) -> None:
    """Write bytes that are on the device, each piece to its file."""
    busy: deque[tuple[Bytes, Future[int]]] = deque()
    with ThreadPoolExecutor(1) as writer:
        for file, data in pieces:
            for at in range(0, len(data), _BUFFER_BYTES):
                if len(busy) == _BUFFERS or (busy and busy[0][1].done()):
                    buffer, written = busy.popleft()
                    with backend.timed("waiting for output"):
                        written.result()
                else:
                    buffer = backend.host_buffer(_BUFFER_BYTES)
                piece = data[at : at + _BUFFER_BYTES]
                backend.copy_out(buffer[: len(piece)], piece)
                busy.append((buffer, writer.submit(file.write, buffer.data[: len(piece)])))
        with backend.timed("waiting for output"):
            for _, written in busy:
                written.result()
