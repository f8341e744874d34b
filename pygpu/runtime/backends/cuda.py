"""The GPU back end. CuPy owns the memory, and each host thread launches on its current stream."""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from pygpu.errors import DeviceError
from pygpu.runtime.backends.base import Backend, Item, Result, Shared, Streams
from pygpu.runtime.backends.cuda_copies import WORTH_THREADS, send_in_pieces
from pygpu.runtime.backends.cuda_workers import Workers
from pygpu.runtime.backends.driver import CUDA_OUT_OF_MEMORY, yield_while_waiting
from pygpu.runtime.backends.no_gpu import explain_no_card
from pygpu.runtime.cache.cuda_code import OLDEST_CAPABILITY, Target, machine_code
from pygpu.runtime.device.simd import DPX_CAPABILITY
from pygpu.runtime.kernels import Bytes, Kernel

RELEASE = cupy.cuda.driver.get_build_version() // 1000  # of CUDA
BATCHES_IN_MEMORY = 8  # three are in the works; the rest is for an index, the sort buffer and batches that wait
DEVICE_BYTES_PER_BATCH_BYTE = 32
LARGEST_BATCH_BYTES = 256 << 20
_BUSY_THREADS = 1024  # of a multiprocessor, at 64 registers each

_loading = threading.Lock()


def _version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def _cards() -> list[dict[str, Any]]:
    try:
        return [cupy.cuda.runtime.getDeviceProperties(card) for card in range(cupy.cuda.runtime.getDeviceCount())]
    except RuntimeError as error:
        raise DeviceError(f"{explain_no_card(cupy.cuda.runtime.driverGetVersion(), RELEASE)} ({error})") from error


def _describe(card: dict[str, Any]) -> str:
    memory = card["totalGlobalMem"] / 2**30
    return f"{card['name'].decode()}, {memory:.0f} GiB, compute capability {card['major']}.{card['minor']}"


def describe() -> list[tuple[str, str]]:
    cards = [(f"GPU {number}", _describe(card)) for number, card in enumerate(_cards())]
    driver, runtime = map(_version, (cupy.cuda.runtime.driverGetVersion(), cupy.cuda.runtime.runtimeGetVersion()))
    return [("driver", f"supports CUDA {driver}; the runtime is {runtime}"), *cards]


@functools.cache
def _loaded(kernel: Kernel[Any], target: Target, card: int, threads: int) -> Any:
    """`card` is the calling thread's."""
    code = machine_code(kernel, target, threads)
    module = cupy.cuda.Module()
    module.load(code.binary)
    return module.get_function(code.symbol)


def _free_bytes() -> int:
    """Of the calling thread's card, and within CUPY_GPU_MEMORY_LIMIT."""
    pool, free = cupy.get_default_memory_pool(), cupy.cuda.runtime.memGetInfo()[0]
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free


def _open(number: int, card: dict[str, Any]) -> int:
    """Return the card's free memory."""
    if (card["major"], card["minor"]) < OLDEST_CAPABILITY[RELEASE]:
        raise DeviceError(f"{_describe(card)} is too old: CUDA 12 needs 7.0, and CUDA 13 needs 7.5")
    try:
        with cupy.cuda.Device(number):
            yield_while_waiting(number)
            return _free_bytes()
    except RuntimeError as error:
        raise DeviceError(f"CUDA cannot open {_describe(card)} ({error})") from error


class CudaBackend(Backend):
    name = "cuda"
    xp = cupy

    def __init__(self, threads: int, dpx: bool = True, cards: Sequence[int] = (0,)) -> None:
        """All work is on card 0, but what is given to `share`. `dpx=False` takes the path of older cards on any."""
        super().__init__(threads)
        self.spare_threads = threads
        visible = _cards()
        if max(cards) >= len(visible):
            raise DeviceError(f"{len(cards)} GPUs are wanted, and CUDA shows {len(visible)}")
        free = min(_open(number, visible[number]) for number in cards)
        capabilities = {number: (visible[number]["major"], visible[number]["minor"]) for number in cards}
        self._targets = {
            number: Target(RELEASE, *capability, int(dpx and capability >= DPX_CAPABILITY))
            for number, capability in capabilities.items()
        }
        self._workers, self._alone = Workers(cards), len(cards) == 1
        self.dpx = bool(self._targets[0].dpx)
        names = " + ".join(visible[number]["name"].decode() for number in cards)
        self.description = f"{names}, {'with' if self.dpx else 'without'} DPX, {threads} host threads"
        self.stream_threads = _BUSY_THREADS * max(visible[number]["multiProcessorCount"] for number in cards)
        self.batch_memory = free // BATCHES_IN_MEMORY
        share = max(1 << 20, self.batch_memory // DEVICE_BYTES_PER_BATCH_BYTE)
        # All the cards' batches wait on the first.
        self.batch_bytes = min(LARGEST_BATCH_BYTES, share, 2 * share // len(cards))
        self.deflate_bytes = min(512 << 20, 2 * share)

    def launch(self, kernel: Kernel[Any], count: int, words: tuple[int, ...]) -> None:
        """A kernel's code and stacks take memory from the driver, which the pool may be holding idle."""
        for _ in range(2):
            try:
                return self._launch(kernel, count, words)
            except cupy.cuda.driver.CUDADriverError as error:
                if error.status != CUDA_OUT_OF_MEMORY:
                    raise
                cupy.get_default_memory_pool().free_all_blocks()
        raise MemoryError(f"the card has no room for the kernel {kernel.name}")

    def _launch(self, kernel: Kernel[Any], count: int, words: tuple[int, ...]) -> None:
        card = cupy.cuda.runtime.getDevice()
        with _loading:
            compiled = _loaded(kernel, self._targets[card], card, self.threads)
        items = kernel.width // kernel.subwarp
        with self.timed(kernel.name):
            compiled((-(-count // items),), (kernel.subwarp, items), (int(count), *words))

    def share(
        self, function: Callable[[Shared, Item], Result], shared: Shared, batches: Iterable[Item]
    ) -> Iterator[Result]:
        if self._alone and self.seconds is not None:  # kernels that run side by side would blur each other's times
            return super().share(function, shared, batches)
        return self._workers.share(function, shared, batches)

    def streams(self, function: Callable[[Shared, Item], Result], shared: Shared) -> AbstractContextManager[Streams]:
        return self._workers.streams(function, shared)

    def map(self, function: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        return (function(batch) for batch in batches)

    def address(self, array: Any) -> int:
        return array.data.ptr

    def empty(self, count: int, element: DTypeLike) -> NDArray[Any]:
        """Bytes are allocated in whole words, since `load_bytes` reads the word that holds the last."""
        if count % 8 and np.dtype(element).itemsize == 1:
            return super().empty(count + -count % 8, element)[:count]
        return super().empty(count, element)

    def host_buffer(self, size: int) -> Bytes:
        try:
            return np.frombuffer(cupy.cuda.alloc_pinned_memory(size), np.uint8, size)
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise MemoryError(f"cannot pin {size:,} bytes of host memory: {error}") from error

    def to_device(self, array: NDArray[Any]) -> NDArray[Any]:
        copy = self.empty(len(array), array.dtype)  # cupy.asarray would first pin as much host memory
        if array.nbytes < WORTH_THREADS:
            self.copy_in(copy, array)
        else:
            with self.timed("copies"):
                send_in_pieces(copy, array, self.threads, self.host_buffer)
        return copy

    def copy_in(self, target: Any, source: NDArray[Any]) -> None:
        if len(source):
            with self.timed("copies"):
                target.set(source)
                self.wait()

    def copy_out(self, target: NDArray[Any], source: Any) -> None:
        with self.timed("copies"):
            source.get(out=target)

    def to_host(self, array: Any) -> NDArray[Any]:
        self.wait()  # a copy to ordinary memory would wait inside the driver, and hold up other threads' copies
        return array.get()

    def buffer_bytes(self, wanted: int | None, rest: int = sys.maxsize) -> int:
        cupy.get_default_memory_pool().free_all_blocks()
        free = _free_bytes()
        return min(wanted, free // 2) if wanted else max(free // 3, free - rest)

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()
