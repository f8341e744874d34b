"""Read, allocate and free parts of a file, on any thread.

The last two are Linux's fallocate. A file system may refuse that, and then nothing changes.
"""

import ctypes
import os

from pygpu.runtime.kernels import Bytes

_KEEP_SIZE, _PUNCH_HOLE = 1, 2
_fallocate = ctypes.CDLL(None).fallocate  # os.posix_fallocate has no flags, and where it is refused it writes zeros
_fallocate.argtypes = ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64


def read(file: int, start: int, target: Bytes) -> bool:
    """Fill the target. Say whether the file had enough bytes."""
    while len(target) and (size := os.preadv(file, [target.data], start)):
        start, target = start + size, target[size:]
    return not len(target)


def allocate(file: int, start: int, size: int) -> None:
    """Bytes that have their place on the disk are quicker to write."""
    _fallocate(file, _KEEP_SIZE, start, size)


def free(file: int, start: int, size: int) -> None:
    """The bytes then read as zeros."""
    _fallocate(file, _KEEP_SIZE | _PUNCH_HOLE, start, size)
