"""Sort more records than fit in memory.

Records gather in one device buffer. Each time it fills, it is sorted and spilled to disk as a run of
compressed blocks. The merge refills the same buffer with the blocks that start lowest, sorts it, and
gives out the records that no unread block can precede.
"""

import logging
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from isal import isal_zlib

from pygpu.errors import UsageError, writing
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel
from pygpu.runtime.overlap import map_in_order

logger = logging.getLogger(__name__)
BYTES_TO_SORT_A_RECORD = 80  # its three columns, their joined and sorted copies, and the sort's own space
BLOCKS_PER_RUN = 2048  # the merge holds a block of each run, so this many runs fit in one buffer
LEAST_MEMORY = 1 << 16
LAST_KEY = np.iinfo(np.int64).max


def check_memory(memory: int | None) -> None:
    if memory is not None and memory < LEAST_MEMORY:
        raise UsageError(f"the memory for sorting must be at least 64K, not {memory} bytes")


class Records(NamedTuple):
    """Byte strings laid end to end in `data`, each with a sort key and a label that travels with it."""

    key: Int64s
    label: Int64s
    size: Int32s
    data: Bytes


class _Block(NamedTuple):
    first_key: int
    run: int
    offset: int  # in the spill file
    stored_bytes: int
    records: int
    weight: int  # what it takes of the buffer


@kernel(grain=4096)
def _gather(row: int, order: Int64s, sources: Int64s, data: Bytes, targets: Int64s, gathered: Bytes) -> None:
    source, target = sources[order[row]], targets[row] - targets[0]
    for byte in range(targets[row + 1] - targets[row]):
        gathered[target + byte] = data[source + byte]


def _weight(records: Records) -> int:
    return len(records.data) + BYTES_TO_SORT_A_RECORD * len(records.key)


def _split(records: Records, count: int) -> tuple[Records, Records]:
    size = int(records.size[:count].sum())
    key, label, sizes, data = records
    return (
        Records(key[:count], label[:count], sizes[:count], data[:size]),
        Records(key[count:], label[count:], sizes[count:], data[size:]),
    )


def _cuts(backend: Backend, keys: Int64s, offsets: Int64s, piece_bytes: int) -> list[int]:
    """Cut sorted records into pieces of about `piece_bytes`, never between equal keys."""
    xp = backend.xp
    targets = backend.to_device(np.arange(0, int(offsets[-1]), piece_bytes))
    firsts = xp.searchsorted(keys, keys[xp.searchsorted(offsets[1:], targets, side="right")])
    return [*np.unique(backend.to_host(firsts)).tolist(), len(keys)]


class ExternalSorter:
    """A stable sort: records with equal keys come out in the order in which they were added."""

    def __init__(self, backend: Backend, memory: int, folder: Path) -> None:
        self._backend, self._memory, self._folder = backend, memory, folder
        self._piece_bytes = min(memory, 32 << 20)
        self._data = backend.empty(0, np.uint8)
        self._columns: list[tuple[Int64s, Int64s, Int32s]] = []
        self._bytes = self._weight = self._runs = 0
        self._blocks: list[_Block] = []
        self._file: IO[bytes] | None = None

    def add(self, records: Records) -> None:
        """Take records that are on the device."""
        if self._columns and self._weight + _weight(records) > self._memory:
            self._spill()
        self._reserve(records)[:] = records.data

    def sorted(self) -> Iterator[Records]:
        """Yield all the records, on the device, in pieces. Equal keys share a piece."""
        if self._blocks:
            self._spill()
            logger.debug("merging %d sorted runs from disk", self._runs)
            yield from self._merge()
        else:
            yield from self._drain()
        self.close()

    def close(self) -> None:
        self._data = self._backend.empty(0, np.uint8)
        if self._file:
            self._file.close()

    def _reserve(self, records: Records) -> Bytes:
        """Note the records' columns, and return the part of the buffer that is to hold their data."""
        start, end = self._bytes, self._bytes + len(records.data)
        if end > len(self._data):
            # Start small, for small inputs; the full size is exceeded only by one outsize batch or key.
            size = 2 * self._piece_bytes if end < self._piece_bytes else self._memory
            grown = self._backend.empty(size if end <= size else 2 * end, np.uint8)
            grown[:start] = self._data[:start]
            self._data = grown
        if len(records.key):
            self._columns.append(records[:3])
        self._bytes, self._weight = end, self._weight + _weight(records)
        return self._data[start:end]

    def _drain(self) -> Iterator[Records]:
        """Sort the buffer and empty it."""
        if not self._columns:
            return
        backend = self._backend
        keys, labels, sizes = (
            backend.to_device(np.concatenate(parts))
            if isinstance(parts[0], np.ndarray)
            else backend.xp.concatenate(parts)
            for parts in zip(*self._columns, strict=True)
        )
        self._columns, self._bytes, self._weight = [], 0, 0
        order = backend.order(keys)
        sources, _ = backend.offsets(sizes)
        keys, labels, sizes = keys[order], labels[order], sizes[order]
        targets, _ = backend.offsets(sizes)
        for first, last in pairwise(_cuts(backend, keys, targets, self._piece_bytes)):
            data = backend.empty(int(targets[last]) - int(targets[first]), np.uint8)
            _gather(backend, last - first, order[first:last], sources, self._data, targets[first : last + 1], data)
            yield Records(keys[first:last], labels[first:last], sizes[first:last], data)

    def _sorted_blocks(self) -> Iterator[Records]:
        block_bytes = max(self._memory // BLOCKS_PER_RUN, 4096)
        for piece in self._drain():
            rest = Records._make(self._backend.to_host(column) for column in piece)
            count = max(1, len(rest.key) * block_bytes // _weight(rest))
            while len(rest.key):
                block, rest = _split(rest, count)
                yield block

    def _spill(self) -> None:
        def compress(block: Records) -> tuple[Records, bytes]:
            return block, isal_zlib.compress(np.concatenate([column.view(np.uint8) for column in block]).data, 1)

        threads = self._backend.threads
        with writing(f"temporary files in {self._folder}"), ThreadPoolExecutor(threads) as pool:
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            with open(self._file.fileno(), "ab", closefd=False) as file:
                for block, packed in map_in_order(pool, compress, self._sorted_blocks(), 2 * threads):
                    first_key, count = int(block.key[0]), len(block.key)
                    self._blocks.append(_Block(first_key, self._runs, file.tell(), len(packed), count, _weight(block)))
                    file.write(packed)
        self._runs += 1

    def _load(self, block: _Block) -> Records:
        assert self._file
        raw = np.frombuffer(
            isal_zlib.decompress(os.pread(self._file.fileno(), block.stored_bytes, block.offset)), np.uint8
        )
        key, label, size, data = np.split(raw, np.cumsum([8, 8, 4]) * block.records)
        return Records(key.view(np.int64), label.view(np.int64), size.view(np.int32), data)

    def _merge(self) -> Iterator[Records]:
        blocks = sorted(self._blocks)
        held: list[list[Records]] = [[] for _ in range(self._runs)]  # read from each run, but not yet given out
        taken = 0
        with ThreadPoolExecutor(self._backend.threads) as pool:
            while taken < len(blocks):
                first, room = taken, min(self._memory // 2, 1 << 30)
                while taken < len(blocks) and room > 0:
                    room -= blocks[taken].weight
                    taken += 1
                for block, records in zip(blocks[first:taken], pool.map(self._load, blocks[first:taken]), strict=True):
                    held[block.run].append(records)
                bound = blocks[taken].first_key if taken < len(blocks) else LAST_KEY
                for run in held:
                    halves = [_split(records, int(np.searchsorted(records.key, bound))) for records in run]
                    for ready, _ in halves:
                        self._backend.copy_in(self._reserve(ready), ready.data)
                    run[:] = [later for _, later in halves if len(later.key)]
                yield from self._drain()
