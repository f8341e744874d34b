"""Mate overlap, base by base: bring each read 2 together with the claims of its read 1, across batches.

Mates are primary records that point at each other's positions and share a `pair_key`. In a sorted file read 2 may come
first. It is then held back, with a copy of its record, until the file has passed the start of its mate.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch, copy_records
from pygpu.pileup.claims import NO_ROW, Claimants, ClaimRule, Claims, find_claims, make_claims, merge_claims
from pygpu.pileup.filters import COUNTED, PileupReads
from pygpu.pileup.mate_keys import distance_to_mate, pair_key
from pygpu.pileup.sweep import END_OF_FILE, SweepBatch, take_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# A record's role: it can be counted; it is a read 1 that claims; a read 2 that has yet to look; one that must wait.
_READY, _CLAIMING, _SEEKING, _HELD = range(4)
_NOT_A_MATE = bam.MATE_UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY


class MateLinks(NamedTuple):
    """By record."""

    role: Bytes
    pair: Int64s  # its key, if it claims or seeks
    mate_start: Int64s
    claim_row: Int64s  # for `is_claimed`: the first of its mate's claims if it is a read 2, or else NO_ROW


class MatedBatch(NamedTuple):
    """What a consumer's kernel takes. It must pass over each record that is not `is_due`."""

    batch: BamBatch
    reads: PileupReads
    links: MateLinks
    claims: Claims
    claim_rows: int


class _HeldRecords(NamedTuple):
    records: tuple[BamBatch, PileupReads, MateLinks]
    first_start: int
    last_mate_start: int


@portable
def is_due(mated: MatedBatch, record: int) -> bool:
    """Say whether a record passed the filters, and is not held back to come again in a later batch."""
    return mated.reads.fate[record] == COUNTED and mated.links.role[record] != _HELD


@kernel(grain=2048)
def _assign_role(
    record: int, batch: BamBatch, reads: PileupReads, links: MateLinks, pairing: bool, longest: int
) -> None:
    """Find whether a record can overlap its mate. No alignment so far, in this batch too, spans more than `longest`."""
    flag, (together, distance) = batch.fields.flag[record], distance_to_mate(batch, record)
    mate_start, role = batch.fields.start[record] + distance, _READY
    paired = together and (flag & (bam.PAIRED | _NOT_A_MATE)) == bam.PAIRED and reads.fate[record] == COUNTED
    if pairing and paired and mate_start < reads.end[record] and -distance < longest:
        role = _SEEKING if reads.second[record] else _CLAIMING
        # Reads of different original strands are not two looks at one molecule.
        links.pair[record] = pair_key(batch, record, distance) ^ reads.bottom[record]
    links.role[record], links.mate_start[record], links.claim_row[record] = role, mate_start, NO_ROW


@kernel(grain=4096)
def _seek(record: int, links: MateLinks, claims: Claims, size: int, reached: int) -> None:
    """Link a read 2 to its mate's claims, or hold it. All the records that start before `reached` have made theirs."""
    if links.role[record] >= _SEEKING:
        links.claim_row[record] = row = find_claims(claims, size, links.pair[record])
        links.role[record] = _HELD if row == NO_ROW and links.mate_start[record] >= reached else _READY


def _hold(backend: Backend, mated: MatedBatch, records: Int64s) -> _HeldRecords:
    batch, links = copy_records(backend, mated.batch, records), take_rows(mated.links, records)
    first_start, last_mate_start = int(batch.fields.start[0]), int(links.mate_start.max())
    return _HeldRecords((batch, take_rows(mated.reads, records), links), first_start, last_mate_start)


def _claimants(backend: Backend, batch: BamBatch, reads: PileupReads, links: MateLinks, longest: int) -> Claimants:
    """A mate that starts earlier has been seen, so it spans `longest` positions at most."""
    records, xp = backend.where(links.role == _CLAIMING), backend.xp
    start, end, mate_start = batch.fields.start[records], reads.end[records], links.mate_start[records]
    high = xp.where(mate_start < start, xp.minimum(end, mate_start + longest), end)
    return Claimants(records, links.pair[records], xp.maximum(start, mate_start), high, records[:0])


def pair_mates(
    backend: Backend, batches: Iterable[tuple[BamBatch, PileupReads]], rule: ClaimRule | None
) -> Iterator[SweepBatch[MatedBatch]]:
    """Yield batches for a `CountPile`, in which each record that counts is due once. With no rule, none is claimed."""
    claims, frontier, longest = backend.table(Claims, 0), 0, 0
    held: list[_HeldRecords] = []

    def seek(batch: BamBatch, reads: PileupReads, links: MateLinks, reached: int) -> MatedBatch:
        _seek(backend, batch.size, links, claims, len(claims.pair), reached)
        return MatedBatch(batch, reads, links, claims, len(claims.pair))

    def release(reached: int) -> Iterator[SweepBatch[MatedBatch]]:
        nonlocal held
        ready = [each.records for each in held if each.last_mate_start < reached]
        held = [each for each in held if each.last_mate_start >= reached]
        for batch, reads, links in ready:
            yield SweepBatch(batch.fields.start, seek(batch, reads, links, reached), frontier)

    for batch, reads in batches:
        links, reached = backend.table(MateLinks, batch.size), int(batch.fields.start[-1])
        longest = max(longest, int((reads.end - batch.fields.start).max()))
        _assign_role(backend, batch.size, batch, reads, links, rule is not None, longest)
        if rule is not None:
            claimants = _claimants(backend, batch, reads, links, longest)
            claims = merge_claims(backend, claims, frontier, make_claims(backend, batch, reads, claimants, rule))
        yield from release(reached)
        mated = seek(batch, reads, links, reached)
        if len(records := backend.where(links.role == _HELD)):
            held.append(_hold(backend, mated, records))
        frontier = min([reached, *(each.first_start for each in held)])
        yield SweepBatch(batch.fields.start, mated, frontier)
    yield from release(END_OF_FILE)
