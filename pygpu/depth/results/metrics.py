"""Reduce a run to the metrics and curves of its report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.coverage import DepthScope, SampleCoverage
from pygpu.depth.results.normalisation import (
    LEVELS,
    DepthSignal,
    Floats,
    WindowContent,
    by_percent,
    centred_log2,
    median,
)
from pygpu.depth.territory import TerritoryDepth

MOST_CONTIGS, MOST_POINTS = 200, 4000
_SD_PER_MAD = 1.4826
_DECIMALS, _SHARE_DECIMALS = 4, 6


@dataclass(frozen=True)
class DepthSummary:
    """The `summary` of the JSON report."""

    records: int  # all that were read
    counted_reads: float  # those that passed the filters, each by its weight
    mean_depth: float  # of all bases, or of those in the regions, that are neither N nor on an ALT contig
    median_depth: float | None  # of the windows that are not masked
    windows: int
    masked_windows: int
    noise_before: float | None  # the robust standard deviation of log2 depth
    noise_after: float | None  # that of the log2 ratio in the .cnr
    covered_20x: float  # the share of the mean's bases that are at least this deep
    covered_30x: float
    mean_depth_with_duplicates: float
    n_bases: int  # that the mean leaves out


def _rounded(values: Any) -> Any:
    return np.round(values, _DECIMALS).tolist()


def _noise(log2: Floats) -> float | None:
    """Return a robust standard deviation, from the median absolute deviation (MAD). The values are overwritten."""
    if not len(log2):
        return None
    log2 -= median(log2, may_reorder=True)
    return _rounded(_SD_PER_MAD * median(np.abs(log2, out=log2), may_reorder=True))


def summarise(coverage: SampleCoverage, signal: DepthSignal) -> DepthSummary:
    scope, unmasked, usable = coverage.regions or coverage.genome, signal.depth[signal.unmasked], signal.usable
    reads = round(coverage.reads, _DECIMALS)
    return DepthSummary(
        coverage.records,
        int(reads) if reads.is_integer() else reads,
        _rounded(coverage.territory.mean),
        _rounded(median(unmasked, may_reorder=True)) if len(unmasked) else None,
        len(signal.depth),
        len(signal.depth) - len(unmasked),
        _noise(centred_log2(signal.depth[usable])),
        _noise(signal.log2[usable]),
        round(coverage.territory.covered(20), _SHARE_DECIMALS),
        round(coverage.territory.covered(30), _SHARE_DECIMALS),
        _rounded(coverage.with_duplicates.mean),
        coverage.primary_bases(scope) - int(coverage.territory.at_least[0]),
    )


def covered(depths: TerritoryDepth) -> list[float]:
    """Return the share of bases with a depth of at least 0, 1, 2 and so on."""
    return [1.0, *(round(depths.covered(depth), _SHARE_DECIMALS) for depth in range(1, len(depths.at_least)))]


def gc_bias(content: WindowContent, signal: DepthSignal, method: str) -> dict[str, list[float]]:
    """Return the relative depth at each percent of GC that has windows, before and after normalisation."""
    level, usable, curves = LEVELS[method], signal.usable, {}
    for name, depth in ("before", signal.depth), ("after", signal.normalised):
        depth, edges = by_percent(content, depth, usable)
        percents = np.flatnonzero(counts := np.diff(edges))
        levels = np.array([level(depth[edges[percent] : edges[percent + 1]]) for percent in percents])
        curves[name] = _rounded(levels / level(depth)) if len(depth) else []
    return {"gc": percents.tolist(), "windows": counts[percents].tolist(), **curves}


def track(scope: DepthScope, signal: DepthSignal) -> dict[str, Any]:
    """Merge neighbouring unmasked windows of the primary assembly's longest contigs into points."""
    reference, windows, _, is_alt = scope
    edges = windows.contig.searchsorted(np.arange(len(is_alt) + 1))
    counts = np.diff(edges)
    present = np.flatnonzero(counts * ~is_alt)
    contigs = np.sort(present[np.argsort(-np.array(reference.lengths)[present], kind="stable")[:MOST_CONTIGS]])
    shown, total = np.repeat(np.isin(np.arange(len(counts)), contigs), counts), counts[contigs].sum()
    # Among the shown windows, a point starts with each contig, and after every so many.
    contig_starts = counts[contigs].cumsum() - counts[contigs]
    starts = np.union1d(contig_starts, np.arange(0, total, -(-total // (MOST_POINTS - MOST_CONTIGS))))
    sizes = np.add.reduceat(signal.unmasked[shown], starts, dtype=np.int64)
    rows, starts, sizes = shown & signal.unmasked, starts[sizes > 0], sizes[sizes > 0]

    def means(values: NDArray[Any]) -> Floats:
        return np.add.reduceat(values, sizes.cumsum() - sizes) / sizes

    return {
        "contigs": [{"name": reference.names[contig], "length": reference.lengths[contig]} for contig in contigs],
        "contig": (contig_starts.searchsorted(starts, "right") - 1).tolist(),
        "position": (means(windows.start[rows] + windows.end[rows]) / 2).astype(np.int64).tolist(),
        "depth": _rounded(means(signal.depth[rows])),
        "log2": _rounded(np.log2(means(np.exp2(signal.log2[rows])))),  # so that one empty window does not sink a point
    }
