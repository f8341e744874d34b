"""ALT-aware mapping: map to the primary assembly as if it were all, and then ask whether an ALT contig fits better.

Only templates that the primary assembly does not fit perfectly are seeded on the ALT contigs, and only those whose
seeds promise enough are aligned there. `alt_merge.py` has the rule that joins the two results.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import AlignedBatch
from pygpu.alignments.stats.counts import ExtraCounts
from pygpu.mapping.alt_liftover import find_liftover
from pygpu.mapping.alt_merge import AltRules, merge_alt_records
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.options import scoring_of
from pygpu.mapping.short.scoring import substitution_cost
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_GAIN_FROM_GAPS = 15  # in matches: how far an alignment may be expected to beat its estimate
_CLEAR_LEAD = 2  # substitutions: one could be the sample's own variant, or an error


@portable
def _score_to_beat(batch: AlignedBatch, read: int, rules: AltRules) -> int:
    """Return what an ALT must score to get a record: more than the primary record, or enough for the bases it clips."""
    record = batch.first_record[read]
    if batch.contig[record] < 0:
        return batch.suboptimal_score[record]
    clipped = max(batch.query_start[record], batch.reads.length[read] - batch.query_end[record])
    return min(batch.score[record], rules.lowest) if clipped * rules.match >= rules.lowest else batch.score[record]


@portable
def _is_imperfect(batch: AlignedBatch, read: int, rules: AltRules) -> bool:
    return _score_to_beat(batch, read, rules) < batch.reads.length[read] * rules.match


@kernel()
def _flag_imperfect(read: int, batch: AlignedBatch, rules: AltRules, flags: Bytes) -> None:
    """Flag a read if it or its mate could score more."""
    flags[read] = _is_imperfect(batch, read, rules) or _is_imperfect(batch, read ^ batch.paired, rules)


@portable
def _is_promising(batch: AlignedBatch, read: int, estimate: int, rules: AltRules) -> bool:
    hoped = estimate + _GAIN_FROM_GAPS * rules.match
    return estimate > 0 and _is_imperfect(batch, read, rules) and hoped > _score_to_beat(batch, read, rules)


@kernel()
def _flag_promising(
    item: int, reads: Int64s, estimates: Int32s, batch: AlignedBatch, rules: AltRules, flags: Bytes
) -> None:
    """Flag the read reads[item] if its estimate on the ALT contigs, or its mate's, comes near the score to beat."""
    mate = item ^ batch.paired
    own = _is_promising(batch, reads[item], estimates[item], rules)
    flags[item] = own or _is_promising(batch, reads[mate], estimates[mate], rules)


class AltAwareMapper(NamedTuple):
    """The `Mapper` of one lane, on a reference with ALT contigs."""

    primary: ShortReadMapper  # its index is of the primary assembly alone
    alt_index: SeedIndex
    rules: AltRules

    def map(self, reads: ReadBatch) -> Iterator[tuple[AlignedBatch, ExtraCounts]]:
        first = 0
        for batch in self.primary.align(reads):
            last = first + len(batch.reads.length)
            yield self.primary.annotate(self._with_alt_records(reads.rows(slice(first, last)), batch))
            first = last

    def _with_alt_records(self, reads: ReadBatch, batch: AlignedBatch) -> AlignedBatch:
        on_alts = self.primary._replace(seed_index=self.alt_index)
        backend, rules = on_alts.backend, self.rules
        flags = backend.empty(reads.size, np.uint8)
        _flag_imperfect(backend, reads.size, batch, rules, flags)
        if not len(rows := backend.where(flags)):
            return batch
        flags = backend.empty(len(rows), np.uint8)
        _flag_promising(backend, len(rows), rows, on_alts.estimate(reads.rows(rows)), batch, rules, flags)
        if not len(rows := backend.take(rows, backend.where(flags))):
            return batch
        for alt in on_alts.align(reads.rows(rows)):
            size = len(alt.reads.length)
            batch, rows = merge_alt_records(backend, batch, alt, rows[:size], rules), rows[size:]
        return batch


def alt_rules(mapper: ShortReadMapper, alt_index: SeedIndex) -> AltRules:
    """`mapper` has the index of the primary assembly."""
    liftover = find_liftover(mapper.backend, mapper.genome, mapper.seed_index, alt_index)
    lead = _CLEAR_LEAD * substitution_cost(scoring_of(mapper.options))
    return AltRules(mapper.options.match, mapper.limits().enough, lead, liftover)
