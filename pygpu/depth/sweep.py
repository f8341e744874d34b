"""Go through one file's batches, and gather everything that is reported of it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.depth.histograms import Histogram, HistogramCounter
from pygpu.depth.mates import Claims, add_claims
from pygpu.depth.runs import add_events, runs_between
from pygpu.depth.sums import IntervalSums, Starts, Sums
from pygpu.depth.weights import ALL, KINDS, WHOLE, Rules, shortcomings, weigh
from pygpu.formats.bam_records import Alignments
from pygpu.formats.bed import Intervals
from pygpu.formats.fasta import Reference
from pygpu.run_log import warn
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s


class Sample(NamedTuple):
    name: str  # the file's
    contigs: Int64s  # the reference's number for each in its header
    batches: Iterable[Alignments]


class Scope(NamedTuple):
    """The depth of some bases, by contig of the reference."""

    bases: Int64s
    area: Int64s  # the sum of their depths, in weights
    histogram: Histogram


class Coverage(NamedTuple):
    records: int
    reads: float  # that counted
    windows: Sums
    contig_records: Int64s  # by contig of the reference
    genome: Scope
    regions: Scope | None


def _by_contig(reference: Reference, intervals: Intervals, values: Int64s) -> Int64s:
    sums = np.zeros(len(reference.names), np.int64)
    np.add.at(sums, intervals.contig, values)
    return sums


def sweep(
    backend: Backend, reference: Reference, sample: Sample, rules: Rules, windows: Intervals, are_regions: bool
) -> Coverage:
    """No later record starts before a batch's last, so depth is final up to there. What lies beyond is carried on."""
    lengths = np.array(reference.lengths)[sample.contigs]
    axis, origins = np.append(0, lengths.cumsum()), np.zeros(len(reference.names), np.int64)
    origins[sample.contigs] = axis[:-1]

    def on_axis(intervals: Intervals) -> tuple[Int64s, Int64s]:
        origin = origins[intervals.contig]
        return origin + intervals.start, origin + intervals.end

    scopes = [Intervals(sample.contigs, 0 * lengths, lengths)]
    counters = [HistogramCounter(backend, axis, axis[:0], axis[:0])]
    if are_regions:
        scopes.append(windows.disjoint()[0])
        counters.append(HistogramCounter(backend, axis, *map(np.sort, on_axis(scopes[-1]))))
    sums = [IntervalSums(backend, *on_axis(intervals)) for intervals in (windows, *scopes)]

    def settle(events: Int64s, starts: Starts, begin: int, end: int) -> Int64s:
        runs, later = runs_between(backend, events, begin, end)
        for summing in sums:
            summing.add(runs, starts, begin, end)
        for counter in counters:
            counter.add(runs, begin, end)
        return later

    events, claims, kinds = backend.empty(0, np.int64), backend.table(Claims, 0), np.zeros(len(KINDS), np.int64)
    records = weight = reached = 0
    for batch in sample.batches:
        weights, kind = weigh(backend, batch, rules)
        if rules.multi_mappers == ALL:
            kinds += backend.tally(kind, len(KINDS))
        if rules.overlaps_once:
            claims = add_claims(backend, claims, reached, batch, weights)
        weight_before, total = backend.offsets(weights)
        starts, last = Starts(batch.fields.start, weight_before, batch.size), int(batch.fields.start[batch.size - 1])
        events = settle(add_events(backend, events, batch, weights, claims), starts, reached, last)
        records, weight, reached = records + batch.size, weight + total, last
    settle(events, Starts(events, backend.zeros(1, np.int64), 0), reached, int(axis[-1]))

    if not weight:
        warn("%s: none of its %s records counts, so every depth is 0", sample.name, f"{records:,}")
    if findings := "; ".join(shortcomings(kinds)):
        advice = (
            "It needs a record with NH for each best place, as `pygpu map --multi-mappers all` writes; XA is not read"
        )
        warn("%s cannot fully support --multi-mappers all: %s. %s", sample.name, findings, advice)
    in_windows, *in_scopes = (summing.total() for summing in sums)
    genome, *regions = (
        Scope(
            _by_contig(reference, scope, scope.end - scope.start),
            _by_contig(reference, scope, summed.area),
            counter.total(sample.contigs),
        )
        for scope, summed, counter in zip(scopes, in_scopes, counters, strict=True)
    )
    contig_records = _by_contig(reference, scopes[0], in_scopes[0].records)
    return Coverage(records, weight / WHOLE, in_windows, contig_records, genome, regions[0] if regions else None)
