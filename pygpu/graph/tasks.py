"""Run a search of your own on the engine under the mining commands. docs/commands/graph/engine.md is the manual."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from pygpu.errors import UsageError
from pygpu.formats.networks.arguments import check_ordered
from pygpu.formats.networks.edges import Network
from pygpu.graph import engine as core
from pygpu.graph.engine import BOTH, DESCEND, DONE, FOUND, IN, OUT, Engine, EngineOptions, Found, Graph, Options, Worker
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
    place = core.edge_place(graph, vertex, other)
    return graph.ways[place] if place >= 0 else 0


def _guarded(expand: Callable[..., int]) -> Callable[..., int]:
    """A queued child keeps only its last vertex beside its parent's path. The engine refuses a step of SIZE."""
    take_step = inlined(expand)

    def guarded(graph: Graph, worker: Worker, size: int, task: Words, child: Words) -> int:
        step = take_step(graph, worker, size, task, child)
        return SIZE if step & DESCEND and not size <= (step & SIZE) <= size + 1 else step

    guarded.__module__, guarded.__name__ = expand.__module__, expand.__name__
    return guarded


def _whole(name: str, value: int, low: int, high: int) -> int:
    if not (isinstance(value, Integral) and low <= value <= high):
        raise UsageError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class _Search:
    network: Network
    application: core.Application
    shape: core.Shape
    ordered: bool
    job: dict[str, Any]

    def _run(self, engine: Engine) -> tuple[core.Application, Graph, range, core.Shape, Int64s]:
        graph = core.build_graph(engine.backend, self.network, self.network.directed)
        return self.application, graph, engine.own(graph.vertices), self.shape, np.array(self.job["settings"], np.int64)

    def count(self, engine: Engine) -> int:
        return engine.count(*self._run(engine)).found

    def found(self, engine: Engine, wanted: int | None) -> Iterator[Found]:
        return engine.find(*self._run(engine))


class Application:
    """`start` makes a vertex's root task, and `expand` takes one step of a task, which is so many `words`.

    With `sets`, the order of a result's vertices means nothing.
    """

    def __init__(
        self,
        start: Callable[[Graph, Worker, int, Words], int],
        expand: Callable[[Graph, Worker, int, Words, Words], int],
        *,
        words: int,
        sets: bool = False,
    ) -> None:
        self._words, self._sets = _whole("words", words, 0, MOST_WORDS), bool(sets)
        self._application = core.Application(start, _guarded(expand))

    def find(
        self, network: Network, *, longest: int, settings: Sequence[int] = (), **options: Unpack[EngineOptions]
    ) -> Listing:
        """Search from every vertex. No path may have more than `longest` vertices."""
        longest = _whole("longest", longest, 1, LONGEST)
        check_ordered("settings", settings)
        numbers = [_whole("a setting", setting, -(1 << 63), (1 << 63) - 1) for setting in settings]
        name = self._application.name
        job = {"command": "sets" if self._sets else "paths", "application": name, "settings": numbers}
        search = _Search(network, self._application, core.Shape(self._words, longest, longest), not self._sets, job)
        return Listing(network, search, Options(**options))
