"""Go through one file's batches, and gather everything that is reported of it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pygpu.depth.blocks import Blocks, list_blocks
from pygpu.depth.histograms import Histogram, HistogramCounter
from pygpu.depth.mates import overlap_events
from pygpu.depth.runs import Runs, runs_between
from pygpu.depth.sums import IntervalSums, Starts, Sums
from pygpu.depth.targets import Targets
from pygpu.depth.territory import Depths, TerritoryCounter, without_n
from pygpu.depth.weights import ALL, KINDS, WHOLE, Rules, shortcomings, weigh
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bed import Intervals
from pygpu.formats.fasta.reference import Reference
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s


class Sample(NamedTuple):
    name: str  # the file's
    contigs: Int64s  # the reference's number for each in its header
    batches: Iterable[BamBatch]


class Scope(NamedTuple):
    """The depth of some bases, by contig of the reference."""

    bases: Int64s
    area: Int64s  # the sum of their depths, in weights
    histogram: Histogram


class Coverage(NamedTuple):
    records: int
    usable_records: int  # that counted, or were left out only as duplicates
    reads: float  # that counted
    windows: Sums
    contig_records: Int64s  # by contig of the reference
    genome: Scope
    regions: Scope | None
    territory: Depths  # of the regions or else the genome, less the reference's N
    with_duplicates: Depths  # the same, had they counted


class _Piece(NamedTuple):
    """What is kept of a batch until its depth is counted."""

    blocks: Blocks
    starts: Int64s  # by record
    weights: Int64s


def _by_contig(reference: Reference, intervals: Intervals, values: Int64s) -> Int64s:
    sums = np.zeros(len(reference.names), np.int64)
    np.add.at(sums, intervals.contig, values)
    return sums


def _walk(
    backend: Backend, sample: Sample, rules: Rules, axis_end: int, add: Callable[[Runs, Starts, int, int], None]
) -> tuple[int, int]:
    """Pass the runs of each stretch of the axis in turn to `add`. Return the number of records, and of usable ones.

    No later record starts before a batch's last, so depth is final up to there. Blocks that go beyond are carried on.
    """
    nothing, kinds = backend.empty(0, np.int64), np.zeros(len(KINDS), np.int64)
    pieces = [_Piece(backend.table(Blocks, 0), nothing, nothing)]  # the first holds the carried blocks
    records = usable = reached = fresh = 0

    def settle(begin: int, end: int) -> list[_Piece]:
        tables, *by_record = zip(*pieces, strict=True)
        blocks = Blocks._make(map(backend.xp.concatenate, zip(*tables, strict=True)))
        places, weights = map(backend.xp.concatenate, by_record)
        runs = runs_between(backend, blocks, overlap_events(backend, blocks, begin, end), begin, end)
        add(runs, Starts(places, backend.offsets(weights)[0], len(places)), begin, end)
        later = backend.where(blocks.end > end)
        return [_Piece(Blocks._make(column[later] for column in blocks), nothing, nothing)]

    for batch in sample.batches:
        weights = weigh(backend, batch, rules)
        if rules.multi_mappers == ALL:
            kinds += backend.tally(weights.kind, len(KINDS))
        blocks = list_blocks(backend, batch, weights.with_duplicates, rules)
        pieces.append(_Piece(blocks, batch.fields.start, weights.counted))
        records, usable = records + batch.size, usable + int(backend.xp.count_nonzero(weights.with_duplicates))
        fresh += batch.size + len(blocks.start)
        if fresh >= len(pieces[0].blocks.start):  # or a deep amplicon's blocks would be sorted again for every batch
            last = int(batch.fields.start[batch.size - 1])
            pieces, reached, fresh = settle(reached, last), last, 0
    settle(reached, axis_end)

    if findings := "; ".join(shortcomings(kinds)):
        advice = (
            "It needs a record with NH for each best place, as `pygpu map --multi-mappers all` writes; XA is not read"
        )
        warn("%s cannot fully support --multi-mappers all: %s. %s", sample.name, findings, advice)
    return records, usable


def sweep(
    backend: Backend, reference: Reference, sample: Sample, rules: Rules, windows: Intervals, are_regions: bool
) -> Coverage:
    lengths = np.array(reference.lengths)[sample.contigs]
    axis, origins = np.append(0, lengths.cumsum()), np.zeros(len(reference.names), np.int64)
    origins[sample.contigs] = axis[:-1]

    def on_axis(intervals: Intervals) -> tuple[Int64s, Int64s]:
        origin = origins[intervals.contig]
        return origin + intervals.start, origin + intervals.end

    scopes, targets = [Intervals(sample.contigs, 0 * lengths, lengths)], [Targets(backend, axis[:1], axis[-1:])]
    if are_regions:
        scopes.append(windows.disjoint()[0])
        targets.append(Targets(backend, *on_axis(scopes[-1])))
    sums = [IntervalSums(backend, *on_axis(intervals)) for intervals in (windows, *scopes)]
    counters = [HistogramCounter(backend, axis, each) for each in targets]
    territory = TerritoryCounter(backend, Targets(backend, *on_axis(without_n(backend, reference, scopes[-1]))))

    def add(runs: Runs, starts: Starts, begin: int, end: int) -> None:
        for summing in sums:
            summing.add(runs, starts, begin, end)
        for counter in counters:
            counter.add(runs, begin, end)
        territory.add(runs, begin, end)

    records, usable = _walk(backend, sample, rules, int(axis[-1]), add)
    in_windows, *in_scopes = (summing.total() for summing in sums)
    genome, *regions = (
        Scope(
            _by_contig(reference, scope, scope.end - scope.start),
            _by_contig(reference, scope, summed.area),
            counter.total(sample.contigs),
        )
        for scope, summed, counter in zip(scopes, in_scopes, counters, strict=True)
    )
    reads, contig_records = (
        int(in_scopes[0].reads.sum()) / WHOLE,
        _by_contig(reference, scopes[0], in_scopes[0].records),
    )
    in_regions = regions[0] if regions else None
    return Coverage(records, usable, reads, in_windows, contig_records, genome, in_regions, *territory.total())
