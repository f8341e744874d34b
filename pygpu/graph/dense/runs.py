"""A search for dense sets is a series of runs of the engine, one for each batch of neighbourhoods."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pygpu.graph.engine import Application, Engine, ResultRows, TaskShape
from pygpu.runtime.kernels import Int64s


class EngineRun(NamedTuple):
    application: Application
    data: Any
    roots: int  # their number
    shape: TaskShape


def count_all(engine: Engine, runs: Iterable[EngineRun], settings: Int64s) -> int:
    return sum(engine.count(run.application, run.data, range(run.roots), run.shape, settings).found for run in runs)


def find_all(engine: Engine, runs: Iterable[EngineRun], settings: Int64s) -> Iterator[ResultRows]:
    for run in runs:
        yield from engine.find(run.application, run.data, range(run.roots), run.shape, settings)


def raising_min_size(
    engine: Engine, batches: Iterable[ResultRows], wanted: int | None, settings: Int64s
) -> Iterator[ResultRows]:
    """Pass results on. If only the `wanted` largest matter, prune the search by raising its minimum size.

    That is settings[0], which rises to the size of the `wanted`-th largest result so far.
    """
    largest = np.zeros(0, np.int64)
    for found in batches:
        if wanted:
            sizes = np.diff(engine.backend.to_host(found.offsets))
            largest = np.sort(np.append(largest, sizes[sizes > settings[0]]))[-wanted:]
            if len(largest) == wanted:
                settings[0] = max(settings[0], largest[0])
        yield found
