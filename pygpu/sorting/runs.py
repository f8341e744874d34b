"""Store a shard's sorted runs of records, and merge those of several shards. The device compresses and inflates them.

A run is one BGZF stream. Each piece of records is there as its rows (key, label and size, a little-endian word each)
and then its data. A run's frames are a sparse index of its keys, so the merge can take one range of keys at a time.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from pygpu.errors import InputError, reading
from pygpu.formats.gzip.bgzf import Blocks, write_bgzf_files
from pygpu.formats.gzip.bgzf_reading import StoredBlocks, inflate_blocks
from pygpu.runtime import file_space
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.copiers import await_all
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel
from pygpu.runtime.overlap import ReadAhead
from pygpu.sorting.buffer import BYTES_TO_SORT_A_RECORD, Records, frames_of_ranges, key_ranges, sorted_pieces

# A frame is some consecutive records: its first key, and where its rows and its data start and end in the stream.
KEY, ROWS, ROWS_END, DATA, DATA_END, FRAME_WORDS = range(6)
FRAME_BYTES = 64 << 10
_ROW_WORDS, _ROW_BYTES = 3, 24
_MOST_AT_ONCE = 1 << 30


class SortedRun(NamedTuple):
    name: str  # for messages
    file: IO[bytes]
    frames: Int64s  # [word, frame], on the host
    blocks: Blocks


@kernel()
def _join_row(row: int, records: Records, words: Int64s) -> None:
    at = _ROW_WORDS * row
    words[at], words[at + 1], words[at + 2] = records.key[row], records.label[row], records.size[row]


@kernel()
def _split_row(row: int, words: Int64s, keys: Int64s, labels: Int64s, sizes: Int32s) -> None:
    at = _ROW_WORDS * row
    keys[row], labels[row], sizes[row] = words[at], words[at + 1], words[at + 2]


def write_run(backend: Backend, name: str, file: IO[bytes], pieces: Iterable[Records]) -> SortedRun:
    """Append sorted records to the file."""
    frames = [np.zeros((FRAME_WORDS, 0), np.int64)]

    def stream() -> Iterator[list[Bytes]]:
        at = 0
        for piece in pieces:
            count = len(piece.key)
            step = max(1, count * FRAME_BYTES // (len(piece.data) + BYTES_TO_SORT_A_RECORD * count))
            firsts = np.append(np.arange(0, count, step), count)
            on_device, rows = backend.to_device(firsts), at + _ROW_BYTES * firsts
            data = rows[-1] + backend.to_host(backend.take(backend.prefix_sums(piece.size), on_device))
            keys, at = backend.to_host(backend.take(piece.key, on_device[:-1])), data[-1]
            frames.append(np.array([keys, rows[:-1], rows[1:], data[:-1], data[1:]]))
            words = backend.empty(_ROW_WORDS * count, np.int64)
            _join_row(backend, count, piece, words)
            yield [words.view(np.uint8)]
            yield [piece.data]

    start = file.tell()
    (blocks,) = write_bgzf_files(backend, [file], stream())
    file.flush()
    return SortedRun(name, file, np.concatenate(frames, axis=1), Blocks(blocks.in_data, start + blocks.in_file))


def _sampled_keys(run: SortedRun) -> Int64s:
    """Return a key for about each FRAME_BYTES that it takes to sort the run."""
    frames = run.frames
    rows = (frames[ROWS_END] - frames[ROWS]) // _ROW_BYTES
    memory = frames[DATA_END] - frames[DATA] + BYTES_TO_SORT_A_RECORD * rows
    return frames[KEY].repeat(np.diff(-(-memory.cumsum() // FRAME_BYTES), prepend=0))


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


def _extents(run: SortedRun, first: int, last: int) -> Iterator[_Extent]:
    """Yield an extent of rows and then one of data, for each piece that has frames from `first` up to `last`."""
    frames = run.frames[:, first:last]
    for piece in np.split(frames, 1 + np.flatnonzero(frames[ROWS, 1:] != frames[ROWS_END, :-1]), axis=1):
        if piece.size:
            yield _Extent(run, piece[ROWS, 0], piece[ROWS_END, -1])
            yield _Extent(run, piece[DATA, 0], piece[DATA_END, -1])


def _read_at(run: SortedRun, start: int, target: Bytes) -> None:
    with reading(run.name):
        if not file_space.read(run.file.fileno(), start, target):
            raise OSError("it is truncated")


def _read(backend: Backend, extents: Sequence[_Extent]) -> tuple[StoredBlocks, list[slice]]:
    """Read the extents' BGZF blocks into one array. Also return where each extent will be once that is inflated."""
    edges = [extent.blocks for extent in extents]
    in_data, in_file = np.concatenate([np.zeros((2, 1), np.int64), *map(np.diff, edges)], axis=1).cumsum(axis=1)
    stored, places, reads, block = np.empty(in_file[-1], np.uint8), [], [], 0
    for (run, start, end), own in zip(extents, edges, strict=True):
        target = stored[in_file[block] : in_file[block + len(own.in_file) - 1]]
        reads.append(backend.host_pool.submit(_read_at, run, own.in_file[0], target))
        shift = in_data[block] - own.in_data[0]
        places.append(slice(start + shift, end + shift))
        block += len(own.in_file) - 1
    await_all(reads)
    return StoredBlocks(0, stored, in_file, in_data), places


def _check_extent(backend: Backend, extent: _Extent) -> None:
    blocks = _read(backend, [extent])[0]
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
    rows, data = (backend.join([inflated[place] for place in places[turn::2]]) for turn in range(2))
    records = backend.table(Records, len(rows) // _ROW_BYTES)._replace(data=data)
    _split_row(backend, len(records.key), rows.view(np.int64), *records[:3])
    return records


@kernel(grain=4096, subwarp=8)
def _gather(item: int, rows: Int64s, sources: Int64s, data: Bytes, targets: Int64s, gathered: Bytes) -> None:
    """Copy the record rows[item]. `sources` are byte offsets by row, and `targets` by item, less targets[0]."""
    source, target = sources[rows[item]], targets[item] - targets[0]
    for byte in strided_range(0, targets[item + 1] - targets[item]):
        gathered[target + byte] = data[source + byte]


def _fetch(
    backend: Backend, records: Records, sources: Int64s, rows: Int64s, targets: Int64s, size: int
) -> tuple[Int64s, Bytes]:
    data = backend.empty(size, np.uint8)
    _gather(backend, len(rows), rows, sources, records.data, targets, data)
    return backend.take(records.label, rows), data


def merge_runs(backend: Backend, runs: Sequence[SortedRun], memory: int) -> Iterator[Records]:
    """Yield the runs' records in order, in pieces. Equal keys share a piece, and come in the order of their runs."""
    # Frames and blocks overhang a range at both ends. With less room than this, most of what is read would be those.
    per_range = max(int(min(memory // 3, _MOST_AT_ONCE)) // FRAME_BYTES, 2 * len(runs))
    ranges = key_ranges(np.concatenate(list(map(_sampled_keys, runs))), per_range)

    def read() -> Generator[tuple[list[_Extent], StoredBlocks, list[slice]]]:
        for frames in zip(*(frames_of_ranges(run.frames[KEY], ranges) for run in runs), strict=True):
            extents = [extent for run, own in zip(runs, frames, strict=True) for extent in _extents(run, *own)]
            yield extents, *_read(backend, extents)

    with closing(ReadAhead(read(), 1)) as ahead:
        for wanted in ranges:
            with backend.timed("waiting for input"):
                stored = next(ahead)
            records = _records(backend, *stored)
            fetch = partial(_fetch, backend, records, backend.prefix_sums(records.size))
            yield from sorted_pieces(backend, records.key, records.size, wanted, int(memory), fetch)
