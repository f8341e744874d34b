"""What an application sees of the engine: its worker, and what a step may return."""

from typing import NamedTuple

from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.kernels import Int32s, Int64s, portable

SIZE = (1 << 24) - 1
DESCEND, FOUND, DONE = 1 << 24, 1 << 25, 1 << 26


class Worker(NamedTuple):
    path: Int32s  # the partial result, which all the tasks on the worker's stack share
    settings: Int64s  # the host's, as they stood at the launch
    scratch: Int64s  # lasts for one step
    counts: Int64s


class Shape(NamedTuple):
    words: int  # of a task
    depth: int  # the most tasks on a stack
    longest: int  # the most vertices in a path
    counters: int = 0
    scratch: int = 0  # words


class Found(NamedTuple):
    """Result i is vertices[offsets[i] : offsets[i + 1]]."""

    offsets: Int64s
    vertices: Int32s


class Tally(NamedTuple):
    found: int
    counts: list[int]


@portable
def add_count(worker: Worker, counter: int, amount: int) -> None:
    atomic_add(worker.counts, counter, amount)
