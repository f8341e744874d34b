"""Keep each kernel's machine code between runs.

Numba's own cache does not suit containers and clusters: it needs a folder that it can write even to read, trusts file
times, which image layers round, and updates an index that concurrent tasks can damage. Here a kernel is one file, which
appears whole by a rename and carries a checksum. Tasks that compile the same kernel at once write the same thing.
"""

import functools
import hashlib
import importlib.metadata
import logging
from collections.abc import Callable
from pathlib import Path

from pygpu.runtime.cache.folder import cache_folder, read_whole, write_whole
from pygpu.runtime.kernels import MachineCode

PACKAGE = Path(__file__).parents[2]
logger = logging.getLogger(__name__)


@functools.cache
def compiler_digest() -> str:
    """Hash what every kernel depends on: Numba's version, and the intrinsics and the calling convention that we add."""
    digest = hashlib.sha256(" ".join(map(importlib.metadata.version, ("numba", "llvmlite"))).encode())
    for pattern in "kernels.py", "compiler/*.py", "device/*.py":
        for path in sorted((PACKAGE / "runtime").glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def bundled_folder() -> Path:
    """Where `pygpu.precompile` leaves kernels, as part of the installation."""
    return PACKAGE / "__kernels__" / compiler_digest()


def kernel_folder() -> Path:
    return cache_folder() / compiler_digest()


def read_code(path: Path) -> MachineCode | None:
    symbol, _, binary = read_whole(path).partition(b"\n")
    return MachineCode(symbol.decode(), binary) if binary else None


def write_code(path: Path, code: MachineCode) -> None:
    write_whole(path, code.symbol.encode() + b"\n" + code.binary)


@functools.cache
def _warn_once(reason: str | None) -> None:
    logger.warning(
        "cannot write the kernel cache %s (%s), so kernels are compiled on every run; "
        "set PYGPU_CACHE_DIR to a folder that you can write",
        kernel_folder(),
        reason,
    )


def cached(target: str, name: str, build: Callable[[], MachineCode]) -> MachineCode:
    """Return a kernel's code for a kind of processor, and build it if the cache lacks it."""
    path = kernel_folder() / target / name
    if not (code := read_code(path)):
        logger.debug("compiling %s for %s", path.name, target)
        code = build()
        try:
            write_code(path, code)
        except OSError as error:
            _warn_once(error.strerror)
    return code
