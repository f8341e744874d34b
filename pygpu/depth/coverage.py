"""Sweep one file's aligned blocks along the genome, and gather everything that is reported of its depth."""

from collections.abc import Iterable, Iterator
from itertools import chain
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
from pygpu.pileup.sweep import END_OF_FILE, add_batch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s


class DepthScope(NamedTuple):
    """Where depth is measured."""

    reference: Reference
    windows: Intervals
    are_regions: bool
    is_alt: NDArray[np.bool_]  # by contig of the reference


class ContigDepths(NamedTuple):
    """The depth of some bases, by contig of the reference."""

    bases: Int64s
    area: Int64s  # the sum of their depths, in weights
    histogram: DepthHistogram


class SampleCoverage(NamedTuple):
    name: str  # the file's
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


class CoverageCounter:
    """Counts the records of the file `name`, in its order. `contigs` has the reference's number for each of its own."""

    def __init__(self, backend: Backend, scope: DepthScope, rules: DepthRules, name: str, contigs: Int64s) -> None:
        self._backend, self._scope, self._name, self._contigs = backend, scope, name, contigs
        reference, windows, are_regions, is_alt = scope
        lengths = np.array(reference.lengths)[contigs]
        axis, origins = np.append(0, lengths.cumsum()), np.zeros(len(reference.names), np.int64)
        origins[contigs] = axis[:-1]

        def on_axis(intervals: Intervals) -> tuple[Int64s, Int64s]:
            origin = origins[intervals.contig]
            return origin + intervals.start, origin + intervals.end

        # Each contig's depth is summed over the whole genome, and over the union of any regions.
        self._unions, targets = [Intervals(contigs, 0 * lengths, lengths)], [DepthTargets(backend, axis[:1], axis[-1:])]
        if are_regions:
            self._unions.append(windows.disjoint()[0])
            targets.append(DepthTargets(backend, *on_axis(self._unions[-1])))
        self._sums = [IntervalCounter(backend, *on_axis(intervals)) for intervals in (windows, *self._unions)]
        self._histograms = [HistogramCounter(backend, axis, each) for each in targets]
        on_primary = self._unions[-1].take(~is_alt[self._unions[-1].contig])
        territory = DepthTargets(backend, *on_axis(without_n(backend, reference, on_primary)))
        self._territory, self._pile = TerritoryCounter(backend, territory), BlockPile(backend, int(axis[-1]))
        self._weigher, self._ties = Weigher(backend, rules), AltTieCounter(backend, is_alt[contigs])

    def _stretches(self, batch: BamBatch) -> Iterator[FinishedBlocks]:
        return add_batch(self._backend, self._weigher.weigh(self._ties.add(batch)), self._pile)

    def _count(self, stretch: FinishedBlocks) -> None:
        runs, (positions, weights) = depth_runs(self._backend, stretch), stretch.starts
        starts = ReadStarts(positions, self._backend.prefix_sums(weights), len(positions))
        for summing in self._sums:
            summing.add(runs, starts, stretch.begin, stretch.end)
        for histogram in self._histograms:
            histogram.add(runs, stretch.begin, stretch.end)
        self._territory.add(runs, stretch.begin, stretch.end)

    def add(self, batch: BamBatch) -> None:
        """Count one batch. Its data is not used after the call."""
        for stretch in self._stretches(batch):
            self._count(stretch)

    def add_all(self, batches: Iterable[BamBatch]) -> None:
        """Count many batches. The CPU's threads then each take whole stretches, sorts included."""
        for _ in self._backend.map(self._count, chain.from_iterable(map(self._stretches, batches))):
            pass

    def total(self) -> SampleCoverage:
        """Call it once, after the last record."""
        for stretch in self._pile.finish(END_OF_FILE):
            self._count(stretch)
        self._weigher.warn_of_multi_mappers(self._name)
        reference, (in_windows, *in_unions) = self._scope.reference, (summing.total() for summing in self._sums)
        genome, *regions = (
            ContigDepths(
                _by_contig(reference, union, union.end - union.start),
                _by_contig(reference, union, totals.area),
                histogram.total(self._contigs),
            )
            for union, totals, histogram in zip(self._unions, in_unions, self._histograms, strict=True)
        )
        return SampleCoverage(
            self._name,
            self._weigher.records,
            self._weigher.usable_records,
            int(in_unions[0].reads.sum()) / ONE_READ,
            in_windows,
            _by_contig(reference, self._unions[0], in_unions[0].records),
            genome,
            regions[0] if regions else None,
            *self._territory.total(),
            self._scope.is_alt,
            *self._ties.counts[[ON_PRIMARY, TIED_ON_ALT]].tolist(),
        )
