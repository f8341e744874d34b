"""Compute exact domains, as an application of the engine: mark each vertex of a domain that is in some match.

A root is one word of a domain, so 64 vertices. For each that no match has marked yet, a backtracking search looks for
one match. It always goes on with the pattern vertex that has the fewest candidates (the fail-first rule), so that it
meets a dead end before it has tried the many ways through a dense part.

A role is a vertex of the pattern. A path is the pattern's number, and then (image << ROLE_BITS) | role for each vertex
that is matched. A task has three words:

- (ordered << (2 * ROLE_BITS)) | (source << ROLE_BITS) | role. The candidates are neighbours of the image of the role
  `source`. `ordered` is a mask of the roles whose images their twins must exceed, to break symmetry.
- The next candidate, as an entry of the graph. In a root's task, it is the number of the domain's word.
- The end of the candidates. In a root's task, it is the bits of that word that are left.
"""

from typing import NamedTuple

from pygpu.graph.engine import DESCEND, DONE, FOUND, Application, ResultRows, Worker
from pygpu.graph.frequent.tables import Domains, PatternTable, domain_of, graph_of
from pygpu.graph.matching.data_graph import DataGraph
from pygpu.graph.matching.feasibility import best_source, has_edges, is_taken, neighbour_range
from pygpu.graph.matching.symmetry import MOST_VERTICES, are_twins
from pygpu.runtime.device.atomics import has_bit, peek, set_bit
from pygpu.runtime.device.bits import count_ones, int32, trailing_zeros
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.device.subwarps import from_rank, subwarp_max, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, UInt32s, inlined, kernel, portable

WORDS, ROLE_BITS, ROLE = 3, 5, 31
MOST_NETWORK_VERTICES = 1 << (31 - ROLE_BITS)
PLENTY = 8  # spare candidates, past which a role's are not counted further
_WORST = 1 << 20


class SupportSearch(NamedTuple):
    data: DataGraph
    total: int  # the number of patterns
    patterns: PatternTable
    twins: UInt32s  # by row: a mask, from `find_twins`
    domains: Domains  # the upper bounds that the parents gave
    marks: Int64s  # the images found so far, laid out as domains.bits


class _PartialMatch(NamedTuple):
    pattern: int
    images: Int32s  # by role
    placed: int  # a mask of the roles that have an image
    ordered: int
    bloom: int  # a one-word Bloom filter of the images: bit image % 64


@kernel(grain=512)
def find_twins(pattern: int, patterns: PatternTable, twins: UInt32s) -> None:
    """Give each vertex a mask of its twins, with itself.

    Twins can swap places, along with the trees that hang from them, and leave every other vertex where it is. `core` is
    the pattern's 2-core: what is left without those trees.
    """
    small, first = graph_of(patterns, pattern), pattern * patterns.width
    core, before = (1 << small.size) - 1, 0
    while core != before:
        before = core
        for vertex in range(small.size):
            core &= ~((count_ones((small.outs[vertex] | small.ins[vertex]) & core) < 2) << vertex)
    for vertex in range(small.size):
        others, joined, found = patterns.orbits[first + vertex], small.outs[vertex] | small.ins[vertex], 0
        while others:
            other, others = trailing_zeros(others), others & (others - 1)
            are_siblings = not (core >> vertex) & 1 and (joined & (small.outs[other] | small.ins[other])) != 0
            found |= (are_siblings or are_twins(small, vertex, other)) << other
        twins[first + vertex] = found


@portable
def _mark_images(search: SupportSearch, path: Int32s, first: int, step: int) -> None:
    """Mark a match's images in their domains: every `step`-th of them, from `first`."""
    patterns, domains = search.patterns, search.domains
    for index in range(1 + first, 1 + patterns.sizes[path[0]], step):
        role, vertex = path[index] & ROLE, path[index] >> ROLE_BITS
        low = domains.label_starts[patterns.labels[path[0] * patterns.width + role]]
        set_bit(search.marks, domain_of(patterns, domains, path[0], role) * 64 + vertex - low)


@kernel()
def mark_found(match: int, search: SupportSearch, found: ResultRows) -> None:
    _mark_images(search, after(found.vertices, found.offsets[match]), 0, 1)


@inlined
def _scan(
    search: SupportSearch, partial: _PartialMatch, role: int, source: int, cursor: int, end: int, most: int
) -> tuple[int, int, int]:
    """Count up to `most` candidates that fit a role. Return the count, and a range of entries with all that fit."""
    patterns, data, row = search.patterns, search.data, partial.pattern * search.patterns.width + role
    outs, ins, low = patterns.outs[row], patterns.ins[row], search.domains.label_starts[patterns.labels[row]]
    origin = domain_of(patterns, search.domains, partial.pattern, role) * 64 - low
    others, count, first, last = (outs | ins) & partial.placed & ~((not data.directed) << source), 0, end, end
    while cursor < end and count < most:
        vertex, cursor = data.graph.neighbours[cursor], cursor + 1
        if (
            has_bit(search.domains.bits, origin + vertex)
            and not ((partial.bloom >> (vertex & 63)) & 1 and is_taken(partial.images, partial.placed, vertex))
            and has_edges(data, partial.images, others, outs, ins, False, vertex)
        ):
            count, first, last = count + 1, min(first, cursor - 1), cursor
    return count, first, last if cursor == end else end


@inlined
def _choose_next_role(search: SupportSearch, partial: _PartialMatch, frontier: int, child: Int64s) -> bool:
    """Make the child task, for the role in `frontier` with the fewest spare candidates.

    Return False if some role has too few for itself and its twins. Spare candidates count threefold for a role whose
    neighbours are all placed, since it constrains no other. The sub-warp's threads take roles in turn.
    """
    patterns, graph, starts = search.patterns, search.data.graph, search.domains.label_starts
    best, head, best_first, best_last, rest, turn = _WORST, 0, 0, 0, frontier, 0
    while rest and best > 0:
        role, turn = trailing_zeros(rest), turn + 1
        row = partial.pattern * patterns.width + role
        twins = search.twins[row]
        rest &= ~twins
        if (turn & (subwarp_size() - 1)) != thread_rank():
            continue
        joined, label, needed = (
            patterns.outs[row] | patterns.ins[row],
            patterns.labels[row],
            count_ones(twins & frontier),
        )
        low, above = starts[label], twins & partial.ordered
        while above:
            low, above = max(low, partial.images[trailing_zeros(above)] + 1), above & (above - 1)
        source = best_source(graph, partial.images, joined & partial.placed)
        first, last = neighbour_range(graph, partial.images[source], low, starts[label + 1])
        weight = 1 if joined & ~partial.placed else 3
        count, first, last = _scan(search, partial, role, source, first, last, needed + min(PLENTY, best))
        score = (count - needed) * weight
        if score < best:
            ordered = partial.ordered | ((needed > 1) << role)
            best, head, best_first, best_last = (
                score,
                (ordered << (2 * ROLE_BITS)) | (source << ROLE_BITS) | role,
                first,
                last,
            )
    winner = subwarp_max(int32((-best << ROLE_BITS) | thread_rank()))
    chooser = int32(winner & ROLE)
    child[0], child[1] = from_rank(head, chooser), from_rank(best_first, chooser)
    child[2] = from_rank(best_last, chooser)
    return (winner >> ROLE_BITS) <= 0


def _start(search: SupportSearch, worker: Worker, root: int, task: Int64s) -> int:
    """Roots are ordered by role, so that the matches for the first role have marked much of the later domains."""
    patterns, words = search.patterns, search.domains.words
    role, pattern, word = root // words // search.total, root // words % search.total, root % words
    row = pattern * patterns.width + role
    if trailing_zeros(patterns.orbits[row]) != role or not search.domains.bits[row * words + word]:
        return 0
    worker.path[0], task[0], task[1], task[2] = pattern, role, word, search.domains.bits[row * words + word]
    return DESCEND | 1


def _expand(search: SupportSearch, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Give the task's role its next image. Stop once any match has marked the vertex that the path started from."""
    patterns, domains, path, head, cursor, end = (
        search.patterns,
        search.domains,
        worker.path,
        task[0],
        task[1],
        task[2],
    )
    subwarp_sync()
    pattern, role, images = path[0], head & ROLE, stack(int32(0), MOST_VERTICES)
    first, placed, bloom, frontier = pattern * patterns.width, 0, 0, 0
    root = first + (role if size == 1 else path[1] & ROLE)
    low = domains.label_starts[patterns.labels[root]]
    word = cursor if size == 1 else ((path[1] >> ROLE_BITS) - low) >> 6
    marks = from_rank(peek(search.marks, root * domains.words + word), 0)
    if size == 1:
        if not end & ~marks:
            return DONE
        bit = trailing_zeros(end & ~marks)
        vertex, rest = low + 64 * word + bit, end & ~marks & ~(1 << bit)
        task[2], flags = rest, 0 if rest else DONE
    else:
        if (marks >> (((path[1] >> ROLE_BITS) - low) & 63)) & 1:
            return DONE
        for index in range(1, size):
            other, vertex = path[index] & ROLE, path[index] >> ROLE_BITS
            images[other], placed, bloom = vertex, placed | (1 << other), bloom | (1 << (vertex & 63))
            frontier |= patterns.outs[first + other] | patterns.ins[first + other]
        partial = _PartialMatch(pattern, images, placed, 0, bloom)
        count, cursor, _ = _scan(search, partial, role, (head >> ROLE_BITS) & ROLE, cursor, end, 1)
        if not count:
            return DONE
        vertex = search.data.graph.neighbours[cursor]
        task[1], flags = cursor + 1, 0 if cursor + 1 < end else DONE
    path[size], images[role], placed = (vertex << ROLE_BITS) | role, vertex, placed | (1 << role)
    if size == patterns.sizes[pattern]:
        _mark_images(search, path, thread_rank(), subwarp_size())
        return DONE | FOUND | (size + 1)
    partial = _PartialMatch(pattern, images, placed, head >> (2 * ROLE_BITS), bloom | (1 << (vertex & 63)))
    frontier = (frontier | patterns.outs[first + role] | patterns.ins[first + role]) & ~placed
    return flags | DESCEND | (size + 1) if _choose_next_role(search, partial, frontier, child) else flags


EXISTENCE = Application(_start, _expand)
