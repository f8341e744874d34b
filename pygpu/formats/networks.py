"""Read a network in any format: every edge that the file lists, in its order, with loops and repeats."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from pygpu.errors import InputError, UsageError, check_choice, check_range
from pygpu.formats.inputs import open_input, shown
from pygpu.formats.networks_adjacency import read_adjacency
from pygpu.formats.networks_columns import HIGHEST_SCORE, Layout
from pygpu.formats.networks_edges import Blocks, Network, numbered_blocks, numbered_lines
from pygpu.formats.networks_lists import read_edge_list, read_sif
from pygpu.formats.networks_matrices import read_matrix_market, read_npy
from pygpu.formats.networks_records import looks_like_records, read_records

Format = Literal["auto", "edges", "sif", "mtx", "npy", "tve", "adj"]
Graphs = list[tuple[str | None, Network]]
_NOT_READ = {b"PK\3\4": "a ZIP archive or a spreadsheet", b"<?xml": "XML", b"<graphml": "XML"}
_SUFFIXES: dict[str, Format] = {".sif": "sif", ".mtx": "mtx", ".npy": "npy"}
_LIST_SUFFIXES: dict[str, Format] = {".lg": "tve", ".adj": "adj"}
_HEAD_LINES = 100


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _recognise(path: Path, head: bytes) -> Format:
    """Leave as "auto" what may be an edge list."""
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if head.lower().startswith(b"%%matrixmarket"):
        return "mtx"
    for start, kind in _NOT_READ.items():
        if head.startswith(start):
            raise InputError(f"{shown(path)}: expected a network, found {kind}. Export its edges as TSV or CSV")
    return _SUFFIXES.get(_suffix(path), "auto")


def _recognise_list(path: Path, head: Blocks) -> Format:
    lines = [line for _, line in islice(numbered_lines(head), _HEAD_LINES)]
    return "tve" if looks_like_records(lines) else _LIST_SUFFIXES.get(_suffix(path), "edges")


def _read_text(path: Path, blocks: Blocks, format: Format, directed: bool | None, layout: Layout) -> Graphs:
    name, head = shown(path), list(islice(blocks, 1))
    format, blocks = _recognise_list(path, iter(head)) if format == "auto" else format, chain(head, blocks)
    if format == "mtx":
        return [(None, read_matrix_market(name, numbered_lines(blocks), directed))]
    if format == "tve":
        graphs = read_records(name, numbered_lines(blocks), layout.unweighted)
    elif format == "adj":
        graphs = [(None, read_adjacency(name, blocks, directed))]
    else:
        graphs = [(None, read_sif(name, blocks) if format == "sif" else read_edge_list(name, blocks, layout))]
    return [(title, replace(network, directed=bool(directed))) for title, network in graphs]


def read_graphs(path: Path, format: Format, directed: bool | None, layout: Layout) -> Graphs:
    """Return a file's networks with their titles. Only t/v/e files have titles, or more than one network."""
    check_choice("format", format, get_args(Format))
    name = shown(path)
    with open_input(path) as stream:
        format = _recognise(path, stream.peek()) if format == "auto" else format
        if (layout.columns, layout.header, layout.min_score) != (None, None, None):
            if format not in ("auto", "edges"):
                raise UsageError(f"--columns, --header and --min-score are for edge lists, and {name} is {format}")
            format = "edges"
        if format == "npy":
            graphs: Graphs = [(None, read_npy(name, stream, directed))]
        else:
            graphs = _read_text(path, numbered_blocks(name, stream), format, directed, layout)
    if not graphs[0][1].names:
        raise InputError(f"{name}: expected a network, found no vertices")
    if layout.unweighted:
        return [(title, replace(one, weights=np.where(one.weights == np.inf, np.inf, 1.0))) for title, one in graphs]
    return graphs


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
    check_range("min_score", min_score, 0, HIGHEST_SCORE)
    if columns is not None and (isinstance(columns, str) or len(columns) not in (2, 3)):
        raise UsageError(f"--columns takes a source, a target and perhaps a weight, not {columns!r}")
    graphs = read_graphs(path := Path(path), format, directed, Layout(columns, header, min_score, unweighted))
    if len(graphs) > 1:
        raise InputError(f"{shown(path)}: expected one network, found {len(graphs):,} t lines. Save each on its own")
    return graphs[0][1]
