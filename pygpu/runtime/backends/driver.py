"""Open the card while Python is still importing, since each takes half a second. This imports nothing slow."""

import ctypes
import functools
import threading

CUDA_OUT_OF_MEMORY = 2  # the driver's status, and the runtime's
_YIELD = 2  # a flag of a context


def _load_own_kernels(driver: ctypes.CDLL) -> None:
    """The driver copies and clears unaligned bytes with kernels that it loads at their first use."""
    memory, word = ctypes.c_uint64(), ctypes.c_uint64
    if not driver.cuMemAlloc_v2(ctypes.byref(memory), word(1 << 16)):
        for size in 1, 2, 1001, 30001:
            driver.cuMemsetD8_v2(word(memory.value + 1), 0, word(size))
            driver.cuMemcpyDtoD_v2(word(memory.value + (1 << 15) + 2), word(memory.value + 1), word(size))
        driver.cuCtxSynchronize()
        driver.cuMemFree_v2(memory)


def _open_first_card() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return  # whatever is wrong, the back end will meet it and explain it
    context = ctypes.c_void_p()
    if not (driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)):
        driver.cuCtxSetCurrent(context)
        _load_own_kernels(driver)


def yield_while_waiting(card: int) -> None:
    """By default a thread that waits for the card spins, and on a few cores starves the threads that have work."""
    ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxSetFlags_v2(card, _YIELD)


@functools.cache
def wake_driver() -> None:
    threading.Thread(target=_open_first_card).start()
