"""Turn patterns into tables of steps, so that one kernel serves them all."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import Engine
from pygpu.graph.matching.patterns import Pattern, bits_of
from pygpu.graph.matching.symmetry import stabiliser_orbits
from pygpu.graph.matching.targets import Prepared, Target, signature_bit
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, UInt32s, element_type, fields

MOST_COUNTERS = 1 << 22


class Steps(NamedTuple):
    """A row for each vertex of each pattern, in the order of the search. A mask has a bit for each of its steps."""

    low: Int32s  # the range of vertices with its label
    high: Int32s
    degree: Int32s  # what a candidate needs; both are 0 where its edges to earlier steps show as much
    signature: Int64s
    outs: UInt32s
    ins: UInt32s
    rivals: UInt32s  # earlier steps that a candidate could repeat
    above: UInt32s  # earlier steps whose vertices it must exceed, which breaks symmetry
    below: UInt32s
    followers: UInt32s  # later steps that must exceed it, and need room
    left: Int32s  # this step and those after it
    counter: Int32s  # from 0 if what is left is counted without a visit; for several steps, the first of a histogram


class Plans(NamedTuple):
    target: Target
    steps: Steps
    induced: bool
    patterns: int
    firsts: Int64s  # each pattern's first step
    root_starts: Int64s


@dataclass(frozen=True)
class Counting:
    """Counter first + m tells how often the last `twins` steps had m candidates. With one, `first` is their sum."""

    first: int
    size: int
    twins: int
    automorphisms: int

    def distinct(self, counts: Sequence[int]) -> int:
        own = counts[self.first : self.first + self.size]
        return (
            own[0] if self.twins == 1 else sum(times * math.comb(m, self.twins) for m, times in enumerate(own) if times)
        )


def _ranges(prepared: Prepared, pattern: Pattern) -> list[tuple[int, int]]:
    if pattern.labels is None:
        return [(0, len(prepared.degrees))] * len(pattern)
    if not prepared.labels.keys() >= set(pattern.labels):
        return [(0, 0)] * len(pattern)
    numbers = np.array([prepared.labels[label] for label in pattern.labels])
    return list(zip(prepared.label_starts[numbers].tolist(), prepared.label_starts[numbers + 1].tolist(), strict=True))


def tell_of_missing_labels(prepared: Prepared, patterns: Sequence[Pattern]) -> None:
    if missing := sorted({label for pattern in patterns for label in pattern.labels or ()} - set(prepared.labels)):
        shown = ", ".join(map(repr, missing[:5])) + ", ..." * (len(missing) > 5)
        warn("no vertex of the network has the label %s, so a pattern with it has no match", shown)


def quick_order(prepared: Prepared, pattern: Pattern, root: int | None = None) -> list[int]:
    """Go on with the vertex that is most tied to those before. Leaves come last, and the most twins last of all."""
    joined, sizes = pattern.joined, [high - low for low, high in _ranges(prepared, pattern)]
    kinds = list(zip(pattern.outs, pattern.ins, pattern.labels or sizes, strict=True))
    twins, degrees = Counter(kinds), [row.bit_count() for row in joined]
    rarity = [size / (degree + 0.5) for size, degree in zip(sizes, degrees, strict=True)]
    order = [min(range(len(pattern)), key=lambda v: (degrees[v] < 2, rarity[v])) if root is None else root]
    inner = [vertex for vertex in range(len(pattern)) if vertex != order[0]]
    ties, since = [0] * len(pattern), [len(pattern)] * len(pattern)

    def rank(v: int) -> tuple[object, ...]:
        if degrees[v] < 2:
            return 1 if ties[v] else 2 + (not degrees[v]), twins[kinds[v]], kinds[v]
        return 0, -ties[v], rarity[v], since[v]

    while inner:
        for vertex in bits_of(joined[order[-1]]):
            ties[vertex], since[vertex] = ties[vertex] + 1, min(since[vertex], len(order))
        order.append(min(inner, key=rank))
        inner.remove(order[-1])
    return order


def listing_order(pattern: Pattern) -> list[int]:
    """Keep to the pattern's own order, but reach each vertex along edges, by a shortest way."""
    joined, order = pattern.joined, list[int]()
    while len(order) < len(pattern):
        placed = sum(1 << vertex for vertex in order)
        seen = ring = goal = ~placed & (placed + 1)
        while ring and not any(joined[vertex] & placed for vertex in bits_of(ring)):
            ring = sum({1 << other for vertex in bits_of(ring) for other in bits_of(joined[vertex] & ~seen)})
            seen |= ring
        order.append(next((vertex for vertex in bits_of(ring) if joined[vertex] & placed), goal.bit_length() - 1))
    return order


def stabiliser_chains(backend: Backend, patterns: Sequence[Pattern]) -> list[list[int]]:
    """Give each vertex its orbit under the automorphisms that fix those before it.

    Of the maps onto one subgraph, only the first in the pattern's order has each vertex below the rest of its orbit.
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


def _signature(prepared: Prepared, labels: Sequence[str], neighbours: int) -> int:
    counts = Counter(prepared.labels.get(labels[vertex], 0) for vertex in bits_of(neighbours))
    return sum({signature_bit(label, repeat) for label, count in counts.items() for repeat in range(count)})


class Planner:
    """Gathers patterns whose vertices are in the order of the search."""

    def __init__(self, engine: Engine, prepared: Prepared, induced: bool) -> None:
        self.engine, self.prepared, self.induced = engine, prepared, induced
        self.most_neighbours = int(prepared.degrees.max(initial=0))
        self.rows: list[list[int]] = []
        self.firsts: list[int] = []
        self.root_starts = [0]
        self.counters = 0

    def add(self, pattern: Pattern, greater: Sequence[int]) -> None:
        """greater[v] has a bit for the vertices whose images must exceed that of v. Its own bit is ignored."""
        ranges, smaller = _ranges(self.prepared, pattern), [0] * len(pattern)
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
            needs = (
                joined.bit_count() * bool(later),
                _signature(self.prepared, labels, joined) if labels and later else 0,
            )
            followers = 0 if below else greater[step] & ~(2 * earlier + 1)
            masks = pattern.outs[step], pattern.ins[step], alike & ~(joined | above | below), above, below, followers
            self.rows.append([*ranges[step], *needs, *masks, len(pattern) - step, -1])

    def add_counted(self, pattern: Pattern, orbits: Sequence[int]) -> Counting:
        """Count the last step without a visit, and with it any twins just before, whose choices are combinations."""
        self.add(pattern, orbits)
        kinds = list(zip(pattern.outs, pattern.ins, pattern.labels or pattern.outs, strict=True))
        size, twins = 1 + (self.most_neighbours if pattern.joined[-1] else len(self.prepared.degrees)), 1
        if not self.induced and (self.counters + size <= MOST_COUNTERS or not self.counters):
            while twins + 1 < len(pattern) and kinds[-twins - 1] == kinds[-1]:
                twins += 1
        counting = Counting(self.counters, size if twins > 1 else 1, twins, math.prod(map(int.bit_count, orbits)))
        self.rows[-twins][-3:] = 0, twins, self.counters
        self.counters += counting.size
        return counting

    def plans(self) -> Plans:
        upload, columns = self.engine.backend.to_device, np.array(self.rows, np.int64).T
        kinds = map(element_type, fields(Steps).values())
        steps = Steps(
            *(upload(np.ascontiguousarray(column, kind)) for column, kind in zip(columns, kinds, strict=True))
        )
        firsts, root_starts = (upload(np.array(values, np.int64)) for values in (self.firsts, self.root_starts))
        return Plans(self.prepared.target, steps, self.induced, len(self.firsts), firsts, root_starts)
