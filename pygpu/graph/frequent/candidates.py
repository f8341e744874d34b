"""Candidate generation: extend frequent patterns by one edge, and prune the candidates by their parents.

A pattern's parents are the connected patterns that lack one of its edges. All must be frequent (the Apriori property),
and its domains lie within theirs.
"""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import IN, OUT
from pygpu.graph.frequent.tables import (
    Domains,
    PatternTable,
    domain_of,
    equals_stored,
    graph_of,
    new_patterns,
    number_canonically,
    select_patterns,
    store_canonically,
)
from pygpu.graph.matching.data_graph import PreparedGraph
from pygpu.graph.matching.symmetry import MOST_VERTICES, SmallGraph
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, int32, trailing_zeros, uint32
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_NO_PATTERN = -1


class FrequentEdges(NamedTuple):
    """The kinds of edge that occur at least `support` times, which are all that a frequent pattern can have.

    Those at a vertex with label l are ends[starts[l] : starts[l + 1]], ascending: (the other end's label << 2) | ways.
    """

    directed: bool
    starts: Int64s
    ends: Int64s


class Parents(NamedTuple):
    """Frequent patterns, with their exact domains."""

    patterns: PatternTable
    domains: Domains
    total: int
    keys: Int64s  # the patterns' keys, ascending
    by_key: Int64s  # the pattern that has each of those
    is_whole: bool  # whether these are all of the level; if not, other shards have the rest


def frequent_edges(backend: Backend, prepared: PreparedGraph, support: int) -> FrequentEdges:
    graph, directed, count = prepared.data.graph, prepared.data.directed, len(prepared.label_starts) - 1
    labels, ways = backend.to_host(graph.labels).astype(np.int64), backend.to_host(graph.ways)
    pairs = (labels.repeat(prepared.degrees) * count + labels[backend.to_host(graph.neighbours)]) << 2
    kinds = np.concatenate([pairs[(ways & way) == way] | way for way in ((OUT, IN) if directed else (OUT | IN,))])
    kinds, edges = np.unique(kinds, return_counts=True)
    near, ends = np.divmod(kinds[edges >= support], count << 2)
    return FrequentEdges(
        directed, backend.to_device(np.searchsorted(near, np.arange(count + 1))), backend.to_device(ends)
    )


@portable
def _free_ends(patterns: PatternTable, pattern: int, vertex: int, directed: bool) -> int:
    """Return a mask of the vertices to which this one could gain an edge. An undirected edge is its lower end's."""
    others = ((1 << patterns.sizes[pattern]) - 1) & ~(1 << vertex if directed else (2 << vertex) - 1)
    return others & ~patterns.outs[pattern * patterns.width + vertex]


@kernel()
def count_extensions(row: int, patterns: PatternTable, allowed: FrequentEdges, counts: Int64s) -> None:
    """Count the ways to add an edge at one vertex: to another of the pattern's vertices, or to a new leaf.

    Only the first vertex of each orbit is extended.
    """
    pattern, vertex, label = row // patterns.width, row % patterns.width, patterns.labels[row]
    leaves = (allowed.starts[label + 1] - allowed.starts[label]) * (patterns.sizes[pattern] < MOST_VERTICES)
    extensions = count_ones(_free_ends(patterns, pattern, vertex, allowed.directed)) + leaves
    counts[row] = extensions * (trailing_zeros(patterns.orbits[row]) == vertex)


@portable
def _copy_without(whole: SmallGraph, gone: int, part: SmallGraph) -> None:
    """Copy a graph without the vertex `gone`. If that is whole.size, copy all of it."""
    before = (1 << gone) - 1
    for kept in range(whole.size - (gone < whole.size)):
        old = kept + (kept >= gone)
        outs, ins, part.labels[kept] = whole.outs[old], whole.ins[old], whole.labels[old]
        part.outs[kept], part.ins[kept] = (
            (outs & before) | ((outs >> 1) & ~before),
            (ins & before) | ((ins >> 1) & ~before),
        )


@portable
def _toggle_edge(small: SmallGraph, vertex: int, other: int, ways: int) -> None:
    small.outs[vertex] ^= (ways & OUT) << other
    small.ins[other] ^= (ways & OUT) << vertex
    small.ins[vertex] ^= (ways >> 1) << other
    small.outs[other] ^= (ways >> 1) << vertex


@kernel(grain=256, width=64)
def _extend(
    item: int, first: int, starts: Int64s, rows: int, parents: PatternTable, allowed: FrequentEdges, grown: PatternTable
) -> None:
    """Make extension number first + item, and store it in canonical form.

    A row's extensions are its free ends in order, and then its leaves. One whose new edge is not of a frequent kind
    gets the key _NO_PATTERN.
    """
    row = upper_bound(starts, 0, rows, first + item) - 1
    parent, vertex, choice = row // parents.width, row % parents.width, first + item - starts[row]
    ends, size, ways = _free_ends(parents, parent, vertex, allowed.directed), parents.sizes[parent], OUT | IN
    labels, outs, ins = stack(int32(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES), stack(uint32(0), MOST_VERTICES)
    small = SmallGraph(size + (choice >= count_ones(ends)), labels, outs, ins)
    _copy_without(graph_of(parents, parent), size, small)
    low, high = allowed.starts[small.labels[vertex]], allowed.starts[small.labels[vertex] + 1]
    if small.size > size:
        other, kind = size, allowed.ends[low + choice - count_ones(ends)]
        small.labels[other], small.outs[other], small.ins[other] = kind >> 2, 0, 0
    else:
        for _ in range(choice):
            ends &= ends - 1
        other = trailing_zeros(ends)
        kind = (small.labels[other] << 2) | (OUT if allowed.directed else ways)
        if upper_bound(allowed.ends, low, high, kind) == upper_bound(allowed.ends, low, high, kind - 1):
            grown.keys[item] = _NO_PATTERN
            return
    _toggle_edge(small, vertex, other, kind & ways)
    store_canonically(small, grown, item)


@kernel()
def _mark_first_copies(item: int, patterns: PatternTable, by_key: Int64s, is_first: Bytes) -> None:
    """Flag a pattern unless it also comes earlier in `by_key`. Patterns with equal keys are compared in full."""
    own, before, width = by_key[item], item - 1, patterns.width
    is_first[item] = patterns.keys[own] != _NO_PATTERN
    while is_first[item] and before >= 0 and patterns.keys[by_key[before]] == patterns.keys[own]:
        differences = 0
        for vertex in range(width):
            one, other = own * width + vertex, by_key[before] * width + vertex
            differences |= (patterns.outs[one] ^ patterns.outs[other]) | (patterns.labels[one] ^ patterns.labels[other])
        is_first[item], before = differences != 0, before - 1


def extend_patterns(
    backend: Backend, parents: PatternTable, allowed: FrequentEdges, starts: Int64s, extensions: range
) -> PatternTable:
    """Return the distinct patterns that these extensions make. `starts` is the prefix sum of `count_extensions`."""
    grown = new_patterns(backend, len(extensions), min(parents.width + 1, MOST_VERTICES))
    _extend(backend, len(extensions), extensions.start, starts, len(starts), parents, allowed, grown)
    by_key, is_first = backend.order(grown.keys), backend.empty(len(extensions), np.uint8)
    _mark_first_copies(backend, len(extensions), grown, by_key, is_first)
    return select_patterns(grown, by_key[backend.where(is_first)])


@portable
def _is_connected(small: SmallGraph) -> bool:
    seen, rest = 1, 1
    while rest:
        vertex = trailing_zeros(rest)
        new = (small.outs[vertex] | small.ins[vertex]) & ~seen
        seen, rest = seen | new, (rest & (rest - 1)) | new
    return seen == (1 << small.size) - 1


@portable
def _find_parent(small: SmallGraph, parents: Parents, places: Bytes) -> int:
    """Return a graph's number among the parents, or -1, and fill `places` with its vertices' numbers there."""
    if small.size == 1:
        places[0] = 0
        return small.labels[0]
    key = number_canonically(small, places, stack(uint32(0), MOST_VERTICES))
    index = upper_bound(parents.keys, 0, parents.total, key) - 1
    while index >= 0 and parents.keys[index] == key:
        if equals_stored(small, places, parents.patterns, parents.by_key[index]):
            return parents.by_key[index]
        index -= 1
    return -1


@portable
def smallest_domain(patterns: PatternTable, domains: Domains, pattern: int) -> int:
    """Return the size of a pattern's smallest domain: its MNI support if the domains are exact, or else a bound."""
    least = domains.words * 64
    for vertex in range(patterns.sizes[pattern]):
        first, count = domain_of(patterns, domains, pattern, vertex), 0
        for word in range(first, first + domains.words):
            count += count_ones(domains.bits[word])
        least = min(least, count)
    return least


@kernel(grain=64, width=64)
def inherit_domains(
    child: int,
    children: PatternTable,
    domains: Domains,
    parents: Parents,
    low: int,
    high: int,
    directed: bool,
    bounds: Int64s,
) -> None:
    """Set a candidate's domains to the intersection of its parents', and bounds[child] to the smallest's size.

    The bound is 0 if a parent is known not to be frequent. It is 0 too unless the candidate's first parent is one from
    `low` up to `high`, so that only one batch of one shard keeps the candidate.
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
            small = SmallGraph(size - is_leaf, room[0], room[1], room[2])
            _copy_without(graph_of(children, child), gone, small)
            if not is_leaf:
                _toggle_edge(small, vertex, other, OUT if directed else OUT | IN)
            if not _is_connected(small):
                continue
            parent = _find_parent(small, parents, places)
            if (is_first and not low <= parent < high) or (parent < 0 and parents.is_whole):
                return
            is_first = False
            for kept in range(small.size * (parent >= 0)):
                own = domain_of(children, domains, child, kept + (kept >= gone))
                theirs = domain_of(parents.patterns, parents.domains, parent, places[kept])
                for word in range(domains.words):
                    domains.bits[own + word] &= parents.domains.bits[theirs + word]
    bounds[child] = smallest_domain(children, domains, child)
