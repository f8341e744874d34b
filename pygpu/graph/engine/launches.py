"""One bounded launch of an application on a stream: tasks and roots go in, results and leftover tasks come out."""

import threading
from typing import Any, NamedTuple

import numpy as np

from pygpu.errors import UsageError
from pygpu.graph.engine import application as layout
from pygpu.graph.engine.application import PREFIX, RECORD_HEAD, Application, LaunchPlan, TaskLevel, Workspace
from pygpu.graph.engine.backlog import WorkShare
from pygpu.graph.engine.tasks import ResultRows, TaskShape
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

_WORKSPACE_BYTES = 1 << 30
_COUNTS = 1 << 14  # counters in all their copies together; copies reduce contention between atomic additions
_MOST_FAN_OUT = 64


class LaunchLimits(NamedTuple):
    most_steps: int
    least_steps: int
    plenty: int  # queued tasks for each worker, below which stopping workers fan out breadth-first
    most_vertices: int  # of a launch's results


_LIMITS = {"cuda": LaunchLimits(1 << 12, 64, 8, 1 << 25), "cpu": LaunchLimits(1 << 17, 1 << 11, 32, 1 << 18)}


class LaunchRequest(NamedTuple):
    share: WorkShare
    backlog: int  # the tasks and roots that are left, with this share
    settings: Int64s


class LaunchOutcome(NamedTuple):
    taken: int  # how many of the share's tasks and roots were started
    leftover: TaskLevel
    steps: int
    result_count: int
    found: ResultRows | None


class ApplicationLauncher:
    """Launches one application, with a workspace for each host thread that calls it."""

    def __init__(
        self, backend: Backend, application: Application, shape: TaskShape, listing: bool, memory: int, prefixes: bool
    ) -> None:
        self._backend, self._kernel, self._shape, self._prefixes = backend, application.kernel, shape, prefixes
        self._name, limits = application.name, _LIMITS[backend.name]
        # With little memory, launches are short and their buffers of results small.
        self._limits = limits._replace(
            most_steps=min(limits.most_steps, max(16, memory)),
            most_vertices=min(limits.most_vertices, max(64, memory // 4)) * listing,
        )
        self.record_words = RECORD_HEAD + shape.words
        self._records = shape.depth + limits.plenty  # for each worker
        self._prefix_room = shape.longest * (1 if prefixes else self._records + 1)
        worker_bytes = 8 * (2 * self._records * self.record_words + shape.scratch + shape.longest + self._prefix_room)
        fitting = min(_WORKSPACE_BYTES, backend.batch_memory) // worker_bytes
        self.workers = max(1, min(backend.stream_threads // self._kernel.subwarp, fitting))
        self._workspaces: dict[int, Workspace] = {}
        self.streams = 1

    def _new_workspace(self, settings: int) -> Workspace:
        backend, shape, workers, vertices = self._backend, self._shape, self.workers, self._limits.most_vertices
        copies, spare = max(1, min(workers, _COUNTS // max(1, shape.counters))), workers * bool(vertices)
        found = ResultRows(
            backend.empty(vertices // 4 + spare + 1, np.int64),
            backend.empty(vertices + spare * shape.longest, np.int32),
        )
        found.offsets[:1] = 0
        return Workspace(
            backend.empty(workers * (shape.depth + 1) * (1 + shape.words), np.int64),
            backend.empty(workers * (shape.longest + 1), np.int32),  # a step that goes too far has room to write
            backend.empty(workers * shape.scratch, np.int64),
            backend.zeros(copies * shape.counters, np.int64),
            copies,
            backend.empty(layout.SETTINGS + settings, np.int64),
            TaskLevel(
                backend.empty(workers * self._records * self.record_words, np.int64),
                backend.empty(workers * self._prefix_room, np.int32),
            ),
            self._prefixes,
            found,
            vertices // 4,
            vertices,
        )

    def _concatenated(self, levels: list[TaskLevel]) -> TaskLevel:
        """Join levels into one on the device, and shift each record's prefix to where it then lies."""
        backend = self._backend
        levels = [
            TaskLevel(*(backend.to_device(p) if isinstance(p, np.ndarray) else p for p in level)) for level in levels
        ]
        if len(levels) == 1:
            return levels[0]
        joined, records, prefixes = TaskLevel(*map(backend.xp.concatenate, zip(*levels, strict=True))), 0, 0
        for level in levels:
            if prefixes:
                joined.records[records + PREFIX : records + len(level.records) : self.record_words] += prefixes
            records, prefixes = records + len(level.records), prefixes + len(level.prefixes)
        return joined

    def __call__(self, data: Any, request: LaunchRequest) -> LaunchOutcome:
        backend, limits, (levels, roots), thread = self._backend, self._limits, request.share, threading.get_ident()
        if (workspace := self._workspaces.get(thread)) is None:
            workspace = self._workspaces[thread] = self._new_workspace(len(request.settings))
        tasks = sum(len(level.records) for level in levels) // self.record_words
        total = tasks + len(roots)
        workers = min(total, self.workers)
        is_short = request.backlog < self.workers * self.streams // 2 or request.backlog < self.streams
        plenty = limits.plenty * self.workers
        plan = LaunchPlan(
            self._concatenated(levels) if levels else workspace.leftover,
            tasks,
            roots.start,
            roots.step,
            total,
            min(limits.most_steps, limits.least_steps) if is_short else limits.most_steps,
            limits.least_steps,
            workers // 4 + 1,
            min(_MOST_FAN_OUT, plenty // workers, plenty * self.streams // request.backlog),
        )
        backend.copy_in(workspace.state, np.concatenate([np.zeros(layout.SETTINGS, np.int64), request.settings]))
        self._kernel(backend, workers, data, self._shape, workspace, plan)
        state = backend.to_host(workspace.state).tolist()
        if state[layout.TOO_DEEP]:
            raise UsageError(
                f"{self._name} went past longest={self._shape.longest} with its path or its stack of tasks, "
                "or gave a child a size other than its own or one more"
            )
        records = workspace.leftover.records[: state[layout.QUEUED] * self.record_words]
        leftover = TaskLevel(records.copy(), workspace.leftover.prefixes[: state[layout.PREFIXED]].copy())
        results, vertices = divmod(state[layout.LISTED], 1 << layout.RESULT_SHIFT)
        stored, taken = workspace.found, min(total, state[layout.TAKEN])
        found = ResultRows(stored.offsets[: results + 1].copy(), stored.vertices[:vertices].copy()) if results else None
        return LaunchOutcome(taken, leftover, state[layout.STEPS], state[layout.RESULTS], found)

    def counts(self) -> list[int]:
        """Sum the copies of each counter, in Python's integers if 64 bits might overflow."""
        if not self._shape.counters or not self._workspaces:
            return [0] * self._shape.counters
        copies = np.concatenate([self._backend.to_host(workspace.counts) for workspace in self._workspaces.values()])
        kind = object if abs(copies).max() >> 32 else np.int64
        return copies.reshape(-1, self._shape.counters).sum(axis=0, dtype=kind).tolist()
