"""Find out which vertices of each domain are in some match, as an application of the engine.

A root is 64 vertices of one domain. From each that no match has marked, a search goes on with whichever pattern vertex
has the fewest candidates, so that it meets a dead end before it has tried the many ways through a dense part.

A path is the pattern's number, and then each image above ROLE_BITS for the pattern's vertex, or role, that it plays.
A task's words are the role, with the source of its candidates and the roles that their twins must exceed; the next
place among the candidates; and their end. In those two, a root's task has its domain's word and the bits left.
"""

from typing import NamedTuple

from pygpu.graph.engine import DESCEND, DONE, FOUND, Application, Found, Worker
from pygpu.graph.frequent.tables import Domains, Patterns, domain_of, viewed
from pygpu.graph.matching.step import between, is_linked, is_taken, narrowest
from pygpu.graph.matching.symmetry import MOST_VERTICES, are_twins
from pygpu.graph.matching.targets import Target
from pygpu.runtime.device.atomics import has_bit, peek, set_bit
from pygpu.runtime.device.bits import count_ones, int32, trailing_zeros
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.device.subwarps import from_rank, subwarp_max, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, Int64s, UInt32s, inlined, kernel, portable

WORDS, ROLE_BITS, ROLE = 3, 5, 31
MOST_NETWORK_VERTICES = 1 << (31 - ROLE_BITS)
PLENTY = 8  # of spare candidates, past which they are not counted
_WORST = 1 << 20


class Candidates(NamedTuple):
    target: Target
    total: int
    patterns: Patterns
    twins: UInt32s
    domains: Domains
    marks: Int64s  # laid out as the domains' bits


class _Partial(NamedTuple):
    pattern: int
    images: Int32s  # by role
    placed: int
    ordered: int
    sieve: int  # a bit for the low six of each image


@kernel(grain=512)
def find_twins(pattern: int, patterns: Patterns, twins: UInt32s) -> None:
    """Twins can swap, with the trees that hang from them, and leave all other vertices where they are."""
    small, first = viewed(patterns, pattern), pattern * patterns.width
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
def _mark(candidates: Candidates, path: Int32s, first: int, step: int) -> None:
    patterns, domains = candidates.patterns, candidates.domains
    for place in range(1 + first, 1 + patterns.sizes[path[0]], step):
        role, vertex = path[place] & ROLE, path[place] >> ROLE_BITS
        low = domains.label_starts[patterns.labels[path[0] * patterns.width + role]]
        set_bit(candidates.marks, domain_of(patterns, domains, path[0], role) * 64 + vertex - low)


@kernel()
def mark_found(match: int, candidates: Candidates, found: Found) -> None:
    _mark(candidates, after(found.vertices, found.offsets[match]), 0, 1)


@inlined
def _scan(
    candidates: Candidates, partial: _Partial, role: int, source: int, cursor: int, end: int, most: int
) -> tuple[int, int, int]:
    """Count up to `most` candidates that fit. Return that, and the range of places in which all that fit lie."""
    patterns, target, row = candidates.patterns, candidates.target, partial.pattern * candidates.patterns.width + role
    outs, ins, low = patterns.outs[row], patterns.ins[row], candidates.domains.label_starts[patterns.labels[row]]
    origin = domain_of(patterns, candidates.domains, partial.pattern, role) * 64 - low
    others, count, first, last = (outs | ins) & partial.placed & ~((not target.directed) << source), 0, end, end
    while cursor < end and count < most:
        vertex, cursor = target.graph.neighbours[cursor], cursor + 1
        if (
            has_bit(candidates.domains.bits, origin + vertex)
            and not ((partial.sieve >> (vertex & 63)) & 1 and is_taken(partial.images, partial.placed, vertex))
            and is_linked(target, partial.images, others, outs, ins, False, vertex)
        ):
            count, first, last = count + 1, min(first, cursor - 1), cursor
    return count, first, last if cursor == end else end


@inlined
def _choose(candidates: Candidates, partial: _Partial, frontier: int, child: Int64s) -> bool:
    """Make the task of the role with the fewest spare candidates, unless some role has too few."""
    patterns, graph, starts = candidates.patterns, candidates.target.graph, candidates.domains.label_starts
    best, head, best_first, best_last, rest, turn = _WORST, 0, 0, 0, frontier, 0
    while rest and best > 0:
        role, turn = trailing_zeros(rest), turn + 1
        row = partial.pattern * patterns.width + role
        twins = candidates.twins[row]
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
        source = narrowest(graph, partial.images, joined & partial.placed)
        first, last = between(graph, partial.images[source], low, starts[label + 1])
        weight = 1 if joined & ~partial.placed else 3
        count, first, last = _scan(candidates, partial, role, source, first, last, needed + min(PLENTY, best))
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


def _start(candidates: Candidates, worker: Worker, root: int, task: Int64s) -> int:
    """Roles come one after another, so that the matches of the first have marked much of the later ones' domains."""
    patterns, words = candidates.patterns, candidates.domains.words
    role, pattern, word = root // words // candidates.total, root // words % candidates.total, root % words
    row = pattern * patterns.width + role
    if trailing_zeros(patterns.orbits[row]) != role or not candidates.domains.bits[row * words + word]:
        return 0
    worker.path[0], task[0], task[1], task[2] = pattern, role, word, candidates.domains.bits[row * words + word]
    return DESCEND | 1


def _expand(candidates: Candidates, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    patterns, domains, path, head, cursor, end = (
        candidates.patterns,
        candidates.domains,
        worker.path,
        task[0],
        task[1],
        task[2],
    )
    subwarp_sync()
    pattern, role, images = path[0], head & ROLE, stack(int32(0), MOST_VERTICES)
    first, placed, sieve, frontier = pattern * patterns.width, 0, 0, 0
    root = first + (role if size == 1 else path[1] & ROLE)
    low = domains.label_starts[patterns.labels[root]]
    word = cursor if size == 1 else ((path[1] >> ROLE_BITS) - low) >> 6
    marks = from_rank(peek(candidates.marks, root * domains.words + word), 0)
    if size == 1:
        if not end & ~marks:
            return DONE
        bit = trailing_zeros(end & ~marks)
        vertex, rest = low + 64 * word + bit, end & ~marks & ~(1 << bit)
        task[2], flags = rest, 0 if rest else DONE
    else:
        if (marks >> (((path[1] >> ROLE_BITS) - low) & 63)) & 1:
            return DONE
        for place in range(1, size):
            other, vertex = path[place] & ROLE, path[place] >> ROLE_BITS
            images[other], placed, sieve = vertex, placed | (1 << other), sieve | (1 << (vertex & 63))
            frontier |= patterns.outs[first + other] | patterns.ins[first + other]
        partial = _Partial(pattern, images, placed, 0, sieve)
        count, cursor, _ = _scan(candidates, partial, role, (head >> ROLE_BITS) & ROLE, cursor, end, 1)
        if not count:
            return DONE
        vertex = candidates.target.graph.neighbours[cursor]
        task[1], flags = cursor + 1, 0 if cursor + 1 < end else DONE
    path[size], images[role], placed = (vertex << ROLE_BITS) | role, vertex, placed | (1 << role)
    if size == patterns.sizes[pattern]:
        _mark(candidates, path, thread_rank(), subwarp_size())
        return DONE | FOUND | (size + 1)
    partial = _Partial(pattern, images, placed, head >> (2 * ROLE_BITS), sieve | (1 << (vertex & 63)))
    frontier = (frontier | patterns.outs[first + role] | patterns.ins[first + role]) & ~placed
    return flags | DESCEND | (size + 1) if _choose(candidates, partial, frontier, child) else flags


EXISTENCE = Application(_start, _expand)
