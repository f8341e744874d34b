"""Mate overlap, base by base: bring each read 2 together with the claims of its read 1, across batches.

Mates are those of `mate_keys`, so nothing tells ahead where a mate will start. Within a batch, `mate_screen` finds the
few records that overlap theirs. A record that reaches into another batch may meet its mate there: a read 1 then claims
for all its length, and a read 2 is held back, with a copy of its record, until the file has passed its end.
"""

from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats.bam.records import BamBatch, copy_records, prefetch_head
from pygpu.pileup.claims import NO_ROW, Claimants, ClaimRule, Claims, find_claims, make_claims, merge_claims
from pygpu.pileup.filters import COUNTED, PileupReads
from pygpu.pileup.mate_keys import FRAGMENT_BITS, NO_FRAGMENT, fragment_key, is_second_mate
from pygpu.pileup.mate_screen import ROW_MASK, shared_interval, sorted_labels
from pygpu.pileup.sweep import END_OF_FILE, SweepBatch, reach, take_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# A record's role: it can be counted; it is a read 1 that claims; a read 2 that has yet to look; one that must wait.
_READY, _CLAIMING, _SEEKING, _HELD = range(4)
_ROWS_A_RECORD = 4  # the claims are sorted again when a record has come for so many of their rows


class MateLinks(NamedTuple):
    """By record."""

    role: Bytes
    fragment: Int64s  # its key, or NO_FRAGMENT
    claim_row: Int64s  # for `is_claimed`: the first of its mate's claims if it is a read 2, or else NO_ROW


class LinkedBatch(NamedTuple):
    batch: BamBatch
    reads: PileupReads
    links: MateLinks
    last_start: int  # no record starts after this
    last_end: int  # or ends after this


class MatedBatch(NamedTuple):
    """What a consumer's kernel takes: a `LinkedBatch` with claims. It must pass over records that are not `is_due`."""

    batch: BamBatch
    reads: PileupReads
    links: MateLinks
    last_start: int
    last_end: int
    claims: Claims
    claim_rows: int


@portable
def is_due(mated: MatedBatch, record: int) -> bool:
    """Say whether a record passed the filters, and is not held back to come again in a later batch."""
    return mated.reads.fate[record] == COUNTED and mated.links.role[record] != _HELD


@kernel(grain=1 << 14)
def _key(record: int, batch: BamBatch, reads: PileupReads, links: MateLinks, pairing: bool) -> None:
    prefetch_head(batch, record)
    fragment = NO_FRAGMENT
    if pairing and batch.fields.start[record] < reads.end[record]:
        fragment = fragment_key(batch, record)
    if fragment != NO_FRAGMENT:  # reads of different original strands are not two looks at one molecule
        fragment ^= reads.bottom[record] << (FRAGMENT_BITS - 1)
    links.role[record], links.fragment[record], links.claim_row[record] = _READY, fragment, NO_ROW


@kernel(grain=1 << 16)
def _assign_role(item: int, labels: Int64s, linked: LinkedBatch, earlier_end: int, lows: Int64s, highs: Int64s) -> None:
    """Find where a label's record may overlap its mate. No record of an earlier batch ends after `earlier_end`."""
    if labels[item] < 0:
        return
    record, fields, ends = labels[item] & ROW_MASK, linked.batch.fields, linked.reads.end
    low, high = fields.start[record], ends[record]
    if earlier_end <= low and high <= linked.last_start:
        low, high = shared_interval(labels, linked.batch.size, item, fields.start, ends)
    if low < high:
        second = is_second_mate(fields.flag[record], linked.reads.second[record] != 0)
        linked.links.role[record], lows[record], highs[record] = _SEEKING if second else _CLAIMING, low, high


@kernel(grain=1 << 16)
def _seek(record: int, mated: MatedBatch, settled: int) -> None:
    """Link a read 2 to its mate's claims, or hold it. No more claims can come for the positions before `settled`."""
    links, start, end = mated.links, mated.batch.fields.start[record], mated.reads.end[record]
    if links.role[record] >= _SEEKING:
        links.role[record] = _HELD if end > settled else _READY
        if end <= settled:
            links.claim_row[record] = find_claims(mated.claims, mated.claim_rows, links.fragment[record], start, end)


def _link(backend: Backend, batch: BamBatch, reads: PileupReads, pairing: bool) -> LinkedBatch:
    links = backend.table(MateLinks, batch.size)
    _key(backend, batch.size, batch, reads, links, pairing)
    last_end = reach(backend, batch.fields.start, reads.end)[1]
    return LinkedBatch(batch, reads, links, backend.value(batch.fields.start, -1), last_end)


def _claim(backend: Backend, linked: LinkedBatch, earlier_end: int, rule: ClaimRule) -> Claims:
    """Give the records their roles, and return the claims of those that are read 1."""
    batch, reads, links, *_ = linked
    lows, highs = backend.empty(batch.size, np.int64), backend.empty(batch.size, np.int64)
    _assign_role(backend, batch.size, sorted_labels(backend, links.fragment), linked, earlier_end, lows, highs)
    records = backend.find(links.role, _CLAIMING)
    fragments, lows, highs = (backend.take(column, records) for column in (links.fragment, lows, highs))
    return make_claims(backend, batch, reads, Claimants(records, fragments, lows, highs, records[:0]), rule)


class _Matcher:
    """The claims and the held records that pass from one batch to the next."""

    def __init__(self, backend: Backend, rule: ClaimRule) -> None:
        self._backend, self._rule = backend, rule
        self._claims = backend.table(Claims, 0)  # sorted
        self._fresh: list[Claims] = []
        self._fresh_records = 0  # that have come since the claims were sorted
        self._held: list[tuple[int, LinkedBatch]] = []  # each with its first start
        self._frontier = self._earlier_start = self._earlier_end = 0

    def _mated(self, linked: LinkedBatch, settled: int) -> MatedBatch:
        mated = MatedBatch(*linked, self._claims, len(self._claims.key))
        _seek(self._backend, linked.batch.size, mated, settled)
        return mated

    def _hold(self, linked: LinkedBatch) -> None:
        backend = self._backend
        if len(records := backend.find(linked.links.role, _HELD)):
            batch = copy_records(backend, linked.batch, records)
            reads, links = take_rows(backend, linked.reads, records), take_rows(backend, linked.links, records)
            held = linked._replace(batch=batch, reads=reads, links=links)
            self._held.append((backend.value(batch.fields.start, 0), held))

    def settle(self, settled: int) -> Iterator[SweepBatch[MatedBatch]]:
        """Sort the claims, which are complete before `settled`, and yield the held records that end by there."""
        if self._fresh:
            self._claims = merge_claims(self._backend, self._claims, self._frontier, self._fresh)
        self._fresh, self._fresh_records = [], 0
        held, self._held = self._held, [each for each in self._held if each[1].last_end > settled]
        for _, linked in held:
            if linked.last_end <= settled:
                yield SweepBatch(linked.batch.fields.start, self._mated(linked, settled), self._frontier)

    def add(self, linked: LinkedBatch) -> Iterator[SweepBatch[MatedBatch]]:
        self._fresh.append(_claim(self._backend, linked, self._earlier_end, self._rule))
        self._fresh_records += linked.batch.size
        settled, too_soon = linked.last_start, _ROWS_A_RECORD * self._fresh_records < len(self._claims.key)
        if settled == self._earlier_start or (settled < self._earlier_end and too_soon):
            settled = 0  # or a deep amplicon's claims would be sorted again for every batch
        else:
            yield from self.settle(settled)
        mated = self._mated(linked, settled)
        self._hold(linked)
        self._earlier_start, self._earlier_end = linked.last_start, max(self._earlier_end, linked.last_end)
        self._frontier = self._held[0][0] if self._held else linked.last_start
        yield SweepBatch(linked.batch.fields.start, mated, self._frontier)


def pair_mates(
    backend: Backend, batches: Iterable[tuple[BamBatch, PileupReads]], rule: ClaimRule | None
) -> Generator[SweepBatch[MatedBatch]]:
    """Yield batches for a `CountPile`, in which each record that counts is due once. With no rule, none is claimed."""
    linked_batches = (_link(backend, batch, reads, rule is not None) for batch, reads in batches)
    if rule is None:
        for linked in linked_batches:
            yield SweepBatch(linked.batch.fields.start, MatedBatch(*linked, backend.table(Claims, 0), 0))
    else:
        matcher = _Matcher(backend, rule)
        for linked in linked_batches:
            yield from matcher.add(linked)
        yield from matcher.settle(END_OF_FILE)
