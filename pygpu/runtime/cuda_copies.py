"""Copy large arrays between a card and ordinary host memory. One thread cannot do that at the speed of the bus."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.kernels import Bytes

WORTH_THREADS = 4 << 20  # bytes
_PIECE, _MOST_THREADS = 4 << 20, 8


def copy_in_pieces(host: NDArray[Any], device: Any, to_device: bool, threads: int, pin: Callable[[int], Bytes]) -> None:
    """Both arrays are contiguous. Each thread passes its pieces through a pinned buffer of its own."""
    host, device, threads = (
        host.reshape(-1).view(np.uint8),
        device.reshape(-1).view(np.uint8),
        min(threads, _MOST_THREADS),
    )
    step = min(_PIECE, -(-len(host) // threads))
    cupy.cuda.get_current_stream().synchronize()

    def copy(thread: int) -> None:
        with device.device, cupy.cuda.Stream(non_blocking=True) as stream:
            buffer = pin(_PIECE)
            for start in range(thread * step, len(host), threads * step):
                piece, there = host[start : start + step], device[start : start + step]
                pinned = buffer[: len(piece)]
                if to_device:
                    np.copyto(pinned, piece)
                    there.set(pinned, stream)
                    stream.synchronize()
                else:
                    np.copyto(piece, there.get(stream, out=pinned))

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(copy, range(threads)))
