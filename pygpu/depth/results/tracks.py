"""Write the files that have an entry for each window: the BED table, CNVkit's .cnr and the bigWig track."""

from pathlib import Path

import numpy as np

from pygpu.depth.coverage import DepthScope
from pygpu.depth.results.normalisation import DepthSignal, Floats
from pygpu.depth.weights import ONE_READ
from pygpu.formats.bed import Intervals
from pygpu.formats.bigwig import write_bigwig
from pygpu.formats.gzip.bgzf import write_bgzf
from pygpu.formats.tables import Labels, Numbers, escape_cell, format_table, write_text
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

DECIMALS = 4
_NO_GENE = "-"


def _coordinates(contig_names: list[str], windows: Intervals) -> list[Labels | Numbers]:
    return [Labels(windows.contig, contig_names), Numbers(windows.start), Numbers(windows.end)]


def write_windows(
    backend: Backend, path: Path, scope: DepthScope, weights: Int64s, fractional: bool, gc: Floats, signal: DepthSignal
) -> None:
    """`weights` are those of the records that start in each window."""
    depth, content, normalised = (Numbers(column, DECIMALS) for column in (signal.depth, gc, signal.normalised))
    reads = Numbers(weights / ONE_READ, DECIMALS * fractional)
    columns = [*_coordinates(scope.reference.names, scope.windows), depth, reads, content, normalised]
    with path.open("wb") as file:
        write_bgzf(backend, file, format_table(backend, columns))


def _as_text(name: str) -> str:
    return _NO_GENE if name in ("", _NO_GENE) else escape_cell(name)


def write_ratios(backend: Backend, path: Path, scope: DepthScope, names: list[str], signal: DepthSignal) -> None:
    """Write CNVkit's table. `names` are those of the regions, and none for fixed windows."""
    rows = np.arange(len(names)) if names else np.broadcast_to(0, len(signal.depth))
    genes = Labels(rows, list(map(_as_text, names)) or [_NO_GENE])
    values = (Numbers(column, DECIMALS) for column in (signal.depth, signal.log2, signal.weight))
    titles = "chromosome", "start", "end", "gene", "depth", "log2", "weight"
    coordinates = _coordinates(list(map(escape_cell, scope.reference.names)), scope.windows)
    write_text(backend, path, format_table(backend, [*coordinates, genes, *values], signal.unmasked), titles)


def write_track(backend: Backend, path: Path, scope: DepthScope, signal: DepthSignal) -> None:
    intervals, values = scope.windows.take(signal.unmasked), signal.normalised[signal.unmasked]
    if scope.are_regions:
        intervals, rows = intervals.disjoint()
        values = values[rows]
    write_bigwig(backend.host_pool, path, scope.reference.names, scope.reference.lengths, intervals, values)
