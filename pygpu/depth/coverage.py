"""Sweep one file's aligned blocks along the genome, and gather everything that is reported of its depth."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.alt_ties import ON_PRIMARY, TIED_ON_ALT, AltTieCounter
from pygpu.depth.histograms import DepthHistogram, HistogramCounter
from pygpu.depth.intervals import DepthTargets, IntervalCounter, IntervalTotals, ReadStarts
from pygpu.depth.runs import depth_runs
from pygpu.depth.territory import TerritoryCounter, TerritoryDepth, without_n
from pygpu.depth.weights import ONE_READ, DepthRules, Weigher
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bed import Intervals
from pygpu.formats.fasta.reference import Reference
from pygpu.pileup.blocks import BlockPile, FinishedBlocks
from pygpu.pileup.sweep import sweep
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s


class DepthInput(NamedTuple):
    name: str  # the file's
    contigs: Int64s  # the reference's number for each in its header
    batches: Iterable[BamBatch]


class ContigDepths(NamedTuple):
    """The depth of some bases, by contig of the reference."""

    bases: Int64s
    area: Int64s  # the sum of their depths, in weights
    histogram: DepthHistogram


class SampleCoverage(NamedTuple):
    records: int
    usable_records: int  # that counted, or were left out only as duplicates
    reads: float  # that counted
    windows: IntervalTotals
    contig_records: Int64s  # by contig of the reference
    genome: ContigDepths
    regions: ContigDepths | None
    territory: TerritoryDepth  # of the regions or else the genome, less the ALT contigs and the reference's N
    with_duplicates: TerritoryDepth  # the same, had they counted
    is_alt: NDArray[np.bool_]  # by contig of the reference
    reads_on_primary: int  # mapped primary records; counted only if there are ALT contigs
    ties_on_alt: int  # the same, of those on ALT contigs that fit elsewhere as well

    def primary_bases(self, scope: ContigDepths) -> int:
        return int(scope.bases[~self.is_alt].sum())


def _by_contig(reference: Reference, intervals: Intervals, values: Int64s) -> Int64s:
    sums = np.zeros(len(reference.names), np.int64)
    np.add.at(sums, intervals.contig, values)
    return sums


def measure_coverage(
    backend: Backend,
    reference: Reference,
    sample: DepthInput,
    rules: DepthRules,
    windows: Intervals,
    are_regions: bool,
    is_alt: NDArray[np.bool_],
) -> SampleCoverage:
    lengths = np.array(reference.lengths)[sample.contigs]
    axis, origins = np.append(0, lengths.cumsum()), np.zeros(len(reference.names), np.int64)
    origins[sample.contigs] = axis[:-1]

    def on_axis(intervals: Intervals) -> tuple[Int64s, Int64s]:
        origin = origins[intervals.contig]
        return origin + intervals.start, origin + intervals.end

    # A scope is the whole genome, or the union of the regions.
    scopes, targets = [Intervals(sample.contigs, 0 * lengths, lengths)], [DepthTargets(backend, axis[:1], axis[-1:])]
    if are_regions:
        scopes.append(windows.disjoint()[0])
        targets.append(DepthTargets(backend, *on_axis(scopes[-1])))
    sums = [IntervalCounter(backend, *on_axis(intervals)) for intervals in (windows, *scopes)]
    histograms = [HistogramCounter(backend, axis, each) for each in targets]
    on_primary = scopes[-1].take(np.flatnonzero(~is_alt[scopes[-1].contig]))
    territory = TerritoryCounter(backend, DepthTargets(backend, *on_axis(without_n(backend, reference, on_primary))))

    def add(stretch: FinishedBlocks) -> None:
        runs, (positions, weights) = depth_runs(backend, stretch), stretch.starts
        starts = ReadStarts(positions, backend.offsets(weights)[0], len(positions))
        for summing in sums:
            summing.add(runs, starts, stretch.begin, stretch.end)
        for histogram in histograms:
            histogram.add(runs, stretch.begin, stretch.end)
        territory.add(runs, stretch.begin, stretch.end)

    weigher, ties = Weigher(backend, rules), AltTieCounter(backend, is_alt[sample.contigs])
    for stretch in sweep(map(weigher.weigh, map(ties.add, sample.batches)), BlockPile(backend, int(axis[-1]))):
        add(stretch)
    weigher.warn_of_multi_mappers(sample.name)

    in_windows, *in_scopes = (summing.total() for summing in sums)
    genome, *regions = (
        ContigDepths(
            _by_contig(reference, scope, scope.end - scope.start),
            _by_contig(reference, scope, totals.area),
            histogram.total(sample.contigs),
        )
        for scope, totals, histogram in zip(scopes, in_scopes, histograms, strict=True)
    )
    return SampleCoverage(
        weigher.records,
        weigher.usable_records,
        int(in_scopes[0].reads.sum()) / ONE_READ,
        in_windows,
        _by_contig(reference, scopes[0], in_scopes[0].records),
        genome,
        regions[0] if regions else None,
        *territory.total(),
        is_alt,
        *ties.counts[[ON_PRIMARY, TIED_ON_ALT]].tolist(),
    )
