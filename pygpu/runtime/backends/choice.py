"""Choose a back end."""

import importlib.metadata
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Literal, get_args

from pygpu.errors import DeviceError, UsageError, check_choice, check_range
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.backends.driver import CUDA_OUT_OF_MEMORY, wake_driver
from pygpu.runtime.cache.folder import cache_folder, is_writable

Device = Literal["auto", "cpu", "cuda"]
MOST_GPUS, MOST_THREADS = 16, 4096
logger = logging.getLogger(__name__)


def default_threads() -> int:
    """Count the cores that this process may use, which under SLURM are not all the node's."""
    return len(os.sched_getaffinity(0))


def host_threads(wanted: int | None) -> int:
    check_range("threads", wanted, 1, MOST_THREADS)
    return wanted or default_threads()


def _cuda() -> ModuleType:
    # CuPy compiles kernels too, under keys of its own, into files that only their owner can read.
    # Its import fails unless the folder exists.
    folder = cache_folder() / f"cupy-{os.getuid()}"
    if is_writable(folder):
        os.environ["CUPY_CACHE_DIR"] = str(folder)
    else:
        os.environ.update(CUPY_CACHE_DIR="/", CUPY_CACHE_IN_MEMORY="1")
    try:
        importlib.metadata.version("numba-cuda")  # which is imported only to compile
        wake_driver()
        return importlib.import_module("pygpu.runtime.backends.cuda")
    except ImportError as error:
        raise DeviceError(
            f"the GPU packages do not load ({error}); in pygpu's clone, run pip install '.[cuda13]' (or cuda12)"
        ) from error


def describe_gpus() -> list[tuple[str, str]]:
    """Return (subject, finding) for the driver and for each card."""
    try:
        return _cuda().describe()
    except DeviceError as error:
        return [("driver", "not reached"), ("GPUs", f"none usable: {error}")]


def _choose(device: Device, threads: int, gpus: int) -> Backend:
    if device != "cpu":
        try:
            return _cuda().CudaBackend(threads, cards=range(gpus))
        except DeviceError as error:
            if gpus > 1:
                raise DeviceError(f"cannot use {gpus} GPUs: {error}. Run `pygpu doctor`, or lower --gpus") from error
            if device == "cuda":
                raise DeviceError(f"no usable GPU: {error}. Run `pygpu doctor`, or use --device cpu") from error
            logger.info("no usable GPU: %s", error)
    return CpuBackend(threads)


def check_device(device: Device, threads: int | None, gpus: int) -> None:
    check_choice("device", device, get_args(Device))
    check_range("threads", threads, 1, MOST_THREADS)
    check_range("gpus", gpus, 1, MOST_GPUS)
    if device == "cpu" and gpus > 1:
        raise UsageError("--gpus and --device cpu exclude each other")


@contextmanager
def open_backend(device: Device, threads: int | None, gpus: int = 1) -> Iterator[Backend]:
    """Log the choice and, when debugging, where the time went."""
    check_device(device, threads, gpus)
    try:
        backend = _choose(device, host_threads(threads), gpus)
        logger.info("device: %s", backend.description)
        if logger.isEnabledFor(logging.DEBUG):
            backend.seconds = defaultdict(float)
        yield backend
    except RuntimeError as error:  # CuPy raises MemoryError for arrays, but not for its streams and its own kernels
        if getattr(error, "status", None) != CUDA_OUT_OF_MEMORY:
            raise
        raise MemoryError(f"the card is full: {error}") from error
    for stage, seconds in sorted((backend.seconds or {}).items(), key=lambda entry: -entry[1]):
        logger.debug("%8.3f s  %s", seconds, stage)
