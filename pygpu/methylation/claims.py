"""The places at which a read 1 made calls, as bit sets by pair, for its read 2 to look up."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.records import QUERY_KINDS, BamBatch, operation_of
from pygpu.formats.contexts import UNKNOWN
from pygpu.methylation.cytosines import STRETCH, Axis, context_along, first_of, read_of, stretch_at
from pygpu.methylation.reads import Reads, Rules
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, inlined, kernel, portable

NO_ROW = -1
_BLOCK = 64  # places in a row


class Claimants(NamedTuple):
    """The records that may overlap their read 2, and the places where they can: from `low` up to `high`."""

    record: Int64s
    pair: Int64s
    low: Int64s
    high: Int64s


class Claims(NamedTuple):
    """A row for each block of places in which a read 1 has aligned bases. Sorted by pair, then by place."""

    pair: Int64s
    end: Int64s  # of the block, on the axis
    called: Int64s  # bit 0 is the block's last place


@portable
def _block_end(low: int, place: int) -> int:
    return low + ((place - low) | (_BLOCK - 1)) + 1


@kernel(grain=1024)
def _claim(
    item: int,
    batch: BamBatch,
    reads: Reads,
    claimants: Claimants,
    rules: Rules,
    axis: Axis,
    measuring: bool,
    rows: Int64s,
    claims: Claims,
) -> None:
    """Fill a claimant's rows, from `rows[item]` on. When measuring, set that to their number."""
    record, low, high = claimants.record[item], claimants.low[item], claimants.high[item]
    read, data = read_of(batch, reads, record, rules, axis), batch.data
    start, offset, row, covered = batch.fields.start[record], 0, 0 if measuring else rows[item], low
    for number in range(batch.fields.operations[record]):
        kind, length = operation_of(batch, record, number)
        on_reference, in_read = (bam.REFERENCE_KINDS >> kind) & 1, (QUERY_KINDS >> kind) & 1
        end = min(start + length * on_reference * in_read, batch.fields.limit[record])
        first, last = max(start, low), min(end, high)
        while first < last:
            if first >= covered:
                row, covered = row + 1, _block_end(low, first)
                if not measuring:
                    claims.pair[row - 1], claims.end[row - 1] = claimants.pair[item], covered
                    claims.called[row - 1] = 0
            if measuring:
                first = covered
                continue
            following, index, called = min(first + STRETCH, covered, last), offset + first - start, 0
            calls, _, _, own = stretch_at(data, read, axis, first, following, index, rules.opposite)
            while calls:
                bit, step = first_of(calls)
                context = context_along(batch, read, axis.words, number, start, end, first + step)
                known = (context != UNKNOWN) | (((own >> bit) & 1) == 0)
                good = data[read.qualities + index + step] >= rules.min_base_quality
                calls, called = calls ^ (1 << bit), called | (int(known & good) << (covered - 1 - first - step))
            claims.called[row - 1] |= called
            first = following
        start, offset = start + length * on_reference, offset + length * in_read
    if measuring:
        rows[item] = row


def make_claims(
    backend: Backend, batch: BamBatch, reads: Reads, claimants: Claimants, rules: Rules, axis: Axis
) -> Claims:
    """Return the rows in the order of the claimants."""
    size, arguments = len(claimants.record), (batch, reads, claimants, rules, axis)
    sizes = backend.empty(size, np.int64)
    _claim(backend, size, *arguments, True, sizes, backend.table(Claims, 0))
    rows, total = backend.offsets(sizes)
    claims = backend.table(Claims, total)
    _claim(backend, size, *arguments, False, rows, claims)
    return claims


@portable
def first_row(claims: Claims, size: int, pair: int) -> int:
    row = upper_bound(claims.pair, 0, size, pair - 1)
    return row if row < size and claims.pair[row] == pair else NO_ROW


@inlined
def is_claimed(claims: Claims, size: int, row: int, place: int) -> tuple[bool, int]:
    """Say whether a pair's read 1 made a call at a place. Also return the row to go on from, for later places."""
    while row != NO_ROW and claims.end[row] <= place:
        goes_on = row + 1 < size and claims.pair[row + 1] == claims.pair[row] and claims.end[row + 1] > claims.end[row]
        row = row + 1 if goes_on else NO_ROW
    if row == NO_ROW:
        return False, row
    bit = claims.end[row] - 1 - place
    return bit < _BLOCK and ((claims.called[row] >> bit) & 1) != 0, row
