"""Move bytes between the device and the host in the background, while the caller goes on launching kernels."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes

Visit = Callable[[int, Bytes], object]  # takes a chunk's offset in the whole, and the chunk, which is on the host
CHUNK_BYTES = 8 << 20


class Copiers:
    """Threads that each have a stream and a pinned buffer of their own. A single one takes the chunks in order.

    An array is kept alive until its last chunk is done, and the caller must leave it alone until then.
    """

    def __init__(self, backend: Backend, threads: int) -> None:
        self._backend, self._own = backend, threading.local()
        self.pool = ThreadPoolExecutor(threads)

    def take(self, data: Bytes, store: Visit) -> list[Future[None]]:
        """Start to hand a device array to `store`."""
        return self._start(self._take, data, store)

    def give(self, data: Bytes, fill: Visit) -> list[Future[None]]:
        """Start to set a device array to what `fill` writes into each chunk."""
        return self._start(self._give, data, fill)

    def close(self) -> None:
        """Drop the chunks that have not started, and wait for the others."""
        self.pool.shutdown(cancel_futures=True)

    def _start(self, move: Callable[[int, Bytes, Visit], None], data: Bytes, visit: Visit) -> list[Future[None]]:
        self._backend.wait()  # the caller's kernels may still be using this memory
        return [
            self.pool.submit(move, at, data[at : at + CHUNK_BYTES], visit) for at in range(0, len(data), CHUNK_BYTES)
        ]

    def _staging(self, size: int) -> tuple[Any, Bytes]:
        own = self._own
        if not hasattr(own, "stream"):
            own.stream, own.buffer = self._backend.xp.cuda.Stream(non_blocking=True), ()
        if len(own.buffer) < size:
            own.buffer = self._backend.host_buffer(size)
        return own.stream, own.buffer[:size]

    def _take(self, at: int, chunk: Any, store: Visit) -> None:
        if self._backend.name == "cuda":
            stream, pinned = self._staging(len(chunk))
            chunk.get(stream, out=pinned)
            stream.synchronize()
            store(at, pinned)
        else:
            store(at, chunk)

    def _give(self, at: int, chunk: Any, fill: Visit) -> None:
        if self._backend.name == "cuda":
            stream, pinned = self._staging(len(chunk))
            fill(at, pinned)
            chunk.set(pinned, stream)
            stream.synchronize()
        else:
            fill(at, chunk)


def await_all(chunks: list[Future[None]]) -> None:
    for chunk in chunks:
        chunk.result()
