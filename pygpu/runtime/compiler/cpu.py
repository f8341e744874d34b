"""Compile kernels for the CPU."""

from typing import Any

import numba

from pygpu.runtime.compiler.entry import COMPILER_OPTIONS, entry_point
from pygpu.runtime.compiler.simd import SimdType
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH
from pygpu.runtime.kernels import Kernel, MachineCode

item_function: Any  # bound by entry_point
unpack: Any


def _loop(first: int, last: int, words: tuple[int, ...]) -> None:
    arguments = unpack(words)  # noqa: F821
    for item in range(first, last):
        item_function(item, *arguments)  # noqa: F821


def compile_object(kernel: Kernel[Any]) -> MachineCode:
    """Compile for the processor that Numba is set to, by default this one."""
    entry, words = entry_point(kernel, _loop, SimdType(CPU_SIMD_WIDTH))
    compiled = numba.njit((numba.int64, numba.int64, words), **COMPILER_OPTIONS)(entry)
    (result,) = compiled.overloads.values()
    return MachineCode(result.fndesc.llvm_func_name, result.library._get_compiled_object())
