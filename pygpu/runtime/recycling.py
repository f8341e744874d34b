"""Reuse large arrays on the CPU, as CuPy's pool does on a GPU.

The C library gives a large block back to the system, and NumPy holds the GIL meanwhile. The next one is then paged in
anew. Without huge pages, both take longer than inflating into the block on many threads.
"""

import weakref
from collections import deque

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes

_MOST_IDLE = 4


class Recycler:
    """Gives arrays of one size. An array's memory is used again once it and all its views are gone."""

    def __init__(self, backend: Backend, size: int) -> None:
        self._backend, self._size = backend, size
        self._idle: deque[Bytes] = deque(maxlen=_MOST_IDLE)

    def empty(self) -> Bytes:
        """Only one thread may call it. Any may let an array go."""
        if self._backend.name != "cpu":
            return self._backend.empty(self._size, np.uint8)
        block = self._idle.pop() if self._idle else self._backend.empty(self._size, np.uint8)
        array = np.frombuffer(block.data, np.uint8)  # its views refer to it, and not to the block
        weakref.finalize(array, self._idle.append, block)
        return array
