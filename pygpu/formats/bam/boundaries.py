"""Find where BAM records start, in parallel, by speculation.

A record's size gives only the start of the next. So each tile of the data guesses its first record and walks on from
there. If every walk ends where the next began, all are right, since the first is; if not, they are redone in order.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.ascii import SPACE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

LONGEST_RECORD = 1 << 29
TILE_BYTES = 8192
_UNFINISHED, _MALFORMED = 0, -1
_NO_GUESS = -1
_RECORDS_AHEAD = 6
_END, _STOPPED_BY, _BROKEN = range(3)  # an outcome: the last record's end, `_checked_size` there, and any bad guess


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
def _checked_size(stream: _Stream, at: int) -> int:
    """Return the size of the record here, within which all its fields lie; or _UNFINISHED or _MALFORMED."""
    data = stream.data
    if at + bam.NAME_AT > stream.size:
        return _UNFINISHED
    if not -1 <= bam.get_int32(data, at + bam.CONTIG_AT) < stream.contigs:
        return _MALFORMED
    size, name_length = bam.record_size(data, at), data[at + bam.NAME_LENGTH_AT]
    if (
        not -1 <= bam.get_int32(data, at + bam.MATE_CONTIG_AT) < stream.contigs
        or name_length == 0
        or bam.get_int32(data, at + bam.SEQ_LENGTH_AT) < 0
        or not bam.tags_offset(data, at) <= size <= LONGEST_RECORD
    ):
        return _MALFORMED
    if at + size > stream.size:
        return _UNFINISHED
    return _MALFORMED if data[at + bam.NAME_AT + name_length - 1] else size


@portable
def _step(data: Bytes, at: int, size: int) -> int:
    """Return where the next record starts. A CPU loads where a later one would, if all were of this size."""
    prefetch(data, at + _RECORDS_AHEAD * size)
    prefetch(data, at + _RECORDS_AHEAD * size + bam.NAME_AT)
    return at + size


@portable
def _walk(stream: _Stream, tile: int, at: int, walks: _Walks) -> None:
    walks.start[tile], records = at, 0
    while 0 <= at < (tile + 1) * TILE_BYTES:
        size = _checked_size(stream, at)
        if size <= 0:
            break
        at, records = _step(stream.data, at, size), records + 1
    walks.records[tile], walks.end[tile] = records, at


@kernel(grain=1 << 11)
def _guess(tile: int, stream: _Stream, walks: _Walks) -> None:
    """Walk from the tile's first byte at which a plausible record starts, and is followed by another."""
    at, last = tile * TILE_BYTES, min((tile + 1) * TILE_BYTES, stream.size)
    while 0 < at < last:
        size = _checked_size(stream, at)
        if size > 0 and stream.data[at + bam.NAME_AT] > SPACE and _checked_size(stream, at + size) != _MALFORMED:
            break
        at += 1
    _walk(stream, tile, at if at < last else _NO_GUESS, walks)


@kernel(grain=1 << 15)
def _verify(tile: int, stream: _Stream, walks: _Walks, outcome: Int64s) -> None:
    """Check that a tile's walk ends where the next walk starts. The last walk reports where it ends."""
    if walks.start[tile] == _NO_GUESS:
        return
    end, following = walks.end[tile], tile + 1
    while following < stream.tiles and walks.start[following] == _NO_GUESS:
        following += 1
    if following == stream.tiles:
        outcome[_END], outcome[_STOPPED_BY] = end, _checked_size(stream, end)
    elif walks.start[following] != end:
        outcome[_BROKEN] = 1


@kernel()
def _repair(only: int, stream: _Stream, walks: _Walks, outcome: Int64s) -> None:
    """On one thread, walk again each tile whose guess was wrong."""
    at = 0
    for tile in range(stream.tiles):
        if walks.start[tile] != at:
            _walk(stream, tile, at, walks)
        at = walks.end[tile]
    outcome[_END], outcome[_STOPPED_BY] = at, _checked_size(stream, at)


@kernel(grain=1 << 11)
def _list(tile: int, data: Bytes, starts: Int64s, firsts: Int64s, offsets: Int64s) -> None:
    at = starts[tile]
    for record in range(firsts[tile], firsts[tile + 1]):
        offsets[record] = at
        at = _step(data, at, bam.record_size(data, at))


def find_records(backend: Backend, data: Bytes, contigs: int) -> tuple[Int64s, int, bool]:
    """Return where each whole record starts, where the last ends, and whether what follows is malformed."""
    stream = _Stream(data, len(data), contigs, -(-len(data) // TILE_BYTES))
    walks, outcome = backend.table(_Walks, stream.tiles), backend.zeros(3, np.int64)
    _guess(backend, stream.tiles, stream, walks)
    _verify(backend, stream.tiles, stream, walks, outcome)
    end, stopped_by, broken = backend.to_host(outcome).tolist()
    if broken or stopped_by > 0:
        _repair(backend, 1, stream, walks, outcome)
        end, stopped_by, _ = backend.to_host(outcome).tolist()
    firsts, records = backend.offsets(walks.records)
    offsets = backend.empty(records, np.int64)
    _list(backend, stream.tiles, data, walks.start, firsts, offsets)
    return offsets, end, stopped_by == _MALFORMED
