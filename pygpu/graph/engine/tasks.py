"""What an application sees of the engine: its worker, the sizes it declares, and what a step may return."""

from typing import NamedTuple

from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.kernels import Int32s, Int64s, portable

# A step returns flags, joined with the number of vertices in the path. docs/commands/graph/engine.md defines them.
SIZE = (1 << 24) - 1
DESCEND, FOUND, DONE = 1 << 24, 1 << 25, 1 << 26


class Worker(NamedTuple):
    path: Int32s  # the partial result, which all the tasks on the worker's stack share
    settings: Int64s  # the host's numbers, as they stood at the launch
    scratch: Int64s  # private to the worker, and valid for one step
    counts: Int64s  # the counters that `add_count` adds to


class TaskShape(NamedTuple):
    """How much memory an application's workers need."""

    words: int  # 64-bit words in a task
    depth: int  # the most tasks on a stack
    longest: int  # the most vertices in a path
    counters: int = 0
    scratch: int = 0  # words for each worker


class ResultRows(NamedTuple):
    """Results as rows of any length: result i is vertices[offsets[i] : offsets[i + 1]]."""

    offsets: Int64s
    vertices: Int32s


class SearchCounts(NamedTuple):
    found: int  # the number of results
    counts: list[int]  # each counter, summed over all workers


@portable
def add_count(worker: Worker, counter: int, amount: int) -> None:
    atomic_add(worker.counts, counter, amount)
