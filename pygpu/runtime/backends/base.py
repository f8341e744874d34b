"""What both back ends offer: arrays, launches, and a way to work through batches."""

import sys
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pygpu.runtime.backends.scans import TILE, count_values, list_marks, mark_bytes
from pygpu.runtime.kernels import Bytes, Int64s, Kernel, element_type, fields

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
Table = TypeVar("Table", bound=tuple[Any, ...])


class Streams(NamedTuple):
    """Threads that launch kernels side by side. Device arrays cross to and from them only in tuples and lists."""

    size: int
    submit: Callable[[Any], Future[Any]]  # a batch, which may hold what another stream made
    bring: Callable[[Any], Any]  # a stream's result, to the calling thread


class Backend(ABC):
    """Arrays live on the device, which for the CPU back end is the host. `xp` is NumPy or CuPy."""

    name: str
    description: str
    xp: Any
    batch_bytes: int  # how much input text makes a good batch
    batch_memory = sys.maxsize  # what the work on one batch may take of the device
    deflate_bytes: int  # how much output is best compressed at once
    stream_threads = 1  # how many a launch on one stream can keep at work
    spare_threads = 0  # host threads that the kernels leave idle

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.seconds: defaultdict[str, float] | None = None  # set it to collect the time of each stage
        # For library calls that launch no kernel. The threads last, as new ones would page in all that they allocate.
        self.host_pool = ThreadPoolExecutor(threads)

    @abstractmethod
    def launch(self, kernel: Kernel[Any], count: int, words: tuple[int, ...]) -> None: ...

    @abstractmethod
    def address(self, array: NDArray[Any]) -> int: ...

    @abstractmethod
    def map(self, function: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        """Apply a function that launches kernels to each batch, and yield the results in order."""

    def share(
        self, function: Callable[[Shared, Item], Result], shared: Shared, batches: Iterable[Item]
    ) -> Iterator[Result]:
        """Like `map`, on every card. Device arrays go in and out only as arguments and results, in tuples and lists."""
        return self.map(partial(function, shared), batches)

    @abstractmethod
    def streams(self, function: Callable[[Shared, Item], Result], shared: Shared) -> AbstractContextManager[Streams]:
        """Like `share`, for a caller whose batches depend on earlier results."""

    @abstractmethod
    def host_buffer(self, size: int) -> Bytes:
        """Return host memory that copies quickly to and from the device. It is costly: reuse it."""

    @abstractmethod
    def copy_in(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        """Copy a host array into a device array."""

    @abstractmethod
    def copy_out(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        """Copy a device array into a host array."""

    @abstractmethod
    def to_host(self, array: NDArray[Any]) -> NDArray[Any]: ...

    @abstractmethod
    def buffer_bytes(self, wanted: int | None) -> int:
        """Return how much device memory one long-lived buffer may take."""

    @abstractmethod
    def wait(self) -> None:
        """Wait for this thread's launches to end."""

    def to_device(self, array: NDArray[Any]) -> NDArray[Any]:
        return self.xp.asarray(array)

    def empty(self, count: int, element: DTypeLike) -> NDArray[Any]:
        return self.xp.empty(count, element)

    def zeros(self, count: int, element: DTypeLike) -> NDArray[Any]:
        return self.xp.zeros(count, element)

    def table(self, kind: type[Table], rows: int) -> Table:
        """Allocate a named tuple of columns, uninitialised."""
        return kind(*(self.empty(rows, element_type(column) or np.int64) for column in fields(kind).values()))

    def offsets(self, sizes: NDArray[Any]) -> tuple[Int64s, int]:
        """Return the prefix sums of the sizes, from 0: where each item starts, and then the total. And that total."""
        with self.timed("scans"):
            starts = self.zeros(len(sizes) + 1, np.int64)
            if len(sizes):
                self.xp.cumsum(sizes, dtype=np.int64, out=starts[1:])
            return starts, int(starts[-1])

    def order(self, keys: Int64s) -> Int64s:
        """Return the indices that sort the keys, with equal keys in their given order."""
        with self.timed("sorts"):
            return self.xp.argsort(keys, kind="stable")

    def where(self, flags: NDArray[Any]) -> Int64s:
        """Return the indices of the elements that are not zero."""
        return self._marked((flags if flags.itemsize == 1 else flags != 0).view(np.uint8), 0, False)

    def find(self, text: Bytes, byte: int) -> Int64s:
        """Return the indices of the elements that are this byte."""
        return self._marked(text, byte, True)

    def _marked(self, data: Bytes, value: int, equal: bool) -> Int64s:
        tiles = -(-len(data) // TILE)
        marks, counts = self.empty(tiles, np.int64), self.empty(tiles, np.uint8)
        mark_bytes(self, tiles, data, len(data), value, equal, marks, counts)
        firsts, total = self.offsets(counts)
        places = self.empty(total, np.int64)
        list_marks(self, tiles * bool(total), marks, firsts, places)
        return places

    def tally(self, values: NDArray[Any], kinds: int) -> Int64s:
        """Count, on the host, how often each of 0 to kinds - 1 occurs. No other value may."""
        counts = self.zeros(kinds, np.int64)
        count_values(self, -(-len(values) // TILE), values.astype(np.int32, copy=False), len(values), counts)
        return self.to_host(counts)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add the block's time to `seconds`, if that is being collected. Time on several threads adds up."""
        if self.seconds is not None:
            self.wait()
        started = time.perf_counter()
        yield
        if self.seconds is not None:
            self.wait()
            self.seconds[stage] += time.perf_counter() - started
