"""Claims: the positions at which a read 1 has spoken for its pair, as bit sets that its read 2 looks up.

What earns a claim is the consumer's rule. Its kernel walks each claimant from left to right:

    row = claimants.first_row[item]
    ...
        row = open_row(claims, claimants, item, row, position)
        claims.bits[row] |= 1 << claim_bit(position)

A row holds 64 positions, from a multiple of 64 on, and only those that a read touches get one, so an intron
takes no room. The parts of a split read may claim in the same row, and their claims are then united.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pygpu.formats.bam.records import BamBatch
from pygpu.pileup.cigar import before_cigar, next_operation
from pygpu.pileup.filters import PileupReads
from pygpu.pileup.sweep import carry_over, join_tables, take_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_or
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, inlined, kernel, portable

NO_ROW = -1
_ROW_BITS = 6
_LAST_IN_ROW = (1 << _ROW_BITS) - 1


class Claimants(NamedTuple):
    """The read 1 records of a batch that may overlap their mates. Each may claim positions from `low` up to `high`."""

    record: Int64s
    fragment: Int64s  # the key that it shares with its mate
    low: Int64s
    high: Int64s
    first_row: Int64s  # of its claims


class Claims(NamedTuple):
    key: Int64s  # its fragment's key, plus the row's number along the axis
    end: Int64s  # of the row's positions, exclusive; 0 until the row is opened
    bits: Int64s  # bit 0 is the row's last position


class ClaimRule(NamedTuple):
    kinds: int  # a bit for each kind of CIGAR operation whose positions may be claimed
    fill: Callable[[BamBatch, PileupReads, Claimants, Claims], None]  # launches the consumer's kernel


@portable
def _row_end(position: int) -> int:
    return (position | _LAST_IN_ROW) + 1


@portable
def _row_key(fragment: int, position: int) -> int:
    return fragment + (position >> _ROW_BITS)


@kernel(grain=1 << 15)
def _count_rows(item: int, batch: BamBatch, claimants: Claimants, kinds: int, sizes: Int64s) -> None:
    record, low, high = claimants.record[item], claimants.low[item], claimants.high[item]
    operation, covered, rows = before_cigar(batch, record), low, 0
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        first, last = max(operation.start, covered), min(operation.end, high)
        if (kinds >> operation.kind) & 1 and first < last:
            covered = _row_end(last - 1)
            rows += ((covered - _row_end(first)) >> _ROW_BITS) + 1
    sizes[item] = rows


@portable
def open_row(claims: Claims, claimants: Claimants, item: int, row: int, position: int) -> int:
    """Return a claimant's row for a position. `row` is that of its last position, or at first its `first_row`."""
    end = _row_end(position)
    row += 0 < claims.end[row] < end
    claims.key[row], claims.end[row] = _row_key(claimants.fragment[item], position), end
    return row


@portable
def claim_bit(position: int) -> int:
    return ~position & _LAST_IN_ROW


def make_claims(backend: Backend, batch: BamBatch, reads: PileupReads, claimants: Claimants, rule: ClaimRule) -> Claims:
    """Give the claimants their rows, in order, and have the rule fill them."""
    sizes = backend.empty(len(claimants.record), np.int64)
    _count_rows(backend, len(sizes), batch, claimants, rule.kinds, sizes)
    first_rows, rows = backend.offsets(sizes)
    claims = Claims._make(backend.zeros(rows, np.int64) for _ in Claims._fields)
    rule.fill(batch, reads, claimants._replace(first_row=first_rows), claims)
    return claims


@kernel(grain=1 << 18)
def _unite(row: int, claims: Claims) -> None:
    """Add the bits of a sorted row to the first row of its key, which is the one that is looked up."""
    if row and claims.key[row - 1] == claims.key[row] and claims.bits[row]:
        atomic_or(claims.bits, upper_bound(claims.key, 0, row, claims.key[row] - 1), claims.bits[row])


def merge_claims(backend: Backend, earlier: Claims, frontier: int, fresh: list[Claims]) -> Claims:
    """Join fresh claims to the earlier ones that reach beyond the frontier, and sort them by key."""
    claims = join_tables(backend, [carry_over(backend, earlier, earlier.end, frontier), *fresh])
    if len(claims.key) > 1:
        claims = take_rows(backend, claims, backend.order(claims.key))
        _unite(backend, len(claims.key), claims)
    return claims


@portable
def _row_from(claims: Claims, size: int, row: int, key: int) -> int:
    """Return the first of `size` sorted rows, from `row` on, whose key is not below `key`, or else NO_ROW."""
    if row < size and claims.key[row] < key:
        row = upper_bound(claims.key, row, size, key - 1)
    return row if row < size else NO_ROW


@portable
def find_claims(claims: Claims, size: int, fragment: int, start: int, end: int) -> int:
    """Return a fragment's first row for the positions from `start` up to `end`, or NO_ROW."""
    row = _row_from(claims, size, 0, _row_key(fragment, start))
    return row if row != NO_ROW and claims.key[row] <= _row_key(fragment, end - 1) else NO_ROW


@inlined
def is_claimed(claims: Claims, size: int, fragment: int, row: int, position: int) -> tuple[bool, int]:
    """Say whether a fragment's read 1 claimed a position. Also return the row to go on from, for later positions."""
    key = _row_key(fragment, position)
    if row != NO_ROW and claims.key[row] < key:
        row = _row_from(claims, size, row + 1, key)
    return row != NO_ROW and claims.key[row] == key and ((claims.bits[row] >> claim_bit(position)) & 1) != 0, row
