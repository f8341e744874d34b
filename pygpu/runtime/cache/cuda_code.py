"""A kernel's code for a kind of card: from the cache, or compiled. An empty cache is filled by several processes."""

import atexit
import functools
import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from pygpu.runtime.cache.files import cached, is_writable, kernel_folder
from pygpu.runtime.kernels import KERNELS, Kernel, MachineCode

FEWEST_HELPERS, MOST_HELPERS = 3, 8  # each takes 400 MB, and compiles the shared functions again


class Target(NamedTuple):
    release: int  # of CUDA
    major: int
    minor: int
    dpx: int

    @property
    def name(self) -> str:
        return f"cuda{self.release}-sm_{self.major}{self.minor}{'-dpx' * self.dpx}"


def machine_code(kernel: Kernel[Any], target: Target, threads: int = 1) -> MachineCode:
    def build() -> MachineCode:
        _compile_ahead(target, min(threads - 1, MOST_HELPERS) * kernel.is_cached)
        from pygpu.runtime.compiler.cuda import assemble, compile_to_ptx

        capability = target.major, target.minor
        return assemble(compile_to_ptx(kernel, capability, bool(target.dpx)), capability)

    return cached(target.name, kernel.file_name, build) if kernel.is_cached else build()


@functools.cache
def _compile_ahead(target: Target, helpers: int) -> None:
    """Start on every kernel that has been imported. Nothing waits for them: the run compiles what it finds missing."""
    if helpers >= FEWEST_HELPERS and is_writable(kernel_folder()):
        modules = {kernel.function.__module__ for kernel in KERNELS if kernel.is_ours}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, (helpers, *target)), *sorted(modules)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        atexit.register(_stop, process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _compile(target: Target, number: int) -> None:
    machine_code(KERNELS[number], target)


def _help(helpers: int, target: Target, modules: list[str]) -> None:
    for module in "pygpu.runtime.compiler.cuda", *modules:
        importlib.import_module(module)
    numbers = [number for number, kernel in enumerate(KERNELS) if kernel.only != "cpu"]
    with multiprocessing.get_context("fork").Pool(helpers) as pool:
        pool.map(functools.partial(_compile, target), numbers, chunksize=1)


if __name__ == "__main__":
    _help(int(sys.argv[1]), Target(*map(int, sys.argv[2:6])), sys.argv[6:])
