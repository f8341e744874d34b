import numpy as np

from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.recycling import Recycler


def test_memory_is_used_again_only_when_its_last_view_is_gone():
    recycler = Recycler(CpuBackend(1), 4096)
    first = recycler.empty()
    address, view = first.ctypes.data, first[8:][8:].view(np.int64)
    del first
    second = recycler.empty()
    assert not np.shares_memory(second, view)
    del view
    assert recycler.empty().ctypes.data == address
