"""Traceback in bands: fill them again, keeping every cell's score, and walk back from where each alignment ends."""

import numpy as np

from pygpu.align.banded.cpu_simd import trace_vectors
from pygpu.align.banded.recurrence import NARROWEST_BAND, BandScoring, Sequences
from pygpu.align.banded.trace_queue import MOST_ROWS, OPERATIONS, WIDTHS, TraceQueue
from pygpu.align.banded.wavefront import WARP_BANDS, trace_wavefront
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH
from pygpu.runtime.device.simd_elements import aligned
from pygpu.runtime.kernels import Int32s

MOST_CELLS = 128 << 20  # in the matrices that are held at once, at two bytes each
_GROUPS_PER_THREAD = 64  # a CPU's thread uses one matrix for so many, which keeps it in the cache


def trace_bands(backend: Backend, sequences: Sequences, queue: TraceQueue, scoring: BandScoring) -> Int32s:
    """Fill in the paths of the queue's alignments, and return the array of their CIGAR operations."""
    counts = backend.to_host(queue.counts).tolist()
    cigar = backend.empty(queue.capacity + counts[OPERATIONS], np.int32)
    lists = {doublings: count for doublings, count in enumerate(counts[:WIDTHS]) if count}
    if not lists:
        return cigar
    if backend.name == "cuda":
        workers = groups = sum(-(-count // (WARP_BANDS >> doublings)) for doublings, count in lists.items())
        trace, room = trace_wavefront, counts[MOST_ROWS] * NARROWEST_BAND * WARP_BANDS
    else:
        groups = sum(-(-count // CPU_SIMD_WIDTH) for count in lists.values())
        workers = min(backend.threads, -(-groups // _GROUPS_PER_THREAD))
        trace, room = trace_vectors, counts[MOST_ROWS] * (NARROWEST_BAND << max(lists)) * CPU_SIMD_WIDTH
    workers = min(workers, MOST_CELLS // room)
    trace(backend, workers, workers, groups, sequences, queue, scoring, room, aligned(backend, workers * room), cigar)
    return cigar
