"""The function behind `pygpu graph paths`."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, UsageError, counted, writing
from pygpu.formats.networks.edges import Network, check_network
from pygpu.formats.outputs import check_plain_outputs, outputs_together
from pygpu.graph.paths.arcs import VertexNames
from pygpu.graph.paths.solution import check_matrix_fits
from pygpu.graph.paths.solver import PathSolver
from pygpu.graph.paths.tables import write_closeness, write_npy, write_pairs
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.progress import Progress, counter

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PathsSummary:
    vertices: int
    edges: int  # without loops and repeats
    connected_pairs: int  # ordered pairs of different vertices that have a route
    decimals: int


def check_outputs(
    output: str | PathLike[str] | None, closeness: str | PathLike[str] | None, routes: bool, chosen: bool
) -> None:
    if output is None and closeness is not None and (routes or chosen):
        raise UsageError("--routes, --from and --to are for distances: with --closeness, give -o too")
    if output is not None and closeness is not None and Path(output).resolve() == Path(closeness).resolve():
        raise UsageError("the distances and --closeness need a file each")
    if routes and _is_npy(output):
        raise UsageError("--routes needs a table, and a .npy file holds only distances")
    check_plain_outputs([output, closeness])


def _is_npy(output: str | PathLike[str] | None) -> bool:
    return output is not None and Path(output).suffix.lower() == ".npy"


def _count_edges(network: Network, solver: PathSolver) -> int:
    """Return the number of edges without loops and repeats, and log how many of those were left out."""
    keys, loops = solver.graph.keys, np.count_nonzero(np.equal(network.sources, network.targets))
    edges = int((keys % (len(network.names) + 1) != 0).sum()) // (1 if network.directed else 2)
    if loops:
        logger.info("leaving out %s, as no route takes one", counted(loops, "loop"))
    if repeats := len(network.weights) - loops - edges:
        way = "" if network.directed else " in either direction"
        logger.info("leaving out %s of an edge%s, as the lightest counts", counted(repeats, "repeat"), way)
    return edges


def write_paths(
    network: Network,
    output: str | PathLike[str] | None = None,
    *,
    sources: Sequence[Hashable] | None = None,
    targets: Sequence[Hashable] | None = None,
    routes: bool = False,
    closeness: str | PathLike[str] | None = None,
    decimals: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> PathsSummary:
    """Write a network's distances to `output`, as TSV or .npy. Without one they go to standard output, unless
    `closeness` names a file.

    The options are those of `pygpu graph paths`, with `sources` and `targets` for --from and --to.
    """
    check_network(network)
    check_outputs(output, closeness, routes, sources is not None or targets is not None)
    if closeness is not None and np.less(network.weights, 0).any():
        raise InputError("--closeness has no meaning with negative weights")
    with open_backend(device, threads) as backend, outputs_together() as open_one:
        check_matrix_fits(backend, len(network.names), 0)
        rows, columns = map(VertexNames(network.names).numbers, (sources, targets))
        distance_file = open_one(output) if output is not None or closeness is None else None
        closeness_file = None if closeness is None else open_one(closeness)
        solver = PathSolver(backend, network, decimals, progress)
        edges, advance = _count_edges(network, solver), counter(progress, "writing", len(rows))
        logger.info(
            "distances are held in %s bits, with %s", solver.solution.matrix.bits, counted(solver.decimals, "decimal")
        )
        if distance_file:
            with writing(output or "standard output"):
                if _is_npy(output):
                    write_npy(distance_file, solver, rows, columns, advance)
                else:
                    write_pairs(distance_file, solver, rows, columns, routes, advance)
                distance_file.flush()
        if closeness_file:
            write_closeness(closeness_file, solver)
        count = len(network.names)
        return PathsSummary(count, edges, int(solver.solution.totals.reached.sum()) - count, solver.decimals)
