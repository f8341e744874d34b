"""The suboptimal alignments that a record's XA tag lists, by BWA-MEM's rule.

They are the other alignments of the same bases that have four fifths of the record's score. If there are more than
MOST_LISTED, none is listed.
"""

import numpy as np

from pygpu.mapping.short.candidates import CandidateSearch, candidates_of
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.primaries import alignment_score
from pygpu.mapping.short.records.mapq import is_alternative
from pygpu.mapping.short.records.placements import Placements
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import keep_best
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

MOST_LISTED = 5
_TOO_MANY = MOST_LISTED + 1
_ROW_MASK = (1 << 32) - 1


@portable
def _find_listed(
    search: CandidateSearch, extended: Extensions, placements: Placements, record: int, keys: Int64s
) -> int:
    """Count a record's listed alignments, and put in `keys` their scores above their inverted rows, the best first."""
    row, count = placements.row[record], 0
    lowest = (4 * alignment_score(search, extended, row) + 4) // 5 if row >= 0 else 0
    if row >= 0 and placements.suboptimal_score[record] >= lowest:
        other, last = candidates_of(search, placements.read[record])
        while other < last and count <= MOST_LISTED:
            if extended.score[other] >= lowest and is_alternative(search, extended, row, other):
                score = alignment_score(search, extended, other)
                if score >= lowest:
                    count = keep_best(keys, count, _TOO_MANY, (score << 32) | (_ROW_MASK - other))
            other += 1
    return count if count <= MOST_LISTED else 0


@kernel()
def _count(record: int, search: CandidateSearch, extended: Extensions, placements: Placements, counts: Int32s) -> None:
    counts[record] = _find_listed(search, extended, placements, record, stack(0, _TOO_MANY))


@kernel()
def _list(
    record: int,
    search: CandidateSearch,
    extended: Extensions,
    placements: Placements,
    first: Int64s,
    listed: Placements,
) -> None:
    keys = stack(0, _TOO_MANY)
    for rank in range(
        _find_listed(search, extended, placements, record, keys) if first[record + 1] > first[record] else 0
    ):
        item = first[record] + rank
        listed.read[item], listed.row[item] = placements.read[record], _ROW_MASK - (keys[rank] & _ROW_MASK)
        listed.flag[item] = listed.mapq[item] = listed.suboptimal_score[item] = listed.copies[item] = 0


def list_alternatives(
    backend: Backend, search: CandidateSearch, extended: Extensions, placements: Placements
) -> tuple[Placements, Int64s]:
    """Return the alignments to list, and the prefix sums of their number by record."""
    counts = backend.empty(len(placements.row), np.int32)
    _count(backend, len(counts), search, extended, placements, counts)
    first, size = backend.offsets(counts)
    listed = backend.table(Placements, size)
    _list(backend, len(counts), search, extended, placements, first, listed)
    return listed, first
