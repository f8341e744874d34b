"""External merge sort: each time the buffer fills, it spills to disk as a sorted run, and the runs are then merged."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from pygpu.errors import UsageError, writing
from pygpu.runtime.backends.base import Backend
from pygpu.sorting.buffer import Records, SortBuffer
from pygpu.sorting.runs import SortedRun, merge_runs, write_run

logger = logging.getLogger(__name__)
LEAST_MEMORY = 1 << 16


def check_memory(memory: int | None) -> None:
    if memory is not None and memory < LEAST_MEMORY:
        raise UsageError(f"the memory for sorting must be at least 64K, not {memory} bytes")


def check_scratch(folder: Path) -> None:
    with writing(f"temporary files in {folder}"):
        tempfile.TemporaryFile(dir=folder).close()


class ExternalSorter:
    """A stable sort: records with equal keys come out in the order in which they were added."""

    def __init__(self, backend: Backend, memory: int, folder: Path) -> None:
        self._backend, self._memory, self._folder = backend, memory, folder
        self._buffer = SortBuffer(backend, memory)
        self._runs: list[SortedRun] = []
        self._file: IO[bytes] | None = None

    def add(self, records: Records) -> None:
        """Take records that are on the device."""
        if not self._buffer.has_room_for(records):
            self._spill()
        self._buffer.add(records)

    def sorted(self) -> Iterator[Records]:
        """Yield all the records, on the device, in pieces. Equal keys share a piece."""
        with closing(self):
            if self._runs:
                self._spill()
                self._buffer.close()
                logger.debug("merging %d sorted runs from disk", len(self._runs))
                yield from merge_runs(self._backend, self._runs, self._memory)
            else:
                yield from self._buffer.drain()

    def close(self) -> None:
        self._buffer.close()
        if self._file:
            with suppress(OSError):  # after a failed write, it would try the same bytes again
                self._file.close()

    def _spill(self) -> None:
        name = f"temporary files in {self._folder}"
        with writing(name), self._backend.timed("spilling, in all"):
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._runs.append(write_run(self._backend, name, self._file, self._buffer.drain()))
