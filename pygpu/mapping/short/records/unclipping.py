"""A clipping penalty above the default, which as in BWA-MEM changes how a read is aligned, but not where.

Places are chosen with the default penalty, since a read that is forced through its adapter scores as if it fitted
nowhere. Then each clipped alignment is made again with the stated penalty, and that one is taken if its score is still
positive. The parts of a chimeric read stay as they are.
"""

import numpy as np

from pygpu.align.banded.recurrence import WIDEST_BAND
from pygpu.formats import bam
from pygpu.mapping.short.candidates import CandidateSearch
from pygpu.mapping.short.extension import NARROW_BAND, Extensions, align_in_bands
from pygpu.mapping.short.records.placements import Placements
from pygpu.mapping.short.traceback import TracedAlignments, trace_alignments
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, Int32s, kernel, portable


@portable
def _is_chimeric(placements: Placements, record: int, records: int) -> bool:
    """A read's supplementary records come straight after its primary."""
    following = placements.flag[record + 1] if record + 1 < records else 0
    return ((placements.flag[record] | following) & bam.SUPPLEMENTARY) != 0


@kernel()
def _choose_clipped(
    record: int,
    search: CandidateSearch,
    extended: Extensions,
    placements: Placements,
    records: int,
    traces: TracedAlignments,
    rows: Int32s,
    widths: Int16s,
) -> None:
    """Give a record that is to be aligned again its candidate in `rows`, and that the width of its band."""
    row, rows[record] = placements.row[record], -1
    is_clipped = row >= 0 and traces.end[record] - traces.start[record] < search.strands.length[placements.read[record]]
    if is_clipped and not _is_chimeric(placements, record, records):
        is_chained = search.candidates.below[row] + search.candidates.above[row] > 0
        rows[record], widths[row] = row, WIDEST_BAND if is_chained else max(extended.width[row], NARROW_BAND)


def unclip(
    backend: Backend,
    search: CandidateSearch,
    extended: Extensions,
    placements: Placements,
    traced: tuple[TracedAlignments, Int32s],
    penalty: int,
) -> tuple[TracedAlignments, Int32s]:
    """Take what `trace_alignments` gave for the placements, and return the same for this clipping penalty."""
    (traces, cigar), xp, count = traced, backend.xp, len(extended.score)
    rows, widths = backend.empty(len(placements.row), np.int32), backend.zeros(count, np.int16)
    _choose_clipped(backend, len(rows), search, extended, placements, len(rows), traces, rows, widths)
    search = search._replace(scoring=search.scoring._replace(end_bonus=penalty))
    again = Extensions._make(backend.zeros(count, np.int16) for _ in Extensions._fields)
    again.score[:] = penalty  # which an empty alignment at an end of the read has
    align_in_bands(backend, search, widths, again)
    longer, more = trace_alignments(backend, search, again, rows)
    longer = longer._replace(
        first_operation=longer.first_operation + len(cigar), last_operation=longer.last_operation + len(cigar)
    )
    is_taken = (rows >= 0) & (longer.score > 0)
    columns = (xp.where(is_taken, new, old) for new, old in zip(longer, traces, strict=True))
    return TracedAlignments._make(columns), xp.concatenate([cigar, more])
