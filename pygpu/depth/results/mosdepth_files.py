"""Write the summary and the distributions in mosdepth's formats. Like it, they leave out contigs with no records."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.depth.coverage import ContigDepths, SampleCoverage
from pygpu.depth.histograms import DEPTH_BITS, DEPTH_MASK, DepthHistogram
from pygpu.depth.weights import ONE_READ
from pygpu.depth.windows import expand_ranges
from pygpu.formats.tables import Labels, Numbers, escape_cell, write_table
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

_EVERY_DEPTH_UP_TO = 300  # above this, only depths that occur get a line
_LEAST_SHARE = 8e-5


def _with_total(scope: ContigDepths, shown: Int64s) -> ContigDepths:
    """Number the shown contigs from 0, and add their sum as one more."""
    keys, bases = scope.histogram
    depths = keys & DEPTH_MASK
    all_depths, rows = np.unique(depths, return_inverse=True)
    renumbered = (shown.searchsorted(keys >> DEPTH_BITS) << DEPTH_BITS) | depths
    histogram = DepthHistogram(
        np.append(renumbered, (len(shown) << DEPTH_BITS) | all_depths),
        np.append(bases, np.bincount(rows, bases).astype(np.int64)),
    )
    return ContigDepths(
        np.append(scope.bases[shown], scope.bases[shown].sum()),
        np.append(scope.area[shown], scope.area.sum()),
        histogram,
    )


def _bases_at_least(histogram: DepthHistogram, contigs: Int64s, depths: Int64s) -> Int64s:
    """Count the bases of each contig that have this depth, which is above 0, or more."""
    before = np.append(0, histogram.bases.cumsum())
    first, last = (histogram.keys.searchsorted((contigs << DEPTH_BITS) | bound) for bound in (depths, DEPTH_MASK))
    return before[last] - before[first]


class _Extremes(NamedTuple):
    lowest: Int64s
    highest: Int64s


def _extremes(scope: ContigDepths) -> _Extremes:
    keys, contigs = scope.histogram.keys, np.arange(len(scope.bases))
    edges, depths = keys.searchsorted(np.arange(len(contigs) + 1) << DEPTH_BITS), np.append(keys & DEPTH_MASK, 0)
    covered = _bases_at_least(scope.histogram, contigs, np.ones_like(contigs))
    return _Extremes(
        depths[edges[:-1]] * (covered > 0) * (covered == scope.bases), depths[edges[1:] - 1] * (covered > 0)
    )


def _write_distribution(backend: Backend, path: Path, names: list[str], scope: ContigDepths) -> None:
    """A line gives the share of a contig's bases that have a depth or more, from the highest down."""
    contigs, depths = expand_ranges((np.minimum(_extremes(scope).highest, _EVERY_DEPTH_UP_TO) + 1) * (scope.bases > 0))
    keys = scope.histogram.keys
    keys = np.append((contigs << DEPTH_BITS) | depths, keys[(keys & DEPTH_MASK) > _EVERY_DEPTH_UP_TO])
    keys = np.sort(keys ^ DEPTH_MASK) ^ DEPTH_MASK  # by contig, then by falling depth
    contigs, depths = keys >> DEPTH_BITS, keys & DEPTH_MASK
    shares = np.where(depths > 0, _bases_at_least(scope.histogram, contigs, depths) / scope.bases[contigs], 1)
    rows = shares >= _LEAST_SHARE
    write_table(backend, path, [Labels(contigs[rows], names), Numbers(depths[rows]), Numbers(shares[rows], 2)])


def write_mosdepth_files(backend: Backend, prefix: Path, contig_names: list[str], coverage: SampleCoverage) -> None:
    shown = np.flatnonzero(coverage.contig_records)
    names = [*(escape_cell(contig_names[contig]) for contig in shown), "total"]
    scopes = [_with_total(scope, shown) for scope in (coverage.genome, coverage.regions) if scope]
    for kind, scope in zip(("global", "region"), scopes, strict=False):
        _write_distribution(backend, Path(f"{prefix}.mosdepth.{kind}.dist.txt"), names, scope)

    # Each contig's line is followed by that of its regions.
    labels = [name + suffix for name in names for suffix in ("", "_region")[: len(scopes)]]
    interleaved = np.stack([[scope.bases, scope.area, *_extremes(scope)] for scope in scopes], -1)
    length, area, *extremes = interleaved.reshape(4, -1)
    columns = Numbers(length), Numbers(area / ONE_READ), Numbers(area / ONE_READ / np.maximum(length, 1), 2)
    write_table(
        backend,
        Path(f"{prefix}.mosdepth.summary.txt"),
        [Labels(np.arange(len(labels)), labels), *columns, *map(Numbers, extremes)],
        titles=["chrom", "length", "bases", "mean", "min", "max"],
    )
