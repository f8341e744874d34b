"""External merge sort of results, into the listing's order. Each time the buffer fills, a sorted run goes to disk.

A run is cut into frames. The merge reads the frames of all runs in the order of their first rows, a buffer at a time.
"""

import logging
import os
import tempfile
from bisect import bisect_left
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from pygpu.errors import writing
from pygpu.formats.fasta.sequence_batch import prefix_sum
from pygpu.graph.engine import ResultRows
from pygpu.graph.listing.rows import (
    argsort_rows,
    concatenate_rows,
    gather_rows,
    on_device,
    on_host,
    row_count,
    sizes_of,
    slice_rows,
    split_rows,
)
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s
from pygpu.sorting.external import LEAST_MEMORY

logger = logging.getLogger(__name__)
MOST_DEFAULT_MEMORY = 8 << 30
PIECE_VERTICES = 1 << 23
_BYTES_A_VERTEX, _BYTES_A_ROW = 8, 80  # a vertex is held twice; a row's bytes are the sort's own arrays
_MOST_FRAME_VERTICES, _LEAST_FRAMES = 1 << 17, 256
_ROWS_WORTH_SORTING = 1 << 18

_SortKey = tuple[int, bytes]


class _Frame(NamedTuple):
    """Consecutive rows of a run. The file holds their sizes and then their vertices, as int32."""

    first: _SortKey  # the key of its first row
    start: int  # in the file, in bytes
    rows: int
    vertices: int


def _bytes_for(rows: int, vertices: int) -> int:
    return _BYTES_A_ROW * rows + _BYTES_A_VERTEX * vertices


def _key(vertices: Int32s) -> _SortKey:
    return -len(vertices), vertices.astype(">i4").tobytes()


class ResultSorter:
    """`vertices` is how many the network has. Runs go to `folder`; None is the system's temporary folder."""

    def __init__(self, backend: Backend, vertices: int, memory: int | None, folder: Path | None) -> None:
        self._backend, self._vertices, self._folder = backend, vertices, folder
        self._memory = max(backend.buffer_bytes(memory), LEAST_MEMORY)
        if memory is None:
            self._memory = min(self._memory, MOST_DEFAULT_MEMORY)
        self._frame_vertices = min(self._memory // _LEAST_FRAMES, _MOST_FRAME_VERTICES)

    def sorted(self, batches: Iterable[ResultRows], ordered: bool, wanted: int | None) -> Generator[ResultRows]:
        """Yield the first `wanted` results in pieces. Unless they are `ordered`, each one's vertices are sorted too."""
        with ExitStack() as stack:
            file, runs = None, list[list[_Frame]]()
            for rows, last in self._buffers(batches, ordered, wanted):
                pieces = self._pieces(rows, argsort_rows(self._backend, rows, self._vertices, wanted))
                del rows
                if last and not file:
                    yield from pieces
                    return
                with self._spilling():
                    if not file:
                        file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                        stack.callback(_discard, file)
                    runs.append([frame for piece in pieces for frame in self._write(file, piece)])
                    file.flush()
            if file:
                logger.debug("merging %d sorted runs from disk", len(runs))
                yield from _first(self._merged(file, runs), wanted)

    def _spilling(self) -> AbstractContextManager[None]:
        return writing(f"temporary files in {self._folder or tempfile.gettempdir()}")

    def _buffers(
        self, batches: Iterable[ResultRows], ordered: bool, wanted: int | None
    ) -> Iterator[tuple[ResultRows, bool]]:
        """Yield each full buffer, and whether it is the last. What cannot be among the first `wanted` is dropped."""
        backend, held, rows, vertices = self._backend, list[ResultRows](), 0, 0

        def emptied() -> ResultRows:
            whole = concatenate_rows(backend, held)
            held.clear()
            return whole

        for batch in filter(row_count, batches):
            if (
                wanted
                and rows > 2 * wanted
                and (rows > _ROWS_WORTH_SORTING or _bytes_for(rows, vertices) > self._memory)
            ):
                best = emptied()
                held.append(best := gather_rows(backend, best, argsort_rows(backend, best, self._vertices, wanted)))
                rows, vertices = wanted, len(best.vertices)
            elif _bytes_for(rows, vertices) > self._memory:
                yield emptied(), False
                rows = vertices = 0
            held.append(gather_rows(backend, batch, backend.xp.arange(row_count(batch)), ascending=not ordered))
            rows, vertices = rows + row_count(batch), vertices + len(held[-1].vertices)
        if held:
            yield emptied(), True

    def _pieces(self, rows: ResultRows, order: Int64s) -> Iterator[ResultRows]:
        offsets, _ = self._backend.offsets(sizes_of(rows)[order])
        for first, last in split_rows(self._backend, offsets, PIECE_VERTICES):
            yield gather_rows(self._backend, rows, order[first:last])

    def _write(self, file: IO[bytes], piece: ResultRows) -> Iterator[_Frame]:
        host = on_host(self._backend, piece)
        for first, last in split_rows(self._backend, piece.offsets, self._frame_vertices):
            frame = slice_rows(host, first, last)
            yield _Frame(_key(frame.vertices[: frame.offsets[1]]), file.tell(), last - first, len(frame.vertices))
            file.writelines([sizes_of(frame).astype(np.int32).data, frame.vertices.data])

    def _read(self, file: IO[bytes], frames: list[_Frame]) -> ResultRows:
        rows, vertices = prefix_sum([frame.rows for frame in frames]), prefix_sum([frame.vertices for frame in frames])
        sizes, members = np.empty(rows[-1], np.int32), np.empty(vertices[-1], np.int32)
        with self._spilling():
            for number, frame in enumerate(frames):
                targets = sizes[rows[number] :][: frame.rows], members[vertices[number] :][: frame.vertices]
                if os.preadv(file.fileno(), [target.data for target in targets], frame.start) < 4 * sum(frame[2:]):
                    raise OSError("one is truncated")
        return on_device(self._backend, ResultRows(prefix_sum(sizes), members))

    def _merged(self, file: IO[bytes], runs: list[list[_Frame]]) -> Iterator[ResultRows]:
        """Sort a buffer of frames at a time, and yield the rows that come before the next frame's first.

        The others wait for the next buffer. They are at most one frame of each run.
        """
        backend, frames = self._backend, sorted(frame for run in runs for frame in run)
        totals = prefix_sum([_bytes_for(frame.rows, frame.vertices) for frame in frames])
        first, waiting = 0, list[ResultRows]()
        while first < len(frames):
            # With fewer new frames than runs, most of the work would be on rows that wait.
            last = max(int(totals.searchsorted(totals[first] + self._memory // 2)), first + len(runs))
            rows = concatenate_rows(backend, [*waiting, self._read(file, frames[first:last])])
            order = argsort_rows(backend, rows, self._vertices)
            ready = self._count_before(frames[last].first, rows, order) if last < len(frames) else len(order)
            yield from self._pieces(rows, order[:ready])
            first, waiting = last, [gather_rows(backend, rows, order[ready:])]
            del rows

    def _count_before(self, bound: _SortKey, rows: ResultRows, order: Int64s) -> int:
        def key(rank: int) -> _SortKey:
            row = int(order[rank])
            return _key(self._backend.to_host(slice_rows(rows, row, row + 1).vertices))

        return bisect_left(range(len(order)), bound, key=key)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # after a failed write, it would try the same bytes again
        file.close()


def _first(pieces: Iterable[ResultRows], wanted: int | None) -> Iterator[ResultRows]:
    for piece in pieces:
        if wanted is not None:
            if wanted <= row_count(piece):
                yield slice_rows(piece, 0, wanted)
                return
            wanted -= row_count(piece)
        yield piece
