"""`python -m pygpu.precompile` puts the kernels into this installation, as an image needs, with no card. Private."""

import importlib
import importlib.util
import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pygpu
from pygpu.runtime.backends.choice import default_threads
from pygpu.runtime.cache import cpu_code, cuda_code
from pygpu.runtime.cache.cuda_code import Target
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


def _named(name: str) -> Kernel[Any]:
    (kernel,) = (kernel for kernel in all_kernels() if kernel.name == name)
    return kernel


def _compile_for_cpu(name: str) -> None:
    kernel = _named(name)
    write_code(cpu_code.bundled_path(kernel), compile_object(kernel))


def _compile_for_cards(name: str) -> None:
    cuda_code.bundle(_named(name), _targets())


def _targets() -> list[Target]:
    """Return none unless a GPU's compiler is installed."""
    if not importlib.util.find_spec("numba_cuda"):
        return []
    from cuda.bindings import nvjitlink

    return cuda_code.bundled_targets(nvjitlink.version()[0])


def main() -> None:
    kernels, targets = all_kernels(), _targets()
    for_cpu = [one.name for one in kernels if one.only != "cuda" and not read_code(cpu_code.bundled_path(one))]
    for_cards = [
        one.name
        for one in kernels
        if one.only != "cpu" and not all(read_code(cuda_code.bundled_path(one, target)) for target in targets)
    ]
    os.environ.update(NUMBA_CPU_NAME=cpu_code.PORTABLE_CPU, NUMBA_CPU_FEATURES="")  # read as each process starts
    processes = min(default_threads(), MOST_PROCESSES)
    for compile_one, names, processors in (
        (_compile_for_cpu, for_cpu, cpu_code.PORTABLE_CPU),
        (_compile_for_cards, for_cards, ", ".join(target.name for target in targets) or "no GPU"),
    ):
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(compile_one, names, chunksize=4))
        print(f"compiled {len(names)} kernels for {processors}")


if __name__ == "__main__":
    main()
