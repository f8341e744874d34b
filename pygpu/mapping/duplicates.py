"""Mark duplicates by Picard's rule.

Pairs of one library are duplicates if both their unclipped 5' ends and strands agree. Reads with no mapped
mate are duplicates if that one end agrees, and lose to any pair that has the end. The copy with the highest
sum of qualities of 15 or more is kept, and among equals the first in the input. Bisulfite reads must also
come from the same original strand. A copy with a read that failed the filters loses to those that have none.

Each mapped primary record leaves a small signature, and these are sorted by end apart from the records.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.mapping.mapped import Mapped, mapped_mate, unclipped_end
from pygpu.mapping.optical import find_optical, location_of
from pygpu.mapping.records import NOT_MARKABLE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

LANE_BITS = 12  # for the number of a lane, or of a library
KEPT, SINGLE_DUPLICATE, PAIR_DUPLICATE, OPTICAL_DUPLICATE = range(4)
_GOOD_QUALITY, _HIGHEST_READ_SCORE, _SCORE_BITS = 15, 16383, 15
_FAILED_SHIFT = 7  # leaves under 256, which a read of 30 good bases exceeds
# In place of the mate's end: a pair is judged at its lower end only, and single reads sort after pairs.
_HIGHER_END, _SINGLE = 0, (1 << 37) - 1
_SIGNATURE_WORDS = 2  # the mate's end above the inverted score; the place on the flow cell


class _Copies(NamedTuple):
    """Signatures sorted by end, by the mate's end, and from best to worst."""

    end: Int64s
    rank: Int64s
    template: Int64s


@portable
def _end(mapped: Mapped, record: int) -> int:
    return (((unclipped_end(mapped, record) << 1) | mapped.reverse[record]) << 1) | mapped.bottom[record]


@portable
def _score(mapped: Mapped, read: int) -> int:
    total, cursor = 0, mapped.reads.qualities[read]
    while cursor < mapped.reads.qualities[read] + mapped.reads.length[read]:
        quality = mapped.text[cursor] - 33
        total, cursor = total + quality * (quality >= _GOOD_QUALITY), cursor + 1
    return min(total, _HIGHEST_READ_SCORE)


@kernel()
def _sign(item: int, mapped: Mapped, primaries: Int64s, lane: int, library: int, ends: Int64s, words: Int64s) -> None:
    record = primaries[item]
    read, end = mapped.placements.read[record], _end(mapped, record)
    mate = mapped_mate(mapped, read)
    other_end, score, location = _HIGHER_END, 0, 0
    if mate < 0:
        other_end, score = _SINGLE, _score(mapped, read)
    elif ((end << 1) | (read & 1)) < ((_end(mapped, mate) << 1) | (~read & 1)):
        other_end, score = _end(mapped, mate), _score(mapped, read) + _score(mapped, read ^ 1)
        group = (lane << 1) | mapped.reverse[mate if read & 1 else record]
        location = location_of(mapped.text, mapped.reads.name[read], mapped.reads.name_length[read], group)
    flags = mapped.placements.flag[record] | mapped.placements.flag[mate if mate >= 0 else record]
    score >>= _FAILED_SHIFT if flags & bam.QC_FAIL else 0
    ends[item] = (end << LANE_BITS) | library
    words[_SIGNATURE_WORDS * item] = (other_end << _SCORE_BITS) | ((1 << _SCORE_BITS) - 1 - score)
    words[_SIGNATURE_WORDS * item + 1] = location


def sign(backend: Backend, mapped: Mapped, records: Records, lane: int, library: int) -> Records:
    primaries = backend.where((records.label != NOT_MARKABLE) & ((mapped.placements.flag & bam.SECONDARY) == 0))
    ends, words = backend.empty(len(primaries), np.int64), backend.empty(_SIGNATURE_WORDS * len(primaries), np.int64)
    _sign(backend, len(primaries), mapped, primaries, lane, library, ends, words)
    sizes = backend.xp.full(len(primaries), 8 * _SIGNATURE_WORDS, np.int32)
    return Records(ends, records.label[primaries], sizes, words.view(np.uint8))


@kernel()
def _judge(row: int, copies: _Copies, verdicts: Int32s, opens_set: Bytes, is_duplicate: Bytes) -> None:
    """A verdict is the library's number above KEPT or a kind of duplicate."""
    other_end, verdict = copies.rank[row] >> _SCORE_BITS, KEPT
    if row and copies.end[row] == copies.end[row - 1]:
        if other_end == _SINGLE:
            verdict = SINGLE_DUPLICATE
        elif other_end != _HIGHER_END and other_end == (copies.rank[row - 1] >> _SCORE_BITS):
            verdict = PAIR_DUPLICATE
    if verdict != KEPT:
        is_duplicate[copies.template[row]] = 1
    verdicts[row], opens_set[row] = (
        ((copies.end[row] & ((1 << LANE_BITS) - 1)) << 2) | verdict,
        verdict != PAIR_DUPLICATE,
    )


def no_verdicts(libraries: int) -> Int64s:
    return np.zeros((libraries, 4), np.int64)


def find_duplicates(
    backend: Backend, signatures: Iterable[Records], templates: int, libraries: int
) -> tuple[Bytes, Int64s]:
    """Take signatures sorted by key. Return a flag for each template, and counts[library, verdict] on the host."""
    is_duplicate, counts = backend.zeros(templates, np.uint8), no_verdicts(libraries)

    def judge(piece: Records) -> Int64s:
        ranks, locations = (
            piece.data.view(np.int64)[word::_SIGNATURE_WORDS].copy() for word in range(_SIGNATURE_WORDS)
        )
        order = backend.order(piece.label)  # those of several shards are not in the input's order
        for column in ranks, piece.key:
            order = order[backend.order(column[order])]
        verdicts, opens_set = backend.empty(len(order), np.int32), backend.empty(len(order), np.uint8)
        _judge(
            backend, len(order), _Copies(piece.key, ranks[order], piece.label[order]), verdicts, opens_set, is_duplicate
        )
        tally = backend.tally(verdicts, 4 * libraries).reshape(libraries, 4)
        optical = verdicts[find_optical(backend, opens_set, locations[order])]
        tally[:, OPTICAL_DUPLICATE] = backend.tally(optical, 4 * libraries).reshape(libraries, 4).sum(axis=1)
        return tally

    return is_duplicate, sum(backend.map(judge, signatures), counts)


@kernel()
def _mark(record: int, records: Records, starts: Int64s, is_duplicate: Bytes, marked: Bytes) -> None:
    high_byte = starts[record] + bam.FLAG_AT + 1
    if records.label[record] != NOT_MARKABLE and is_duplicate[records.label[record]]:
        records.data[high_byte] |= bam.DUPLICATE >> 8
    marked[record] = records.data[high_byte]


def mark(backend: Backend, records: Records, is_duplicate: Bytes) -> Int64s:
    """Flag the duplicates' primary and secondary records. Return the count of records by their flag's high byte."""
    marked = backend.empty(len(records.key), np.uint8)
    _mark(backend, len(marked), records, backend.offsets(records.size)[0], is_duplicate, marked)
    return backend.tally(marked, bam.FLAGS >> 8)
