"""Notice a lane whose two files hold the same reads, as when R1 was copied in the place of R2."""

from collections.abc import Sequence

import numpy as np

from pygpu.formats.fastq.records import ReadColumns, same_text
from pygpu.reads.batch import ReadBatch
from pygpu.report.numbers import percent
from pygpu.run_log import fail
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, kernel

_FEWEST_PAIRS = 10


@kernel()
def _flag_identical(pair: int, text: Bytes, reads: ReadColumns, identical: Bytes) -> None:
    """Say whether the mates have the same bases, as far as the shorter goes."""
    length = min(reads.length[2 * pair], reads.length[2 * pair + 1])
    identical[pair] = length > 0 and same_text(text, reads.bases[2 * pair], reads.bases[2 * pair + 1], length)


def check_mates(backend: Backend, first_reads: Sequence[ReadBatch], lane: str) -> None:
    """Fail a lane if most of its first pairs have equal mates. Real mates are read from opposite strands."""
    pairs = identical = 0
    for batch in (batch for batch in first_reads if batch.paired):
        flags = backend.empty(batch.templates, np.uint8)
        _flag_identical(backend, batch.templates, batch.text, batch.reads, flags)
        pairs, identical = pairs + batch.templates, identical + backend.count(flags)
    if pairs >= _FEWEST_PAIRS and 2 * identical > pairs:
        fail(
            "%s: the two mates are identical in %s of the pairs. One file is a copy: give the real R1 and R2",
            *(lane, percent(identical / pairs)),
        )
