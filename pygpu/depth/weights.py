"""Decide how much each record counts: the filters, and the rules for multi-mappers."""

from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bam.boundaries import QUALITY_AT
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bam.tags import integer_tag
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

WHOLE = 720720  # the weight of one read. Every number up to 16 divides it
MULTI_MAPPERS = "unique", "best", "all"
UNIQUE, BEST, ALL = range(3)
# What the rule `all` makes of a record.
KINDS = PLAIN, SHARED_PRIMARY, SHARED_SECONDARY, UNTAGGED_PRIMARY, UNTAGGED_SECONDARY = range(5)
_NH, _AS, _XS = map(bam.tag, ("NH", "AS", "XS"))
_NO_SCORE = 1 << 32


class Rules(NamedTuple):
    min_mapq: int
    exclude_flags: int
    include_flags: int
    multi_mappers: int
    overlaps_once: bool


class Weights(NamedTuple):
    """By record. WHOLE is one read."""

    counted: Int64s
    with_duplicates: Int64s  # as it would be if being a duplicate were no filter
    kind: Bytes


@kernel(grain=2048)
def _weigh(record: int, batch: BamBatch, rules: Rules, weights: Weights) -> None:
    at, flag, rule = batch.offsets[record], batch.fields.flag[record], rules.multi_mappers
    quality, secondary = batch.data[at + QUALITY_AT], (flag & bam.SECONDARY) != 0
    excluded = (rules.exclude_flags & ~(bam.DUPLICATE | (bam.SECONDARY if rule == ALL else 0))) | bam.UNMAPPED
    weight, kind = WHOLE, PLAIN
    if flag & excluded or (rules.include_flags and not flag & rules.include_flags) or quality < rules.min_mapq:
        weight = 0
    elif rule != BEST:
        places = integer_tag(batch.data, at, _NH, 0)
        tied = quality == 0
        if quality == 1:  # which Bowtie 2 gives to a tie
            tied = integer_tag(batch.data, at, _XS, -_NO_SCORE) >= integer_tag(batch.data, at, _AS, _NO_SCORE)
        if rule == UNIQUE:
            weight *= not tied and places <= 1
        elif places > 1 and not flag & bam.SUPPLEMENTARY:  # which is written once, however many places its read has
            weight, kind = (WHOLE + (places >> 1)) // places, SHARED_PRIMARY + secondary
        elif secondary:
            weight, kind = 0, UNTAGGED_SECONDARY
        elif places < 1 and tied:
            kind = UNTAGGED_PRIMARY
    weights.with_duplicates[record] = weight
    if flag & rules.exclude_flags & bam.DUPLICATE:
        weight, kind = 0, PLAIN
    weights.counted[record], weights.kind[record] = weight, kind


def weigh(backend: Backend, batch: BamBatch, rules: Rules) -> Weights:
    weights = backend.table(Weights, batch.size)
    _weigh(backend, batch.size, batch, rules, weights)
    return weights


def shortcomings(kinds: Int64s) -> list[str]:
    """Take how many records were of each kind, and say where the file could not support the rule `all`."""
    findings = (
        (kinds[UNTAGGED_PRIMARY], "records of multi-mappers have no NH tag, and count whole"),
        (kinds[UNTAGGED_SECONDARY], "secondary records have no NH tag above 1, and are left out"),
        (kinds[SHARED_PRIMARY] * (kinds[SHARED_SECONDARY] == 0), "records count in part, with no secondary records"),
    )
    return [f"{records:,} {finding}" for records, finding in findings if records]
