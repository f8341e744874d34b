"""Count the reads that a mapper put on an ALT contig by a toss, as one does that knows nothing of such contigs."""

import numpy as np
from numpy.typing import NDArray

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, kernel

_TIED_MAPQ = 3  # a tie has 0 in bwa, 1 in Bowtie 2 and 3 in STAR
_NOT_A_PLACED_READ = bam.UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY
_OTHER, ON_PRIMARY, TIED_ON_ALT, _KINDS = range(4)


@kernel(grain=1 << 16)
def _classify(record: int, batch: BamBatch, is_alt: Bytes, kinds: Bytes) -> None:
    at, kind = batch.offsets[record], _OTHER
    if not batch.fields.flag[record] & _NOT_A_PLACED_READ:
        if not is_alt[bam.get_int32(batch.data, at + bam.CONTIG_AT)]:
            kind = ON_PRIMARY
        elif batch.data[at + bam.MAPQ_AT] <= _TIED_MAPQ:
            kind = TIED_ON_ALT
    kinds[record] = kind


class AltTieCounter:
    """Counts one file's mapped primary records by kind. `is_alt` is by contig of its header; with none, it is idle."""

    def __init__(self, backend: Backend, is_alt: NDArray[np.bool_]) -> None:
        self._backend, self._is_alt = backend, backend.to_device(is_alt.view(np.uint8)) if is_alt.any() else None
        self.counts = np.zeros(_KINDS, np.int64)

    def add(self, batch: BamBatch) -> BamBatch:
        """Count a batch, and hand it on."""
        if self._is_alt is not None:
            kinds = self._backend.empty(batch.size, np.uint8)
            _classify(self._backend, batch.size, batch, self._is_alt, kinds)
            self.counts += self._backend.tally(kinds, _KINDS)
        return batch
