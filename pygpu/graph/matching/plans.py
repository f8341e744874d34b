"""Matching plans: each pattern becomes a table with a step for each of its vertices, so one kernel serves them all.

Symmetry breaking follows Grochow and Kellis (2007). Constraints on the order of the images let only one of the maps
onto each subgraph through. A count of all maps is then that count times the pattern's automorphisms.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import Engine
from pygpu.graph.matching.data_graph import DataGraph, PreparedGraph, signature_bit
from pygpu.graph.matching.patterns import QueryGraph, bits_of
from pygpu.graph.matching.symmetry import stabiliser_orbits
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, UInt32s, element_type, fields

MOST_COUNTERS = 1 << 22


class PlanSteps(NamedTuple):
    """A row for each vertex of each pattern, in matching order. Bit i of a mask stands for its pattern's step i."""

    low: Int32s  # the range of the data graph's vertices that have its label
    high: Int32s
    degree: Int32s  # a candidate's least degree and its signature's bits; 0 if it has no edge to a later step
    signature: Int64s
    outs: UInt32s  # the steps that it has an edge to
    ins: UInt32s  # and from
    may_equal: UInt32s  # earlier steps whose images a candidate might repeat, as no other test rules that out
    above: UInt32s  # earlier steps whose images it must exceed, to break symmetry
    below: UInt32s  # and those that must exceed it
    followers: UInt32s  # later steps whose images must exceed it, so that it must leave candidates for them
    left: Int32s  # the number of steps from this one to the last
    counter: Int32s  # -1, unless the steps that are left are only counted: then the first of their counters


class MatchPlans(NamedTuple):
    data: DataGraph
    steps: PlanSteps
    induced: bool
    patterns: int
    firsts: Int64s  # each pattern's first step
    root_starts: Int64s  # each pattern's first root; a root is one candidate for its first step


@dataclass(frozen=True)
class PatternCounters:
    """The engine's counters for one pattern, whose last `twins` steps have the same candidates.

    Counter first + m tells how often those steps had m candidates. For a single step, counter `first` has their sum.
    """

    first: int
    size: int
    twins: int
    automorphisms: int

    def distinct(self, counts: Sequence[int]) -> int:
        """Return the number of subgraphs that match."""
        own = counts[self.first : self.first + self.size]
        if self.twins == 1:
            return own[0]
        return sum(times * math.comb(m, self.twins) for m, times in enumerate(own) if times)


def _label_ranges(prepared: PreparedGraph, pattern: QueryGraph) -> list[tuple[int, int]]:
    """Return for each of the pattern's vertices the range of the data graph's vertices that have its label."""
    if pattern.labels is None:
        return [(0, len(prepared.degrees))] * len(pattern)
    if not prepared.labels.keys() >= set(pattern.labels):
        return [(0, 0)] * len(pattern)
    numbers = np.array([prepared.labels[label] for label in pattern.labels])
    return list(zip(prepared.label_starts[numbers].tolist(), prepared.label_starts[numbers + 1].tolist(), strict=True))


def warn_of_missing_labels(prepared: PreparedGraph, patterns: Sequence[QueryGraph]) -> None:
    if missing := sorted({label for pattern in patterns for label in pattern.labels or ()} - set(prepared.labels)):
        shown = ", ".join(map(repr, missing[:5])) + ", ..." * (len(missing) > 5)
        warn("no vertex of the network has the label %s, so a pattern with it has no match", shown)


def matching_order(prepared: PreparedGraph, pattern: QueryGraph, root: int | None = None) -> list[int]:
    """Choose the order that makes a search quickest, greedily.

    It starts at `root`, or else at the vertex with the fewest candidates for its degree. Next is always the one with
    the most edges to those before it. Leaves come last, and the largest set of twins last of all.
    """
    joined, sizes = pattern.joined, [high - low for low, high in _label_ranges(prepared, pattern)]
    kinds = list(zip(pattern.outs, pattern.ins, pattern.labels or sizes, strict=True))
    twins, degrees = Counter(kinds), [row.bit_count() for row in joined]
    rarity = [size / (degree + 0.5) for size, degree in zip(sizes, degrees, strict=True)]
    order = [min(range(len(pattern)), key=lambda v: (degrees[v] < 2, rarity[v])) if root is None else root]
    remaining = [vertex for vertex in range(len(pattern)) if vertex != order[0]]
    links, since = [0] * len(pattern), [len(pattern)] * len(pattern)

    def rank(v: int) -> tuple[object, ...]:
        if degrees[v] < 2:
            return 1 if links[v] else 2 + (not degrees[v]), twins[kinds[v]], kinds[v]
        return 0, -links[v], rarity[v], since[v]

    while remaining:
        for vertex in bits_of(joined[order[-1]]):
            links[vertex], since[vertex] = links[vertex] + 1, min(since[vertex], len(order))
        order.append(min(remaining, key=rank))
        remaining.remove(order[-1])
    return order


def listing_order(pattern: QueryGraph) -> list[int]:
    """Choose the order that finds the listing's first matches first, as nearly as can be.

    It keeps to the pattern's own order, but reaches each vertex along edges, by a shortest path.
    """
    joined, order = pattern.joined, list[int]()
    while len(order) < len(pattern):
        placed = sum(1 << vertex for vertex in order)
        seen = ring = goal = ~placed & (placed + 1)
        while ring and not any(joined[vertex] & placed for vertex in bits_of(ring)):
            ring = sum({1 << other for vertex in bits_of(ring) for other in bits_of(joined[vertex] & ~seen)})
            seen |= ring
        order.append(next((vertex for vertex in bits_of(ring) if joined[vertex] & placed), goal.bit_length() - 1))
    return order


def stabiliser_chains(backend: Backend, patterns: Sequence[QueryGraph]) -> list[list[int]]:
    """Return for each vertex of each pattern its orbit under the automorphisms that fix the vertices before it.

    Of the maps onto one subgraph, only the lexicographically first puts each vertex's image below those of the rest of
    its orbit. These are the symmetry-breaking constraints.
    """
    sizes = np.array(list(map(len, patterns)), np.int32)
    firsts = np.cumsum(sizes, dtype=np.int32) - sizes
    labels = [p.labels.index(p.labels[v]) if p.labels else 0 for p in patterns for v in range(len(p))]
    outs, ins = (np.array([row for p in patterns for row in getattr(p, way)], np.uint32) for way in ("outs", "ins"))
    arrays = firsts.repeat(sizes), sizes.repeat(sizes), np.array(labels, np.int32), outs, ins
    orbits = backend.empty(len(labels), np.uint32)
    stabiliser_orbits(backend, len(labels), *map(backend.to_device, arrays), orbits)  # type: ignore[call-arg]
    flat = backend.to_host(orbits).tolist()
    return [flat[first : first + size] for first, size in zip(firsts.tolist(), sizes.tolist(), strict=True)]


def _signature(prepared: PreparedGraph, labels: Sequence[str], neighbours: int) -> int:
    counts = Counter(prepared.labels.get(labels[vertex], 0) for vertex in bits_of(neighbours))
    return sum({signature_bit(label, repeat) for label, count in counts.items() for repeat in range(count)})


class PlanBuilder:
    """Collects the steps of patterns whose vertices are already in matching order."""

    def __init__(self, engine: Engine, prepared: PreparedGraph, induced: bool) -> None:
        self.engine, self.prepared, self.induced = engine, prepared, induced
        self.most_neighbours = int(prepared.degrees.max(initial=0))
        self.rows: list[list[int]] = []
        self.firsts: list[int] = []
        self.root_starts = [0]
        self.counters = 0

    def add(self, pattern: QueryGraph, greater: Sequence[int]) -> None:
        """greater[v] is a mask of the vertices whose images must exceed that of v. Its own bit is ignored."""
        ranges, smaller = _label_ranges(self.prepared, pattern), [0] * len(pattern)
        for vertex, others in enumerate(greater):
            for other in bits_of(others):
                smaller[other] |= 1 << vertex
        self.firsts.append(len(self.rows))
        self.root_starts.append(self.root_starts[-1] + ranges[0][1] - ranges[0][0])
        labels = pattern.labels if self.engine.techniques.signatures else None
        for step, joined in enumerate(pattern.joined):
            earlier, later = (1 << step) - 1, joined >> step
            above, below = smaller[step] & earlier, greater[step] & earlier
            alike = sum(1 << other for other in range(step) if ranges[other] == ranges[step])
            degree = joined.bit_count() * bool(later)
            signature = _signature(self.prepared, labels, joined) if labels and later else 0
            followers = 0 if below else greater[step] & ~(2 * earlier + 1)
            masks = pattern.outs[step], pattern.ins[step], alike & ~(joined | above | below), above, below, followers
            self.rows.append([*ranges[step], degree, signature, *masks, len(pattern) - step, -1])

    def add_counted(self, pattern: QueryGraph, orbits: Sequence[int]) -> PatternCounters:
        """Add a pattern whose matches are only counted.

        The last step's candidates are counted without descending to each. So are those of any twins just before it,
        whose matches are a binomial coefficient of that count.
        """
        self.add(pattern, orbits)
        kinds = list(zip(pattern.outs, pattern.ins, pattern.labels or pattern.outs, strict=True))
        size, twins = 1 + (self.most_neighbours if pattern.joined[-1] else len(self.prepared.degrees)), 1
        if not self.induced and (self.counters + size <= MOST_COUNTERS or not self.counters):
            while twins + 1 < len(pattern) and kinds[-twins - 1] == kinds[-1]:
                twins += 1
        automorphisms = math.prod(map(int.bit_count, orbits))
        counters = PatternCounters(self.counters, size if twins > 1 else 1, twins, automorphisms)
        self.rows[-twins][-3:] = 0, twins, self.counters
        self.counters += counters.size
        return counters

    def plans(self) -> MatchPlans:
        upload, columns = self.engine.backend.to_device, np.array(self.rows, np.int64).T
        kinds = map(element_type, fields(PlanSteps).values())
        steps = PlanSteps(
            *(upload(np.ascontiguousarray(column, kind)) for column, kind in zip(columns, kinds, strict=True))
        )
        firsts, root_starts = (upload(np.array(values, np.int64)) for values in (self.firsts, self.root_starts))
        return MatchPlans(self.prepared.data, steps, self.induced, len(self.firsts), firsts, root_starts)
