"""Partial order graphs as GFA 1.0. A node is a letter in a column, so the multiple alignment gives the whole graph."""

import string
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import quote

import numpy as np

from pygpu.consensus.poa.params import ALPHABET
from pygpu.consensus.schedule import ConsensusBatch, MsaColumns
from pygpu.formats.ascii import COMMA, MINUS, NEWLINE, PLUS, TAB
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.fasta.sequence_batch import PackedStrings, SequenceBatch
from pygpu.formats.tables import encode_rows
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_LETTERS = np.frombuffer(ALPHABET.encode(), np.uint8)
_CODES = np.array([ALPHABET.find(chr(byte & 0x5F)) for byte in range(256)], np.int8)
_SAFE = string.punctuation.replace("%", "").replace(",", "")
_SEGMENT, _LINK, _FORWARD, _OVERLAP, _COUNT, _PATH_END = (
    int.from_bytes(text, "little") for text in (b"S\t", b"L\t", b"\t+\t", b"\t+\t0M", b"\tRC:i:", b"\t*\n")
)
_PIECE_LETTERS = 1 << 20


class _Paths(NamedTuple):
    titles: Bytes
    title_offsets: Int64s
    nodes: Int64s
    offsets: Int64s
    is_reversed: Bytes


class _Graphs(NamedTuple):
    """Nodes count from 0 here, and from `base` in the file. The `first_` arrays are offsets, by group."""

    base: int
    first_nodes: Int64s
    letters: Bytes
    node_reads: Int64s
    first_links: Int64s
    origins: Int64s
    targets: Int64s
    link_reads: Int64s
    first_reads: Int64s
    reads: _Paths
    consensus: _Paths


@portable
def _put_count(text: Bytes, cursor: int, reads: int) -> int:
    return put_byte(text, put_decimal(text, put_bytes(text, cursor, _COUNT, 6), reads), NEWLINE)


@portable
def _put_paths(text: Bytes, cursor: int, paths: _Paths, first: int, last: int, base: int) -> int:
    """Write a P line for each sequence that is not empty.

    That of a reverse-complemented read runs backwards, so that it spells the read as it was given.
    """
    for path in range(first, last):
        title, end = paths.title_offsets[path], paths.offsets[path + 1]
        if paths.offsets[path] < end:
            cursor = put_text(text, cursor, paths.titles, title, paths.title_offsets[path + 1] - title)
        for at in range(paths.offsets[path], end):
            node = paths.nodes[paths.offsets[path] + end - 1 - at if paths.is_reversed[path] else at]
            cursor = put_byte(text, put_decimal(text, cursor, base + node), MINUS if paths.is_reversed[path] else PLUS)
            cursor = put_byte(text, cursor, COMMA) if at + 1 < end else put_bytes(text, cursor, _PATH_END, 3)
    return cursor


@kernel(grain=8, only="cpu")
def _put_graph(group: int, graphs: _Graphs, measuring: bool, places: Int64s, text: Bytes) -> None:
    """Write a group's lines at its place or, when measuring, set that to their size."""
    cursor, base = MEASURING if measuring else places[group], graphs.base
    for node in range(graphs.first_nodes[group], graphs.first_nodes[group + 1]):
        cursor = put_byte(text, put_decimal(text, put_bytes(text, cursor, _SEGMENT, 2), base + node), TAB)
        cursor = _put_count(text, put_byte(text, cursor, graphs.letters[node]), graphs.node_reads[node])
    for link in range(graphs.first_links[group], graphs.first_links[group + 1]):
        cursor = put_decimal(text, put_bytes(text, cursor, _LINK, 2), base + graphs.origins[link])
        cursor = put_decimal(text, put_bytes(text, cursor, _FORWARD, 3), base + graphs.targets[link])
        cursor = _put_count(text, put_bytes(text, cursor, _OVERLAP, 5), graphs.link_reads[link])
    cursor = _put_paths(text, cursor, graphs.reads, graphs.first_reads[group], graphs.first_reads[group + 1], base)
    cursor = _put_paths(text, cursor, graphs.consensus, group, group + 1, base)
    if measuring:
        places[group] = cursor - MEASURING


def _keys(batch: SequenceBatch, columns: Int32s, letters_per_group: Int64s, first_keys: Int64s) -> Int64s:
    """Return a number for each letter that identifies its node: by group, then column, then letter."""
    keys = np.repeat(first_keys[:-1], letters_per_group)
    keys += columns.astype(np.int64) * len(ALPHABET) + _CODES[batch.letters]
    return keys


def _paths(names: list[str], nodes: Int64s, batch: SequenceBatch, is_reversed: Bytes) -> _Paths:
    titles = PackedStrings.of([f"P\t{quote(name, _SAFE)}\t" for name in names])
    return _Paths(titles.text, titles.offsets, nodes, batch.offsets, is_reversed)


def _graphs(built: ConsensusBatch, columns: MsaColumns, reads_before: int) -> _Graphs:
    reads, firsts, consensus = built.groups.reads, built.groups.firsts, built.consensus
    first_keys = np.cumsum(np.append(0, columns.widths)) * len(ALPHABET)
    keys = _keys(reads, columns.of_reads, np.diff(reads.offsets[firsts]), first_keys)
    counts = np.bincount(keys)
    present, numbers = np.flatnonzero(counts), np.cumsum(counts > 0) - 1
    nodes, first_nodes = numbers[keys], np.searchsorted(present, first_keys)
    continues = np.ones(len(nodes) + 1, bool)
    continues[reads.offsets] = False
    links, uses = np.unique(((nodes[:-1] << 32) | nodes[1:])[continues[1:-1]], return_counts=True)
    heaviest = numbers[_keys(consensus, columns.of_consensus, np.diff(consensus.offsets), first_keys)]
    titles = [f"read{number}:{name}" for number, name in enumerate(reads.names, reads_before + 1)]
    return _Graphs(
        0,
        first_nodes,
        _LETTERS[present % len(ALPHABET)],
        counts[present],
        np.searchsorted(links >> 32, first_nodes),
        links >> 32,
        links & 0xFFFFFFFF,
        uses,
        firsts,
        _paths(titles, nodes, reads, built.groups.is_reversed.view(np.uint8)),
        _paths(
            [f"consensus:{name}" for name in consensus.names], heaviest, consensus, np.zeros(len(consensus), np.uint8)
        ),
    )


def _pieces(
    built: ConsensusBatch, columns: MsaColumns, reads_before: int
) -> Iterator[tuple[ConsensusBatch, MsaColumns, int]]:
    edges, first = built.groups.reads.offsets[built.groups.firsts], 0
    while first < len(built.consensus):
        last = min(int(np.searchsorted(edges, edges[first] + _PIECE_LETTERS)), len(built.consensus))
        own = columns.of_consensus[built.consensus.offsets[first] : built.consensus.offsets[last]]
        part = MsaColumns(columns.widths[first:last], columns.of_reads[edges[first] : edges[last]], own)
        piece = ConsensusBatch(built.groups.part(first, last), built.consensus[first:last], part)
        yield piece, part, reads_before + int(built.groups.firsts[first])
        first = last


class GfaWriter:
    """Segments and reads are numbered from 1 through the whole file, so that no two names are the same."""

    def __init__(self, host: CpuBackend, file: IO[bytes]) -> None:
        self._host, self._file, self._segments, self._reads = host, file, 0, 0
        file.write(b"H\tVN:Z:1.0\n")

    def write(self, built: ConsensusBatch, columns: MsaColumns) -> None:
        for graphs in self._host.map(lambda piece: _graphs(*piece), _pieces(built, columns, self._reads)):
            graphs, count = graphs._replace(base=self._segments + 1), len(graphs.first_nodes) - 1
            self._file.write(encode_rows(self._host, _put_graph, count, graphs)[0].data)
            self._segments += len(graphs.letters)
        self._reads += len(built.groups.reads)
        self._file.flush()
