"""Give chosen candidates their exact coordinates and CIGAR."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pygpu.align.banded.traceback import record_moves, walk_back
from pygpu.formats.bam import MATCH
from pygpu.mapping.short.candidates import Search, sequences_of
from pygpu.mapping.short.extension import Extended, band_low
from pygpu.mapping.short.hits import diagonal_of, strand_of
from pygpu.mapping.short.scoring import END_BONUS, GAP_EXTEND, GAP_OPEN, MISMATCH, SCORING, bonuses
from pygpu.mapping.short.strands import start_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import thread_rank
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

MOVE_BYTES = 256 << 20  # for the tracebacks of one launch


class Traces(NamedTuple):
    """Spans are 0-based and half-open: `position` to `stop` in the genome, `start` to `end` in the strand."""

    position: Int64s
    stop: Int64s
    start: Int16s
    end: Int16s
    score: Int16s  # without bonuses
    first_operation: Int64s  # its CIGAR, which has no clips, in a shared array
    last_operation: Int64s


@portable
def _slack(search: Search, extended: Extended, row: int) -> int:
    """Return how many points a gapped alignment can have spent on gaps."""
    length = search.strands.length[strand_of(search.candidates.hit[row]) >> 1]
    return extended.end[row] + END_BONUS * (1 + (extended.end[row] == length)) - extended.score[row]


@portable
def _columns(search: Search, extended: Extended, row: int) -> tuple[int, int]:
    """Return the first column of the band that the alignment can have visited, and how many."""
    drift = max(0, _slack(search, extended, row) - GAP_OPEN) // GAP_EXTEND
    first = max(0, extended.column[row] - drift)
    return first, min(extended.width[row], extended.column[row] + drift + 1) - first


@kernel()
def _measure(item: int, search: Search, extended: Extended, rows: Int32s, operations: Int32s, moves: Int32s) -> None:
    row = rows[item]
    operations[item], moves[item] = 1, 0
    if row >= 0 and extended.width[row]:
        operations[item] = 1 + 2 * (_slack(search, extended, row) // (GAP_OPEN + GAP_EXTEND))
        moves[item] = extended.end[row] * _columns(search, extended, row)[1]


@portable
def _finish(search: Search, extended: Extended, row: int, item: int, alignments: Traces, cigar: Int32s) -> None:
    """Take off the bonuses, and the one base that a bonus can carry past a contig's end."""
    contig, length = search.candidates.contig[row], search.strands.length[strand_of(search.candidates.hit[row]) >> 1]
    score = extended.score[row] - bonuses(alignments.start[item], alignments.end[item], length)
    if alignments.position[item] < search.genome.starts[contig]:
        alignments.position[item] += 1
        alignments.start[item] += 1
        cigar[alignments.first_operation[item]] -= 1 << 4
        score += MISMATCH
    if alignments.stop[item] > search.genome.ends[contig]:
        alignments.stop[item] -= 1
        alignments.end[item] -= 1
        cigar[alignments.last_operation[item] - 1] -= 1 << 4
        score += MISMATCH
    alignments.score[item] = score


@kernel()
def _copy_ungapped(
    item: int, search: Search, extended: Extended, rows: Int32s, slots: Int64s, alignments: Traces, cigar: Int32s
) -> None:
    row = rows[item]
    if row >= 0 and not extended.width[row]:
        diagonal, start, end = diagonal_of(search.candidates.hit[row]), extended.start[row], extended.end[row]
        alignments.position[item], alignments.stop[item] = diagonal + start, diagonal + end
        alignments.start[item], alignments.end[item] = start, end
        alignments.first_operation[item], alignments.last_operation[item] = slots[item], slots[item] + 1
        cigar[slots[item]] = ((end - start) << 4) | MATCH
        _finish(search, extended, row, item, alignments, cigar)


class _Tracebacks(NamedTuple):
    items: Int64s
    first_move: Int64s
    moves: Bytes


@kernel(grain=64, subwarp=8)
def _trace(
    task: int,
    search: Search,
    extended: Extended,
    rows: Int32s,
    slots: Int64s,
    tasks: _Tracebacks,
    alignments: Traces,
    cigar: Int32s,
) -> None:
    item, offset = tasks.items[task], tasks.first_move[task] - tasks.first_move[0]
    row = rows[item]
    (skipped, width), end = _columns(search, extended, row), extended.end[row]
    low, column = band_low(search.candidates, row, extended.width[row]) + skipped, extended.column[row] - skipped
    query = start_of(search.strands, strand_of(search.candidates.hit[row]))
    record_moves(sequences_of(search), query, end, low, width, SCORING, tasks.moves, offset)
    if thread_rank():
        return
    first, start, first_column = walk_back(tasks.moves, offset, width, end - 1, column, cigar, slots[item + 1])
    alignments.position[item], alignments.stop[item] = low + first_column + start, low + column + end
    alignments.start[item], alignments.end[item] = start, end
    alignments.first_operation[item], alignments.last_operation[item] = first, slots[item + 1]
    _finish(search, extended, row, item, alignments, cigar)


def align(backend: Backend, search: Search, extended: Extended, rows: Int32s) -> tuple[Traces, Int32s]:
    """Return an alignment for each candidate in `rows`, and their CIGAR operations. A row of -1 is skipped."""
    operations, sizes = (backend.empty(len(rows), np.int32) for _ in range(2))
    _measure(backend, len(rows), search, extended, rows, operations, sizes)
    slots, size = backend.offsets(operations)
    alignments, cigar = backend.table(Traces, len(rows)), backend.empty(size, np.int32)
    _copy_ungapped(backend, len(rows), search, extended, rows, slots, alignments, cigar)

    items = backend.where(sizes)
    first_move, size = backend.offsets(sizes[items])
    on_host = backend.to_host(first_move)
    for first, last in pairwise([*np.searchsorted(on_host, range(0, size, MOVE_BYTES)).tolist(), len(items)]):
        tasks = _Tracebacks(items[first:], first_move[first:], backend.empty(on_host[last] - on_host[first], np.uint8))
        _trace(backend, last - first, search, extended, rows, slots, tasks, alignments, cigar)
    return alignments, cigar
