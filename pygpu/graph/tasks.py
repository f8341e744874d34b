"""Run a search of your own on the engine under the mining commands. docs/commands/graph/engine.md is the manual."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from pygpu.errors import UsageError
from pygpu.formats.networks.arguments import check_ordered
from pygpu.formats.networks.edges import Network
from pygpu.graph import engine as internal
from pygpu.graph.engine import (
    BOTH,
    DESCEND,
    DONE,
    FOUND,
    IN,
    OUT,
    Engine,
    EngineOptions,
    Graph,
    Options,
    ResultRows,
    Worker,
)
from pygpu.graph.engine.tasks import SIZE
from pygpu.graph.listing import Listing
from pygpu.runtime.kernels import Int64s, inlined, portable

__all__ = [
    "BOTH",
    "DESCEND",
    "DONE",
    "FOUND",
    "IN",
    "OUT",
    "Application",
    "Graph",
    "Words",
    "Worker",
    "portable",
    "ways_between",
]

Words = Int64s
MOST_WORDS, LONGEST = 1024, 10_000


@portable
def ways_between(graph: Graph, vertex: int, other: int) -> int:
    """Return OUT, IN or BOTH, as `vertex` sees the edge, or 0 if there is none."""
    entry = internal.edge_index(graph, vertex, other)
    return graph.ways[entry] if entry >= 0 else 0


def _guarded(expand: Callable[..., int]) -> Callable[..., int]:
    """Wrap a user's `expand`, so that a child whose size is not `size` or `size + 1` is an error.

    A queued child keeps only its last vertex beside its parent's path, so no other size could be restored. The wrapper
    returns SIZE for it, which the engine refuses as too long.
    """
    take_step = inlined(expand)

    def guarded(graph: Graph, worker: Worker, size: int, task: Words, child: Words) -> int:
        step = take_step(graph, worker, size, task, child)
        return SIZE if step & DESCEND and not size <= (step & SIZE) <= size + 1 else step

    guarded.__module__, guarded.__name__ = expand.__module__, expand.__name__
    return guarded


def _whole_number(name: str, value: int, low: int, high: int) -> int:
    if not (isinstance(value, Integral) and low <= value <= high):
        raise UsageError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class _UserSearch:
    network: Network
    application: internal.Application
    shape: internal.TaskShape
    ordered: bool
    job: dict[str, Any]

    def _arguments(self, engine: Engine) -> tuple[internal.Application, Graph, range, internal.TaskShape, Int64s]:
        graph = internal.build_graph(engine.backend, self.network, self.network.directed)
        roots, settings = engine.shard_range(graph.vertices), np.array(self.job["settings"], np.int64)
        return self.application, graph, roots, self.shape, settings

    def count(self, engine: Engine) -> int:
        return engine.count(*self._arguments(engine)).found

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        return engine.find(*self._arguments(engine))


class Application:
    """A search of your own: `start` makes a vertex's root task, and `expand` takes one step of a task.

    A task is `words` 64-bit integers. With `sets`, the order of a result's vertices means nothing.
    """

    def __init__(
        self,
        start: Callable[[Graph, Worker, int, Words], int],
        expand: Callable[[Graph, Worker, int, Words, Words], int],
        *,
        words: int,
        sets: bool = False,
    ) -> None:
        self._words, self._sets = _whole_number("words", words, 0, MOST_WORDS), bool(sets)
        self._application = internal.Application(start, _guarded(expand))

    def find(
        self, network: Network, *, longest: int, settings: Sequence[int] = (), **options: Unpack[EngineOptions]
    ) -> Listing:
        """Search from every vertex. No path may have more than `longest` vertices."""
        longest = _whole_number("longest", longest, 1, LONGEST)
        check_ordered("settings", settings)
        numbers = [_whole_number("a setting", setting, -(1 << 63), (1 << 63) - 1) for setting in settings]
        name = self._application.name
        job = {"command": "sets" if self._sets else "paths", "application": name, "settings": numbers}
        shape = internal.TaskShape(self._words, longest, longest)
        search = _UserSearch(network, self._application, shape, not self._sets, job)
        return Listing(network, search, Options(**options))
