"""Read a network in any format: every edge that the file lists, in its order, with loops and repeats."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from pygpu.errors import InputError, UsageError, check_choice, check_range
from pygpu.formats.inputs import open_input, shown
from pygpu.formats.networks_columns import HIGHEST_SCORE, Layout
from pygpu.formats.networks_edges import Network, numbered_blocks, numbered_lines
from pygpu.formats.networks_lists import read_edge_list, read_sif
from pygpu.formats.networks_matrices import read_matrix_market, read_npy

Format = Literal["auto", "edges", "sif", "mtx", "npy"]
_NOT_READ = {b"PK\3\4": "a ZIP archive or a spreadsheet", b"<?xml": "XML", b"<graphml": "XML"}


def _recognise(path: Path, head: bytes) -> Format:
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if head.lower().startswith(b"%%matrixmarket"):
        return "mtx"
    for start, kind in _NOT_READ.items():
        if head.startswith(start):
            raise InputError(f"{shown(path)}: expected a network, found {kind}. Export its edges as TSV or CSV")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return "sif" if suffix == ".sif" else "mtx" if suffix == ".mtx" else "npy" if suffix == ".npy" else "edges"


def read_network(
    path: str | PathLike[str],
    *,
    format: Format = "auto",
    directed: bool | None = None,
    unweighted: bool = False,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    min_score: int | None = None,
) -> Network:
    """Read an edge list, STRING's links, SIF, Matrix Market or .npy, plain or gzip.

    The options are those of `pygpu graph paths`. By default a list is undirected, and a matrix is taken as it stands.
    """
    check_choice("format", format, get_args(Format))
    check_range("min_score", min_score, 0, HIGHEST_SCORE)
    if columns is not None and (isinstance(columns, str) or len(columns) not in (2, 3)):
        raise UsageError(f"--columns takes a source, a target and perhaps a weight, not {columns!r}")
    name, layout = shown(path := Path(path)), Layout(columns, header, min_score, unweighted)
    with open_input(path) as stream:
        format = _recognise(path, stream.peek()) if format == "auto" else format
        if format != "edges" and (columns, header, min_score) != (None, None, None):
            raise UsageError(f"--columns, --header and --min-score are for edge lists, and {name} is {format}")
        if format == "npy":
            network = read_npy(name, stream, directed)
        else:
            blocks = numbered_blocks(name, stream)
            if format == "mtx":
                network = read_matrix_market(name, numbered_lines(blocks), directed)
            else:
                network = read_sif(name, blocks) if format == "sif" else read_edge_list(name, blocks, layout)
                network = replace(network, directed=bool(directed))
    if not network.names:
        raise InputError(f"{name}: expected a network, found no vertices")
    return replace(network, weights=np.where(network.weights == np.inf, np.inf, 1.0)) if unweighted else network
