"""Traceback: give chosen candidates their exact coordinates and CIGAR.

An ungapped alignment is one run of M. For a gapped one the dynamic programming is repeated, in only those columns of
the band that its score lets it have visited.
"""

from typing import NamedTuple

from pygpu.align.banded.recurrence import mismatch_penalty
from pygpu.align.banded.trace_queue import Paths, TraceQueue, enqueue, new_queue
from pygpu.align.banded.traceback import trace_bands
from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.bases import base_at
from pygpu.mapping.short.candidates import CandidateSearch, sequences_of
from pygpu.mapping.short.extension import Extensions, band_first_diagonal
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.read_packing import strand_start
from pygpu.mapping.short.scoring import ends_reached
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, kernel, portable

_LENGTH_SHIFT = 4  # a CIGAR operation has its length above its kind, as in BAM


class TracedAlignments(NamedTuple):
    """By alignment. Spans are 0-based and half-open."""

    position: Int64s  # its span in the genome
    stop: Int64s
    start: Int16s  # its span in the strand
    end: Int16s
    score: Int16s  # without end bonuses
    first_operation: Int64s  # the span of its CIGAR, which has no clips, in an array that all share
    last_operation: Int64s


@portable
def _most_gap_cost(search: CandidateSearch, extended: Extensions, row: int) -> int:
    """Bound what a gapped alignment spent on gaps: the most that one with its end could score, less its score."""
    length = search.strands.length[strand_of(search.candidates.hit[row]) >> 1]
    scoring, end = search.scoring, extended.end[row]
    return scoring.match * end + scoring.end_bonus * ends_reached(0, end, length) - extended.score[row]


@kernel()
def _queue_gapped(item: int, search: CandidateSearch, extended: Extensions, rows: Int32s, queue: TraceQueue) -> None:
    row = rows[item]
    if row >= 0 and extended.width[row]:
        query, width = strand_start(search.strands, strand_of(search.candidates.hit[row])), extended.width[row]
        low, lost = band_first_diagonal(search.candidates, row, width), _most_gap_cost(search, extended, row)
        enqueue(queue, item, query, extended.end[row], low, width, extended.column[row], search.scoring, lost)


@portable
def _clip_overhang(
    search: CandidateSearch, query: int, cigar: Int32s, operation: int, step: int, overhang: int
) -> tuple[int, int, int, int]:
    """Clip the `overhang` positions that one end of an alignment has in the padding, and then any gap.

    That end has the base at `query` and the CIGAR's `operation`, and `step` is 1 or -1, inwards. Return the operation
    that ends the alignment then, the positions and bases that were clipped, and the penalties that they had.
    """
    scoring, positions, bases, penalties = search.scoring, 0, 0, 0
    while overhang > 0 and (positions < overhang or (cigar[operation] & 15) != MATCH):
        kind = cigar[operation] & 15
        if kind == MATCH:
            penalties += mismatch_penalty(scoring, base_at(search.strands.words, query + step * bases))
        else:
            penalties += scoring.gap_extend + scoring.gap_open * ((cigar[operation] >> _LENGTH_SHIFT) == 1)
        positions, bases = positions + (kind != INSERTION), bases + (kind != DELETION)
        cigar[operation] -= 1 << _LENGTH_SHIFT
        operation += step * ((cigar[operation] >> _LENGTH_SHIFT) == 0)
    return operation, positions, bases, penalties


@portable
def _finish_alignment(
    search: CandidateSearch, extended: Extensions, row: int, item: int, alignments: TracedAlignments, cigar: Int32s
) -> None:
    """Take the end bonuses off the score, and clip the bases outside the contig that a bonus paid for."""
    contig, strand = search.candidates.contig[row], strand_of(search.candidates.hit[row])
    start, end, query = alignments.start[item], alignments.end[item], strand_start(search.strands, strand)
    score = extended.score[row] - search.scoring.end_bonus * ends_reached(
        start, end, search.strands.length[strand >> 1]
    )
    before = search.genome.starts[contig] - alignments.position[item]
    after = alignments.stop[item] - search.genome.ends[contig]
    if max(before, after) > 0 and max(before, after) < alignments.stop[item] - alignments.position[item]:
        first, last = alignments.first_operation[item], alignments.last_operation[item] - 1
        first, positions, bases, penalties = _clip_overhang(search, query + start, cigar, first, 1, before)
        alignments.position[item] += positions
        alignments.start[item], alignments.first_operation[item], score = start + bases, first, score + penalties
        last, positions, bases, penalties = _clip_overhang(search, query + end - 1, cigar, last, -1, after)
        alignments.stop[item] -= positions
        alignments.end[item], alignments.last_operation[item], score = end - bases, last + 1, score + penalties
    alignments.score[item] = score


@kernel()
def _complete(
    item: int, search: CandidateSearch, extended: Extensions, rows: Int32s, alignments: TracedAlignments, cigar: Int32s
) -> None:
    """Fill in what traceback has not, which for an ungapped alignment is everything."""
    row = rows[item]
    if row < 0:
        return
    diagonal, start, end = diagonal_of(search.candidates.hit[row]), extended.start[row], extended.end[row]
    if extended.width[row]:
        diagonal = band_first_diagonal(search.candidates, row, extended.width[row]) + extended.column[row]
    else:
        alignments.position[item], alignments.start[item] = diagonal + start, start
        alignments.first_operation[item], alignments.last_operation[item] = item, item + 1
        cigar[item] = ((end - start) << _LENGTH_SHIFT) | MATCH
    alignments.stop[item], alignments.end[item] = diagonal + end, end
    _finish_alignment(search, extended, row, item, alignments, cigar)


def trace_alignments(
    backend: Backend, search: CandidateSearch, extended: Extensions, rows: Int32s
) -> tuple[TracedAlignments, Int32s]:
    """Return an alignment for each candidate in `rows`, and their CIGAR operations. A row of -1 is skipped."""
    traced = backend.table(TracedAlignments, len(rows))
    queue = new_queue(backend, Paths(traced.position, traced.start, traced.first_operation, traced.last_operation))
    _queue_gapped(backend, len(rows), search, extended, rows, queue)
    cigar = trace_bands(backend, sequences_of(search), queue, search.scoring)
    _complete(backend, len(rows), search, extended, rows, traced, cigar)
    return traced, cigar
