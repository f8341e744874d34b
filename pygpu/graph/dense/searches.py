"""The searches for dense sets, as a listing runs them. They ignore directions."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pygpu.formats.networks.edges import Network
from pygpu.graph.dense.maximal_cliques import maximal_cliques
from pygpu.graph.dense.ordering import Ordered, ordered_core, own_roots
from pygpu.graph.dense.plexes import Level, maximal_plexes
from pygpu.graph.dense.quasi_cliques import least_degree, maximal_quasi_cliques
from pygpu.graph.dense.runs import Run, count_all, find_all, raising_least
from pygpu.graph.dense.sized_cliques import count_sized_cliques, sized_cliques
from pygpu.graph.engine import Engine, Found, Graph, build_graph


@dataclass(frozen=True)
class _Sets:
    network: Network
    job: dict[str, Any]
    least: int
    ordered = False

    def graph(self, engine: Engine) -> Graph:
        return build_graph(engine.backend, self.network, False)


@dataclass(frozen=True)
class MaximalPlexes(_Sets):
    """Cliques are 1-plexes."""

    k: int

    def _runs(self, engine: Engine) -> tuple[Ordered, Iterator[Run]]:
        contract = self.k == 1 and engine.techniques.contraction
        ordered, cores = ordered_core(engine, self.graph(engine), self.least - self.k, contract)
        roots, longest = own_roots(engine, 0, len(cores)), int(cores.max(initial=0)) + self.k
        if self.k == 1:
            return ordered, maximal_cliques(engine, ordered, roots, self.least, longest)
        return ordered, maximal_plexes(engine, ordered, roots, Level(self.k, self.least, longest, 0, longest))

    def count(self, engine: Engine) -> int:
        return count_all(engine, self._runs(engine)[1], np.array([self.least]))

    def found(self, engine: Engine, wanted: int | None) -> Iterator[Found]:
        (ordered, runs), settings = self._runs(engine), np.array([self.least])
        return ordered.restored(raising_least(engine, find_all(engine, runs, settings), wanted, settings))


class SizedCliques(_Sets):
    def count(self, engine: Engine) -> int:
        ordered, cores = ordered_core(engine, self.graph(engine), self.least - 1)
        return count_sized_cliques(engine, ordered, own_roots(engine, 0, len(cores)), self.least)

    def found(self, engine: Engine, wanted: int | None) -> Iterator[Found]:
        ordered, cores = ordered_core(engine, self.graph(engine), self.least - 1)
        runs = sized_cliques(engine, ordered, own_roots(engine, 0, len(cores)), self.least)
        return ordered.restored(find_all(engine, runs, np.array([self.least])))


@dataclass(frozen=True)
class QuasiCliques(_Sets):
    gamma: Fraction

    def count(self, engine: Engine) -> int:
        return sum(len(found.offsets) - 1 for found in self.found(engine, None))

    def found(self, engine: Engine, wanted: int | None) -> Iterator[Found]:
        ordered, cores = ordered_core(engine, self.graph(engine), least_degree(self.gamma, self.least))
        settings = np.array([self.least])
        batches = maximal_quasi_cliques(engine, ordered, cores, self.gamma, settings)
        return ordered.restored(raising_least(engine, batches, wanted, settings))
