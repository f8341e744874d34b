"""The scheduler: it hands launches to the streams of every GPU, or to the CPU's threads, until no task is left."""

import logging
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from pygpu.errors import UsageError, check_range, counted
from pygpu.graph.engine.application import Application
from pygpu.graph.engine.backlog import Backlog, WorkShare
from pygpu.graph.engine.launches import ApplicationLauncher, LaunchOutcome, LaunchRequest
from pygpu.graph.engine.tasks import ResultRows, SearchCounts, TaskShape
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.choice import Device, check_device, open_backend
from pygpu.runtime.kernels import Int64s
from pygpu.sorting.external import check_scratch

logger = logging.getLogger(__name__)
MOST_SHARDS = 10_000
_MEMORY = 2 << 30
LOG_INTERVAL = 60  # seconds; there is no progress bar, since a search does not know how much is left
_FEWEST_TASKS, _MOST_TASKS = 4, 64  # taken from the backlog for each worker of a launch
_NO_SETTINGS = np.zeros(0, np.int64)


class EngineOptions(TypedDict, total=False):
    device: Device
    threads: int | None
    gpus: int
    shard: tuple[int, int] | None
    memory: int | None
    tmp_dir: str | PathLike[str] | None


@dataclass(frozen=True)
class Options:
    device: Device = "auto"
    threads: int | None = None
    gpus: int = 1
    shard: tuple[int, int] | None = None
    memory: int | None = None
    tmp_dir: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        check_device(self.device, self.threads, self.gpus)
        check_range("memory", self.memory, 1, 1 << 50)
        if self.shard is not None:
            if not isinstance(self.shard, tuple | list) or len(self.shard) != 2:
                raise UsageError(f"shard must be a pair (i, n), not {self.shard!r:.60}")
            check_range("shard", self.shard[1], 1, MOST_SHARDS)
            check_range("shard", self.shard[0], 1, self.shard[1])
        if self.tmp_dir is not None:
            check_scratch(Path(self.tmp_dir))


class Techniques(NamedTuple):
    """Optimisations that can be switched, to measure them. None changes an answer. The defaults are the quickest."""

    prefixes: bool = True  # the tasks that a worker queues store their common path once
    signatures: bool = True  # matching filters candidates by their neighbours' labels
    contraction: bool = False  # the search for maximal cliques takes twin vertices as one


class Engine:
    """Runs applications on one back end, for one shard, and keeps metrics of the work."""

    def __init__(
        self,
        backend: Backend,
        shard: tuple[int, int] | None = None,
        memory: int | None = None,
        techniques: Techniques = Techniques(),  # noqa: B008
    ) -> None:
        self.backend, self.shard, self.techniques = backend, shard or (1, 1), techniques
        self.memory = min(memory or _MEMORY, backend.batch_memory)  # for the backlog, and again for a batch
        self.seconds, self.launches, self.steps, self.spills, self.queue_bytes = 0.0, 0, 0, 0, 0
        self._last_logged = 0.0

    def shard_range(self, count: int) -> range:
        """Return this shard's part of range(count)."""
        return range(self.shard[0] - 1, count, self.shard[1])

    def count(
        self, application: Application, data: Any, roots: range, shape: TaskShape, settings: Int64s | None = None
    ) -> SearchCounts:
        """Search from the roots without storing results. Return how many there are, and the counters."""
        launcher = ApplicationLauncher(self.backend, application, shape, False, self.memory, self.techniques.prefixes)
        found = sum(outcome.result_count for outcome in self._run(launcher, data, roots, settings))
        return SearchCounts(found, launcher.counts())

    def find(
        self, application: Application, data: Any, roots: range, shape: TaskShape, settings: Int64s | None = None
    ) -> Generator[ResultRows, None, None]:
        """Yield batches of results, in no fixed order. A change to `settings` reaches the launches that start later."""
        launcher = ApplicationLauncher(self.backend, application, shape, True, self.memory, self.techniques.prefixes)
        return (outcome.found for outcome in self._run(launcher, data, roots, settings) if outcome.found)

    def _run(
        self, launcher: ApplicationLauncher, data: Any, roots: range, settings: Int64s | None
    ) -> Iterator[LaunchOutcome]:
        backlog, started = Backlog(self.backend, roots, launcher.record_words, self.memory), time.perf_counter()
        settings = _NO_SETTINGS if settings is None else settings
        running: dict[Future[LaunchOutcome], WorkShare] = {}
        with self.backend.streams(launcher, data) as streams:
            launcher.streams = streams.size
            while running or backlog:
                while backlog and len(running) < streams.size:
                    size = len(backlog)
                    fewest = _FEWEST_TASKS * launcher.workers if launcher.workers > 1 else 1
                    share = backlog.take(max(fewest, -(-size // streams.size)), _MOST_TASKS * launcher.workers)
                    running[streams.submit(LaunchRequest(share, size, settings.copy()))] = share
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                outcome = future.result()
                backlog.give_back(running.pop(future), outcome.taken, outcome.leftover)
                self.launches, self.steps = self.launches + 1, self.steps + outcome.steps
                self.seconds += time.perf_counter() - started
                if self.seconds - self._last_logged >= LOG_INTERVAL:
                    self._last_logged, waiting = self.seconds, counted(len(backlog), "task")
                    steps = counted(self.steps, "step")
                    logger.info("searched for %.0f s, in %s; %s in the queue", self.seconds, steps, waiting)
                yield outcome._replace(found=streams.bring(outcome.found)) if outcome.found else outcome
                started = time.perf_counter()
        self.spills, self.queue_bytes = self.spills + backlog.spills, max(self.queue_bytes, backlog.most_bytes)


@contextmanager
def open_engine(options: Options) -> Iterator[Engine]:
    with open_backend(options.device, options.threads, options.gpus) as backend:
        yield (engine := Engine(backend, options.shard, options.memory))
        logger.debug(
            "searched for %.3f s, in %s launches with %s spills", engine.seconds, engine.launches, engine.spills
        )
