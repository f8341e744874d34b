"""`python -m pygpu.precompile` puts the CPU's kernels into this installation, as an image needs. Private."""

import importlib
import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pygpu
from pygpu.runtime.backends.choice import default_threads
from pygpu.runtime.cache.cpu_code import PORTABLE_CPU, bundled_path
from pygpu.runtime.cache.files import read_code, write_code
from pygpu.runtime.compiler.cpu import compile_object
from pygpu.runtime.kernels import KERNELS, Kernel

MOST_PROCESSES = 8  # each compiles the shared functions again
_WITHOUT_KERNELS = "pygpu.__main__", "pygpu.cli", "pygpu.runtime.backends.cuda", "pygpu.runtime.compiler"


def all_kernels() -> list[Kernel[Any]]:
    for module in pkgutil.walk_packages(pygpu.__path__, "pygpu."):
        if not module.name.startswith(_WITHOUT_KERNELS):
            importlib.import_module(module.name)
    return sorted((kernel for kernel in KERNELS if kernel.is_ours), key=lambda kernel: kernel.name)


def _compile(name: str) -> None:
    (kernel,) = (kernel for kernel in all_kernels() if kernel.name == name)
    write_code(bundled_path(kernel), compile_object(kernel))


def main() -> None:
    names = [kernel.name for kernel in all_kernels() if kernel.only != "cuda" and not read_code(bundled_path(kernel))]
    os.environ.update(NUMBA_CPU_NAME=PORTABLE_CPU, NUMBA_CPU_FEATURES="")  # Numba reads these as each process starts
    processes = min(default_threads(), MOST_PROCESSES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_compile, names, chunksize=4))
    print(f"compiled {len(names)} kernels for {PORTABLE_CPU}")


if __name__ == "__main__":
    main()
