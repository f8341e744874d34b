"""Matching as an application of the engine.

A task is one step of a plan. Its words are the step's row; the earlier step whose neighbours are its candidates, or -1
for all vertices; the next place among those, and their end; and a bit for each of the last few that fit and are still
to be taken, or how many fitted so far if they are only counted.

Settings are a bound: its length, and then a step and a vertex for each of the pattern's vertices in turn.
"""

from pygpu.graph.engine import DESCEND, DONE, FOUND, Application, Worker, add_count, degree_of
from pygpu.graph.matching.plans import Plans
from pygpu.graph.matching.step import between, is_linked, is_taken, narrowest, ways_between
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import ballot, strided_range, subwarp_size, subwarp_sum, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, portable

WORDS = 5
ROUNDS = 64  # of candidates, one for each member, in a step


@portable
def _put(task: Int64s, step: int, source: int, cursor: int, end: int, pending: int) -> None:
    task[0], task[1], task[2], task[3], task[4] = step, source, cursor, end, pending


@portable
def _candidates(plans: Plans, path: Int32s, size: int, step: int) -> tuple[int, int, int]:
    steps, graph = plans.steps, plans.target.graph
    low, high, above, below = steps.low[step], steps.high[step], steps.above[step], steps.below[step]
    while above:
        low, above = max(low, path[trailing_zeros(above)] + 1), above & (above - 1)
    while below:
        high, below = min(high, path[trailing_zeros(below)]), below & (below - 1)
    joined = (steps.outs[step] | steps.ins[step]) & ((1 << size) - 1)
    if not joined:
        return -1, low, high - count_ones(steps.followers[step])
    source = narrowest(graph, path, joined)
    first, last = between(graph, path[source], low, high)
    row = step - size + source
    return source, first, last - count_ones(steps.followers[step] & (steps.outs[row] | steps.ins[row]))


@portable
def _fits(plans: Plans, path: Int32s, size: int, step: int, source: int, place: int) -> bool:
    steps, target = plans.steps, plans.target
    vertex, outs, ins = place if source < 0 else target.graph.neighbours[place], steps.outs[step], steps.ins[step]
    degree, signature = steps.degree[step], steps.signature[step]
    if degree and degree_of(target.graph, vertex) < degree:
        return False
    if signature and signature & ~target.signatures[vertex]:
        return False
    mask = ((1 << size) - 1) & (-1 if plans.induced else outs | ins)
    if source >= 0 and not target.directed:
        mask ^= 1 << source
    linked = is_linked(target, path, mask, outs, ins, plans.induced, vertex)
    return linked and not is_taken(path, steps.rivals[step], vertex)


@portable
def _count(plans: Plans, path: Int32s, size: int, step: int, source: int, cursor: int, end: int) -> tuple[int, int]:
    """Return how many candidates fit, of all or of the next few, and where those end."""
    steps, target, count = plans.steps, plans.target, 0
    if source >= 0 and steps.outs[step] == (1 << source) and not (plans.induced or target.directed):
        low, high, rivals = target.graph.neighbours[cursor], target.graph.neighbours[end - 1], steps.rivals[step]
        while rivals:
            vertex, rivals = path[trailing_zeros(rivals)], rivals & (rivals - 1)
            count += low <= vertex <= high and ways_between(target, path[source], vertex) != 0
        return end - cursor - count, end
    end = min(end, cursor + ROUNDS * subwarp_size())
    for place in strided_range(cursor, end):
        count += _fits(plans, path, size, step, source, place)
    return subwarp_sum(count), end


@portable
def _is_beyond(bound: Int64s, path: Int32s, size: int) -> bool:
    for vertex in range(bound[0]):
        step = bound[2 * vertex + 1]
        if step >= size or path[step] != bound[2 * vertex + 2]:
            return step < size and path[step] > bound[2 * vertex + 2]
    return False


def _start(plans: Plans, worker: Worker, root: int, task: Int64s) -> int:
    pattern = upper_bound(plans.root_starts, 0, plans.patterns, root) - 1
    step = plans.firsts[pattern]
    vertex = plans.steps.low[step] + root - plans.root_starts[pattern]
    if plans.steps.degree[step] > degree_of(plans.target.graph, vertex):
        return 0
    _put(task, step, -1, vertex, vertex + 1, 0)
    return DESCEND


def _expand(plans: Plans, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    step, source, cursor, end, pending = task[0], task[1], task[2], task[3], task[4]
    steps, path = plans.steps, worker.path
    subwarp_sync()
    if _is_beyond(worker.settings, path, size):
        return DONE
    if steps.counter[step] >= 0:
        count, cursor = _count(plans, path, size, step, source, cursor, end)
        count += pending
        task[2], task[4] = cursor, count
        if cursor < end:
            return 0
        if thread_rank() == 0 and count >= steps.left[step]:
            several = steps.left[step] > 1
            add_count(worker, steps.counter[step] + count * several, 1 if several else count)
        return DONE
    stop = min(end, cursor + ROUNDS * subwarp_size())
    while not pending and cursor < stop:
        pending = ballot(
            cursor + thread_rank() < end and _fits(plans, path, size, step, source, cursor + thread_rank())
        )
        cursor += subwarp_size()
    rest = pending & (pending - 1)
    task[2], task[4] = cursor, rest
    flags = DONE if cursor >= end and not rest else 0
    if not pending:
        return flags
    place = cursor - subwarp_size() + trailing_zeros(pending)
    path[size] = place if source < 0 else plans.target.graph.neighbours[place]
    if steps.left[step] == 1:
        return flags | FOUND | (size + 1)
    source, cursor, end = _candidates(plans, path, size + 1, step + 1)
    if cursor >= end:
        return flags
    _put(child, step + 1, source, cursor, end, 0)
    return flags | DESCEND | (size + 1)


MATCHING = Application(_start, _expand, subwarp=8)
