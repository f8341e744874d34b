"""Count overlapping mates once, by Bismark's rule: read 2 counts only beyond the 3' end of read 1.

Read 1 leaves a claim with that edge. In a sorted file read 2 may come first: then it takes the edge from its own
record if it can, and otherwise waits for the claim.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam_boundaries import tags_offset
from pygpu.formats.bam_mates import distance_to_mate, join_claims, pair_key
from pygpu.formats.bam_records import Alignments, Fields, operation_of
from pygpu.formats.bam_tags import integer_tag
from pygpu.formats.tables import encode_rows
from pygpu.methylation.reads import COUNTED, CYCLE_KINDS, Reads, Rules
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable
from pygpu.runtime.ordered import first_above

_WHOLE, CUT, _CLAIMING, _SEEKING, WAITING = range(5)
_NOT_A_MATE = bam.MATE_UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY
_MQ = bam.tag("MQ")


class Overlaps(NamedTuple):
    """By record."""

    role: Bytes
    pair: Int64s
    edge: Int64s  # read 2 counts from here on if it is reversed, or else up to here. Until it is known, read 1's start


class Group(NamedTuple):
    batch: Alignments
    reads: Reads
    overlaps: Overlaps


class _Claims(NamedTuple):
    """Sorted by pair, then in the order of the file."""

    pair: Int64s
    edge: Int64s
    end: Int64s


class _Waiting(NamedTuple):
    group: Group
    start: int
    last_mate: int


@portable
def _edge(batch: Alignments, record: int, end: int, ignored: int) -> int:
    """Return a read's 3' end on the axis, less the bases that are ignored there."""
    reverse, operations = batch.fields.flag[record] & bam.REVERSE, batch.fields.operations[record]
    inwards = 0
    for step in range(operations):
        if not ignored:
            break
        kind, length = operation_of(batch, record, step if reverse else operations - 1 - step)
        if CYCLE_KINDS >> kind & 1:
            length = min(length, ignored)
            ignored -= length
        inwards += length * (bam.REFERENCE_KINDS >> kind & 1)
    return batch.fields.start[record] + inwards if reverse else end - inwards


@kernel(grain=2048)
def _cast(record: int, group: Group, rules: Rules) -> None:
    batch, reads, overlaps = group
    flag, (together, distance) = batch.fields.flag[record], distance_to_mate(batch, record)
    mate, reverse = batch.fields.start[record] + distance, flag & bam.REVERSE != 0
    paired = together and flag & (bam.PAIRED | _NOT_A_MATE) == bam.PAIRED and reverse != (flag & bam.MATE_REVERSE != 0)
    role = _WHOLE
    if rules.overlaps_once and paired and reads.fate[record] == COUNTED and mate < reads.end[record]:
        # A reversed read 1 ends at its start, which read 2 states. Else half of a deep amplicon would wait in memory.
        in_order = distance <= 0 if reverse else distance >= 0
        stated = in_order and reverse != reads.second[record] and not rules.ignore_3prime
        if not stated:
            role = _SEEKING if reads.second[record] else _CLAIMING
        elif reads.second[record] and integer_tag(batch.data, batch.offsets[record], _MQ, 255) >= rules.min_mapq:
            role = CUT
    overlaps.edge[record] = _edge(batch, record, reads.end[record], rules.ignore_3prime) if role == _CLAIMING else mate
    if role >= _CLAIMING:
        overlaps.pair[record] = pair_key(batch, record, distance)
    overlaps.role[record] = role


@kernel(grain=4096)
def _seek(record: int, overlaps: Overlaps, claims: _Claims, size: int, reached: int) -> None:
    """All the records that start before `reached` have made their claims."""
    if overlaps.role[record] >= _SEEKING:
        row = first_above(claims.pair, 0, size, overlaps.pair[record] - 1)
        if row < size and claims.pair[row] == overlaps.pair[record]:
            overlaps.role[record], overlaps.edge[record] = CUT, claims.edge[row]
        else:
            overlaps.role[record] = WAITING if overlaps.edge[record] >= reached else _WHOLE


@kernel(grain=2048)
def _copy(row: int, batch: Alignments, records: Int64s, measuring: bool, places: Int64s, data: Bytes) -> None:
    """Copy a record to its place or, when measuring, set that to its size. Tags go only if they hold the CIGAR."""
    record = records[row]
    at, cigar_end = batch.offsets[record], batch.fields.cigar[record] + 4 * batch.fields.operations[record]
    size = max(tags_offset(batch.data, at), cigar_end - at)
    if measuring:
        places[row] = size
    else:
        bam.put_text(data, places[row], batch.data, at, size)


def _set_aside(backend: Backend, group: Group, records: Int64s) -> _Waiting:
    batch, size = group.batch, len(records)
    data, places = encode_rows(backend, _copy, size, batch, records)
    offsets = places[:size]
    fields = Fields._make(column[records] for column in batch.fields)
    reads = Reads._make(column[records] for column in group.reads)
    overlaps = Overlaps._make(column[records] for column in group.overlaps)
    fields.cigar[:] += offsets - batch.offsets[records]
    copy = Group(Alignments(data, offsets, fields, size, 0), reads, overlaps)
    return _Waiting(copy, int(fields.start[0]), int(overlaps.edge.max()))


def _add_claims(backend: Backend, earlier: _Claims, settled: int, group: Group) -> _Claims:
    """Return a group's claims, with the earlier ones that go on past `settled`."""
    rows = backend.where(group.overlaps.role == _CLAIMING)
    claims = _Claims(group.overlaps.pair[rows], group.overlaps.edge[rows], group.reads.end[rows])
    return join_claims(backend, earlier, settled, claims)


def meet_mates(
    backend: Backend, batches: Iterable[tuple[Alignments, Reads]], rules: Rules
) -> Iterator[tuple[Group, int]]:
    """Yield groups of records, each with a place before which no later group starts. WAITING records come again."""
    claims, settled = backend.table(_Claims, 0), 0
    waiting: list[_Waiting] = []

    def release(reached: int) -> Iterator[tuple[Group, int]]:
        nonlocal waiting
        ready = [each.group for each in waiting if each.last_mate < reached]
        waiting = [each for each in waiting if each.last_mate >= reached]
        for group in ready:
            _seek(backend, group.batch.size, group.overlaps, claims, len(claims.pair), reached)
            yield group, settled

    for batch, reads in batches:
        group, reached = Group(batch, reads, backend.table(Overlaps, batch.size)), int(batch.fields.start[-1])
        _cast(backend, batch.size, group, rules)
        claims = _add_claims(backend, claims, settled, group)
        yield from release(reached)
        _seek(backend, batch.size, group.overlaps, claims, len(claims.pair), reached)
        if len(records := backend.where(group.overlaps.role == WAITING)):
            waiting.append(_set_aside(backend, group, records))
        settled = min([reached, *(each.start for each in waiting)])
        yield group, settled
    yield from release(np.iinfo(np.int64).max)
