"""Decide how much each record counts: nothing if it is filtered, and a share if it is one place of a multi-mapper."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch, prefetch_head
from pygpu.formats.bam.tags import integer_tag
from pygpu.pileup.blocks import BlockBatch, RecordStarts, list_blocks
from pygpu.pileup.filters import COUNTED, ReadFilters, filter_record
from pygpu.pileup.mate_keys import is_other_placement
from pygpu.pileup.sweep import SweepBatch
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

ONE_READ = 720720  # as a fixed-point weight. Every number up to 16 divides it
MULTI_MAPPERS = "unique", "best", "all"
UNIQUE, BEST, ALL = range(3)
# What the rule `all` makes of a record.
_KINDS = _PLAIN, _SHARED_PRIMARY, _SHARED_SECONDARY, _UNTAGGED_PRIMARY, _UNTAGGED_SECONDARY = range(5)
_NH, _AS, _XS = map(bam.tag, ("NH", "AS", "XS"))
_NO_SCORE = 1 << 32


class DepthRules(NamedTuple):
    filters: ReadFilters
    multi_mappers: int
    overlaps_once: bool


class _Weights(NamedTuple):
    """By record."""

    counted: Int64s
    with_duplicates: Int64s  # as it would be if being a duplicate were no filter
    kind: Bytes


@kernel(grain=1 << 16)
def _weigh(record: int, batch: BamBatch, filters: ReadFilters, rule: int, excluded: int, weights: _Weights) -> None:
    """`rule` is that for multi-mappers. `excluded` are the user's flags, some of which `filters` lets pass.

    The rule `all` takes a secondary record in spite of them, unless it is a part of a split read.
    """
    prefetch_head(batch, record)
    at, flag = batch.offsets[record], batch.fields.flag[record]
    weight, kind = ONE_READ, _PLAIN
    if filter_record(batch, record, filters) != COUNTED:
        weight = 0
    elif rule != BEST:
        mapq, secondary = batch.data[at + bam.MAPQ_AT], is_other_placement(batch, record)
        places = integer_tag(batch.data, at, _NH, 0)
        tied = mapq == 0
        if mapq == 1:  # which Bowtie 2 gives to a tie
            tied = integer_tag(batch.data, at, _XS, -_NO_SCORE) >= integer_tag(batch.data, at, _AS, _NO_SCORE)
        if rule == UNIQUE:
            weight *= not tied and places <= 1
        elif flag & (bam.SECONDARY | bam.SUPPLEMENTARY) and not secondary:
            weight *= not flag & excluded & bam.SECONDARY  # a part is written once, however many places its read has
        elif places > 1:
            weight, kind = (ONE_READ + (places >> 1)) // places, _SHARED_PRIMARY + secondary
        elif secondary:
            weight, kind = 0, _UNTAGGED_SECONDARY
        elif places < 1 and tied:
            kind = _UNTAGGED_PRIMARY
    weights.with_duplicates[record] = weight
    if flag & excluded & bam.DUPLICATE:
        weight, kind = 0, _PLAIN
    weights.counted[record], weights.kind[record] = weight, kind


class Weigher:
    """Turns one file's batches into weighted blocks, and counts its records."""

    def __init__(self, backend: Backend, rules: DepthRules) -> None:
        self._backend, self._rules = backend, rules
        # Duplicates pass the filters, for the depth with duplicates. The rule `all` needs secondary records.
        excluded, passed = rules.filters.exclude_flags, bam.DUPLICATE | (bam.SECONDARY * (rules.multi_mappers == ALL))
        self._filters = rules.filters._replace(exclude_flags=excluded & ~passed)
        self._kinds = np.zeros(len(_KINDS), np.int64)
        self.records = self.usable_records = 0

    def weigh(self, batch: BamBatch) -> SweepBatch[BlockBatch]:
        backend, rules, weights = self._backend, self._rules, self._backend.table(_Weights, batch.size)
        excluded = rules.filters.exclude_flags
        _weigh(backend, batch.size, batch, self._filters, rules.multi_mappers, excluded, weights)
        if rules.multi_mappers == ALL:
            self._kinds += backend.tally(weights.kind, len(_KINDS))
        marking = bool(excluded & bam.DUPLICATE)
        blocks = list_blocks(
            backend, batch, weights.with_duplicates, pairing=rules.overlaps_once, mark_duplicates=marking
        )
        self.records += batch.size
        self.usable_records += backend.count(weights.with_duplicates)
        return SweepBatch(batch.fields.start, BlockBatch(blocks, RecordStarts(batch.fields.start, weights.counted)))

    def warn_of_multi_mappers(self, name: str) -> None:
        """Say where the file could not support the rule `all`."""
        kinds = self._kinds
        unmatched = kinds[_SHARED_PRIMARY] * (kinds[_SHARED_SECONDARY] == 0)
        findings = (
            (kinds[_UNTAGGED_PRIMARY], "records of multi-mappers have no NH tag, and count whole"),
            (kinds[_UNTAGGED_SECONDARY], "secondary records have no NH tag above 1, and are left out"),
            (unmatched, "records count in part, with no secondary records"),
        )
        if found := "; ".join(f"{records:,} {finding}" for records, finding in findings if records):
            warn(
                "%s cannot fully support --multi-mappers all: %s. It needs a record with NH for each best place, "
                "as `pygpu map --multi-mappers all` writes; XA is not read",
                name,
                found,
            )
