"""A search is a series of the engine's runs, one for each batch of neighbourhoods."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pygpu.graph.engine import Application, Engine, Found, Shape
from pygpu.runtime.kernels import Int64s


class Run(NamedTuple):
    application: Application
    data: Any
    roots: int
    shape: Shape


def count_all(engine: Engine, runs: Iterable[Run], settings: Int64s) -> int:
    return sum(engine.count(run.application, run.data, range(run.roots), run.shape, settings).found for run in runs)


def find_all(engine: Engine, runs: Iterable[Run], settings: Int64s) -> Iterator[Found]:
    for run in runs:
        yield from engine.find(run.application, run.data, range(run.roots), run.shape, settings)


def raising_least(engine: Engine, batches: Iterable[Found], wanted: int | None, settings: Int64s) -> Iterator[Found]:
    """Raise settings[0], the least size, to the largest that so many of the results reach."""
    largest = np.zeros(0, np.int64)
    for found in batches:
        if wanted:
            sizes = np.diff(engine.backend.to_host(found.offsets))
            largest = np.sort(np.append(largest, sizes[sizes > settings[0]]))[-wanted:]
            if len(largest) == wanted:
                settings[0] = max(settings[0], largest[0])
        yield found
