"""Store sorted runs of records, and merge them. The device compresses and inflates them.

A run is one BGZF stream. Each piece of records is there as its rows (key, label and size, a little-endian word each)
and then its data. A run's frames are a sparse index of its keys. The merge needs no heap: it takes one range of keys
at a time, reads the frames of every run that may hold them, and sorts those records in memory.
"""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from pygpu.errors import InputError, reading
from pygpu.formats.gzip.bgzf import Blocks, write_bgzf_files
from pygpu.formats.gzip.bgzf_reading import StoredBlocks, inflate_blocks
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s
from pygpu.runtime.overlap import ReadAhead
from pygpu.sorting.buffer import BYTES_TO_SORT_A_RECORD, Records, sort_records

# A frame is some consecutive records: its first key, and where its rows and its data start and end in the stream.
KEY, ROWS, ROWS_END, DATA, DATA_END, FRAME_WORDS = range(6)
FRAME_BYTES = 64 << 10
_ROW_WORDS, _ROW_BYTES = 3, 24
_LAST_KEY = np.iinfo(np.int64).max
_MOST_AT_ONCE = 1 << 30


class SortedRun(NamedTuple):
    name: str  # for messages
    file: IO[bytes]
    frames: Int64s  # [word, frame], on the host
    blocks: Blocks


def write_run(backend: Backend, name: str, file: IO[bytes], pieces: Iterable[Records]) -> SortedRun:
    """Append sorted records to the file."""
    frames = [np.zeros((FRAME_WORDS, 0), np.int64)]

    def stream() -> Iterator[list[Bytes]]:
        at = 0
        for piece in pieces:
            count = len(piece.key)
            firsts = np.append(np.arange(0, count, max(1, count * FRAME_BYTES // piece.memory_to_sort)), count)
            on_device, rows = backend.to_device(firsts), at + _ROW_BYTES * firsts
            data = rows[-1] + backend.to_host(backend.offsets(piece.size)[0][on_device])
            keys, at = backend.to_host(piece.key[on_device[:-1]]), data[-1]
            frames.append(np.array([keys, rows[:-1], rows[1:], data[:-1], data[1:]]))
            words = backend.empty(_ROW_WORDS * count, np.int64)
            for word in range(_ROW_WORDS):
                words[word::_ROW_WORDS] = piece[word]
            yield [words.view(np.uint8)]
            yield [piece.data]

    start = file.tell()
    (blocks,) = write_bgzf_files(backend, [file], stream())
    file.flush()
    return SortedRun(name, file, np.concatenate(frames, axis=1), Blocks(blocks.in_data, start + blocks.in_file))


def _key_ranges(runs: Sequence[SortedRun], room: int) -> list[int]:
    """Return the edges of ranges of keys whose records take about `room` bytes to sort."""
    frames = np.concatenate([run.frames for run in runs], axis=1)
    frames = frames[:, frames[KEY].argsort()]
    rows = (frames[ROWS_END] - frames[ROWS]) // _ROW_BYTES
    memory = frames[DATA_END] - frames[DATA] + BYTES_TO_SORT_A_RECORD * rows
    firsts = memory.cumsum().searchsorted(np.arange(0, memory.sum(), room), side="right")
    return [*np.unique(frames[KEY, firsts]).tolist(), _LAST_KEY]


class _Extent(NamedTuple):
    """A half-open range of bytes in a run's inflated stream."""

    run: SortedRun
    start: int
    end: int

    @property
    def blocks(self) -> Blocks:
        """Return the edges of the BGZF blocks that hold it."""
        in_data, in_file = self.run.blocks
        edges = slice(in_data.searchsorted(self.start, side="right") - 1, in_data.searchsorted(self.end) + 1)
        return Blocks(in_data[edges], in_file[edges])


def _extents(run: SortedRun, low: int, high: int) -> Iterator[_Extent]:
    """Yield an extent of rows and then one of data, for each piece that may have keys from `low` up to `high`."""
    first, last = run.frames[KEY].searchsorted([low, high])
    frames = run.frames[:, max(0, first - 1) : last]
    for piece in np.split(frames, 1 + np.flatnonzero(frames[ROWS, 1:] != frames[ROWS_END, :-1]), axis=1):
        if piece.size:
            yield _Extent(run, piece[ROWS, 0], piece[ROWS_END, -1])
            yield _Extent(run, piece[DATA, 0], piece[DATA_END, -1])


def _read(extents: Sequence[_Extent]) -> tuple[StoredBlocks, list[slice]]:
    """Read the extents' BGZF blocks into one array. Also return where each extent will be once that is inflated."""
    edges = [extent.blocks for extent in extents]
    in_data, in_file = np.concatenate([np.zeros((2, 1), np.int64), *map(np.diff, edges)], axis=1).cumsum(axis=1)
    stored, places, block = np.empty(in_file[-1], np.uint8), [], 0
    for (run, start, end), own in zip(extents, edges, strict=True):
        target = stored[in_file[block] : in_file[block + len(own.in_file) - 1]]
        with reading(run.name):
            if os.preadv(run.file.fileno(), [target.data], own.in_file[0]) < len(target):
                raise OSError("it is truncated")
        shift = in_data[block] - own.in_data[0]
        places.append(slice(start + shift, end + shift))
        block += len(own.in_file) - 1
    return StoredBlocks(0, stored, in_file, in_data), places


def _check_extent(backend: Backend, extent: _Extent) -> None:
    blocks = _read([extent])[0]
    try:
        inflate_blocks(backend, "", blocks)
    except InputError as error:
        raise InputError(f"the data in {extent.run.name} is corrupt") from error


def _records(backend: Backend, extents: Sequence[_Extent], blocks: StoredBlocks, places: Sequence[slice]) -> Records:
    try:
        inflated = inflate_blocks(backend, "", blocks)
    except InputError:
        for extent in extents:  # find the one at fault, to name its file
            _check_extent(backend, extent)
        raise
    rows, data = (backend.xp.concatenate([inflated[place] for place in places[turn::2]]) for turn in range(2))
    keys, labels, sizes = (rows.view(np.int64)[word::_ROW_WORDS] for word in range(_ROW_WORDS))
    return Records(keys.copy(), labels.copy(), sizes.astype(np.int32), data)


def merge_runs(backend: Backend, runs: Sequence[SortedRun], memory: int) -> Iterator[Records]:
    """Yield the runs' records in order, in pieces. Equal keys share a piece, and come in the order of their runs."""
    # Frames and blocks overhang a range at both ends. With less room than this, most of what is read would be those.
    bounds = _key_ranges(runs, max(min(memory // 3, _MOST_AT_ONCE), 2 * FRAME_BYTES * len(runs)))

    def read() -> Generator[tuple[list[_Extent], StoredBlocks, list[slice]]]:
        for low, high in pairwise(bounds):
            extents = [extent for run in runs for extent in _extents(run, low, high)]
            yield extents, *_read(extents)

    with closing(ReadAhead(read(), 1)) as ahead:
        for keys in pairwise(bounds):
            with backend.timed("waiting for input"):
                stored = next(ahead)
            yield from sort_records(backend, _records(backend, *stored), memory, keys)
