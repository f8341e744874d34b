"""Keep each kernel's machine code between runs.

Numba's own cache does not suit containers and clusters: it needs a folder that it can write even to read, trusts file
times, which image layers round, and updates an index that concurrent tasks can damage. Here a kernel is one file, which
appears whole by a rename and carries a checksum. Tasks that compile the same kernel at once write the same thing.
"""

import functools
import hashlib
import importlib.metadata
import logging
import os
import tempfile
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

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


def cache_folder() -> Path:
    # A user with no home keeps the "~", which must not become a folder among the results.
    shared = Path("/", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pygpu")  # noqa: PTH111
    return Path(os.environ.get("PYGPU_CACHE_DIR") or shared)


def kernel_folder() -> Path:
    return cache_folder() / compiler_digest()


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")


def read_whole(path: Path) -> bytes:
    """Return nothing for a file that is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return b""
    return stored[4:] if stored[:4] == _checksum(stored[4:]) else b""


def write_whole(path: Path, body: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_checksum(body) + body)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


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
