"""Score many bands, with the kernel that suits the back end."""

from pygpu.align.banded.cpu_simd import score_vectors
from pygpu.align.banded.recurrence import NARROWEST_BAND, Bands, BandScoring, Ends, Sequences
from pygpu.align.banded.wavefront import WARP_BANDS, score_wavefront
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.unsigned_simd import VECTOR_BYTES


def score_bands(backend: Backend, sequences: Sequences, bands: Bands, width: int, scoring: BandScoring) -> Ends:
    """Find the best alignment in each band. `width` is a power of two from NARROWEST_BAND to WIDEST_BAND.

    The target must be readable from QUERY_MARGIN before a band to as far beyond its last cell.
    """
    count = len(bands.low)
    ends = backend.table(Ends, count)
    if backend.name == "cuda":
        score, together = score_wavefront, WARP_BANDS * NARROWEST_BAND // width
    else:
        score, together = score_vectors, VECTOR_BYTES
    score(backend, -(-count // together), sequences, bands, count, width, scoring, ends)
    return ends
