"""Write distances, routes and closeness."""

import re
from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np

from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_text
from pygpu.formats.fasta.sequence_batch import Texts
from pygpu.formats.tables import as_text, put_number
from pygpu.graph.listing.rows import cuts
from pygpu.graph.listing.text import PIECE_BYTES
from pygpu.graph.paths.matrix import Matrix
from pygpu.graph.paths.routes import predecessors
from pygpu.graph.paths.solution import distance_between
from pygpu.graph.paths.solver import Planner
from pygpu.graph.paths.weights import CLOSED
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_INFINITY = int.from_bytes(b"inf", "little")
_TAB, _NEWLINE, _COMMA = b"\t\n,"
_ESCAPED = re.compile(r'^[=+\-@]|[%,"\t]')


class _Names(NamedTuple):
    """Each vertex's as a cell, and then each one's as a part of a route."""

    text: Bytes
    edges: Int64s
    vertices: int


class _Pairs(NamedTuple):
    sources: Int64s
    targets: Int64s
    width: int  # the number of targets
    heights: Int64s
    scale: int
    routes: bool
    before: Int32s


@portable
def _put_name(data: Bytes, cursor: int, names: _Names, number: int) -> int:
    return put_text(data, cursor, names.text, names.edges[number], names.edges[number + 1] - names.edges[number])


@portable
def _put_route(data: Bytes, cursor: int, names: _Names, before: Int32s, row: int, target: int) -> int:
    """Walk back from the target twice: for the route's size, and to write it from its end."""
    end = place = cursor - 1
    for writing in range(1 + (cursor >= 0)):
        vertex, last, place = target, -1, end + 1
        while vertex != last:
            size = names.edges[names.vertices + vertex + 1] - names.edges[names.vertices + vertex] + 1
            if writing:
                place -= size
                put_byte(data, _put_name(data, place, names, names.vertices + vertex), _COMMA)
            else:
                end += size
            vertex, last = before[row * names.vertices + vertex], vertex
    return end


@kernel()
def _put_pair(
    item: int, first: int, pairs: _Pairs, matrix: Matrix, names: _Names, origin: int, places: Int64s, data: Bytes
) -> None:
    """Write a pair's line at its place less `origin`. If that is negative, set its place to its size."""
    pair = first + item
    row, target = pair // pairs.width, pairs.targets[pair % pairs.width]
    source, cursor = pairs.sources[row], MEASURING if origin < 0 else places[pair] - origin
    if source != target:
        cursor = put_byte(data, _put_name(data, cursor, names, source), _TAB)
        cursor = put_byte(data, _put_name(data, cursor, names, target), _TAB)
        distance = distance_between(matrix, pairs.heights, source, target)
        if distance == CLOSED:
            cursor = put_bytes(data, cursor, _INFINITY, 3)
        else:
            cursor = put_number(data, cursor, distance, pairs.scale)
        if pairs.routes:
            cursor = put_byte(data, cursor, _TAB)
            if distance != CLOSED:
                cursor = _put_route(data, cursor, names, pairs.before, row, target)
        cursor = put_byte(data, cursor, _NEWLINE)
    if origin < 0:
        places[pair] = cursor - MEASURING


def write_pairs(
    file: IO[bytes], planner: Planner, sources: Int64s, targets: Int64s, routes: bool, advance: Callable[[int], None]
) -> None:
    backend, matrix = planner.backend, planner.solution.matrix
    plain = list(map(str, planner.graph.vertices.names))
    escaped = [_ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", name) for name in plain]
    texts = Texts.of([*map(as_text, plain), *escaped])
    names = _Names(backend.to_device(texts.text), backend.to_device(texts.offsets), len(plain))
    file.write(b"source\ttarget\tdistance" + b"\troute" * routes + b"\n")
    targets, width = backend.to_device(targets), len(targets)
    for batch in planner.batches(sources, max(width, len(plain) * routes)):
        before = predecessors(backend, planner.solution, batch[: len(batch) * routes])
        pairs = _Pairs(batch, targets, width, planner.heights, 10**planner.decimals, routes, before)
        sizes = backend.empty(len(batch) * width, np.int64)
        _put_pair(backend, len(sizes), 0, pairs, matrix, names, -1, sizes, names.text)
        places, _ = backend.offsets(sizes)
        for first, last in cuts(backend, places, PIECE_BYTES):  # long routes make a batch's text too large to hold
            origin = int(places[first])
            data = backend.empty(int(places[last]) - origin, np.uint8)
            _put_pair(backend, last - first, first, pairs, matrix, names, origin, places, data)
            file.write(backend.to_host(data).data)
        advance(len(batch))


def write_npy(
    file: IO[bytes], planner: Planner, sources: Int64s, targets: Int64s, advance: Callable[[int], None]
) -> None:
    shape = len(sources), len(targets)
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    for piece in planner.rows(sources, targets):
        file.write(planner.backend.to_host(piece).data)
        advance(len(piece) // max(len(targets), 1))


def write_closeness(file: IO[bytes], planner: Planner) -> None:
    file.write(b"vertex\treachable\tmean_distance\tcloseness\n")
    for name, others, mean, closeness in zip(planner.graph.vertices.names, *planner.centrality(), strict=True):
        file.write(
            f"{as_text(str(name))}\t{others}\t{f'{mean:.12g}' if others else 'NaN'}\t{closeness:.12g}\n".encode()
        )
