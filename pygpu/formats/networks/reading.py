"""Read a network in any format: every edge that the file lists, in its order, with loops and repeats."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from pygpu.errors import InputError, UsageError, check_choice, check_range
from pygpu.formats.networks.arguments import check_ordered
from pygpu.formats.networks.edge_lists.columns import HIGHEST_SCORE
from pygpu.formats.networks.edge_lists.reading import read_edge_list
from pygpu.formats.networks.edges import Network
from pygpu.formats.networks.exchange.adjacency import read_adjacency
from pygpu.formats.networks.exchange.biogrid import looks_like_biogrid, read_biogrid
from pygpu.formats.networks.exchange.graphml import read_graphml
from pygpu.formats.networks.exchange.matrices import read_matrix_market, read_npy
from pygpu.formats.networks.exchange.sif import read_sif
from pygpu.formats.networks.exchange.tve import looks_like_tve, read_tve
from pygpu.formats.networks.exchange.unsupported import refuse_unsupported
from pygpu.formats.networks.labels import read_labels
from pygpu.formats.networks.names import check_lengths, warn_of_similar_spellings
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.text import TextBlocks, numbered_blocks, numbered_lines
from pygpu.formats.streams.inputs import check_standard_input, open_input, shown, uncompressed_name

Format = Literal["auto", "edges", "sif", "mtx", "npy", "graphml", "biogrid", "tve", "adj"]
TitledNetworks = list[tuple[str | None, Network]]
_SUFFIXES: dict[str, Format] = {".sif": "sif", ".mtx": "mtx", ".npy": "npy", ".graphml": "graphml"}
_LIST_SUFFIXES: dict[str, Format] = {".lg": "tve", ".adj": "adj"}
_HEAD_LINES = 100
_HIGHEST_TAXON = (1 << 31) - 1


def _suffix(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()


def _recognise(path: Path, head: bytes) -> Format:
    """Recognise a format by its first bytes or its suffix. Return "auto" where the lines of text must decide."""
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if head.lstrip().lower().startswith((b"%%matrixmarket", b"%matrixmarket")):
        return "mtx"
    if head.lstrip().startswith((b"<?xml", b"<graphml", b"<!", b"<html")):
        return "graphml"
    if head.startswith(b"PK\3\4"):
        raise InputError(
            f"{shown(path)}: expected a network, found a ZIP archive or a spreadsheet. "
            "Unpack it, or export its edges as TSV or CSV"
        )
    return _SUFFIXES.get(_suffix(path), "auto")


def _recognise_lines(path: Path, head: TextBlocks) -> Format:
    lines = [line for _, line in islice(numbered_lines(head), _HEAD_LINES)]
    refuse_unsupported(shown(path), _suffix(path), lines)
    if any(map(looks_like_biogrid, lines)):
        return "biogrid"
    return "tve" if looks_like_tve(lines) else _LIST_SUFFIXES.get(_suffix(path), "edges")


def _check_options_apply(file: str, format: Format, options: ReadOptions) -> None:
    if format != "edges" and options.implies_edge_list():
        raise UsageError(f"--columns, --header and --min-score are for edge lists, and {file} is {format}")
    if format != "biogrid" and (options.organism is not None or options.physical):
        raise UsageError(f"--organism and --physical are for BioGRID's files, and {file} is read as {format}")


def labels_source(labels: str | PathLike[str] | None) -> str | None:
    if not isinstance(labels, str | PathLike | None):
        raise UsageError(
            f"labels must be a file's path or an attribute's name, not {type(labels).__name__}. To label a network in "
            "Python, use dataclasses.replace(network, labels=...)"
        )
    return None if labels is None else fspath(labels)


def _labelled(file: str, format: Format, network: Network, labels: str) -> Network:
    if format == "graphml" and network.labels is not None:
        return network
    if format == "graphml" and labels != "-" and not Path(labels).exists():
        raise InputError(f"{file}: --labels {labels!r} is neither an attribute of its nodes nor a file")
    return replace(network, labels=read_labels(Path(labels), network.names))


def _read_text(
    path: Path, blocks: TextBlocks, format: Format, directed: bool | None, options: ReadOptions
) -> TitledNetworks:
    file, head = shown(path), list(islice(blocks, 1))
    format, blocks = _recognise_lines(path, iter(head)) if format == "auto" else format, chain(head, blocks)
    _check_options_apply(file, format, options)
    if format == "mtx":
        return [(None, read_matrix_market(file, numbered_lines(blocks), directed))]
    if format == "tve":
        graphs = read_tve(file, numbered_lines(blocks), options.unweighted)
    elif format == "biogrid":
        graphs = [(None, read_biogrid(file, numbered_lines(blocks), options))]
    elif format == "adj":
        graphs = [(None, read_adjacency(file, blocks, directed))]
    elif format == "sif":
        graphs = [(None, read_sif(file, blocks, options.keep_missing))]
    else:
        graphs = [(None, read_edge_list(file, blocks, options))]
    return [(title, replace(network, directed=bool(directed))) for title, network in graphs]


def read_graphs(path: Path, format: Format, directed: bool | None, options: ReadOptions) -> TitledNetworks:
    """Return a file's networks with their titles. Only t/v/e files have titles, or more than one network."""
    check_choice("format", format, get_args(Format))
    check_standard_input(path, None if options.labels is None else Path(options.labels))
    file = shown(path)
    with open_input(path) as stream:
        format = _recognise(path, stream.peek()) if format == "auto" else format
        format = "edges" if format == "auto" and options.implies_edge_list() else format
        if format in ("npy", "graphml"):
            _check_options_apply(file, format, options)
            read = read_npy if format == "npy" else partial(read_graphml, options=options)
            graphs: TitledNetworks = [(None, read(file, stream, directed))]
        else:
            graphs = _read_text(path, numbered_blocks(file, stream), format, directed, options)
    if not graphs[0][1].names:
        raise InputError(f"{file}: expected a network, found no vertices")
    if options.labels is not None:
        graphs = [(title, _labelled(file, format, network, options.labels)) for title, network in graphs]
    for _, network in graphs:
        check_lengths(file, network)
    if options.unweighted:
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
    labels: str | PathLike[str] | None = None,
    organism: int | None = None,
    physical: bool = False,
    keep_missing: bool | None = None,
) -> Network:
    """Read an edge list, STRING's links, BioGRID, SIF, GraphML, t/v/e lines, adjacency lists or a matrix.

    The options are those of `pygpu graph`. By default a list is undirected; a matrix or GraphML is as it stands.
    """
    check_range("min_score", min_score, 0, HIGHEST_SCORE)
    if columns is not None:
        check_ordered("columns", columns)
        if len(columns := list(columns)) not in (2, 3):
            raise UsageError(f"--columns takes a source, a target and perhaps a weight, not {columns!r}")
    check_range("organism", organism, 1, _HIGHEST_TAXON)
    options = ReadOptions(
        unweighted, labels_source(labels), columns, header, min_score, organism, physical, keep_missing
    )
    graphs = read_graphs(path := Path(path), format, directed, options)
    if len(graphs) > 1:
        raise InputError(f"{shown(path)}: expected one network, found {len(graphs):,} t lines. Save each on its own")
    network = graphs[0][1]
    if not isinstance(network.names, range) and not "".join(map(str, network.names)).isdigit():
        warn_of_similar_spellings(shown(path), "names", map(str, network.names))
    return network
