"""A band's score tells where an alignment ends but not where it starts. Trace those that may be reported."""

import numpy as np

from pygpu.mapping.alignments import align
from pygpu.mapping.candidates import Search, candidates_of
from pygpu.mapping.extension import Extended
from pygpu.mapping.placements import may_have_parts
from pygpu.mapping.primaries import Primaries
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int32s, kernel
from pygpu.runtime.teams import own_share, team_max

CONTENDING = 24  # points below a read's best: more than a mate can make up


@kernel(team=8)
def _flag_contenders(read: int, search: Search, extended: Extended, flags: Bytes) -> None:
    first, last = candidates_of(search, read)
    best = 0
    for row in own_share(first, last):
        best = max(best, extended.score[row])
    best = team_max(best)
    for row in own_share(first, last):
        flags[row] = extended.width[row] != 0 and extended.score[row] >= best - CONTENDING


@kernel(team=8)
def _flag_parts(read: int, search: Search, extended: Extended, primaries: Int32s, flags: Bytes) -> None:
    if primaries[read] >= 0 and may_have_parts(search, extended, read, primaries[read]):
        first, last = candidates_of(search, read)
        for row in own_share(first, last):
            flags[row] = extended.width[row] != 0 and row != primaries[read]


def correct_starts(backend: Backend, search: Search, extended: Extended, primaries: Primaries | None) -> None:
    """Do it for all that may become primary or, given the primaries, for all that may become supplementary."""
    reads, flags = len(search.strands.length), backend.zeros(len(extended.score), np.bool_)
    if primaries is None:
        _flag_contenders(backend, reads, search, extended, flags.view(np.uint8))
    else:
        _flag_parts(backend, reads, search, extended, primaries.row, flags.view(np.uint8))
    rows = backend.where(flags)
    extended.start[rows] = align(backend, search, extended, rows.astype(np.int32))[0].start
