"""External merge sort through the device's memory, the host's and the disk, in that order.

Records are packed as they come, and unpacked only as they leave. Each time a small buffer fills, it is sorted into a
run. Runs stay on the device while it has room; background threads take later ones away while the next is collected.
"""

import itertools
import logging
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

import numpy as np

from pygpu.errors import UsageError, writing
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.copiers import Copiers, await_all
from pygpu.runtime.host_memory import free_host_memory
from pygpu.sorting.buffer import Records
from pygpu.sorting.packed_runs import PackedRun, RunBuffer, merge_packed_runs
from pygpu.sorting.packing import TEMPLATE_BYTES, PackedRecords, pack
from pygpu.sorting.spills import LEAST_FREE, FileSpill, HostShare, HostSpill, SpillSpace

logger = logging.getLogger(__name__)
LEAST_MEMORY = 1 << 16
_MOST_WORKING_BYTES = 1 << 30
_BATCHES_IN_A_RUN = 64  # few enough that the CPU's other threads have work in hand while it is sorted
_MOST_COPIERS = 8


def check_memory(memory: int | None, host_memory: int | None = None) -> None:
    if memory is not None and memory < LEAST_MEMORY:
        raise UsageError(f"the memory for sorting must be at least 64K, not {memory} bytes")
    if host_memory is not None and not host_memory >= 0:
        raise UsageError(f"the main memory for sorting must be 0 or more, not {host_memory} bytes")


def check_scratch(folder: Path) -> None:
    with writing(f"temporary files in {folder}"):
        tempfile.TemporaryFile(dir=folder).close()


class ExternalSorter:
    """A stable sort: records with equal keys come out in the order in which they were added.

    It fills `memory` bytes of the device, then what `host` allows of the host's memory, and then a file in `folder`.
    On the CPU the device's memory is the host's, so it stops short of `memory` if the host is running out.
    """

    def __init__(self, backend: Backend, memory: int, folder: Path, host: HostShare | None = None) -> None:
        self._backend, self._working = backend, int(min(memory // 4 + 1, _MOST_WORKING_BYTES))
        self._room = memory - 2 * self._working  # the rest is for the buffer or the merge, and for the newest run
        self._buffer = RunBuffer(backend, min(self._working, _BATCHES_IN_A_RUN * backend.batch_bytes))
        self._runs: list[PackedRun] = []
        self._numbers, self._templates = itertools.count(), backend.empty(0, np.uint8)
        self._spills = SpillSpace(host or HostShare(0), folder)
        self._copiers = Copiers(backend, min(max(1, backend.threads - 1), _MOST_COPIERS))
        self._leaving: list[Future[None]] = []  # the chunks of the newest run

    def pack(self, records: Records) -> PackedRecords:
        """Do the first half of `add`, which any thread may do on any card."""
        return pack(self._backend, records, next(self._numbers))

    def add(self, records: Records | PackedRecords) -> None:
        """Take records that are on the device."""
        if not len(records.key):
            return
        packed = records if isinstance(records, PackedRecords) else self.pack(records)
        if not self._buffer.has_room_for(packed):
            self._end_run(may_spill=True)
        self._buffer.add(packed)
        at = packed.number * TEMPLATE_BYTES
        if at >= len(self._templates):
            self._templates = self._backend.join([self._templates, self._backend.empty(at + TEMPLATE_BYTES, np.uint8)])
        self._templates[at : at + TEMPLATE_BYTES] = packed.template

    def sorted(self) -> Iterator[Records]:
        """Yield all the records, on the device, in pieces. Equal keys share a piece."""
        with closing(self):
            if self._buffer.rows:
                self._end_run(may_spill=False)
                self._buffer.clear()
                spilled = (sum(isinstance(run.stored, kind) for run in self._runs) for kind in (HostSpill, FileSpill))
                logger.debug("merging %d runs: %d spilled to main memory, and %d to disk", len(self._runs), *spilled)
                yield from merge_packed_runs(self._backend, self._copiers, self._runs, self._templates, self._working)

    def close(self) -> None:
        self._copiers.close()
        self._spills.close()
        self._buffer.clear()
        self._runs = []

    def _end_run(self, may_spill: bool) -> None:
        with self._backend.timed("waiting for a spill"):
            await_all(self._leaving)
        frames, data = self._buffer.drain()
        self._room -= len(data)
        if not may_spill or (self._room >= 0 and (self._backend.name != "cpu" or free_host_memory() >= LEAST_FREE)):
            self._runs.append(PackedRun(frames, data))
        else:
            spill = self._spills.reserve(len(data))
            self._leaving = self._copiers.take(data, spill.write)
            self._runs.append(PackedRun(frames, spill))
