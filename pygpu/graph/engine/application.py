"""Build an application's kernel: workers that search depth-first for a budget of steps, and then queue what is left.

A worker is a sub-warp on a GPU, and a thread on the CPU. It has an explicit stack of frames, each of which holds its
path's size and then a task's words. All its frames share one path.

A queued task is a record of 64-bit words: (last vertex << 32) | size, then where the rest of the path starts among the
prefixes, then the task's words. The tasks that one worker queues share one stored prefix.
"""

import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from pygpu.graph.engine.tasks import DESCEND, DONE, FOUND, SIZE, ResultRows, TaskShape, Worker
from pygpu.runtime.device.atomics import atomic_add, peek
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, Kernel, inlined, kernel, portable

LAST_VERTEX_SHIFT, PREFIX, RECORD_HEAD = 32, 1, 2
# Indices into a launch's state: the tasks and roots taken, the tasks queued, the vertices of prefixes stored, the
# results stored, the results found, the steps made, an error flag, and from SETTINGS on the application's settings.
# LISTED is (results << RESULT_SHIFT) | their vertices, so that one atomic addition claims room for both.
TAKEN, QUEUED, PREFIXED, LISTED, RESULTS, STEPS, TOO_DEEP, SETTINGS = range(8)
RESULT_SHIFT = 32
RESULT_VERTICES = (1 << RESULT_SHIFT) - 1
_POLL = 32  # steps between checks of how many workers are idle


class TaskLevel(NamedTuple):
    """The records of the tasks that one launch queued, and the prefixes of their paths."""

    records: Int64s
    prefixes: Int32s


class Workspace(NamedTuple):
    """One stream's device memory: each worker's stack, path and scratch, and room for all that a launch can make."""

    frames: Int64s
    paths: Int32s
    scratch: Int64s
    counts: Int64s
    count_copies: int  # of the counters, which the workers share in turn
    state: Int64s
    leftover: TaskLevel  # takes the tasks that the workers queue
    shares_prefixes: bool
    found: ResultRows
    most_results: int  # 0 when results are only counted
    most_vertices: int


class LaunchPlan(NamedTuple):
    """The work of one launch, and its limits. Workers take the queued tasks first, and then the roots."""

    level: TaskLevel
    tasks: int
    first_root: int
    root_step: int
    total: int  # tasks and roots
    most_steps: int  # for each worker
    least_steps: int  # before a worker may stop because others are idle
    most_idle: int  # idle workers, at which the others stop
    fan_out: int  # steps of breadth-first search that a stopping worker takes, to make more tasks


@portable
def _claim(state: Int64s, counter: int, amount: int) -> int:
    """Add to a counter once for the whole sub-warp, and give every thread its old value."""
    return from_rank(0 if thread_rank() else atomic_add(state, counter, amount), 0)


@portable
def _store_prefix(workspace: Workspace, path: Int32s, size: int) -> int:
    """Copy the path to the queue's prefixes, and return where it starts."""
    start = _claim(workspace.state, PREFIXED, size)
    for index in strided_range(0, size):
        workspace.leftover.prefixes[start + index] = path[index]
    return start


@portable
def _enqueue(workspace: Workspace, words: int, path: Int32s, prefix: int, frame: Int64s, size: int) -> None:
    record = after(workspace.leftover.records, _claim(workspace.state, QUEUED, 1) * (RECORD_HEAD + words))
    record[0] = size | (path[size - 1] << LAST_VERTEX_SHIFT if size else 0)
    record[PREFIX] = prefix if workspace.shares_prefixes else _store_prefix(workspace, path, size)
    for word in strided_range(0, words):
        record[RECORD_HEAD + word] = frame[1 + word]


@portable
def _resume(level: TaskLevel, words: int, number: int, path: Int32s, frame: Int64s) -> int:
    """Load a queued task into `path` and `frame`, and return the size of its path."""
    record = after(level.records, number * (RECORD_HEAD + words))
    size = record[0] & SIZE
    for index in strided_range(0, size):
        path[index] = level.prefixes[record[PREFIX] + index] if index < size - 1 else record[0] >> LAST_VERTEX_SHIFT
    for word in strided_range(0, words):
        frame[1 + word] = record[RECORD_HEAD + word]
    return size


@portable
def _store_result(workspace: Workspace, path: Int32s, size: int) -> bool:
    """Store the path as a result, and return whether there is room for more.

    The buffers have room for one spare result from each worker, so this one always fits.
    """
    claimed = _claim(workspace.state, LISTED, (1 << RESULT_SHIFT) | size)
    number, start = claimed >> RESULT_SHIFT, claimed & RESULT_VERTICES
    workspace.found.offsets[number + 1] = start + size
    for index in strided_range(0, size):
        workspace.found.vertices[start + index] = path[index]
    return number + 1 < workspace.most_results and start + size < workspace.most_vertices


def _worker_function(start: Callable[..., int], expand: Callable[..., int]) -> Callable[..., None]:
    def work(item: int, data: Any, shape: TaskShape, workspace: Workspace, plan: LaunchPlan) -> None:
        """Run one worker, until the work runs out or the worker has stopped and queued its stack.

        It stops when its steps are spent, the buffer of results is full, or enough other workers are idle. Each idle
        worker has claimed one number past `plan.total`, which is how they are counted.
        """
        stride, path = 1 + shape.words, after(workspace.paths, item * (shape.longest + 1))
        frames = after(workspace.frames, item * (shape.depth + 1) * stride)
        counts = after(workspace.counts, item % workspace.count_copies * shape.counters)
        worker = Worker(path, after(workspace.state, SETTINGS), after(workspace.scratch, item * shape.scratch), counts)
        top, size, steps, results = -stride, 0, 0, 0  # `top` is where the top frame starts
        limit, fan_out, prefix = plan.most_steps, plan.fan_out, -1  # prefix >= 0 once the worker is stopping
        while True:
            if steps % _POLL == 0 and steps >= plan.least_steps and prefix < 0:
                idle = from_rank(peek(workspace.state, TAKEN), 0) - plan.total
                limit = steps if idle >= plan.most_idle else limit
            if steps >= limit and top >= 0:
                kept = int(prefix < 0 and fan_out > 0) * stride
                prefix = _store_prefix(workspace, path, size) if prefix < 0 else prefix
                while top >= kept:  # the bottom frame, which has the most left to do, may stay to be fanned out
                    _enqueue(workspace, shape.words, path, prefix, after(frames, top), frames[top])
                    top -= stride
                size, limit = frames[0], steps + fan_out
                subwarp_sync()
            if top >= 0:
                step = expand(data, worker, size, after(frames, top + 1), after(frames, top + stride + 1))
            else:
                number = plan.total if steps >= limit or prefix >= 0 else _claim(workspace.state, TAKEN, 1)
                if number >= plan.total:
                    break
                if number < plan.tasks:
                    step = DESCEND | _resume(plan.level, shape.words, number, path, frames)
                    steps -= 1  # resuming is free, so that every launch makes progress
                else:
                    root = plan.first_root + (number - plan.tasks) * plan.root_step
                    step = start(data, worker, root, after(frames, 1)) & ~DONE
            subwarp_sync()
            steps += 1
            if (step & SIZE) > shape.longest or (
                (step & (DESCEND | DONE)) == DESCEND and top + stride >= shape.depth * stride
            ):
                workspace.state[TOO_DEEP] = 1
                break
            if step & FOUND:
                results += 1
                if workspace.most_results and not _store_result(workspace, path, step & SIZE):
                    limit, fan_out = 0, 0
                subwarp_sync()
            if step & DESCEND and prefix >= 0:
                _enqueue(workspace, shape.words, path, prefix, after(frames, top + stride), step & SIZE)
                top -= stride if step & DONE else 0
                subwarp_sync()
            elif step & DESCEND:
                if step & DONE:  # the child takes its parent's frame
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
            atomic_add(workspace.state, RESULTS, results)
            atomic_add(workspace.state, STEPS, steps)

    return work


class Application:
    """A search and its kernel: `start` makes a root's task, and `expand` takes one step of a task.

    docs/commands/graph/engine.md gives their contract. Their first parameter may be any named tuple, whose type is read
    from the annotation in `expand`.
    """

    def __init__(
        self, start: Callable[..., int], expand: Callable[..., int], *, subwarp: int = 1, registers: int | None = None
    ) -> None:
        work = _worker_function(inlined(start), inlined(expand))
        work.__annotations__["data"] = next(iter(typing.get_type_hints(expand).values()))
        work.__module__, work.__name__ = expand.__module__, f"{expand.__name__}_by_{subwarp}"
        self.name = expand.__name__
        self.kernel: Kernel[...] = kernel(grain=1, width=64, subwarp=subwarp, registers=registers)(work)
        self.kernel.is_cached = self.kernel.is_ours  # the cache would not notice an edit to a user's code
