"""Cut work into parts whose scratch memory is bounded. On the CPU, each thread gets several."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH
from pygpu.runtime.kernels import Int64s

GPU_SCRATCH, CPU_SCRATCH = 4 << 30, 8 << 20  # bytes of a part, which its last item may exceed
PARTS_PER_THREAD = 4
MOST_PAIRS = 1 << 22
_DEVICE_BYTES_PER_PAIR = 256


class Part(NamedTuple):
    items: slice
    places: Int64s  # of each item, in the part's scratch
    size: int


def simd_width_of(backend: Backend) -> int:
    return CPU_SIMD_WIDTH if backend.name == "cpu" else 2


def gpu_scratch(backend: Backend) -> int:
    return min(GPU_SCRATCH, backend.batch_memory // 2)


def pairs_at_once(backend: Backend) -> int:
    return min(MOST_PAIRS, backend.batch_memory // _DEVICE_BYTES_PER_PAIR)


def parts_of(backend: Backend, sizes: Int64s, unit_bytes: int) -> Iterator[Part]:
    """Cut consecutive items into parts. `sizes` has the scratch that each item needs, in units of `unit_bytes`."""
    starts, total = backend.offsets(sizes)
    if backend.name == "cpu":
        limit = min(CPU_SCRATCH // unit_bytes, total // (PARTS_PER_THREAD * backend.threads)) + 1
    else:
        limit = gpu_scratch(backend) // unit_bytes + 1
    cuts = backend.to_host(backend.xp.searchsorted(starts, backend.xp.arange(0, total, limit)))
    for first, last in pairwise(np.union1d(cuts, [0, len(sizes)]).tolist()):
        yield Part(slice(first, last), starts[first:last] - starts[first], int(starts[last] - starts[first]))
