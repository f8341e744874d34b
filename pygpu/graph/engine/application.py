"""Make an application's kernel: workers that search depth-first for a budget of steps, and then queue what is left.

A worker is a subwarp of a GPU's threads, or a CPU's thread. Its stack holds frames: a path's size, then a task's words.
A queued task is a cell: the size with the path's last vertex, where the rest of the path lies, then the words.
"""

import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from pygpu.graph.engine.tasks import DESCEND, DONE, FOUND, SIZE, Found, Shape, Worker
from pygpu.runtime.device.atomics import atomic_add, peek
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, Kernel, inlined, kernel, portable

LAST_VERTEX_SHIFT, PREFIX, CELL_HEAD = 32, 1, 2
# A launch's counters. LISTED holds the number of results above RESULT_SHIFT, and that of their vertices below.
TAKEN, QUEUED, PREFIXED, LISTED, FINDS, STEPS, TOO_DEEP, SETTINGS = range(8)
RESULT_SHIFT = 32
RESULT_VERTICES = (1 << RESULT_SHIFT) - 1
_POLL = 32  # steps between looks at how many workers are idle


class Level(NamedTuple):
    """Queued tasks, and the prefixes of their paths."""

    cells: Int64s
    prefixes: Int32s


class Desk(NamedTuple):
    """A stream's memory: the workers' own, and room for all that a launch can make."""

    frames: Int64s
    paths: Int32s
    scratch: Int64s
    counts: Int64s
    count_copies: int
    state: Int64s
    left: Level
    shares_prefixes: bool
    found: Found
    most_results: int  # 0 when they are only counted
    most_vertices: int


class Job(NamedTuple):
    """The tasks are taken first, and then the roots."""

    level: Level
    tasks: int
    first_root: int
    root_step: int
    total: int
    most_steps: int
    least_steps: int  # before a worker stops because others are idle
    most_idle: int
    fan: int  # steps of breadth-first search, when a worker stops


@portable
def _claim(state: Int64s, counter: int, amount: int) -> int:
    return from_rank(0 if thread_rank() else atomic_add(state, counter, amount), 0)


@portable
def _store_prefix(desk: Desk, path: Int32s, size: int) -> int:
    place = _claim(desk.state, PREFIXED, size)
    for index in strided_range(0, size):
        desk.left.prefixes[place + index] = path[index]
    return place


@portable
def _queue(desk: Desk, words: int, path: Int32s, prefix: int, frame: Int64s, size: int) -> None:
    cell = after(desk.left.cells, _claim(desk.state, QUEUED, 1) * (CELL_HEAD + words))
    cell[0] = size | (path[size - 1] << LAST_VERTEX_SHIFT if size else 0)
    cell[PREFIX] = prefix if desk.shares_prefixes else _store_prefix(desk, path, size)
    for word in strided_range(0, words):
        cell[CELL_HEAD + word] = frame[1 + word]


@portable
def _resume(level: Level, words: int, number: int, path: Int32s, frame: Int64s) -> int:
    cell = after(level.cells, number * (CELL_HEAD + words))
    size = cell[0] & SIZE
    for index in strided_range(0, size):
        path[index] = level.prefixes[cell[PREFIX] + index] if index < size - 1 else cell[0] >> LAST_VERTEX_SHIFT
    for word in strided_range(0, words):
        frame[1 + word] = cell[CELL_HEAD + word]
    return size


@portable
def _list(desk: Desk, path: Int32s, size: int) -> bool:
    """Return whether there is room for more. The buffers have a spare result's room for each worker."""
    claimed = _claim(desk.state, LISTED, (1 << RESULT_SHIFT) | size)
    number, place = claimed >> RESULT_SHIFT, claimed & RESULT_VERTICES
    desk.found.offsets[number + 1] = place + size
    for index in strided_range(0, size):
        desk.found.vertices[place + index] = path[index]
    return number + 1 < desk.most_results and place + size < desk.most_vertices


def _worker_function(start: Callable[..., int], expand: Callable[..., int]) -> Callable[..., None]:
    def work(item: int, data: Any, shape: Shape, desk: Desk, job: Job) -> None:
        stride, path = 1 + shape.words, after(desk.paths, item * (shape.longest + 1))
        frames = after(desk.frames, item * (shape.depth + 1) * stride)
        counts = after(desk.counts, item % desk.count_copies * shape.counters)
        worker = Worker(path, after(desk.state, SETTINGS), after(desk.scratch, item * shape.scratch), counts)
        top, size, steps, finds = -stride, 0, 0, 0  # `top` is where the top frame starts
        limit, fan, prefix = job.most_steps, job.fan, -1  # a worker that has stored its prefix is stopping
        while True:
            if steps % _POLL == 0 and steps >= job.least_steps and prefix < 0:
                idle = from_rank(peek(desk.state, TAKEN), 0) - job.total
                limit = steps if idle >= job.most_idle else limit
            if steps >= limit and top >= 0:
                kept = int(prefix < 0 and fan > 0) * stride
                prefix = _store_prefix(desk, path, size) if prefix < 0 else prefix
                while top >= kept:  # the bottom frame, which has the most left to do, may stay to be fanned out
                    _queue(desk, shape.words, path, prefix, after(frames, top), frames[top])
                    top -= stride
                size, limit = frames[0], steps + fan
                subwarp_sync()
            if top >= 0:
                step = expand(data, worker, size, after(frames, top + 1), after(frames, top + stride + 1))
            else:
                number = job.total if steps >= limit or prefix >= 0 else _claim(desk.state, TAKEN, 1)
                if number >= job.total:
                    break
                if number < job.tasks:
                    step = DESCEND | _resume(job.level, shape.words, number, path, frames)
                    steps -= 1  # so that each launch gets somewhere
                else:
                    root = job.first_root + (number - job.tasks) * job.root_step
                    step = start(data, worker, root, after(frames, 1)) & ~DONE
            subwarp_sync()
            steps += 1
            if (step & SIZE) > shape.longest or (
                (step & (DESCEND | DONE)) == DESCEND and top + stride >= shape.depth * stride
            ):
                desk.state[TOO_DEEP] = 1
                break
            if step & FOUND:
                finds += 1
                if desk.most_results and not _list(desk, path, step & SIZE):
                    limit, fan = 0, 0
                subwarp_sync()
            if step & DESCEND and prefix >= 0:
                _queue(desk, shape.words, path, prefix, after(frames, top + stride), step & SIZE)
                top -= stride if step & DONE else 0
                subwarp_sync()
            elif step & DESCEND:
                if step & DONE:
                    for word in strided_range(top + 1, top + stride):
                        frames[word] = frames[word + stride]
                    subwarp_sync()
                else:
                    top += stride
                frames[top] = size = step & SIZE
            elif step & DONE:
                top -= stride
                size = frames[max(top, 0)]
        if not thread_rank():
            atomic_add(desk.state, FINDS, finds)
            atomic_add(desk.state, STEPS, steps)

    return work


class Application:
    """`start` makes a root's task, and `expand` takes one step of a task. The manual gives their contract."""

    def __init__(
        self, start: Callable[..., int], expand: Callable[..., int], *, subwarp: int = 1, registers: int | None = None
    ) -> None:
        work = _worker_function(inlined(start), inlined(expand))
        work.__annotations__["data"] = next(iter(typing.get_type_hints(expand).values()))
        work.__module__, work.__name__ = expand.__module__, f"{expand.__name__}_by_{subwarp}"
        self.name = expand.__name__
        self.kernel: Kernel[...] = kernel(grain=1, width=64, subwarp=subwarp, registers=registers)(work)
        self.kernel.is_cached = self.kernel.is_ours  # the cache would not notice an edit to a user's code
