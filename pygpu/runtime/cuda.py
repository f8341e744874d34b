"""The GPU back end. CuPy owns the memory, and one host thread launches everything on the default stream."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from pygpu.errors import DeviceError
from pygpu.runtime.backend import Backend, Item, Result
from pygpu.runtime.cache import MachineCode, cached
from pygpu.runtime.kernels import Bytes, Kernel
from pygpu.runtime.lanes import DPX_CAPABILITY
from pygpu.runtime.no_gpu import explain_no_card

RELEASE = cupy.cuda.driver.get_build_version() // 1000  # of CUDA
OLDEST_CAPABILITY = {12: (7, 0), 13: (7, 5)}  # by CUDA release
DEVICE_BYTES_PER_BATCH_BYTE = 256  # room for a batch of repetitive reads, beside the index and the sort buffer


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
def _loaded(kernel: Kernel[Any], capability: tuple[int, int], dpx: bool) -> Any:
    def build() -> MachineCode:
        from pygpu.runtime.cuda_compiler import assemble, compile_to_ptx

        return assemble(compile_to_ptx(kernel, capability, dpx), capability)

    code = cached(f"cuda{RELEASE}-sm_{capability[0]}{capability[1]}{'-dpx' * dpx}", kernel.file_name, build)
    module = cupy.cuda.Module()
    module.load(code.binary)
    return module.get_function(code.symbol)


class CudaBackend(Backend):
    name = "cuda"
    xp = cupy

    def __init__(self, threads: int, dpx: bool = True) -> None:
        """Use the first visible card. `dpx=False` takes the path of older cards on any card."""
        super().__init__(threads)
        self.spare_threads = threads
        card = _cards()[0]
        try:
            free = cupy.cuda.runtime.memGetInfo()[0]
        except RuntimeError as error:
            raise DeviceError(f"CUDA cannot open {_describe(card)} ({error})") from error
        self._capability = capability = card["major"], card["minor"]
        if capability < OLDEST_CAPABILITY[RELEASE]:
            raise DeviceError(f"{_describe(card)} is too old: CUDA 12 needs 7.0, and CUDA 13 needs 7.5")
        self.dpx = dpx and capability >= DPX_CAPABILITY
        self.description = f"{card['name'].decode()}, {'with' if self.dpx else 'without'} DPX, {threads} host threads"
        share = max(1 << 20, free // DEVICE_BYTES_PER_BATCH_BYTE)
        self.batch_bytes = min(128 << 20, share)
        self.deflate_bytes = min(512 << 20, 2 * share)

    def launch(self, kernel: Kernel[Any], count: int, words: tuple[int, ...]) -> None:
        compiled = _loaded(kernel, self._capability, self.dpx)
        with self.timed(kernel.name):
            compiled((-(-count // kernel.width),), (kernel.width,), (int(count), *words))

    def map(self, function: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        return (function(batch) for batch in batches)

    def address(self, array: Any) -> int:
        return array.data.ptr

    def host_buffer(self, size: int) -> Bytes:
        try:
            return np.frombuffer(cupy.cuda.alloc_pinned_memory(size), np.uint8, size)
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise MemoryError(f"cannot pin {size:,} bytes of host memory: {error}") from error

    def to_device(self, array: NDArray[Any]) -> NDArray[Any]:
        copy = self.empty(len(array), array.dtype)  # cupy.asarray would first pin as much host memory
        self.copy_in(copy, array)
        return copy

    def copy_in(self, target: Any, source: NDArray[Any]) -> None:
        if len(source):
            target.set(source)

    def copy_out(self, target: NDArray[Any], source: Any) -> None:
        source.get(out=target)

    def to_host(self, array: Any) -> NDArray[Any]:
        return array.get()

    def buffer_bytes(self, wanted: int | None) -> int:
        cupy.get_default_memory_pool().free_all_blocks()
        free = cupy.cuda.runtime.memGetInfo()[0]
        return min(wanted, free // 2) if wanted else free // 3

    def wait(self) -> None:
        cupy.cuda.runtime.deviceSynchronize()
