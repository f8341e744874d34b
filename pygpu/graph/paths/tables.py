"""Write distances and routes as TSV or .npy, and closeness as TSV."""

import re
from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np

from pygpu.formats.ascii import COMMA, NEWLINE, TAB
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_text
from pygpu.formats.fasta.sequence_batch import PackedStrings
from pygpu.formats.tables import escape_cell, put_number
from pygpu.graph.listing.rows import split_rows
from pygpu.graph.listing.text import PIECE_BYTES
from pygpu.graph.paths.matrix import DistanceMatrix
from pygpu.graph.paths.routes import predecessors
from pygpu.graph.paths.solution import distance_between
from pygpu.graph.paths.solver import PathSolver
from pygpu.graph.paths.weights import INFINITE
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_INF_TEXT = int.from_bytes(b"inf", "little")
_ESCAPED = re.compile(r'^[=+\-@]|[%,"\t]')


class _NameTable(NamedTuple):
    """The vertices' names, end to end: first all as cells of the table, then all percent-encoded, for routes."""

    text: Bytes
    offsets: Int64s
    vertices: int


class _Pairs(NamedTuple):
    sources: Int64s
    targets: Int64s
    width: int  # the number of targets
    potentials: Int64s
    scale: int  # units in a distance of 1
    routes: bool
    before: Int32s  # the predecessor matrix of the sources, if routes are written


@portable
def _put_name(data: Bytes, cursor: int, names: _NameTable, number: int) -> int:
    return put_text(data, cursor, names.text, names.offsets[number], names.offsets[number + 1] - names.offsets[number])


@portable
def _put_route(data: Bytes, cursor: int, names: _NameTable, before: Int32s, row: int, target: int) -> int:
    """Write a route's names with commas between them, and return the cursor after it.

    Predecessors lead back from the target, so this walks twice: to measure the route, and to write it from its end.
    """
    end = start = cursor - 1
    for writing in range(1 + (cursor >= 0)):
        vertex, last, start = target, -1, end + 1
        while vertex != last:
            size = names.offsets[names.vertices + vertex + 1] - names.offsets[names.vertices + vertex] + 1
            if writing:
                start -= size
                put_byte(data, _put_name(data, start, names, names.vertices + vertex), COMMA)
            else:
                end += size
            vertex, last = before[row * names.vertices + vertex], vertex
    return end


@kernel()
def _put_pair(
    item: int,
    first: int,
    pairs: _Pairs,
    matrix: DistanceMatrix,
    names: _NameTable,
    origin: int,
    offsets: Int64s,
    data: Bytes,
) -> None:
    """Write a pair's line at offsets[pair] - origin. With a negative `origin`, store its length in offsets[pair]."""
    pair = first + item
    row, target = pair // pairs.width, pairs.targets[pair % pairs.width]
    source, cursor = pairs.sources[row], MEASURING if origin < 0 else offsets[pair] - origin
    if source != target:
        cursor = put_byte(data, _put_name(data, cursor, names, source), TAB)
        cursor = put_byte(data, _put_name(data, cursor, names, target), TAB)
        distance = distance_between(matrix, pairs.potentials, source, target)
        if distance == INFINITE:
            cursor = put_bytes(data, cursor, _INF_TEXT, 3)
        else:
            cursor = put_number(data, cursor, distance, pairs.scale)
        if pairs.routes:
            cursor = put_byte(data, cursor, TAB)
            if distance != INFINITE:
                cursor = _put_route(data, cursor, names, pairs.before, row, target)
        cursor = put_byte(data, cursor, NEWLINE)
    if origin < 0:
        offsets[pair] = cursor - MEASURING


def write_pairs(
    file: IO[bytes], solver: PathSolver, sources: Int64s, targets: Int64s, routes: bool, advance: Callable[[int], None]
) -> None:
    backend, matrix = solver.backend, solver.solution.matrix
    plain = list(map(str, solver.graph.vertices.names))
    escaped = [_ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", name) for name in plain]
    texts = PackedStrings.of([*map(escape_cell, plain), *escaped])
    names = _NameTable(backend.to_device(texts.text), backend.to_device(texts.offsets), len(plain))
    file.write(b"source\ttarget\tdistance" + b"\troute" * routes + b"\n")
    targets, width = backend.to_device(targets), len(targets)
    for batch in solver.batches(sources, max(width, len(plain) * routes)):
        before = predecessors(backend, solver.solution, batch[: len(batch) * routes])
        pairs = _Pairs(batch, targets, width, solver.potentials, 10**solver.decimals, routes, before)
        sizes = backend.empty(len(batch) * width, np.int64)
        _put_pair(backend, len(sizes), 0, pairs, matrix, names, -1, sizes, names.text)
        offsets, _ = backend.offsets(sizes)
        for first, last in split_rows(
            backend, offsets, PIECE_BYTES
        ):  # long routes make a batch's text too large to hold
            origin = int(offsets[first])
            data = backend.empty(int(offsets[last]) - origin, np.uint8)
            _put_pair(backend, last - first, first, pairs, matrix, names, origin, offsets, data)
            file.write(backend.to_host(data).data)
        advance(len(batch))


def write_npy(
    file: IO[bytes], solver: PathSolver, sources: Int64s, targets: Int64s, advance: Callable[[int], None]
) -> None:
    shape = len(sources), len(targets)
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    for piece in solver.rows(sources, targets):
        file.write(solver.backend.to_host(piece).data)
        advance(len(piece) // max(len(targets), 1))


def write_closeness(file: IO[bytes], solver: PathSolver) -> None:
    file.write(b"vertex\treachable\tmean_distance\tcloseness\n")
    for name, others, mean, closeness in zip(solver.graph.vertices.names, *solver.centrality(), strict=True):
        mean_text = f"{mean:.12g}" if others else "NaN"
        file.write(f"{escape_cell(str(name))}\t{others}\t{mean_text}\t{closeness:.12g}\n".encode())
