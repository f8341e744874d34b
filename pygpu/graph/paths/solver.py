"""`ShortestPaths`, which keeps the distance matrix on the device, for queries and for changes of weight."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygpu.errors import InputError, UsageError, check_range
from pygpu.formats.networks.arguments import check_rows_in_order
from pygpu.formats.networks.edges import Network
from pygpu.formats.networks.exchange.matrices import check_matrix
from pygpu.graph.paths.arcs import (
    Arcs,
    VertexNames,
    WeightedGraph,
    as_numbers,
    from_matrix,
    from_network,
    with_changes,
    with_weights,
)
from pygpu.graph.paths.bellman_ford import reweight
from pygpu.graph.paths.matrix import DistanceMatrix
from pygpu.graph.paths.routes import predecessors
from pygpu.graph.paths.solution import Solution, check_matrix_fits, distance_between, solve
from pygpu.graph.paths.weights import MOST_DECIMALS, from_units, to_units
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.kernels import Int64s, kernel
from pygpu.runtime.progress import Progress

BATCH_PAIRS = 1 << 22


@kernel(grain=1 << 16)
def _gather_distances(
    pair: int, matrix: DistanceMatrix, potentials: Int64s, sources: Int64s, targets: Int64s, width: int, units: Int64s
) -> None:
    units[pair] = distance_between(matrix, potentials, sources[pair // width], targets[pair % width])


class PathSolver:
    """Does the work of `ShortestPaths` and `write_paths`, on a given back end and with vertices as numbers."""

    def __init__(
        self, backend: Backend, network: Network | ArrayLike, decimals: int | None, progress: Progress | None = None
    ) -> None:
        check_range("decimals", decimals, 0, MOST_DECIMALS)
        self.backend, self._wanted_decimals, self._progress = backend, decimals, progress
        self._solved: list[Solution] = []
        if isinstance(network, Network):
            check_matrix_fits(backend, len(network.names), np.size(network.weights) * (1 + (not network.directed)))
            self.plan(from_network(backend, network))
        else:
            check_rows_in_order(network, named_alike=True)
            matrix = as_numbers(network)
            check_matrix("the weights", matrix.shape, matrix.dtype)
            check_matrix_fits(backend, len(matrix), 0)
            check_matrix_fits(backend, len(matrix), int(np.count_nonzero(matrix)))
            self.plan(from_matrix(backend, VertexNames(range(len(matrix))), matrix))

    def plan(self, graph: WeightedGraph) -> None:
        """Solve for the graph's weights. If they are refused, the earlier solution stays as it was."""
        weights, decimals = to_units(self.backend, graph, self._wanted_decimals)
        arcs = Arcs(graph.keys, graph.starts, weights, len(graph.vertices.names))
        reweighted, potentials = reweight(self.backend, graph, arcs, decimals)
        if graph.float_weights.dtype == np.float32:
            graph = replace(graph, float_weights=from_units(self.backend.xp, weights, decimals))
        self.graph, self.potentials, self.decimals = graph, potentials, decimals
        self.has_negative_weights = reweighted is not arcs
        self._solved.append(solve(self.backend, reweighted, graph.symmetric, self._solved, self._progress))

    @property
    def solution(self) -> Solution:
        if not self._solved:
            raise UsageError("the last replan did not finish, so there are no distances")
        return self._solved[0]

    def batches(self, sources: Int64s, width: int) -> Iterator[Int64s]:
        """Yield the sources on the device, in batches that have about BATCH_PAIRS pairs with `width` targets."""
        step = max(1, BATCH_PAIRS // max(width, 1))
        for first in range(0, len(sources), step):
            yield self.backend.to_device(sources[first : first + step])

    def rows(self, sources: Int64s, targets: Int64s) -> Iterator[NDArray[np.float64]]:
        """Yield distances on the device, some rows at a time."""
        backend, width = self.backend, len(targets)
        targets = backend.to_device(targets)
        for batch in self.batches(sources, width):
            units = backend.empty(len(batch) * width, np.int64)
            _gather_distances(backend, len(units), self.solution.matrix, self.potentials, batch, targets, width, units)
            yield from_units(backend.xp, units, self.decimals)

    def centrality(self) -> tuple[Int64s, NDArray[np.float64], NDArray[np.float64]]:
        """Return how many others each vertex reaches, their mean distance, and its closeness centrality.

        Closeness is scaled by the share of the vertices that are reached, as by Wasserman and Faust.
        """
        if self.has_negative_weights:
            raise InputError("closeness has no meaning with negative weights")
        reached, _, low_sum, high_sum = map(self.backend.to_host, self.solution.totals)
        others = reached - 1
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = (high_sum * 2.0**32 + low_sum) / 10.0**self.decimals / others
            return others, mean, np.where(others > 0, others / (len(others) - 1) / mean, 0.0)


class ShortestPaths:
    """All shortest paths of a network, or of a square matrix of weights in which 0, infinity and NaN are no edge.

    Vertices are given by name; a matrix's are 0, 1, 2 and so on. The options are those of `pygpu graph paths`.
    """

    def __init__(
        self,
        network: Network | ArrayLike,
        *,
        decimals: int | None = None,
        device: Device = "auto",
        threads: int | None = None,
    ) -> None:
        with open_backend(device, threads) as backend:
            self._solver = PathSolver(backend, network, decimals)
        self._vertices = self._solver.graph.vertices

    @property
    def names(self) -> Sequence[Hashable]:
        """The vertices, in the order of the distances' rows and columns."""
        return self._vertices.names

    @property
    def decimals(self) -> int:
        """How many decimal places of the weights count. Distances are exact sums of those."""
        return self._solver.decimals

    def replan(self, weights: ArrayLike | Mapping[Any, float]) -> None:
        """Take new weights: all of them, in the form that they first had, or some, as {(source, target): weight}.

        Infinity closes an edge. Weights that are refused, as for a negative cycle, leave everything as it was.
        """
        backend, graph = self._solver.backend, self._solver.graph
        check_rows_in_order(weights, named_alike=False)
        if isinstance(weights, Mapping):
            graph = with_changes(backend, graph, weights)
        elif graph.edges is not None:
            graph = with_weights(backend, graph, as_numbers(weights))
        elif (matrix := as_numbers(weights)).shape == (shape := (len(self.names),) * 2):
            graph = from_matrix(backend, graph.vertices, matrix)
        else:
            raise InputError(f"expected a matrix of shape {shape}, found {matrix.shape}")
        self._solver.plan(graph)

    def distances(
        self, sources: Sequence[Hashable] | None = None, targets: Sequence[Hashable] | None = None
    ) -> NDArray[np.float64]:
        """Return a row for each source and a column for each target, by default all. Infinity is no route."""
        rows, columns = self._vertices.numbers(sources), self._vertices.numbers(targets)
        table, done = np.empty(len(rows) * len(columns)), 0
        for piece in self._solver.rows(rows, columns):
            self._solver.backend.copy_out(table[done : done + len(piece)], piece)
            done += len(piece)
        return table.reshape(len(rows), len(columns))

    def route(self, source: Hashable, target: Hashable) -> list[Hashable]:
        """Return the vertices of a shortest route, with both ends; or none, if there is no route."""
        backend, (first, last) = self._solver.backend, self._vertices.numbers([source, target])
        before = backend.to_host(predecessors(backend, self._solver.solution, backend.to_device(np.array([first]))))
        if before[last] < 0:
            return []
        route = [last]
        while route[-1] != first:
            route.append(before[route[-1]])
        return [self.names[vertex] for vertex in reversed(route)]

    def closeness(self) -> dict[Hashable, float]:
        """Return the share of the other vertices that each reaches, over its mean distance to them."""
        return dict(zip(self.names, self._solver.centrality()[2].tolist(), strict=True))
