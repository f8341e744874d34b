"""Open the card while Python is still importing, since each takes half a second. This imports nothing slow."""

import ctypes
import functools
import threading

CUDA_OUT_OF_MEMORY = 2  # the driver's status, and the runtime's
_YIELD = 2  # a flag of a context


def _open_first_card() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return  # whatever is wrong, the back end will meet it and explain it
    if not driver.cuInit(0):
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)


def yield_while_waiting(card: int) -> None:
    """By default a thread that waits for the card spins, and on a few cores starves the threads that have work."""
    ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxSetFlags_v2(card, _YIELD)


@functools.cache
def wake_driver() -> None:
    threading.Thread(target=_open_first_card).start()
