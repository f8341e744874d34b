"""Where compiled kernels are kept between runs."""

import functools
import hashlib
import logging
import os
import tempfile
from pathlib import Path

logger = logging.getLogger(__name__)


@functools.cache
def source_digest() -> str:
    """Hash the whole package: Numba alone would not notice an edit to a function that a kernel calls."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def kernel_folder() -> Path | None:
    """Return the cache folder for this version of the code, or None if it cannot be written."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pygpu")  # noqa: PTH111 (no home)
    folder = Path(os.environ.get("PYGPU_CACHE_DIR") or shared, source_digest())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        logger.warning(
            "cannot write the kernel cache %s (%s), so kernels are compiled on every run; "
            "set PYGPU_CACHE_DIR to a folder that you can write",
            folder,
            error.strerror,
        )
        return None
    return folder


def direct_compilers() -> bool:
    """Point Numba and CuPy at the cache, and say whether there is one."""
    folder = kernel_folder()
    if folder is None:
        os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    else:
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
        os.environ["CUPY_CACHE_DIR"] = str(folder / "cupy")
    return folder is not None
