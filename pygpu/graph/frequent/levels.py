"""Level-wise mining: a level holds all the frequent patterns with one more edge than the level before."""

import logging
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from pygpu.errors import counted
from pygpu.graph.engine import Engine, TaskShape
from pygpu.graph.frequent.application import EXISTENCE, WORDS, SupportSearch, find_twins, mark_found
from pygpu.graph.frequent.candidates import (
    Parents,
    count_extensions,
    extend_patterns,
    frequent_edges,
    inherit_domains,
    smallest_domain,
)
from pygpu.graph.frequent.tables import Domains, PatternTable, concatenate_patterns, new_patterns, select_patterns
from pygpu.graph.matching.data_graph import PreparedGraph
from pygpu.graph.matching.symmetry import MOST_VERTICES
from pygpu.run_log import warn
from pygpu.runtime.kernels import Int64s, kernel

logger = logging.getLogger(__name__)
SHARED_PATTERNS = 256  # for each shard: until a level has so many, every shard mines all of it
_FEWEST_EXTENSIONS = 256  # in a batch


class FrequentLevel(NamedTuple):
    edges: int
    patterns: PatternTable
    supports: Int64s


class _PatternBatch(NamedTuple):
    patterns: PatternTable
    bits: Int64s  # of their domains
    supports: Int64s


@kernel(grain=1024)
def _measure_support(pattern: int, patterns: PatternTable, domains: Domains, supports: Int64s) -> None:
    supports[pattern] = smallest_domain(patterns, domains, pattern)


class LevelMiner:
    def __init__(self, engine: Engine, prepared: PreparedGraph, support: int, cards: int) -> None:
        self.engine, self.backend, self.data, self.support = engine, engine.backend, prepared.data, support
        self.allowed, self.cards = frequent_edges(self.backend, prepared, support), cards
        self.words = int(np.diff(prepared.label_starts).max()) // 64 + 1
        self.label_starts = self.backend.to_device(prepared.label_starts)

    def levels(self, max_edges: int | None) -> Iterator[FrequentLevel]:
        """Yield this shard's frequent patterns, a level at a time.

        All shards mine the small, early levels. One level is then split among them by key, and from there on a pattern
        belongs to the shard that has its first parent.
        """
        backend, labels, shards = self.backend, len(self.label_starts) - 1, self.engine.shard[1]
        singles = new_patterns(backend, labels, 1)
        singles.sizes[:], singles.orbits[:] = 1, 1
        singles.keys[:] = singles.labels[:] = backend.xp.arange(labels)
        level, is_whole = _PatternBatch(singles, backend.xp.full(labels * self.words, -1, np.int64), singles.keys), True
        for edges in count(1):
            by_key, is_last = backend.order(level.patterns.keys), edges == max_edges
            keys = level.patterns.keys[by_key]
            parents = Parents(level.patterns, self._domains(level.bits), len(keys), keys, by_key, is_whole)
            splitting = is_whole and shards > 1 and (is_last or len(keys) >= SHARED_PATTERNS * shards)
            # No level will need the last one's domains.
            batches = [b._replace(bits=b.bits[:0].copy()) if is_last else b for b in self._batches(parents, splitting)]
            if not sum(len(batch.supports) for batch in batches):
                return
            patterns, bits, supports = zip(*batches, strict=True)
            level = _PatternBatch(
                concatenate_patterns(backend, patterns), *map(backend.xp.concatenate, (bits, supports))
            )
            del batches, patterns, bits, parents
            is_whole &= not splitting
            own = self._in_shard(level.patterns) if is_whole else backend.xp.arange(len(level.supports))
            logger.info("frequent patterns of %s: %s", counted(edges, "edge"), f"{len(own):,}")
            yield FrequentLevel(edges, select_patterns(level.patterns, own), level.supports[own])
            if is_last:
                return
            if edges == MOST_VERTICES - 1 and int(level.patterns.sizes.max()) == MOST_VERTICES:
                warn("some frequent patterns have %s vertices, and none with more is sought", MOST_VERTICES)

    def _domains(self, bits: Int64s) -> Domains:
        return Domains(self.label_starts, self.words, bits)

    def _in_shard(self, patterns: PatternTable) -> Int64s:
        return self.backend.where(patterns.keys % self.engine.shard[1] == self.engine.shard[0] - 1)

    def _frequent(self, batch: _PatternBatch) -> _PatternBatch:
        kept = self.backend.where(batch.supports >= self.support)
        bits = batch.bits.reshape(-1, batch.patterns.width * self.words)[kept].ravel()
        return _PatternBatch(select_patterns(batch.patterns, kept), bits, batch.supports[kept])

    def _batches(self, parents: Parents, splitting: bool) -> Iterator[_PatternBatch]:
        """Yield the parents' frequent children. A batch has as many parents as memory allows, which is usually all."""
        backend, width = self.backend, parents.patterns.width
        counts = backend.empty(parents.total * width, np.int64)
        count_extensions(backend, len(counts), parents.patterns, self.allowed, counts)
        starts, _ = backend.offsets(counts)
        firsts = backend.to_host(starts[::width].copy())
        most = max(_FEWEST_EXTENSIONS, self.engine.memory // ((width + 1) * (16 + 8 * self.words)))
        splits = np.unique(np.append(np.searchsorted(firsts, np.arange(0, firsts[-1], most)), parents.total)).tolist()
        for low, high in pairwise(splits):
            extensions = range(firsts[low], firsts[high])
            children = extend_patterns(backend, parents.patterns, self.allowed, starts, extensions)
            children = select_patterns(children, self._in_shard(children)) if splitting else children
            total = len(children.keys)
            bits, bounds = backend.empty(len(children.labels) * self.words, np.int64), backend.empty(total, np.int64)
            inherit_domains(
                backend, total, children, self._domains(bits), parents, low, high, self.allowed.directed, bounds
            )
            yield self._with_exact_support(self._frequent(_PatternBatch(children, bits, bounds)))

    def _with_exact_support(self, batch: _PatternBatch) -> _PatternBatch:
        """Search for the candidates' exact domains, and keep those that are frequent."""
        backend, patterns, total = self.backend, batch.patterns, len(batch.supports)
        twins, marks = backend.empty(len(patterns.labels), np.uint32), backend.zeros(len(batch.bits), np.int64)
        find_twins(backend, total, patterns, twins)
        search = SupportSearch(self.data, total, patterns, twins, self._domains(batch.bits), marks)
        run = EXISTENCE, search, range(len(marks)), TaskShape(WORDS, patterns.width, patterns.width + 1)
        if self.cards == 1:
            self.engine.count(*run)
        else:  # each GPU marks its own copy, so the marks are gathered from the matches
            for found in self.engine.find(*run):
                mark_found(backend, len(found.offsets) - 1, search, found)
        _measure_support(backend, total, patterns, self._domains(marks), batch.supports)
        logger.debug("searched %s candidates; %.2f s so far", f"{total:,}", self.engine.seconds)
        return self._frequent(batch._replace(bits=marks))
