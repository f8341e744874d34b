"""Find where BAM records start, in parallel.

Each record gives only the place of the next. So each tile of the data guesses its first record and walks on from
there. If every walk ends where the next began, all are right, since the first is; if not, they are mended in order.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.byte_cursor import get_bytes
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

QUALITY_AT, LENGTH_AT, MATE_CONTIG_AT, MATE_POSITION_AT = 13, 20, 24, 28  # QUALITY is MAPQ, LENGTH that of SEQ
LONGEST_RECORD = 1 << 29
TILE_BYTES = 8192
_UNFINISHED, _MALFORMED = 0, -1
_NO_GUESS = -1
_END, _STOPPED_BY, _BROKEN = range(3)  # the places in an outcome


class _Stream(NamedTuple):
    data: Bytes
    size: int
    contigs: int
    tiles: int


class _Walks(NamedTuple):
    """By tile: its first whole record, how many start in it, and where the last of them ends."""

    start: Int64s
    records: Int64s
    end: Int64s


@portable
def get_int32(data: Bytes, at: int) -> int:
    return int32(data[at] | (data[at + 1] << 8) | (data[at + 2] << 16) | (data[at + 3] << 24))


@portable
def tags_offset(data: Bytes, at: int) -> int:
    """Return how far a record's tags are from its start."""
    length, operations = get_int32(data, at + LENGTH_AT), get_bytes(data, at + bam.CIGAR_COUNT_AT, 2)
    return bam.NAME_AT + data[at + bam.NAME_LENGTH_AT] + 4 * operations + ((length + 1) >> 1) + length


@portable
def _record_size(stream: _Stream, at: int) -> int:
    """Return the size of the record here, or why there is none. All its parts lie within that size."""
    data = stream.data
    if at + bam.NAME_AT > stream.size:
        return _UNFINISHED
    if not -1 <= get_int32(data, at + bam.CONTIG_AT) < stream.contigs:
        return _MALFORMED
    size, name_length = get_int32(data, at) + 4, data[at + bam.NAME_LENGTH_AT]
    if (
        not -1 <= get_int32(data, at + MATE_CONTIG_AT) < stream.contigs
        or name_length == 0
        or get_int32(data, at + LENGTH_AT) < 0
        or not tags_offset(data, at) <= size <= LONGEST_RECORD
    ):
        return _MALFORMED
    if at + size > stream.size:
        return _UNFINISHED
    return _MALFORMED if data[at + bam.NAME_AT + name_length - 1] else size


@portable
def _walk(stream: _Stream, tile: int, at: int, walks: _Walks) -> None:
    walks.start[tile], records = at, 0
    while 0 <= at < (tile + 1) * TILE_BYTES:
        size = _record_size(stream, at)
        if size <= 0:
            break
        at, records = at + size, records + 1
    walks.records[tile], walks.end[tile] = records, at


@kernel(grain=64)
def _guess(tile: int, stream: _Stream, walks: _Walks) -> None:
    at, last = tile * TILE_BYTES, min((tile + 1) * TILE_BYTES, stream.size)
    while 0 < at < last:
        size = _record_size(stream, at)
        if size > 0 and stream.data[at + bam.NAME_AT] > 32 and _record_size(stream, at + size) != _MALFORMED:
            break
        at += 1
    _walk(stream, tile, at if at < last else _NO_GUESS, walks)


@kernel()
def _join(tile: int, stream: _Stream, walks: _Walks, outcome: Int64s) -> None:
    if walks.start[tile] == _NO_GUESS:
        return
    end, following = walks.end[tile], tile + 1
    while following < stream.tiles and walks.start[following] == _NO_GUESS:
        following += 1
    if following == stream.tiles:
        outcome[_END], outcome[_STOPPED_BY] = end, _record_size(stream, end)
    elif walks.start[following] != end:
        outcome[_BROKEN] = 1


@kernel()
def _mend(only: int, stream: _Stream, walks: _Walks, outcome: Int64s) -> None:
    at = 0
    for tile in range(stream.tiles):
        if walks.start[tile] != at:
            _walk(stream, tile, at, walks)
        at = walks.end[tile]
    outcome[_END], outcome[_STOPPED_BY] = at, _record_size(stream, at)


@kernel(grain=256)
def _list(tile: int, data: Bytes, starts: Int64s, firsts: Int64s, offsets: Int64s) -> None:
    at = starts[tile]
    for record in range(firsts[tile], firsts[tile + 1]):
        offsets[record] = at
        at += get_int32(data, at) + 4


def find_records(backend: Backend, data: Bytes, contigs: int) -> tuple[Int64s, int, bool]:
    """Return where each whole record starts, where the last ends, and whether what follows is malformed."""
    stream = _Stream(data, len(data), contigs, -(-len(data) // TILE_BYTES))
    walks, outcome = backend.table(_Walks, stream.tiles), backend.zeros(3, np.int64)
    _guess(backend, stream.tiles, stream, walks)
    _join(backend, stream.tiles, stream, walks, outcome)
    end, stopped_by, broken = backend.to_host(outcome).tolist()
    if broken or stopped_by > 0:
        _mend(backend, 1, stream, walks, outcome)
        end, stopped_by, _ = backend.to_host(outcome).tolist()
    firsts, records = backend.offsets(walks.records)
    offsets = backend.empty(records, np.int64)
    _list(backend, stream.tiles, data, walks.start, firsts, offsets)
    return offsets, end, stopped_by == _MALFORMED
