"""Claims: the positions at which a read 1 has spoken for its pair, as bit sets that its read 2 looks up.

What earns a claim is the consumer's rule. Its kernel walks each claimant from left to right:

    row = claimants.first_row[item]
    ...
        row = open_row(claims, claimants, item, row, position)
        claims.bits[row] |= 1 << claim_bit(claims, row, position)

A row holds 64 positions, and only those that a read touches get one, so an intron takes no room.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pygpu.formats.bam.records import BamBatch
from pygpu.pileup.cigar import before_cigar, next_operation
from pygpu.pileup.filters import PileupReads
from pygpu.pileup.sweep import carry_over, join_tables, take_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, inlined, kernel, portable

NO_ROW = -1
_ROW_POSITIONS = 64


class Claimants(NamedTuple):
    """The read 1 records of a batch that may overlap their mates. Each may claim positions from `low` up to `high`."""

    record: Int64s
    pair: Int64s  # the key that it shares with its mate
    low: Int64s
    high: Int64s
    first_row: Int64s  # of its claims


class Claims(NamedTuple):
    pair: Int64s
    end: Int64s  # of the row's positions, exclusive; 0 until the row is opened
    bits: Int64s  # bit 0 is the row's last position


class ClaimRule(NamedTuple):
    kinds: int  # a bit for each kind of CIGAR operation whose positions may be claimed
    fill: Callable[[BamBatch, PileupReads, Claimants, Claims], None]  # launches the consumer's kernel


@portable
def _row_end(low: int, position: int) -> int:
    return low + ((position - low) | (_ROW_POSITIONS - 1)) + 1


@kernel(grain=2048)
def _count_rows(item: int, batch: BamBatch, claimants: Claimants, kinds: int, sizes: Int64s) -> None:
    record, low, high = claimants.record[item], claimants.low[item], claimants.high[item]
    operation, covered, rows = before_cigar(batch, record), low, 0
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        first, last = max(operation.start, covered), min(operation.end, high)
        if (kinds >> operation.kind) & 1 and first < last:
            covered = _row_end(low, last - 1)
            rows += (covered - _row_end(low, first)) // _ROW_POSITIONS + 1
    sizes[item] = rows


@portable
def open_row(claims: Claims, claimants: Claimants, item: int, row: int, position: int) -> int:
    """Return a claimant's row for a position. `row` is that of its last position, or at first its `first_row`."""
    end = _row_end(claimants.low[item], position)
    row += 0 < claims.end[row] < end
    claims.pair[row], claims.end[row] = claimants.pair[item], end
    return row


@portable
def claim_bit(claims: Claims, row: int, position: int) -> int:
    return claims.end[row] - 1 - position


def make_claims(backend: Backend, batch: BamBatch, reads: PileupReads, claimants: Claimants, rule: ClaimRule) -> Claims:
    """Give the claimants their rows, in order, and have the rule fill them."""
    sizes = backend.empty(len(claimants.record), np.int64)
    _count_rows(backend, len(sizes), batch, claimants, rule.kinds, sizes)
    first_rows, rows = backend.offsets(sizes)
    claims = Claims._make(backend.zeros(rows, np.int64) for _ in Claims._fields)
    rule.fill(batch, reads, claimants._replace(first_row=first_rows), claims)
    return claims


def merge_claims(backend: Backend, earlier: Claims, frontier: int, claims: Claims) -> Claims:
    """Join new claims to the earlier ones that reach beyond the frontier. Sort them by pair, then in file order."""
    carried = carry_over(backend, earlier, earlier.end, frontier)
    if len(carried.pair):
        claims = join_tables(backend, [carried, claims])
    return take_rows(claims, backend.order(claims.pair)) if len(claims.pair) > 1 else claims


@portable
def find_claims(claims: Claims, size: int, pair: int) -> int:
    """Return a pair's first row among `size` sorted ones, or NO_ROW."""
    row = upper_bound(claims.pair, 0, size, pair - 1)
    return row if row < size and claims.pair[row] == pair else NO_ROW


@inlined
def is_claimed(claims: Claims, size: int, row: int, position: int) -> tuple[bool, int]:
    """Say whether a pair's read 1 claimed a position. Also return the row to go on from, for later positions."""
    while row != NO_ROW and claims.end[row] <= position:
        goes_on = row + 1 < size and claims.pair[row + 1] == claims.pair[row] and claims.end[row + 1] > claims.end[row]
        row = row + 1 if goes_on else NO_ROW
    if row == NO_ROW:
        return False, row
    bit = claim_bit(claims, row, position)
    return bit < _ROW_POSITIONS and ((claims.bits[row] >> bit) & 1) != 0, row
