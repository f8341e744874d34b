"""Send large arrays to a card, from ordinary host memory or a file. One thread cannot read at the speed of the bus."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from math import isqrt
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.kernels import Bytes

PIECE, MOST_THREADS = 4 << 20, 8
WORTH_THREADS = 2 * PIECE  # bytes


def fill_in_pieces(device: Any, read: Callable[[Bytes, int], None], threads: int, pin: Callable[[int], Bytes]) -> None:
    """Fill a card's bytes with `read(piece, start)`. A thread reads into one pinned buffer while it sends another."""
    starts = range(0, len(device), PIECE)
    # The threads share the pieces, but pin their buffers in turn, which takes as long as reading three pieces.
    left, threads = iter(starts), max(1, min(threads, MOST_THREADS, isqrt(len(starts) // 3)))
    cupy.cuda.get_current_stream().synchronize()  # its kernels may still use what the pool has just given out

    def send(thread: int) -> None:
        with device.device:
            slots = [(pin(PIECE), cupy.cuda.Stream(non_blocking=True)) for _ in range(2)]
            try:
                for start, (buffer, stream) in zip(left, cycle(slots)):
                    piece = buffer[: len(device) - start]
                    stream.synchronize()
                    read(piece, start)
                    device[start : start + PIECE].set(piece, stream)
            finally:
                for _, stream in slots:
                    stream.synchronize()

    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(send, range(threads)))
        finally:
            deque(left, 0)  # after an error or Ctrl-C, this leaves the threads nothing more to do


def send_in_pieces(device: Any, host: NDArray[Any], threads: int, pin: Callable[[int], Bytes]) -> None:
    data = np.ascontiguousarray(host).view(np.uint8)
    fill_in_pieces(device.view(np.uint8), lambda piece, at: np.copyto(piece, data[at : at + len(piece)]), threads, pin)
