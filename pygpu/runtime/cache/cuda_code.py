"""A kernel's code for a kind of card: from the installation, from the cache, or compiled by several processes."""

import atexit
import functools
import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pygpu.runtime.cache.files import bundled_folder, cached, kernel_folder, read_code, write_code
from pygpu.runtime.cache.folder import is_writable
from pygpu.runtime.device.simd import DPX_CAPABILITY
from pygpu.runtime.kernels import KERNELS, Kernel, MachineCode

FEWEST_HELPERS, MOST_HELPERS = 3, 8  # each takes 400 MB, and compiles the shared functions again
OLDEST_CAPABILITY = {12: (7, 0), 13: (7, 5)}  # by CUDA release
BUNDLED_CAPABILITIES = (7, 0), (7, 5), (8, 0), (9, 0), (10, 0), (12, 0)  # V100, T4, A100, H100, B200, RTX Blackwell
_ALSO_RUNS = {(8, 6): (8, 0), (8, 9): (8, 0), (10, 3): (10, 0), (12, 1): (12, 0)}  # by binary compatibility


class Target(NamedTuple):
    release: int  # of CUDA
    major: int
    minor: int
    dpx: int

    @property
    def capability(self) -> tuple[int, int]:
        return self.major, self.minor

    @property
    def name(self) -> str:
        return f"cuda{self.release}-sm_{self.major}{self.minor}{'-dpx' * self.dpx}"


def bundled_targets(release: int) -> list[Target]:
    usable = (capability for capability in BUNDLED_CAPABILITIES if capability >= OLDEST_CAPABILITY[release])
    return [Target(release, *capability, int(capability >= DPX_CAPABILITY)) for capability in usable]


def bundled_path(kernel: Kernel[Any], target: Target) -> Path:
    major, minor = _ALSO_RUNS.get(target.capability, target.capability)
    return bundled_folder() / target._replace(major=major, minor=minor).name / kernel.file_name


def bundle(kernel: Kernel[Any], targets: Sequence[Target]) -> None:
    """Put a kernel into the installation. The oldest card's PTX serves the later ones: once with DPX, once without."""
    from pygpu.runtime.compiler.cuda import assemble, compile_to_ptx

    ptx: dict[int, str] = {}
    for target in sorted(targets):
        if target.dpx not in ptx:
            ptx[target.dpx] = compile_to_ptx(kernel, target.capability, bool(target.dpx))
        write_code(bundled_path(kernel, target), assemble(ptx[target.dpx], target.capability))


def machine_code(kernel: Kernel[Any], target: Target, threads: int = 1) -> MachineCode:
    def build() -> MachineCode:
        _compile_ahead(target, min(threads - 1, MOST_HELPERS) * kernel.is_cached)
        from pygpu.runtime.compiler.cuda import assemble, compile_to_ptx

        return assemble(compile_to_ptx(kernel, target.capability, bool(target.dpx)), target.capability)

    if not kernel.is_cached:
        return build()
    return read_code(bundled_path(kernel, target)) or cached(target.name, kernel.file_name, build)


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
    import multiprocessing  # which no run itself needs

    for module in "pygpu.runtime.compiler.cuda", *modules:
        importlib.import_module(module)
    numbers = [number for number, kernel in enumerate(KERNELS) if kernel.only != "cpu"]
    with multiprocessing.get_context("fork").Pool(helpers) as pool:
        pool.map(functools.partial(_compile, target), numbers, chunksize=1)


if __name__ == "__main__":
    _help(int(sys.argv[1]), Target(*map(int, sys.argv[2:6])), sys.argv[6:])
