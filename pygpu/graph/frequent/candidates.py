"""Grow frequent patterns by an edge, and bound each new one's domains by those of all its parents."""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import IN, OUT
from pygpu.graph.frequent.tables import (
    Domains,
    Patterns,
    chosen,
    domain_of,
    is_stored,
    new_patterns,
    number_canonically,
    store,
    viewed,
)
from pygpu.graph.matching.symmetry import MOST_VERTICES, Small
from pygpu.graph.matching.targets import Prepared
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, int32, trailing_zeros, uint32
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_NO_PATTERN = -1


class Twigs(NamedTuple):
    """For each label, the edges that are common enough: the other end's label, above two bits for their ways."""

    directed: bool
    starts: Int64s
    ends: Int64s


class Parents(NamedTuple):
    """Frequent patterns, with their exact domains."""

    patterns: Patterns
    domains: Domains
    total: int
    keys: Int64s  # ascending
    by_key: Int64s
    is_whole: bool  # or else another shard may have some


def common_twigs(backend: Backend, prepared: Prepared, support: int) -> Twigs:
    graph, directed, count = prepared.target.graph, prepared.target.directed, len(prepared.label_starts) - 1
    labels, ways = backend.to_host(graph.labels).astype(np.int64), backend.to_host(graph.ways)
    pairs = (labels.repeat(prepared.degrees) * count + labels[backend.to_host(graph.neighbours)]) << 2
    kinds = np.concatenate([pairs[(ways & way) == way] | way for way in ((OUT, IN) if directed else (OUT | IN,))])
    kinds, edges = np.unique(kinds, return_counts=True)
    near, ends = np.divmod(kinds[edges >= support], count << 2)
    return Twigs(directed, backend.to_device(np.searchsorted(near, np.arange(count + 1))), backend.to_device(ends))


@portable
def _free_ends(patterns: Patterns, pattern: int, vertex: int, directed: bool) -> int:
    others = ((1 << patterns.sizes[pattern]) - 1) & ~(1 << vertex if directed else (2 << vertex) - 1)
    return others & ~patterns.outs[pattern * patterns.width + vertex]


@kernel()
def count_growths(row: int, patterns: Patterns, twigs: Twigs, counts: Int64s) -> None:
    pattern, vertex, label = row // patterns.width, row % patterns.width, patterns.labels[row]
    leaves = (twigs.starts[label + 1] - twigs.starts[label]) * (patterns.sizes[pattern] < MOST_VERTICES)
    growths = count_ones(_free_ends(patterns, pattern, vertex, twigs.directed)) + leaves
    counts[row] = growths * (trailing_zeros(patterns.orbits[row]) == vertex)


@portable
def _copy(whole: Small, gone: int, part: Small) -> None:
    """Leave out the vertex `gone`, if there is one."""
    before = (1 << gone) - 1
    for kept in range(whole.size - (gone < whole.size)):
        old = kept + (kept >= gone)
        outs, ins, part.labels[kept] = whole.outs[old], whole.ins[old], whole.labels[old]
        part.outs[kept], part.ins[kept] = (
            (outs & before) | ((outs >> 1) & ~before),
            (ins & before) | ((ins >> 1) & ~before),
        )


@portable
def _flip(small: Small, vertex: int, other: int, ways: int) -> None:
    small.outs[vertex] ^= (ways & OUT) << other
    small.ins[other] ^= (ways & OUT) << vertex
    small.ins[vertex] ^= (ways >> 1) << other
    small.outs[other] ^= (ways >> 1) << vertex


@kernel(grain=256, width=64)
def _grow(item: int, first: int, starts: Int64s, rows: int, parents: Patterns, twigs: Twigs, grown: Patterns) -> None:
    row = upper_bound(starts, 0, rows, first + item) - 1
    parent, vertex, choice = row // parents.width, row % parents.width, first + item - starts[row]
    ends, size, ways = _free_ends(parents, parent, vertex, twigs.directed), parents.sizes[parent], OUT | IN
    labels, outs, ins = stack(int32(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    small = Small(size + (choice >= count_ones(ends)), labels, outs, ins)
    _copy(viewed(parents, parent), size, small)
    low, high = twigs.starts[small.labels[vertex]], twigs.starts[small.labels[vertex] + 1]
    if small.size > size:
        other, twig = size, twigs.ends[low + choice - count_ones(ends)]
        small.labels[other], small.outs[other], small.ins[other] = twig >> 2, 0, 0
    else:
        for _ in range(choice):
            ends &= ends - 1
        other = trailing_zeros(ends)
        twig = (small.labels[other] << 2) | (OUT if twigs.directed else ways)
        if upper_bound(twigs.ends, low, high, twig) == upper_bound(twigs.ends, low, high, twig - 1):
            grown.keys[item] = _NO_PATTERN
            return
    _flip(small, vertex, other, twig & ways)
    store(small, grown, item)


@kernel()
def _mark_first_copies(item: int, patterns: Patterns, by_key: Int64s, is_first: Bytes) -> None:
    own, before, width = by_key[item], item - 1, patterns.width
    is_first[item] = patterns.keys[own] != _NO_PATTERN
    while is_first[item] and before >= 0 and patterns.keys[by_key[before]] == patterns.keys[own]:
        differences = 0
        for vertex in range(width):
            one, other = own * width + vertex, by_key[before] * width + vertex
            differences |= (patterns.outs[one] ^ patterns.outs[other]) | (patterns.labels[one] ^ patterns.labels[other])
        is_first[item], before = differences != 0, before - 1


def grow(backend: Backend, parents: Patterns, twigs: Twigs, starts: Int64s, growths: range) -> Patterns:
    """Return each pattern once that these growths make. `starts` sums up those of the parents' rows."""
    grown = new_patterns(backend, len(growths), min(parents.width + 1, MOST_VERTICES))
    _grow(backend, len(growths), growths.start, starts, len(starts), parents, twigs, grown)
    by_key, is_first = backend.order(grown.keys), backend.empty(len(growths), np.uint8)
    _mark_first_copies(backend, len(growths), grown, by_key, is_first)
    return chosen(grown, by_key[backend.where(is_first)])


@portable
def _is_connected(small: Small) -> bool:
    seen, rest = 1, 1
    while rest:
        vertex = trailing_zeros(rest)
        new = (small.outs[vertex] | small.ins[vertex]) & ~seen
        seen, rest = seen | new, (rest & (rest - 1)) | new
    return seen == (1 << small.size) - 1


@portable
def _find(small: Small, parents: Parents, places: Bytes) -> int:
    if small.size == 1:
        places[0] = 0
        return small.labels[0]
    key = number_canonically(small, places, stack(uint32(0), MOST_VERTICES))
    place = upper_bound(parents.keys, 0, parents.total, key) - 1
    while place >= 0 and parents.keys[place] == key:
        if is_stored(small, places, parents.patterns, parents.by_key[place]):
            return parents.by_key[place]
        place -= 1
    return -1


@portable
def least_domain(patterns: Patterns, domains: Domains, pattern: int) -> int:
    least = domains.words * 64
    for vertex in range(patterns.sizes[pattern]):
        first, count = domain_of(patterns, domains, pattern, vertex), 0
        for word in range(first, first + domains.words):
            count += count_ones(domains.bits[word])
        least = min(least, count)
    return least


@kernel(grain=64, width=64)
def inherit(
    child: int,
    children: Patterns,
    domains: Domains,
    parents: Parents,
    low: int,
    high: int,
    directed: bool,
    bounds: Int64s,
) -> None:
    """Narrow a pattern's domains to those of its parents, which lack one edge, and set its bound on the support.

    The bound is 0 unless its first parent is one from `low` up to `high`, so that just one batch of one shard has it.
    """
    size, first, is_first = children.sizes[child], child * children.width, True
    room = stack(int32(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    places, bounds[child] = stack(np.uint8(0), MOST_VERTICES), 0
    for vertex in range(size):
        label = children.labels[first + vertex]
        count = domains.label_starts[label + 1] - domains.label_starts[label]
        for word in range(domains.words):
            rest = count - 64 * word
            domains.bits[(first + vertex) * domains.words + word] = -1 if rest > 63 else (1 << max(rest, 0)) - 1
    for vertex in range(size):
        outs, ins = children.outs[first + vertex], children.ins[first + vertex]
        is_leaf = count_ones(outs | ins) == 1 and not (directed and outs == ins)
        ends = outs | ins if is_leaf else outs if directed else outs & (-1 << vertex)
        ends *= trailing_zeros(children.orbits[first + vertex]) == vertex
        while ends:
            other, ends, gone = trailing_zeros(ends), ends & (ends - 1), vertex if is_leaf else size
            small = Small(size - is_leaf, room[0], room[1], room[2])
            _copy(viewed(children, child), gone, small)
            if not is_leaf:
                _flip(small, vertex, other, OUT if directed else OUT | IN)
            if not _is_connected(small):
                continue
            parent = _find(small, parents, places)
            if (is_first and not low <= parent < high) or (parent < 0 and parents.is_whole):
                return
            is_first = False
            for kept in range(small.size * (parent >= 0)):
                own = domain_of(children, domains, child, kept + (kept >= gone))
                theirs = domain_of(parents.patterns, parents.domains, parent, places[kept])
                for word in range(domains.words):
                    domains.bits[own + word] &= parents.domains.bits[theirs + word]
    bounds[child] = least_domain(children, domains, child)
