"""The CPU back end: kernels are loops that release the GIL."""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import counted
from pygpu.runtime.backends.base import Backend, Item, Result, Shared, Streams
from pygpu.runtime.cache.cpu_code import Loop
from pygpu.runtime.kernels import Bytes, Kernel
from pygpu.runtime.overlap import map_in_order

DEFAULT_BUFFER_BYTES = 4 << 30
TASKS_PER_THREAD = 4

_compiling = threading.Lock()
_loaded = functools.cache(Loop)


class CpuBackend(Backend):
    name = "cpu"
    xp: Any = np
    batch_bytes, deflate_bytes = 4 << 20, 2 << 20

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.description = f"CPU, {counted(threads, 'thread')}"
        self._pool = ThreadPoolExecutor(threads)
        self._thread = threading.local()

    def launch(self, kernel: Kernel[Any], count: int, words: tuple[int, ...]) -> None:
        with _compiling:
            loop = _loaded(kernel, len(words))
        step = max(kernel.grain, -(-count // (self.threads * TASKS_PER_THREAD)))
        with self.timed(kernel.name):
            if count <= step or hasattr(self._thread, "has_a_batch"):
                loop(0, count, words)
            else:
                self._spread(lambda first: loop(first, min(first + step, count), words), range(0, count, step))

    def _spread(self, run: Callable[[int], None], firsts: range) -> None:
        """Each thread takes one part after another, since a task for each part would keep the GIL busy."""
        parts, is_stopped = iter(firsts), threading.Event()

        def drain() -> None:
            for first in parts:
                if not is_stopped.is_set():
                    run(first)

        try:
            for task in [self._pool.submit(drain) for _ in firsts[: self.threads]]:
                task.result()
        except BaseException:  # Ctrl-C too. The threads hold bare addresses, so they must end before the arrays do.
            is_stopped.set()
            pool, self._pool = self._pool, ThreadPoolExecutor(self.threads)
            pool.shutdown()
            raise

    def map(self, function: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        """Give each thread whole batches, so that the array steps between kernels run in parallel too."""
        with self._batch_threads() as pool:
            yield from map_in_order(pool, function, batches, 2 * self.threads)

    @contextmanager
    def streams(self, function: Callable[[Shared, Item], Result], shared: Shared) -> Iterator[Streams]:
        with self._batch_threads() as pool:
            yield Streams(self.threads, lambda batch: pool.submit(function, shared, batch), lambda result: result)

    def _batch_threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads, initializer=lambda: setattr(self._thread, "has_a_batch", True))

    def address(self, array: NDArray[Any]) -> int:
        return array.ctypes.data

    def host_buffer(self, size: int) -> Bytes:
        return np.empty(size, np.uint8)

    def copy_in(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        np.copyto(target, source)

    copy_out = copy_in

    def to_host(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def buffer_bytes(self, wanted: int | None, rest: int = sys.maxsize) -> int:
        return wanted or DEFAULT_BUFFER_BYTES

    def wait(self) -> None:
        """A launch returns only when it has ended."""
