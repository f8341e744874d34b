"""Write the files that have an entry for each window: the BED table, CNVkit's .cnr and the bigWig track."""

from pathlib import Path

import numpy as np

from pygpu.depth.normalisation import DepthSignal, Floats
from pygpu.formats.bed import Intervals
from pygpu.formats.bigwig import write_bigwig
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import write_bgzf
from pygpu.formats.tables import Labels, Numbers, escape_cell, format_table, write_table
from pygpu.runtime.backends.base import Backend

DECIMALS = 4
_NO_GENE = "-"


def _coordinates(contig_names: list[str], windows: Intervals) -> list[Labels | Numbers]:
    return [Labels(windows.contig, contig_names), Numbers(windows.start), Numbers(windows.end)]


def write_windows(
    backend: Backend,
    path: Path,
    reference: Reference,
    windows: Intervals,
    reads: Floats,
    fractional: bool,
    signal: DepthSignal,
) -> None:
    depth, gc, normalised = (Numbers(column, DECIMALS) for column in (signal.depth, signal.gc, signal.normalised))
    columns = [*_coordinates(reference.names, windows), depth, Numbers(reads, DECIMALS * fractional), gc, normalised]
    with path.open("wb") as file:
        write_bgzf(backend, file, format_table(backend, columns))


def _as_text(name: str) -> str:
    return _NO_GENE if name in ("", _NO_GENE) else escape_cell(name)


def write_ratios(
    backend: Backend, path: Path, reference: Reference, windows: Intervals, names: list[str], signal: DepthSignal
) -> None:
    """Write CNVkit's table. `names` are those of the regions, and none for fixed windows."""
    rows = np.flatnonzero(~np.isnan(signal.log2))
    genes = Labels(rows, list(map(_as_text, names))) if names else Labels(0 * rows, [_NO_GENE])
    values = (Numbers(column[rows], DECIMALS) for column in (signal.depth, signal.log2, signal.weight))
    titles = "chromosome", "start", "end", "gene", "depth", "log2", "weight"
    coordinates = _coordinates(list(map(escape_cell, reference.names)), windows.take(rows))
    write_table(backend, path, [*coordinates, genes, *values], titles)


def write_track(path: Path, reference: Reference, windows: Intervals, signal: DepthSignal) -> None:
    unmasked = np.flatnonzero(~np.isnan(signal.normalised))
    intervals, rows = windows.take(unmasked).disjoint()
    write_bigwig(path, reference.names, reference.lengths, intervals, signal.normalised[unmasked[rows]])
