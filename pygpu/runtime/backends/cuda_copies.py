"""Send large arrays from ordinary host memory to a card. One thread cannot read them at the speed of the bus."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.kernels import Bytes

_PIECE, _MOST_THREADS = 4 << 20, 8
WORTH_THREADS = 2 * _PIECE  # bytes


def send_in_pieces(device: Any, host: NDArray[Any], threads: int, pin: Callable[[int], Bytes]) -> None:
    """Each thread passes its pieces through a pinned buffer of its own."""
    device, host, threads = (
        device.view(np.uint8),
        np.ascontiguousarray(host).view(np.uint8),
        min(threads, _MOST_THREADS),
    )
    cupy.cuda.get_current_stream().synchronize()  # its kernels may still use what the pool has just given out

    def send(first: int) -> None:
        with device.device, cupy.cuda.Stream(non_blocking=True) as stream:
            buffer = pin(_PIECE)
            for start in range(first, len(host), threads * _PIECE):
                pinned = buffer[: len(host) - start]
                np.copyto(pinned, host[start : start + _PIECE])
                device[start : start + _PIECE].set(pinned, stream)
                stream.synchronize()

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(send, range(0, len(host), _PIECE)[:threads]))
