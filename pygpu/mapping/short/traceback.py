"""Traceback: give chosen candidates their exact coordinates and CIGAR.

An ungapped alignment is one run of M. For a gapped one the dynamic programming is repeated with its moves recorded, in
only those columns of the band that its score lets it have visited.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import mismatch_penalty
from pygpu.align.banded.traceback import record_moves, walk_back
from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.bases import base_at
from pygpu.mapping.short.candidates import CandidateSearch, sequences_of
from pygpu.mapping.short.extension import Extensions, band_first_diagonal
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.read_packing import strand_start
from pygpu.mapping.short.scoring import ends_reached
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import thread_rank
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

MOST_MOVE_BYTES = 256 << 20  # about the most that the traceback matrices of one launch take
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


@portable
def _reachable_columns(search: CandidateSearch, extended: Extensions, row: int) -> tuple[int, int]:
    """Return the first column of the band that the alignment can have visited, and how many."""
    drift = max(0, _most_gap_cost(search, extended, row) - search.scoring.gap_open) // search.scoring.gap_extend
    first = max(0, extended.column[row] - drift)
    return first, min(extended.width[row], extended.column[row] + drift + 1) - first


@kernel()
def _measure_room(
    item: int, search: CandidateSearch, extended: Extensions, rows: Int32s, operations: Int32s, moves: Int32s
) -> None:
    """Bound the number of an alignment's CIGAR operations, and give the bytes of its traceback matrix."""
    row = rows[item]
    operations[item], moves[item] = 1, 0
    if row >= 0 and extended.width[row]:
        operations[item] = 1 + 2 * (
            _most_gap_cost(search, extended, row) // (search.scoring.gap_open + search.scoring.gap_extend)
        )
        moves[item] = extended.end[row] * _reachable_columns(search, extended, row)[1]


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
def _copy_ungapped(
    item: int,
    search: CandidateSearch,
    extended: Extensions,
    rows: Int32s,
    slots: Int64s,
    alignments: TracedAlignments,
    cigar: Int32s,
) -> None:
    row = rows[item]
    if row >= 0 and not extended.width[row]:
        diagonal, start, end = diagonal_of(search.candidates.hit[row]), extended.start[row], extended.end[row]
        alignments.position[item], alignments.stop[item] = diagonal + start, diagonal + end
        alignments.start[item], alignments.end[item] = start, end
        alignments.first_operation[item], alignments.last_operation[item] = slots[item], slots[item] + 1
        cigar[slots[item]] = ((end - start) << _LENGTH_SHIFT) | MATCH
        _finish_alignment(search, extended, row, item, alignments, cigar)


class _GappedTasks(NamedTuple):
    """The gapped alignments of one launch."""

    items: Int64s  # their numbers among all the alignments
    first_move: Int64s  # where each one's matrix starts in `moves`, plus first_move[0]
    moves: Bytes


@kernel(grain=64, subwarp=8)
def _trace_gapped(
    task: int,
    search: CandidateSearch,
    extended: Extensions,
    rows: Int32s,
    slots: Int64s,
    tasks: _GappedTasks,
    alignments: TracedAlignments,
    cigar: Int32s,
) -> None:
    """Fill one alignment's traceback matrix with the sub-warp, and walk back through it on the first thread.

    The CIGAR is written backwards, so it ends at slots[item + 1].
    """
    item, offset = tasks.items[task], tasks.first_move[task] - tasks.first_move[0]
    row = rows[item]
    (skipped, width), end = _reachable_columns(search, extended, row), extended.end[row]
    low = band_first_diagonal(search.candidates, row, extended.width[row]) + skipped
    column = extended.column[row] - skipped
    query = strand_start(search.strands, strand_of(search.candidates.hit[row]))
    record_moves(sequences_of(search), query, end, low, width, search.scoring, tasks.moves, offset)
    if thread_rank():
        return
    first, start, first_column = walk_back(tasks.moves, offset, width, end - 1, column, cigar, slots[item + 1])
    alignments.position[item], alignments.stop[item] = low + first_column + start, low + column + end
    alignments.start[item], alignments.end[item] = start, end
    alignments.first_operation[item], alignments.last_operation[item] = first, slots[item + 1]
    _finish_alignment(search, extended, row, item, alignments, cigar)


def trace_alignments(
    backend: Backend, search: CandidateSearch, extended: Extensions, rows: Int32s
) -> tuple[TracedAlignments, Int32s]:
    """Return an alignment for each candidate in `rows`, and their CIGAR operations. A row of -1 is skipped."""
    operations, move_bytes = (backend.empty(len(rows), np.int32) for _ in range(2))
    _measure_room(backend, len(rows), search, extended, rows, operations, move_bytes)
    slots, size = backend.offsets(operations)
    alignments, cigar = backend.table(TracedAlignments, len(rows)), backend.empty(size, np.int32)
    _copy_ungapped(backend, len(rows), search, extended, rows, slots, alignments, cigar)

    items = backend.where(move_bytes)
    first_move, size = backend.offsets(move_bytes[items])
    on_host = backend.to_host(first_move)
    for first, last in pairwise([*np.searchsorted(on_host, range(0, size, MOST_MOVE_BYTES)).tolist(), len(items)]):
        tasks = _GappedTasks(items[first:], first_move[first:], backend.empty(on_host[last] - on_host[first], np.uint8))
        _trace_gapped(backend, last - first, search, extended, rows, slots, tasks, alignments, cigar)
    return alignments, cigar
