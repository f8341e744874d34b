"""Compile kernels for NVIDIA cards. This needs numba-cuda, but no card until a kernel is loaded."""

import functools
from typing import Any

import numba
import numba_cuda  # noqa: F401 (without it, `numba.cuda` is the outdated copy inside Numba)
from numba import cuda

from pygpu.runtime.cache import direct_compilers
from pygpu.runtime.kernels import Kernel
from pygpu.runtime.lanes import Lanes

DPX_CAPABILITY = (9, 0)

item_function: Any  # bound by Kernel.entry
unpack: Any


def _thread(count: int, words: tuple[int, ...]) -> None:
    item = cuda.grid(1)
    if item < count:
        item_function(item, *unpack(words))  # noqa: F821


@functools.cache
def compile_for_device(kernel: Kernel[Any], dpx: bool) -> Any:
    cache = direct_compilers()
    numba.config.reload_config()
    entry, words = kernel.entry(_thread, Lanes(2, dpx))
    return cuda.jit((numba.int64, words), cache=cache)(entry)


def compile_to_ptx(kernel: Kernel[Any], capability: tuple[int, int]) -> str:
    entry, words = kernel.entry(_thread, Lanes(2, capability >= DPX_CAPABILITY))
    return cuda.compile_ptx(entry, (numba.int64, words), cc=capability)[0]
