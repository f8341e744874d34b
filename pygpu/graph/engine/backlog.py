"""The work that is left: a stack of levels of queued tasks, and the roots that have not been started.

When the levels exceed their memory on the device, the oldest spill to the host.
"""

import heapq
from typing import NamedTuple

import numpy as np

from pygpu.graph.engine.application import TaskLevel
from pygpu.runtime.backends.base import Backend

_MOST_LEVELS = 8  # in a launch


class WorkShare(NamedTuple):
    """What one launch is given."""

    levels: list[TaskLevel]  # the newest first
    roots: range


class Backlog:
    """Hands out the newest tasks first, and roots last. The whole search is then depth-first, which bounds memory."""

    def __init__(self, backend: Backend, roots: range, record_words: int, memory: int) -> None:
        self._backend, self._record_words, self._memory = backend, record_words, memory
        self._levels: list[TaskLevel] = []
        self._on_host = 0  # how many levels, from the bottom, have spilled
        self._roots = [(roots.start, roots)]
        self._tasks, self._root_count, self._device_bytes = 0, len(roots), 0
        self.spills = self.most_bytes = 0

    def __len__(self) -> int:
        return self._tasks + self._root_count

    def tasks_in(self, levels: list[TaskLevel]) -> int:
        return sum(len(level.records) for level in levels) // self._record_words

    def take(self, most: int, most_tasks: int) -> WorkShare:
        """Remove up to `most` tasks and roots, of which `most_tasks` may be tasks. Roots wait until none is left."""
        levels: list[TaskLevel] = []
        wanted = min(most, most_tasks)
        while self._levels and len(levels) < _MOST_LEVELS and (room := wanted - self.tasks_in(levels)):
            level = self._levels[-1]
            levels.append(taken := TaskLevel(level.records[: room * self._record_words], level.prefixes))
            self._levels[-1] = rest = TaskLevel(level.records[len(taken.records) :], level.prefixes)
            if len(self._levels) > self._on_host:
                self._device_bytes -= taken.records.nbytes + level.prefixes.nbytes * (not len(rest.records))
            if not len(rest.records):
                self._levels.pop()
                self._on_host = min(self._on_host, len(self._levels))
        self._tasks -= (tasks := self.tasks_in(levels))
        if self._levels or not self._root_count:
            return WorkShare(levels, range(0))
        roots = heapq.heappop(self._roots)[1]
        self._root_count -= len(roots)
        self._add_roots(roots[most - tasks :])
        return WorkShare(levels, roots[: most - tasks])

    def give_back(self, share: WorkShare, taken: int, leftover: TaskLevel) -> None:
        """Put back the part of a share after its first `taken`, and on top of that the tasks that the launch queued."""
        unreached = []
        for level in share.levels:
            unreached.append(TaskLevel(level.records[taken * self._record_words :], level.prefixes))
            taken = max(0, taken - self.tasks_in([level]))
        self._add_roots(share.roots[taken:])
        for level in *reversed(unreached), leftover:
            if len(level.records):
                self._levels.append(level)
                self._tasks += self.tasks_in([level])
                self._device_bytes += level.records.nbytes + level.prefixes.nbytes
        self.most_bytes = max(self.most_bytes, self._device_bytes)
        while self._device_bytes > self._memory:
            level = self._levels[self._on_host]
            self._device_bytes -= level.records.nbytes + level.prefixes.nbytes
            if not isinstance(level.records, np.ndarray):
                self._levels[self._on_host] = TaskLevel._make(map(self._backend.to_host, level))
            self._on_host, self.spills = self._on_host + 1, self.spills + 1

    def _add_roots(self, roots: range) -> None:
        if roots:
            heapq.heappush(self._roots, (roots.start, roots))
            self._root_count += len(roots)
