"""Score many bands, with the kernel that suits the back end."""

from pygpu.align.banded.cpu_simd import score_vectors
from pygpu.align.banded.recurrence import Bands, BandScoring, Ends, Sequences
from pygpu.align.banded.wavefront import COLUMNS, score_wavefront
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores
from pygpu.runtime.device.warps import WARP


def score_bands(backend: Backend, sequences: Sequences, bands: Bands, width: int, scoring: BandScoring) -> Ends:
    """Find the best alignment in each band. `width` is a power of two from 16 to WIDEST_BAND.

    The target must be readable from QUERY_MARGIN before a band to as far beyond its last cell.
    """
    count = len(bands.low)
    ends = backend.table(Ends, count)
    if backend.name == "cuda":
        group = width // COLUMNS
        threads = ((count + 1) // 2 * group + WARP - 1) // WARP * WARP
        score_wavefront(backend, threads, sequences, bands, count, group.bit_length() - 1, scoring, Scores(0), ends)
    else:
        score_vectors(backend, -(-count // CPU_SIMD_WIDTH), sequences, bands, count, width, scoring, Scores(0), ends)
    return ends
