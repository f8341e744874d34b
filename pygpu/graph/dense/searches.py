"""The searches for dense sets, in the form that a `Listing` runs. They ignore the edges' directions."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pygpu.formats.networks.edges import Network
from pygpu.graph.dense.maximal_cliques import maximal_cliques
from pygpu.graph.dense.ordering import OrderedGraph, ordered_core, shard_roots
from pygpu.graph.dense.plexes import PlexLimits, maximal_plexes
from pygpu.graph.dense.quasi_cliques import maximal_quasi_cliques, min_degree
from pygpu.graph.dense.runs import EngineRun, count_all, find_all, raising_min_size
from pygpu.graph.dense.sized_cliques import count_sized_cliques, sized_cliques
from pygpu.graph.engine import Engine, Graph, ResultRows, build_graph


@dataclass(frozen=True)
class _DenseSearch:
    network: Network
    job: dict[str, Any]
    min_size: int
    ordered = False

    def graph(self, engine: Engine) -> Graph:
        return build_graph(engine.backend, self.network, False)


@dataclass(frozen=True)
class MaximalPlexes(_DenseSearch):
    """Maximal k-plexes. Those of k = 1 are the maximal cliques, which have a search of their own."""

    k: int

    def _runs(self, engine: Engine) -> tuple[OrderedGraph, Iterator[EngineRun]]:
        contract = self.k == 1 and engine.techniques.contraction
        ordered, cores = ordered_core(engine, self.graph(engine), self.min_size - self.k, contract)
        roots, longest = shard_roots(engine, 0, len(cores)), int(cores.max(initial=0)) + self.k
        if self.k == 1:
            return ordered, maximal_cliques(engine, ordered, roots, self.min_size, longest)
        return ordered, maximal_plexes(engine, ordered, roots, PlexLimits(self.k, self.min_size, longest, 0, longest))

    def count(self, engine: Engine) -> int:
        return count_all(engine, self._runs(engine)[1], np.array([self.min_size]))

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        (ordered, runs), settings = self._runs(engine), np.array([self.min_size])
        return ordered.restored(raising_min_size(engine, find_all(engine, runs, settings), wanted, settings))


class SizedCliques(_DenseSearch):
    """All cliques of exactly `min_size` vertices."""

    def count(self, engine: Engine) -> int:
        ordered, cores = ordered_core(engine, self.graph(engine), self.min_size - 1)
        return count_sized_cliques(engine, ordered, shard_roots(engine, 0, len(cores)), self.min_size)

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        ordered, cores = ordered_core(engine, self.graph(engine), self.min_size - 1)
        runs = sized_cliques(engine, ordered, shard_roots(engine, 0, len(cores)), self.min_size)
        return ordered.restored(find_all(engine, runs, np.array([self.min_size])))


@dataclass(frozen=True)
class QuasiCliques(_DenseSearch):
    gamma: Fraction

    def count(self, engine: Engine) -> int:
        return sum(len(found.offsets) - 1 for found in self.found(engine, None))

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        ordered, cores = ordered_core(engine, self.graph(engine), min_degree(self.gamma, self.min_size))
        settings = np.array([self.min_size])
        batches = maximal_quasi_cliques(engine, ordered, cores, self.gamma, settings)
        return ordered.restored(raising_min_size(engine, batches, wanted, settings))
