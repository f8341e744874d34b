"""Deal launches out over the streams of every card, or the CPU's threads, until no task is left."""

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
from pygpu.graph.engine.backlog import Backlog, Portion
from pygpu.graph.engine.launches import Launcher, Order, Outcome
from pygpu.graph.engine.tasks import Found, Shape, Tally
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.choice import Device, check_device, open_backend
from pygpu.runtime.kernels import Int64s
from pygpu.sorting.external import check_scratch

logger = logging.getLogger(__name__)
MOST_SHARDS = 10_000
_MEMORY = 2 << 30
SECONDS_BETWEEN_NEWS = 60  # no bar is drawn, since a search does not know how much is left
_FEWEST_TASKS, _MOST_TASKS = 4, 64  # of the queue's, for each worker of a launch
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
    """None changes an answer. The defaults are those that win in benchmarks/."""

    prefixes: bool = True
    signatures: bool = True
    contraction: bool = False


class Engine:
    def __init__(
        self,
        backend: Backend,
        shard: tuple[int, int] | None = None,
        memory: int | None = None,
        techniques: Techniques = Techniques(),  # noqa: B008
    ) -> None:
        self.backend, self.shard, self.techniques = backend, shard or (1, 1), techniques
        self.memory = min(memory or _MEMORY, backend.batch_memory)  # for each of the queue and an application's batch
        self.seconds, self.launches, self.steps, self.spills, self.queue_bytes = 0.0, 0, 0, 0, 0
        self._told = 0.0

    def own(self, count: int) -> range:
        """Return this shard's part of range(count)."""
        return range(self.shard[0] - 1, count, self.shard[1])

    def count(
        self, application: Application, data: Any, roots: range, shape: Shape, settings: Int64s | None = None
    ) -> Tally:
        launcher = Launcher(self.backend, application, shape, False, self.memory, self.techniques.prefixes)
        return Tally(sum(outcome.finds for outcome in self._run(launcher, data, roots, settings)), launcher.counts())

    def find(
        self, application: Application, data: Any, roots: range, shape: Shape, settings: Int64s | None = None
    ) -> Generator[Found, None, None]:
        """Yield results in no fixed order. A change to `settings` reaches the launches that start after it."""
        launcher = Launcher(self.backend, application, shape, True, self.memory, self.techniques.prefixes)
        return (outcome.found for outcome in self._run(launcher, data, roots, settings) if outcome.found)

    def _run(self, launcher: Launcher, data: Any, roots: range, settings: Int64s | None) -> Iterator[Outcome]:
        backlog, started = Backlog(self.backend, roots, launcher.cell_words, self.memory), time.perf_counter()
        settings = _NO_SETTINGS if settings is None else settings
        running: dict[Future[Outcome], Portion] = {}
        with self.backend.streams(launcher, data) as streams:
            launcher.streams = streams.size
            while running or backlog:
                while backlog and len(running) < streams.size:
                    size = len(backlog)
                    fewest = _FEWEST_TASKS * launcher.workers if launcher.workers > 1 else 1
                    portion = backlog.take(max(fewest, -(-size // streams.size)), _MOST_TASKS * launcher.workers)
                    running[streams.submit(Order(portion, size, settings.copy()))] = portion
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                outcome = future.result()
                backlog.give_back(running.pop(future), outcome.taken, outcome.left)
                self.launches, self.steps = self.launches + 1, self.steps + outcome.steps
                self.seconds += time.perf_counter() - started
                if self.seconds - self._told >= SECONDS_BETWEEN_NEWS:
                    self._told, waiting = self.seconds, counted(len(backlog), "task")
                    logger.info(
                        "searched for %.0f s, in %s; %s in the queue",
                        self.seconds,
                        counted(self.steps, "step"),
                        waiting,
                    )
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
