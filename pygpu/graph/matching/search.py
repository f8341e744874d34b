"""Run plans on the engine: count the matches of many patterns, or list those of one."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from pygpu.formats.networks.edges import Network
from pygpu.graph.engine import Engine, ResultRows, TaskShape
from pygpu.graph.matching.application import MATCHING, WORDS
from pygpu.graph.matching.data_graph import PreparedGraph, prepare_graph
from pygpu.graph.matching.patterns import QueryGraph
from pygpu.graph.matching.plans import (
    PlanBuilder,
    listing_order,
    matching_order,
    stabiliser_chains,
    warn_of_missing_labels,
)
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s

FEW_MATCHES = 1 << 16  # up to so many, finding them all is quicker than searching in the listing's order
SAMPLES = 1024


def count_all(
    engine: Engine, network: Network, patterns: Sequence[QueryGraph], induced: bool, distinct: bool
) -> list[int]:
    """Count each pattern's matches, all in one run of the engine. With `distinct`, count each subgraph once."""
    if not patterns:
        return []
    prepared = prepare_graph(engine, network, any(pattern.labels for pattern in patterns), by_degree=True)
    warn_of_missing_labels(prepared, patterns)
    builder, longest = PlanBuilder(engine, prepared, induced), max(map(len, patterns))
    ordered = [pattern.reordered(matching_order(prepared, pattern)) for pattern in patterns]
    counters = list(map(builder.add_counted, ordered, stabiliser_chains(engine.backend, ordered)))
    roots, shape = engine.shard_range(builder.root_starts[-1]), TaskShape(WORDS, longest, longest, builder.counters)
    counts = engine.count(MATCHING, builder.plans(), roots, shape, np.zeros(1, np.int64)).counts
    return [own.distinct(counts) * (1 if distinct else own.automorphisms) for own in counters]


class _TopBound:
    """Bounds the search for the first `wanted` matches, from a weighted sample of those seen so far."""

    def __init__(self, backend: Backend, wanted: int, size: int) -> None:
        self.backend, self.wanted, self.stride = backend, wanted, -(-wanted // SAMPLES)
        self.samples = np.empty((0, size + 1), np.int64)  # a match, and how many it stands for

    def update(self, matches: Int32s) -> Int64s | None:
        """Take more matches. Return one that at least `wanted` do not come after, or None if too few were seen."""
        order = self.backend.xp.lexsort(matches.T[::-1])[: self.wanted]
        ends = np.append(np.arange(self.stride, len(order), self.stride), len(order))
        sample = self.backend.to_host(matches[order[self.backend.to_device(ends - 1)]])
        samples = np.vstack([self.samples, np.column_stack([sample, np.diff(ends, prepend=0)])])
        samples = samples[np.lexsort(samples.T[::-1])]
        last = np.searchsorted(np.cumsum(samples[:, -1]), self.wanted)
        self.samples = samples[: last + 1]
        return samples[last, :-1] if last < len(samples) else None


@dataclass(frozen=True)
class MatchSearch:
    """The search behind a listing of one pattern's matches."""

    network: Network
    pattern: QueryGraph
    induced: bool
    distinct: bool
    ordered = True

    @property
    def job(self) -> dict[str, Any]:
        pattern = [self.pattern.labels, self.pattern.outs]
        return {"command": "match", "pattern": pattern, "induced": self.induced, "distinct": self.distinct}

    def count(self, engine: Engine) -> int:
        return count_all(engine, self.network, [self.pattern], self.induced, self.distinct)[0]

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        prepared = prepare_graph(engine, self.network, bool(self.pattern.labels), by_degree=False)
        warn_of_missing_labels(prepared, [self.pattern])
        size = len(self.pattern)
        with closing(self._first(engine, prepared, wanted)) as batches:
            for matches in batches:
                offsets = engine.backend.xp.arange(len(matches) + 1, dtype=np.int64) * size
                yield ResultRows(offsets, prepared.originals[matches.ravel()])

    def _first(self, engine: Engine, prepared: PreparedGraph, wanted: int | None) -> Generator[Int32s, None, None]:
        """Yield all matches, or at least the first `wanted`.

        The quickest order is tried first. If it gives many, start again in the listing's order, where the bound prunes
        most.
        """
        # Both orders start at one vertex, so that shards divide the matches alike whichever each of them takes.
        quick, in_order = matching_order(prepared, self.pattern, 0 if wanted else None), listing_order(self.pattern)
        with closing(self._batches(engine, prepared, quick, wanted)) as batches:
            if wanted is None or quick == in_order:
                yield from batches
                return
            held = []
            for matches in batches:
                held.append(matches)
                if sum(map(len, held)) > FEW_MATCHES:
                    break
            else:
                yield from held
                return
        yield from self._batches(engine, prepared, in_order, wanted)

    def _batches(
        self, engine: Engine, prepared: PreparedGraph, order: list[int], wanted: int | None
    ) -> Generator[Int32s, None, None]:
        """Search in this matching order, and yield matches as rows in the pattern's own order."""
        backend, size, steps = engine.backend, len(order), np.argsort(order)
        orbits = stabiliser_chains(backend, [self.pattern])[0] if self.distinct else [0] * size
        builder = PlanBuilder(engine, prepared, self.induced)
        builder.add(self.pattern.reordered(order), QueryGraph(None, orbits, orbits).reordered(order).outs)
        settings, bound = np.zeros(2 * size + 1, np.int64), wanted and _TopBound(backend, wanted, size)
        settings[1::2], columns = steps, backend.to_device(steps)
        roots, shape = engine.shard_range(builder.root_starts[-1]), TaskShape(WORDS, size, size)
        with closing(engine.find(MATCHING, builder.plans(), roots, shape, settings)) as batches:
            for found in batches:
                matches = found.vertices.reshape(-1, size)[:, columns]
                if bound and len(matches) and (last := bound.update(matches)) is not None:
                    settings[2::2], settings[0] = last, size
                yield matches
