"""The backtracking search for subgraph isomorphisms, as an application of the engine. The path holds the images.

A task is one step of a plan, in five words:

- step: its row in the plans.
- source: the earlier step whose image's neighbours are the candidates, or -1 if they are a range of all vertices.
- cursor, end: the candidates that are left, as entries of the graph, or as vertices if the source is -1.
- pending: a bit for each of the candidates tested last that fits and is still to be taken. If the step is only counted,
  it is how many have fitted so far.

The settings are a bound for `--top`: a match, past which none is wanted. They hold its length, or 0 for no bound, and
then a step and an image for each of the pattern's vertices in turn.
"""

from pygpu.graph.engine import DESCEND, DONE, FOUND, Application, Worker, add_count, degree_of
from pygpu.graph.matching.feasibility import best_source, has_edges, is_taken, look_up_ways, neighbour_range
from pygpu.graph.matching.plans import MatchPlans
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import ballot, strided_range, subwarp_size, subwarp_sum, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, portable

WORDS = 5
ROUNDS = 64  # the most candidates that each thread tests in one step


@portable
def _set_task(task: Int64s, step: int, source: int, cursor: int, end: int, pending: int) -> None:
    task[0], task[1], task[2], task[3], task[4] = step, source, cursor, end, pending


@portable
def _candidate_range(plans: MatchPlans, path: Int32s, size: int, step: int) -> tuple[int, int, int]:
    """Return the source and the range of a step's candidates, within its label and the constraints of symmetry."""
    steps, graph = plans.steps, plans.data.graph
    low, high, above, below = steps.low[step], steps.high[step], steps.above[step], steps.below[step]
    while above:
        low, above = max(low, path[trailing_zeros(above)] + 1), above & (above - 1)
    while below:
        high, below = min(high, path[trailing_zeros(below)]), below & (below - 1)
    joined = (steps.outs[step] | steps.ins[step]) & ((1 << size) - 1)
    if not joined:
        return -1, low, high - count_ones(steps.followers[step])
    source = best_source(graph, path, joined)
    first, last = neighbour_range(graph, path[source], low, high)
    row = step - size + source
    return source, first, last - count_ones(steps.followers[step] & (steps.outs[row] | steps.ins[row]))


@portable
def _fits(plans: MatchPlans, path: Int32s, size: int, step: int, source: int, entry: int) -> bool:
    """Whether a candidate has the degree, signature and edges that the step needs, and is not yet an image."""
    steps, data = plans.steps, plans.data
    vertex, outs, ins = entry if source < 0 else data.graph.neighbours[entry], steps.outs[step], steps.ins[step]
    degree, signature = steps.degree[step], steps.signature[step]
    if degree and degree_of(data.graph, vertex) < degree:
        return False
    if signature and signature & ~data.signatures[vertex]:
        return False
    mask = ((1 << size) - 1) & (-1 if plans.induced else outs | ins)
    if source >= 0 and not data.directed:
        mask ^= 1 << source
    linked = has_edges(data, path, mask, outs, ins, plans.induced, vertex)
    return linked and not is_taken(path, steps.may_equal[step], vertex)


@portable
def _count_feasible(
    plans: MatchPlans, path: Int32s, size: int, step: int, source: int, cursor: int, end: int
) -> tuple[int, int]:
    """Count the candidates that fit, up to some end. Return the count and that end.

    If the edge to the source is the only condition, all are counted at once: the range, less the images in it.
    """
    steps, data, count = plans.steps, plans.data, 0
    if source >= 0 and steps.outs[step] == (1 << source) and not (plans.induced or data.directed):
        low, high, may_equal = data.graph.neighbours[cursor], data.graph.neighbours[end - 1], steps.may_equal[step]
        while may_equal:
            vertex, may_equal = path[trailing_zeros(may_equal)], may_equal & (may_equal - 1)
            count += low <= vertex <= high and look_up_ways(data, path[source], vertex) != 0
        return end - cursor - count, end
    end = min(end, cursor + ROUNDS * subwarp_size())
    for entry in strided_range(cursor, end):
        count += _fits(plans, path, size, step, source, entry)
    return subwarp_sum(count), end


@portable
def _is_past_bound(bound: Int64s, path: Int32s, size: int) -> bool:
    """Whether every match that extends this path comes after the bound, in the listing's order."""
    for vertex in range(bound[0]):
        step = bound[2 * vertex + 1]
        if step >= size or path[step] != bound[2 * vertex + 2]:
            return step < size and path[step] > bound[2 * vertex + 2]
    return False


def _start(plans: MatchPlans, worker: Worker, root: int, task: Int64s) -> int:
    pattern = upper_bound(plans.root_starts, 0, plans.patterns, root) - 1
    step = plans.firsts[pattern]
    vertex = plans.steps.low[step] + root - plans.root_starts[pattern]
    if plans.steps.degree[step] > degree_of(plans.data.graph, vertex):
        return 0
    _set_task(task, step, -1, vertex, vertex + 1, 0)
    return DESCEND


def _expand(plans: MatchPlans, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Count the step's candidates, or else take the next that fits, and report it or descend to the next step."""
    step, source, cursor, end, pending = task[0], task[1], task[2], task[3], task[4]
    steps, path = plans.steps, worker.path
    subwarp_sync()
    if _is_past_bound(worker.settings, path, size):
        return DONE
    if steps.counter[step] >= 0:
        count, cursor = _count_feasible(plans, path, size, step, source, cursor, end)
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
    entry = cursor - subwarp_size() + trailing_zeros(pending)
    path[size] = entry if source < 0 else plans.data.graph.neighbours[entry]
    if steps.left[step] == 1:
        return flags | FOUND | (size + 1)
    source, cursor, end = _candidate_range(plans, path, size + 1, step + 1)
    if cursor >= end:
        return flags
    _set_task(child, step + 1, source, cursor, end, 0)
    return flags | DESCEND | (size + 1)


MATCHING = Application(_start, _expand, subwarp=8)
