"""Poly-G tails: two-colour instruments read no signal as G. Tell whether a lane has them, and trim them."""

import numpy as np

from pygpu.formats.ascii import LOWER_CASE_BIT
from pygpu.formats.bases import LETTERS
from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.adapters.kmer_sample import KmerSample
from pygpu.runtime.kernels import Bytes, Int32s, kernel

LOWER_G = ord("g")
_TAIL = 10  # the last bases of a read, by which a lane's tails are detected
_OTHER_BASE = 4  # the penalty for a base in a tail that is not G, which scores 1
_X_DROP = 12  # the search stops this far below the best score


def has_poly_g(sample: KmerSample) -> bool:
    """Say whether far more reads end in a run of G than of C. A genome's own runs would show equally often."""
    rows = np.flatnonzero(sample.lengths >= _TAIL)[:, None]
    tails = sample.codes[rows, sample.lengths[rows] - 1 - np.arange(_TAIL)]
    c, g = (int((tails == LETTERS.index(letter)).all(axis=1).sum()) for letter in "CG")
    return g >= max(3, len(rows) // 2000) + 3 * c


@kernel()
def cut_poly_g(read: int, text: Bytes, reads: ReadColumns, shortest: int, before_poly_g: Int32s) -> None:
    """Find the read's suffix with the best score as poly-G, the shorter of equals, and write where it starts.

    A tail under `shortest` bases is not cut.
    """
    length = place = start = reads.length[read]
    score = best = 0
    while place and score > best - _X_DROP:
        place -= 1
        score += 1 if (text[reads.bases[read] + place] | LOWER_CASE_BIT) == LOWER_G else -_OTHER_BASE
        if score > best:
            best, start = score, place
    before_poly_g[read] = start if length - start >= shortest else length
