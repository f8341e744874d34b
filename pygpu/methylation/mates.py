"""Count overlapping mates once: a base of read 2 gives way where read 1 made a call, and nowhere else.

Read 1 leaves its calls as claims. In a sorted file read 2 may come first: then it waits until the file has passed the
start of its mate.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.boundaries import tags_offset
from pygpu.formats.bam.records import BamBatch, Fields
from pygpu.formats.byte_cursor import put_text
from pygpu.formats.tables import encode_rows
from pygpu.methylation.claims import NO_ROW, Claimants, Claims, first_row, make_claims
from pygpu.methylation.cytosines import Axis
from pygpu.methylation.reads import COUNTED, Reads, Rules
from pygpu.pileup.mates import distance_to_mate, join_claims, pair_key
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_READY, _CLAIMING, _SEEKING, WAITING = range(4)
_NOT_A_MATE = bam.MATE_UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY


class Overlaps(NamedTuple):
    """By record."""

    role: Bytes
    pair: Int64s
    mate: Int64s  # where that starts
    row: Int64s  # of a read 2: the first of its mate's claims, or NO_ROW


class Group(NamedTuple):
    batch: BamBatch
    reads: Reads
    overlaps: Overlaps
    claims: Claims
    claim_rows: int


class _Waiting(NamedTuple):
    records: tuple[BamBatch, Reads, Overlaps]
    start: int
    last_mate: int


@kernel(grain=2048)
def _cast(record: int, batch: BamBatch, reads: Reads, overlaps: Overlaps, rules: Rules, longest: int) -> None:
    """No record so far, this batch's included, spans more than `longest` places."""
    flag, (together, distance) = batch.fields.flag[record], distance_to_mate(batch, record)
    mate, role = batch.fields.start[record] + distance, _READY
    paired = together and (flag & (bam.PAIRED | _NOT_A_MATE)) == bam.PAIRED and reads.fate[record] == COUNTED
    if rules.overlaps_once and paired and mate < reads.end[record] and -distance < longest:
        role = _SEEKING if reads.second[record] else _CLAIMING
        # Mates of different original strands call different cytosines.
        overlaps.pair[record] = pair_key(batch, record, distance) ^ reads.bottom[record]
    overlaps.role[record], overlaps.mate[record], overlaps.row[record] = role, mate, NO_ROW


@kernel(grain=4096)
def _seek(record: int, overlaps: Overlaps, claims: Claims, size: int, reached: int) -> None:
    """All the records that start before `reached` have made their claims."""
    if overlaps.role[record] >= _SEEKING:
        overlaps.row[record] = row = first_row(claims, size, overlaps.pair[record])
        overlaps.role[record] = WAITING if row == NO_ROW and overlaps.mate[record] >= reached else _READY


@kernel(grain=2048)
def _copy(row: int, batch: BamBatch, records: Int64s, measuring: bool, places: Int64s, data: Bytes) -> None:
    """Copy a record to its place or, when measuring, set that to its size. Tags go only if they hold the CIGAR."""
    record = records[row]
    at, cigar_end = batch.offsets[record], batch.fields.cigar[record] + 4 * batch.fields.operations[record]
    size = max(tags_offset(batch.data, at), cigar_end - at)
    if measuring:
        places[row] = size
    else:
        put_text(data, places[row], batch.data, at, size)


def _set_aside(backend: Backend, group: Group, records: Int64s) -> _Waiting:
    batch, size = group.batch, len(records)
    data, places = encode_rows(backend, _copy, size, batch, records)
    offsets = places[:size]
    fields = Fields._make(column[records] for column in batch.fields)
    reads = Reads._make(column[records] for column in group.reads)
    overlaps = Overlaps._make(column[records] for column in group.overlaps)
    fields.cigar[:] += offsets - batch.offsets[records]
    copy = BamBatch(data, offsets, fields, size, 0), reads, overlaps
    return _Waiting(copy, int(fields.start[0]), int(overlaps.mate.max()))


def _claimants(backend: Backend, batch: BamBatch, reads: Reads, overlaps: Overlaps, longest: int) -> Claimants:
    """A mate that starts earlier has been seen, so it spans `longest` places at most."""
    records = backend.where(overlaps.role == _CLAIMING)
    start, end, mate, xp = batch.fields.start[records], reads.end[records], overlaps.mate[records], backend.xp
    high = xp.where(mate < start, xp.minimum(end, mate + longest), end)
    return Claimants(records, overlaps.pair[records], xp.maximum(start, mate), high)


def meet_mates(
    backend: Backend, batches: Iterable[tuple[BamBatch, Reads]], rules: Rules, axis: Axis
) -> Iterator[tuple[Group, int]]:
    """Yield groups of records, each with a place before which no later group starts. WAITING records come again."""
    claims, settled, longest = backend.table(Claims, 0), 0, 0
    waiting: list[_Waiting] = []

    def seek(batch: BamBatch, reads: Reads, overlaps: Overlaps, reached: int) -> Group:
        _seek(backend, batch.size, overlaps, claims, len(claims.pair), reached)
        return Group(batch, reads, overlaps, claims, len(claims.pair))

    def release(reached: int) -> Iterator[tuple[Group, int]]:
        nonlocal waiting
        ready = [each.records for each in waiting if each.last_mate < reached]
        waiting = [each for each in waiting if each.last_mate >= reached]
        for records in ready:
            yield seek(*records, reached), settled

    for batch, reads in batches:
        overlaps, reached = backend.table(Overlaps, batch.size), int(batch.fields.start[-1])
        longest = max(longest, int((reads.end - batch.fields.start).max()))
        _cast(backend, batch.size, batch, reads, overlaps, rules, longest)
        claimants = _claimants(backend, batch, reads, overlaps, longest)
        claims = join_claims(backend, claims, settled, make_claims(backend, batch, reads, claimants, rules, axis))
        yield from release(reached)
        group = seek(batch, reads, overlaps, reached)
        if len(records := backend.where(overlaps.role == WAITING)):
            waiting.append(_set_aside(backend, group, records))
        settled = min([reached, *(each.start for each in waiting)])
        yield group, settled
    yield from release(np.iinfo(np.int64).max)
