"""What both back ends offer: arrays, launches, and a way to work through batches."""

import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pygpu.runtime.backends import scans
from pygpu.runtime.backends.scans import TILE, Integers
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int64s, Kernel, element_type, fields

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
Table = TypeVar("Table", bound=tuple[Any, ...])

_FILL_BYTES = 16 << 20
_MOST_PARTS = 4096  # of a scan
_LEAST_FOR_A_WARP, _LEAST_FOR_A_THREAD = WARP * TILE, 1 << 18  # elements in a part, on a GPU and on the CPU
_MASKS = {np.dtype(f"i{width}"): -1 for width in (1, 2, 4, 8)}  # see Integers
_MASKS |= {np.dtype(f"u{width}"): 256**width - 1 for width in (1, 2, 4)} | {np.dtype(bool): 1, np.dtype("u8"): -1}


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
        self._landings = threading.local()

    @property
    def shared_bytes(self) -> int:
        """How much input makes a good batch if all the CPU's threads share each launch, and it takes little work."""
        return min(max(self.threads, 4), 32) << 22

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
        """Like `map`, on every card. Device arrays go in and out only as arguments and results, in tuples and lists.

        Those of `shared` are copied to a card only once, even if batches hold them too.
        """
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
    def buffer_bytes(self, wanted: int | None, rest: int = sys.maxsize) -> int:
        """Return how much device memory one long-lived buffer may take. `rest` is the most that all else needs."""

    @abstractmethod
    def wait(self) -> None:
        """Wait for this thread's launches to end."""

    def prepare_sorts(self) -> None:
        """Have another thread load CuPy's sorting kernels, which would hold up the first batch."""
        self.host_pool.submit(lambda: self.zeros(2, np.int64).sort())

    def fit_batches(self) -> None:
        """Make the batches smaller if what is loaded, such as an index, has left too little room for them."""
        if self.batch_memory < sys.maxsize and (room := self.buffer_bytes(sys.maxsize) // 3) < self.batch_memory:
            self.batch_bytes = max(1 << 20, self.batch_bytes * room // self.batch_memory)
            self.batch_memory = room

    def to_device(self, array: NDArray[Any]) -> NDArray[Any]:
        return self.xp.asarray(array)

    def fill(self, target: Bytes, read: Callable[[Bytes, int], None]) -> None:
        """Fill device memory on several threads, each of which calls `read(piece, start)` to fill a host array."""
        if isinstance(target, np.ndarray):
            starts = range(0, len(target), _FILL_BYTES)
            list(self.host_pool.map(lambda start: read(target[start : start + _FILL_BYTES], start), starts))
        else:
            from pygpu.runtime.backends.cuda_copies import fill_in_pieces

            fill_in_pieces(target, read, self.threads, self.host_buffer)

    def empty(self, count: int, element: DTypeLike) -> NDArray[Any]:
        return self.xp.empty(count, element)

    def zeros(self, count: int, element: DTypeLike) -> NDArray[Any]:
        return self.xp.zeros(count, element)

    def table(self, kind: type[Table], rows: int) -> Table:
        """Allocate a named tuple of columns, uninitialised."""
        return kind(*(self.empty(rows, element_type(column) or np.int64) for column in fields(kind).values()))

    def full(self, count: int, value: int, element: DTypeLike) -> NDArray[Any]:
        width = np.dtype(element).itemsize
        words = self.empty(-(-count * width // 8), np.int64)
        scans.fill_words(self, len(words), np.full(8 // width, value, element).view(np.int64)[0], 0, words)
        return words.view(element)[:count]

    def arange(self, count: int, first: int = 0, step: int = 1) -> Int64s:
        numbers = self.empty(count, np.int64)
        scans.fill_words(self, count, first, step, numbers)
        return numbers

    def cast(self, array: NDArray[Any], element: DTypeLike) -> NDArray[Any]:
        """Copy integers into another integer type."""
        copy = self.empty(len(array), element)
        scans.convert(self, len(array), self._integers(array), self._integers(copy))
        return copy

    def take(self, array: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        """Return array[rows]. Every row must be from 0 up to the array's length: nothing checks that."""
        taken = self.empty(len(rows), array.dtype)
        scans.gather(self, len(rows), self._integers(array), self._integers(rows), self._integers(taken))
        return taken

    def put(self, array: NDArray[Any], rows: NDArray[Any], values: NDArray[Any]) -> None:
        """Do array[rows] = values, on the terms of `take`. The array is contiguous, and no row is there twice."""
        if len(rows) != len(values) or not array.flags.c_contiguous:
            raise ValueError("put takes a contiguous array, and a value for each row")
        scans.scatter(self, len(rows), self._integers(values), self._integers(rows), self._integers(array))

    def assign(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        """Copy into an array of the same type and length."""
        if len(source) == len(target) == 1:  # for which CuPy's `target[:] = source` would compile a kernel
            target[0] = source[0]
        elif len(source) or len(target):
            target[:] = source

    def join(self, arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Copy arrays of one type into a new one, end to end."""
        joined, end = self.empty(sum(map(len, arrays)), arrays[0].dtype), 0
        for array in arrays:
            if array.dtype != joined.dtype:
                raise TypeError(f"cannot join {array.dtype} to {joined.dtype}")
            self.assign(joined[end : end + len(array)], array)
            end += len(array)
        return joined

    def copy(self, array: NDArray[Any]) -> NDArray[Any]:
        return self.join([array])

    def value(self, array: NDArray[Any], index: int) -> int:
        """Wait for one element. A negative index counts from the end."""
        index = range(len(array))[index]
        return int(self._glance(array[index : index + 1])[0])

    def prefix_sums(self, sizes: NDArray[Any]) -> Int64s:
        """Return where each item starts, from 0, and then the total. It does not wait for them."""
        parts, step = self._parts(len(sizes))
        values, sums, starts = self._integers(sizes), self.empty(parts, np.int64), self.empty(len(sizes) + 1, np.int64)
        scans.sum_parts(self, parts - 1, values, step, sums)
        scans.scan_parts(self, parts, values, len(sizes), step, sums, starts)
        return starts

    def offsets(self, sizes: NDArray[Any]) -> tuple[Int64s, int]:
        """Return the `prefix_sums`, and their total."""
        starts = self.prefix_sums(sizes)
        return starts, self.value(starts, -1)

    def order(self, keys: Int64s) -> Int64s:
        """Return the indices that sort the keys, with equal keys in their given order."""
        with self.timed("sorts"):
            if isinstance(keys, np.ndarray):
                return np.argsort(keys, kind="stable")
            # cupy.argsort does the same, with a copy for which it compiles a kernel.
            copy, order = self.copy(keys), self.empty(len(keys), np.int64)
            if len(keys):
                self.xp.cuda.thrust.argsort(keys.dtype, self.address(order), self.address(copy), 0, keys.shape)
            return order

    def where(self, flags: NDArray[Any]) -> Int64s:
        """Return the indices of the elements that are not zero."""
        return self._listed(len(flags), *self._marks(flags, 0, False))

    def find(self, array: NDArray[Any], value: int) -> Int64s:
        """Return the indices of the elements that have this value."""
        return self._listed(len(array), *self._marks(array, value, True))

    def count(self, flags: NDArray[Any]) -> int:
        """Count the elements that are not zero."""
        return self._marks(flags, 0, False)[2]

    def tally(self, values: NDArray[Any], kinds: int) -> Int64s:
        """Count, on the host, how often each of 0 to kinds - 1 occurs. No other value may."""
        counts = self.zeros(kinds, np.int64)
        scans.count_values(self, -(-len(values) // TILE), self._integers(values), len(values), counts)
        return self.to_host(counts)

    def _marks(self, array: NDArray[Any], value: int, equal: bool) -> tuple[Int64s, Int64s, int]:
        """Return a bit for each element, how many are set in each part, and how many in all."""
        parts, step = self._parts(len(array))
        marks, counts = self.empty(-(-len(array) // TILE), np.int64), self.empty(parts, np.int64)
        if not len(array):
            return marks, counts, 0
        scans.mark_parts(self, parts, self._integers(array), len(array), step, value, equal, marks, counts)
        return marks, counts, int(self._glance(counts).sum())

    def _listed(self, size: int, marks: Int64s, counts: Int64s, total: int) -> Int64s:
        places = self.empty(total, np.int64)
        if total:
            scans.list_marks(self, len(counts), marks, len(marks), self._parts(size)[1], counts, places)
        return places

    def _parts(self, size: int) -> tuple[int, int]:
        """Divide a scan among a GPU's warps or the CPU's threads. Return the number of parts, and the size of each."""
        warps = min(self.stream_threads // WARP, _MOST_PARTS)
        most, least = (warps, _LEAST_FOR_A_WARP) if warps else (min(self.threads, _MOST_PARTS), _LEAST_FOR_A_THREAD)
        step = max(1, -(-size // (most * least))) * least
        return max(1, -(-size // step)), step

    def _integers(self, array: NDArray[Any]) -> Integers:
        if array.ndim != 1:
            raise TypeError(f"an array step takes a flat array, not one of shape {array.shape}")
        data = self.xp.ascontiguousarray(array).view(np.uint8) if len(array) else self.empty(0, np.uint8)
        return Integers(data, array.itemsize, _MASKS[array.dtype])

    def _glance(self, array: NDArray[Any]) -> NDArray[Any]:
        """Copy a few elements to this thread's own `host_buffer`, where they stay until its next call."""
        if not hasattr(self._landings, "buffer"):
            self._landings.buffer = self.host_buffer(8 * _MOST_PARTS)
        landed = self._landings.buffer[: array.nbytes].view(array.dtype)
        self.copy_out(landed, array)
        return landed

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
