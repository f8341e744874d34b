"""Mine a level at a time: all the patterns with one more edge than the last level's."""

import logging
from collections.abc import Iterator
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from pygpu.errors import counted
from pygpu.graph.engine import Engine, TaskShape
from pygpu.graph.frequent.application import EXISTENCE, WORDS, Candidates, find_twins, mark_found
from pygpu.graph.frequent.candidates import Parents, common_twigs, count_growths, grow, inherit, least_domain
from pygpu.graph.frequent.tables import Domains, Patterns, chosen, concatenated, new_patterns
from pygpu.graph.matching.symmetry import MOST_VERTICES
from pygpu.graph.matching.targets import Prepared
from pygpu.run_log import warn
from pygpu.runtime.kernels import Int64s, kernel

logger = logging.getLogger(__name__)
SHARED_PATTERNS = 256  # for each shard: until a level has so many, every shard mines all of it
_FEWEST_GROWTHS = 256  # in a batch


class Level(NamedTuple):
    edges: int
    patterns: Patterns
    supports: Int64s


class _Batch(NamedTuple):
    patterns: Patterns
    bits: Int64s
    supports: Int64s


@kernel(grain=1024)
def _measure(pattern: int, patterns: Patterns, domains: Domains, supports: Int64s) -> None:
    supports[pattern] = least_domain(patterns, domains, pattern)


class Miner:
    def __init__(self, engine: Engine, prepared: Prepared, support: int, cards: int) -> None:
        self.engine, self.backend, self.target, self.support = engine, engine.backend, prepared.target, support
        self.twigs, self.cards = common_twigs(self.backend, prepared, support), cards
        self.words = int(np.diff(prepared.label_starts).max()) // 64 + 1
        self.label_starts = self.backend.to_device(prepared.label_starts)

    def levels(self, max_edges: int | None) -> Iterator[Level]:
        """Yield this shard's frequent patterns. Once shards part, a pattern goes where its first parent went."""
        backend, labels, shards = self.backend, len(self.label_starts) - 1, self.engine.shard[1]
        singles = new_patterns(backend, labels, 1)
        singles.sizes[:], singles.orbits[:] = 1, 1
        singles.keys[:] = singles.labels[:] = backend.xp.arange(labels)
        level, is_whole = _Batch(singles, backend.xp.full(labels * self.words, -1, np.int64), singles.keys), True
        for edges in count(1):
            by_key, is_last = backend.order(level.patterns.keys), edges == max_edges
            keys = level.patterns.keys[by_key]
            parents = Parents(level.patterns, self._domains(level.bits), len(keys), keys, by_key, is_whole)
            parting = is_whole and shards > 1 and (is_last or len(keys) >= SHARED_PATTERNS * shards)
            # No level will need the last one's domains.
            batches = [b._replace(bits=b.bits[:0].copy()) if is_last else b for b in self._batches(parents, parting)]
            if not sum(len(batch.supports) for batch in batches):
                return
            patterns, bits, supports = zip(*batches, strict=True)
            level = _Batch(concatenated(backend, patterns), *map(backend.xp.concatenate, (bits, supports)))
            del batches, patterns, bits, parents
            is_whole &= not parting
            own = self._own(level.patterns) if is_whole else backend.xp.arange(len(level.supports))
            logger.info("frequent patterns of %s: %s", counted(edges, "edge"), f"{len(own):,}")
            yield Level(edges, chosen(level.patterns, own), level.supports[own])
            if is_last:
                return
            if edges == MOST_VERTICES - 1 and int(level.patterns.sizes.max()) == MOST_VERTICES:
                warn("some frequent patterns have %s vertices, and none with more is sought", MOST_VERTICES)

    def _domains(self, bits: Int64s) -> Domains:
        return Domains(self.label_starts, self.words, bits)

    def _own(self, patterns: Patterns) -> Int64s:
        return self.backend.where(patterns.keys % self.engine.shard[1] == self.engine.shard[0] - 1)

    def _frequent(self, batch: _Batch) -> _Batch:
        kept = self.backend.where(batch.supports >= self.support)
        bits = batch.bits.reshape(-1, batch.patterns.width * self.words)[kept].ravel()
        return _Batch(chosen(batch.patterns, kept), bits, batch.supports[kept])

    def _batches(self, parents: Parents, parting: bool) -> Iterator[_Batch]:
        """Take as many parents at once as the memory allows, which is usually all."""
        backend, width = self.backend, parents.patterns.width
        counts = backend.empty(parents.total * width, np.int64)
        count_growths(backend, len(counts), parents.patterns, self.twigs, counts)
        starts, _ = backend.offsets(counts)
        firsts = backend.to_host(starts[::width].copy())
        most = max(_FEWEST_GROWTHS, self.engine.memory // ((width + 1) * (16 + 8 * self.words)))
        edges = np.unique(np.append(np.searchsorted(firsts, np.arange(0, firsts[-1], most)), parents.total)).tolist()
        for low, high in pairwise(edges):
            children = grow(backend, parents.patterns, self.twigs, starts, range(firsts[low], firsts[high]))
            children = chosen(children, self._own(children)) if parting else children
            total = len(children.keys)
            bits, bounds = backend.empty(len(children.labels) * self.words, np.int64), backend.empty(total, np.int64)
            inherit(backend, total, children, self._domains(bits), parents, low, high, self.twigs.directed, bounds)
            yield self._searched(self._frequent(_Batch(children, bits, bounds)))

    def _searched(self, batch: _Batch) -> _Batch:
        backend, patterns, total = self.backend, batch.patterns, len(batch.supports)
        twins, marks = backend.empty(len(patterns.labels), np.uint32), backend.zeros(len(batch.bits), np.int64)
        find_twins(backend, total, patterns, twins)
        candidates = Candidates(self.target, total, patterns, twins, self._domains(batch.bits), marks)
        search = EXISTENCE, candidates, range(len(marks)), TaskShape(WORDS, patterns.width, patterns.width + 1)
        if self.cards == 1:
            self.engine.count(*search)
        else:  # each card marks a copy of its own
            for found in self.engine.find(*search):
                mark_found(backend, len(found.offsets) - 1, candidates, found)
        _measure(backend, total, patterns, self._domains(marks), batch.supports)
        logger.debug("searched %s candidates; %.2f s so far", f"{total:,}", self.engine.seconds)
        return self._frequent(batch._replace(bits=marks))
