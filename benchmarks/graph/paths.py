"""Time shortest paths on random directed networks: each width with and without DPX, a warm solver, and SciPy."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from benchmarks.support.timing import median_time
from pygpu.graph import Network, ShortestPaths
from pygpu.graph.paths.arcs import Arcs, from_network
from pygpu.graph.paths.floyd_warshall import blocked_floyd_warshall
from pygpu.graph.paths.matrix import new_matrix
from pygpu.graph.paths.solution import put_arcs
from pygpu.graph.paths.weights import to_units
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.choice import open_backend

HEAVIEST = {16: 1000, 32: 10**6, 64: 10**12}
CHECKED_ROWS = 8


def random_network(vertices: int, heaviest: int, directed: bool = True, degree: int = 16) -> Network:
    random = np.random.default_rng(vertices)
    sources, targets = np.divmod(random.choice(vertices**2, vertices * degree, replace=False), vertices)
    return Network(range(vertices), sources, targets, random.integers(1, heaviest, len(sources)), directed)


def as_sparse(network: Network) -> Any:
    return csr_array((network.weights, (network.sources, network.targets)), (len(network.names),) * 2)


def check(network: Network, distances_from: Callable[[Any], Any]) -> None:
    rows = np.linspace(0, len(network.names) - 1, CHECKED_ROWS).astype(int)
    if not np.array_equal(distances_from(rows), csgraph.dijkstra(as_sparse(network), network.directed, rows)):
        sys.exit("the distances are not SciPy's")


def device_seconds(backend: Backend, network: Network, bits: int) -> float:
    """Time Floyd-Warshall alone, in a given width, from a matrix of edges on the device."""
    count, graph = len(network.names), from_network(backend, network)
    matrix = new_matrix(backend, count, bits)
    put_arcs(backend, Arcs(graph.keys, graph.starts, to_units(backend, graph, 0)[0], count), matrix, afresh=True)

    def distances_from(rows: Any) -> Any:
        cells = backend.to_host(matrix.cells.reshape(matrix.side, -1)[backend.to_device(rows), :count])
        return np.where(cells == matrix.infinity, np.inf, cells)

    backend.wait()
    started = time.perf_counter()
    blocked_floyd_warshall(backend, matrix, graph.symmetric)
    backend.wait()
    taken = time.perf_counter() - started
    check(network, distances_from)
    return taken


def throughput(backend: Backend, vertices: int, bits: int, directed: bool, runs: int) -> None:
    device_seconds(backend, random_network(min(vertices, 4096), HEAVIEST[bits], directed), bits)  # compiles
    network = random_network(vertices, HEAVIEST[bits], directed)
    taken = statistics.median(device_seconds(backend, network, bits) for _ in range(runs))
    rate = f"{vertices**3 / taken / 1e12:.3f} T updates/s" if directed else "undirected"
    print(f"{backend.description}: {vertices:,} vertices, {bits} bits: {taken:.3f} s, {rate}", flush=True)


def warm(args: argparse.Namespace, bits: int) -> None:
    """Time from weights on the host to a finished plan. Two sets take turns, so that every plan is a whole one."""
    network = random_network(args.warm, HEAVIEST[bits])
    paths = ShortestPaths(network, device=args.device, threads=args.threads)
    weights = cycle([network.weights, network.weights[::-1].copy()])
    sparse, _ = median_time(lambda: paths.replan(next(weights)), 30)
    check(network, paths.distances)
    fetch, _ = median_time(paths.distances, 30)
    lighter = iter(range(31, 0, -1))
    edge = int(network.weights.argmax())
    update, _ = median_time(lambda: paths.replan({(network.sources[edge], network.targets[edge]): next(lighter)}), 30)
    matrices = cycle(np.random.default_rng(1).integers(1, HEAVIEST[bits], (2, args.warm, args.warm)))
    whole = ShortestPaths(next(matrices), device=args.device, threads=args.threads)
    dense, _ = median_time(lambda: whole.replan(next(matrices)), 30)
    print(
        f"warm, {args.warm:,} vertices, {bits} bits: {sparse * 1e3:.2f} ms for {len(network.weights):,} new weights, "
        f"{dense * 1e3:.2f} for a full matrix, {update * 1e3:.2f} for one lighter edge; {fetch * 1e3:.2f} to fetch all",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--vertices", type=int, default=32768)
    parser.add_argument("--bits", type=int, nargs="+", choices=list(HEAVIEST), default=list(HEAVIEST))
    parser.add_argument("--warm", type=int, default=1024, help="the vertices for the warm solver and for SciPy")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with open_backend(args.device, args.threads) as backend:
        for bits in args.bits:
            throughput(backend, args.vertices, bits, True, args.runs)
            throughput(backend, args.vertices, bits, False, args.runs)
            if getattr(backend, "dpx", False) and bits < 64:
                from pygpu.runtime.backends.cuda import CudaBackend

                throughput(CudaBackend(args.threads, dpx=False), args.vertices, bits, True, args.runs)
            warm(args, bits)
    sparse = as_sparse(random_network(args.warm, HEAVIEST[32]))
    for method in csgraph.floyd_warshall, csgraph.dijkstra:
        seconds, _ = median_time(partial(method, sparse), 1)
        print(f"SciPy's {method.__name__}, {args.warm:,} vertices: {seconds * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
