"""The rule for overlapping mates: a base of read 2 gives way where read 1 made a call, and nowhere else."""

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.contexts import UNKNOWN
from pygpu.methylation.cytosines import CallRules, context_along, cytosines_at, first_of, read_of
from pygpu.pileup.axis import ReferenceAxis
from pygpu.pileup.bases import BASES_AT_ONCE, base_quality
from pygpu.pileup.cigar import before_cigar, index_at, next_operation
from pygpu.pileup.claims import Claimants, ClaimRule, Claims, claim_bit, open_row
from pygpu.pileup.filters import PileupReads
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import kernel


@kernel(grain=4096)
def _claim(
    item: int,
    batch: BamBatch,
    reads: PileupReads,
    claimants: Claimants,
    claims: Claims,
    rules: CallRules,
    axis: ReferenceAxis,
) -> None:
    """Claim a read 1's calls of enough quality. One on its own strand must also have a known context."""
    record, low, high = claimants.record[item], claimants.low[item], claimants.high[item]
    read, data = read_of(batch, reads, record, rules, axis), batch.data
    operation, row = before_cigar(batch, record), claimants.first_row[item]
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        first, last = max(operation.start, low), min(operation.aligned_end, high)
        while first < last:
            row = open_row(claims, claimants, item, row, first)
            following, first_bit = min(first + BASES_AT_ONCE, claims.end[row], last), claim_bit(first)
            index, claimed = index_at(operation, first), 0
            masks = cytosines_at(data, read, axis.words, first, following, index, rules.opposite)
            calls = masks.calls
            while calls:
                bit, step = first_of(calls)
                context = context_along(batch, read, axis.words, operation, first + step)
                known = (context != UNKNOWN) | (((masks.own >> bit) & 1) == 0)
                good = base_quality(data, read.bases, index + step) >= rules.min_base_quality
                calls, claimed = calls ^ (1 << bit), claimed | (int(known & good) << (first_bit - step))
            claims.bits[row] |= claimed
            first = following


def claim_rule(backend: Backend, rules: CallRules, axis: ReferenceAxis) -> ClaimRule:
    def fill(batch: BamBatch, reads: PileupReads, claimants: Claimants, claims: Claims) -> None:
        _claim(backend, len(claimants.record), batch, reads, claimants, claims, rules, axis)

    return ClaimRule(bam.ALIGNED_KINDS, fill)
