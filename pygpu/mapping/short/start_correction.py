"""Find, by traceback, where the gapped alignments start that may be reported.

Scoring a band tells where an alignment ends, but not where it starts. The start decides its end bonus, and which bases
it shares with other alignments, so it must be exact before records are chosen.
"""

import numpy as np

from pygpu.mapping.short.candidates import CandidateSearch, candidates_of
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.placements import may_be_chimeric
from pygpu.mapping.short.primaries import Primaries
from pygpu.mapping.short.traceback import trace_alignments
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Bytes, Int32s, kernel

CONTENDING = 24  # points below a read's best; a mate cannot make up for more


@kernel(subwarp=8)
def _flag_primary_contenders(read: int, search: CandidateSearch, extended: Extensions, flags: Bytes) -> None:
    first, last = candidates_of(search, read)
    best = 0
    for row in strided_range(first, last):
        best = max(best, extended.score[row])
    best = subwarp_max(best)
    for row in strided_range(first, last):
        flags[row] = extended.width[row] != 0 and extended.score[row] >= best - CONTENDING


@kernel(subwarp=8)
def _flag_supplementary_contenders(
    read: int, search: CandidateSearch, extended: Extensions, primaries: Int32s, flags: Bytes
) -> None:
    if primaries[read] >= 0 and may_be_chimeric(search, extended, read, primaries[read]):
        first, last = candidates_of(search, read)
        for row in strided_range(first, last):
            flags[row] = extended.width[row] != 0 and row != primaries[read]


def correct_starts(
    backend: Backend, search: CandidateSearch, extended: Extensions, primaries: Primaries | None
) -> None:
    """Correct `extended.start` for all that may become primary or, given the primaries, supplementary."""
    reads, flags = len(search.strands.length), backend.zeros(len(extended.score), np.bool_)
    if primaries is None:
        _flag_primary_contenders(backend, reads, search, extended, flags.view(np.uint8))
    else:
        _flag_supplementary_contenders(backend, reads, search, extended, primaries.row, flags.view(np.uint8))
    rows = backend.where(flags)
    extended.start[rows] = trace_alignments(backend, search, extended, rows.astype(np.int32))[0].start
