"""What is still to be searched: a stack of levels of tasks, whose oldest spill to the host, and roots."""

import heapq
from typing import NamedTuple

import numpy as np

from pygpu.graph.engine.application import Level
from pygpu.runtime.backends.base import Backend

_MOST_LEVELS = 8  # in a launch


class Portion(NamedTuple):
    levels: list[Level]  # the newest first
    roots: range


class Backlog:
    """The newest tasks go first, and roots last. So the search is depth-first as a whole, which bounds the stack."""

    def __init__(self, backend: Backend, roots: range, cell_words: int, memory: int) -> None:
        self._backend, self._cell_words, self._memory = backend, cell_words, memory
        self._levels: list[Level] = []
        self._on_host = 0  # of the levels, from the bottom
        self._roots = [(roots.start, roots)]
        self._tasks, self._root_count, self._device_bytes = 0, len(roots), 0
        self.spills = self.most_bytes = 0

    def __len__(self) -> int:
        return self._tasks + self._root_count

    def tasks_in(self, levels: list[Level]) -> int:
        return sum(len(level.cells) for level in levels) // self._cell_words

    def take(self, most: int, most_tasks: int) -> Portion:
        levels: list[Level] = []
        wanted = min(most, most_tasks)
        while self._levels and len(levels) < _MOST_LEVELS and (room := wanted - self.tasks_in(levels)):
            level = self._levels[-1]
            levels.append(taken := Level(level.cells[: room * self._cell_words], level.prefixes))
            self._levels[-1] = rest = Level(level.cells[len(taken.cells) :], level.prefixes)
            if len(self._levels) > self._on_host:
                self._device_bytes -= taken.cells.nbytes + level.prefixes.nbytes * (not len(rest.cells))
            if not len(rest.cells):
                self._levels.pop()
                self._on_host = min(self._on_host, len(self._levels))
        self._tasks -= (tasks := self.tasks_in(levels))
        if self._levels or not self._root_count:
            return Portion(levels, range(0))
        roots = heapq.heappop(self._roots)[1]
        self._root_count -= len(roots)
        self._add_roots(roots[most - tasks :])
        return Portion(levels, roots[: most - tasks])

    def give_back(self, portion: Portion, taken: int, left: Level) -> None:
        """Take back what a launch did not reach, and on top of it what the launch left of the rest."""
        unreached = []
        for level in portion.levels:
            unreached.append(Level(level.cells[taken * self._cell_words :], level.prefixes))
            taken = max(0, taken - self.tasks_in([level]))
        self._add_roots(portion.roots[taken:])
        for level in *reversed(unreached), left:
            if len(level.cells):
                self._levels.append(level)
                self._tasks += self.tasks_in([level])
                self._device_bytes += level.cells.nbytes + level.prefixes.nbytes
        self.most_bytes = max(self.most_bytes, self._device_bytes)
        while self._device_bytes > self._memory:
            level = self._levels[self._on_host]
            self._device_bytes -= level.cells.nbytes + level.prefixes.nbytes
            if not isinstance(level.cells, np.ndarray):
                self._levels[self._on_host] = Level._make(map(self._backend.to_host, level))
            self._on_host, self.spills = self._on_host + 1, self.spills + 1

    def _add_roots(self, roots: range) -> None:
        if roots:
            heapq.heappush(self._roots, (roots.start, roots))
            self._root_count += len(roots)
