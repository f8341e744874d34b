"""One bounded launch of an application on a stream: tasks and roots in, results and leftover tasks out."""

import threading
from typing import Any, NamedTuple

import numpy as np

from pygpu.errors import UsageError
from pygpu.graph.engine import application as layout
from pygpu.graph.engine.application import CELL_HEAD, PREFIX, Application, Desk, Job, Level
from pygpu.graph.engine.backlog import Portion
from pygpu.graph.engine.tasks import Found, Shape
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

_DESK_BYTES = 1 << 30
_COUNTS = 1 << 14  # in all the copies of the counters, which spare workers from waiting for each other
_MOST_FAN = 64


class Pace(NamedTuple):
    most_steps: int
    least_steps: int
    plenty: int  # tasks for each worker, below which stopping workers search breadth-first
    most_vertices: int  # of a launch's results


_PACES = {"cuda": Pace(1 << 12, 64, 8, 1 << 25), "cpu": Pace(1 << 17, 1 << 11, 32, 1 << 18)}


class Order(NamedTuple):
    portion: Portion
    backlog: int  # its size, with the portion
    settings: Int64s


class Outcome(NamedTuple):
    taken: int
    left: Level
    steps: int
    finds: int
    found: Found | None


class Launcher:
    def __init__(
        self, backend: Backend, application: Application, shape: Shape, listing: bool, memory: int, prefixes: bool
    ) -> None:
        self._backend, self._kernel, self._shape, self._prefixes = backend, application.kernel, shape, prefixes
        self._name, pace = application.name, _PACES[backend.name]
        # The smaller the buffer, the shorter the launches that fill it.
        self._pace = pace._replace(
            most_steps=min(pace.most_steps, max(16, memory)),
            most_vertices=min(pace.most_vertices, max(64, memory // 4)) * listing,
        )
        self.cell_words = CELL_HEAD + shape.words
        self._cells = shape.depth + pace.plenty  # for each worker
        self._prefix_room = shape.longest * (1 if prefixes else self._cells + 1)
        own_bytes = 8 * (2 * self._cells * self.cell_words + shape.scratch + shape.longest + self._prefix_room)
        fitting = min(_DESK_BYTES, backend.batch_memory) // own_bytes
        self.workers = max(1, min(backend.stream_threads // self._kernel.subwarp, fitting))
        self._desks: dict[int, Desk] = {}
        self.streams = 1

    def _new_desk(self, settings: int) -> Desk:
        backend, shape, workers, vertices = self._backend, self._shape, self.workers, self._pace.most_vertices
        copies, spare = max(1, min(workers, _COUNTS // max(1, shape.counters))), workers * bool(vertices)
        found = Found(
            backend.empty(vertices // 4 + spare + 1, np.int64),
            backend.empty(vertices + spare * shape.longest, np.int32),
        )
        found.offsets[:1] = 0
        return Desk(
            backend.empty(workers * (shape.depth + 1) * (1 + shape.words), np.int64),
            backend.empty(workers * (shape.longest + 1), np.int32),  # a step that goes too far has room to write
            backend.empty(workers * shape.scratch, np.int64),
            backend.zeros(copies * shape.counters, np.int64),
            copies,
            backend.empty(layout.SETTINGS + settings, np.int64),
            Level(
                backend.empty(workers * self._cells * self.cell_words, np.int64),
                backend.empty(workers * self._prefix_room, np.int32),
            ),
            self._prefixes,
            found,
            vertices // 4,
            vertices,
        )

    def _joined(self, levels: list[Level]) -> Level:
        backend = self._backend
        levels = [Level(*(backend.to_device(p) if isinstance(p, np.ndarray) else p for p in level)) for level in levels]
        if len(levels) == 1:
            return levels[0]
        joined, cells, prefixes = Level(*map(backend.xp.concatenate, zip(*levels, strict=True))), 0, 0
        for level in levels:
            if prefixes:
                joined.cells[cells + PREFIX : cells + len(level.cells) : self.cell_words] += prefixes
            cells, prefixes = cells + len(level.cells), prefixes + len(level.prefixes)
        return joined

    def __call__(self, data: Any, order: Order) -> Outcome:
        backend, pace, (levels, roots), thread = self._backend, self._pace, order.portion, threading.get_ident()
        desk = self._desks.get(thread) or self._desks.setdefault(thread, self._new_desk(len(order.settings)))
        tasks = sum(len(level.cells) for level in levels) // self.cell_words
        total = tasks + len(roots)
        workers = min(total, self.workers)
        is_short = order.backlog < self.workers * self.streams // 2 or order.backlog < self.streams
        plenty = pace.plenty * self.workers
        job = Job(
            self._joined(levels) if levels else desk.left,
            tasks,
            roots.start,
            roots.step,
            total,
            min(pace.most_steps, pace.least_steps) if is_short else pace.most_steps,
            pace.least_steps,
            workers // 4 + 1,
            min(_MOST_FAN, plenty // workers, plenty * self.streams // order.backlog),
        )
        backend.copy_in(desk.state, np.concatenate([np.zeros(layout.SETTINGS, np.int64), order.settings]))
        self._kernel(backend, workers, data, self._shape, desk, job)
        state = backend.to_host(desk.state).tolist()
        if state[layout.TOO_DEEP]:
            raise UsageError(
                f"{self._name} went past longest={self._shape.longest} with its path or its stack of tasks, "
                "or gave a child a size other than its own or one more"
            )
        cells = desk.left.cells[: state[layout.QUEUED] * self.cell_words]
        left = Level(cells.copy(), desk.left.prefixes[: state[layout.PREFIXED]].copy())
        results, vertices = divmod(state[layout.LISTED], 1 << layout.RESULT_SHIFT)
        found = (
            Found(desk.found.offsets[: results + 1].copy(), desk.found.vertices[:vertices].copy()) if results else None
        )
        return Outcome(min(total, state[layout.TAKEN]), left, state[layout.STEPS], state[layout.FINDS], found)

    def counts(self) -> list[int]:
        """Add up the copies, in Python's integers if they are large."""
        if not self._shape.counters or not self._desks:
            return [0] * self._shape.counters
        copies = np.concatenate([self._backend.to_host(desk.counts) for desk in self._desks.values()])
        kind = object if abs(copies).max() >> 32 else np.int64
        return copies.reshape(-1, self._shape.counters).sum(axis=0, dtype=kind).tolist()
