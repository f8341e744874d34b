"""A kernel's code for this processor: from the installation, from the cache, or compiled. LLVM's linker loads it."""

import ctypes
import functools
import os
import pickle
import platform
import zlib
from pathlib import Path
from typing import Any

from pygpu.runtime.cache.files import bundled_folder, cached, read_code
from pygpu.runtime.kernels import Kernel, MachineCode

# What an image is compiled for: on x86, any processor with AVX2.
PORTABLE_CPU, PORTABLE_FEATURES = {"x86_64": ("x86-64-v3", "avx2 bmi bmi2 f16c fma lzcnt movbe")}.get(
    platform.machine(), ("generic", "")
)
RETURNED_NONE = -2  # in Numba's calling convention; any other status is an exception


def bundled_path(kernel: Kernel[Any]) -> Path:
    return bundled_folder() / PORTABLE_CPU / kernel.file_name


@functools.cache
def _this_cpu() -> tuple[str, bool]:
    """Name the processor, since a cluster's nodes share one cache, and say whether it runs portable code."""
    from llvmlite import binding as llvm  # slow to load, and a run on a GPU may not need it

    features = llvm.get_host_cpu_features()
    settings = f"{features.flatten()} {os.environ.get('NUMBA_CPU_FEATURES')}"
    name = f"{os.environ.get('NUMBA_CPU_NAME') or llvm.get_host_cpu_name()}-{zlib.crc32(settings.encode()):08x}"
    return name, all(map(features.get, PORTABLE_FEATURES.split()))


def _machine_code(kernel: Kernel[Any]) -> MachineCode:
    def build() -> MachineCode:
        from pygpu.runtime.compiler.cpu import compile_object

        return compile_object(kernel)

    if not kernel.is_cached:
        return build()
    target, portable = _this_cpu()
    bundled = read_code(bundled_path(kernel)) if portable else None
    return bundled or cached(target, kernel.file_name, build)


class _Raised(ctypes.Structure):
    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))


class Loop:
    """Runs a range of a kernel's items, without the GIL."""

    def __init__(self, kernel: Kernel[Any], word_count: int) -> None:
        from llvmlite import binding as llvm

        code = _machine_code(kernel)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)  # owns the code
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code.binary))
        self._engine.finalize_object()
        kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * (2 + word_count))
        self._function = kind(self._engine.get_function_address(code.symbol))

    def __call__(self, first: int, last: int, words: tuple[int, ...]) -> None:
        returned, raised = ctypes.c_void_p(), ctypes.POINTER(_Raised)()
        if self._function(ctypes.byref(returned), ctypes.byref(raised), first, last, *words) not in (0, RETURNED_NONE):
            kind, arguments, _place = pickle.loads(ctypes.string_at(raised.contents.pickled, raised.contents.size))
            raise kind(*arguments)
