"""Find where the mates of a proper pair overlap: the earlier claims those bases, and the later leaves them out."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.blocks import next_block
from pygpu.formats import bam
from pygpu.formats.bam_mates import distance_to_mate, join_claims, pair_key
from pygpu.formats.bam_records import Alignments
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s, kernel, portable
from pygpu.runtime.ordered import first_above


class Claims(NamedTuple):
    """A record's blocks from its mate's start on. Sorted by pair, then in the order of the file."""

    pair: Int64s  # a hash of the name and the placement
    owner: Int64s  # the record's number in the file
    start: Int64s
    end: Int64s


@portable
def _distance_to_mate(batch: Alignments, record: int) -> tuple[bool, int]:
    """Say whether a record is half of a proper pair on one contig, and how much later its mate starts."""
    together, distance = distance_to_mate(batch, record)
    return together and batch.fields.flag[record] & (bam.PROPER_PAIR | bam.SUPPLEMENTARY) == bam.PROPER_PAIR, distance


@kernel(grain=2048)
def _claim(record: int, batch: Alignments, weights: Int64s, counting: bool, rows: Int64s, claims: Claims) -> None:
    """Write a record's claims from its row on or, when counting, set that to their number."""
    row = 0 if counting else rows[record]
    is_mate, distance = _distance_to_mate(batch, record)
    if is_mate and distance >= 0 and weights[record] and (counting or row < rows[record + 1]):
        mate, pair = batch.fields.start[record] + distance, 0 if counting else pair_key(batch, record, distance)
        number, start, end = next_block(batch, record, 0, batch.fields.start[record])
        while start < end:
            if end > mate:
                if not counting:
                    claims.pair[row], claims.owner[row] = pair, batch.before + record
                    claims.start[row], claims.end[row] = max(start, mate), end
                row += 1
            number, start, end = next_block(batch, record, number, end)
    if counting:
        rows[record] = row


@portable
def claims_on(batch: Alignments, record: int, claims: Claims, size: int) -> tuple[int, int]:
    """Return the rows, from and up to, of what a record's earlier mate has claimed."""
    is_mate, distance = _distance_to_mate(batch, record)
    if not size or not is_mate or distance > 0:
        return 0, 0
    pair = pair_key(batch, record, distance)
    first = last = first_above(claims.pair, 0, size, pair - 1)
    if first < size and claims.pair[first] == pair and claims.owner[first] < batch.before + record:
        while last < size and claims.owner[last] == claims.owner[first]:
            last += 1
    return first, last


def add_claims(backend: Backend, earlier: Claims, reached: int, batch: Alignments, weights: Int64s) -> Claims:
    """Return the batch's claims, with the earlier ones that go on past the place that it starts from."""
    counts = backend.empty(batch.size, np.int64)
    _claim(backend, batch.size, batch, weights, True, counts, earlier)
    rows, size = backend.offsets(counts)
    claims = backend.table(Claims, size)
    _claim(backend, batch.size, batch, weights, False, rows, claims)
    return join_claims(backend, earlier, reached, claims)
