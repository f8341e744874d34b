"""Time the searches for cliques, plexes and quasi-cliques, and check their counts against the known ones.

A call runs from a network's edges on the host to the count. Its search is the engine's part of that.
"""

import argparse
import statistics
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.support.timing import PYGPU, median_time, run_parts, timed
from pygpu.graph import Listing, Network, find_cliques, find_plexes, find_quasi_cliques, read_network
from pygpu.graph.dense.ordering import OrderedGraph, ordered_core, shard_roots
from pygpu.graph.dense.runs import count_all
from pygpu.graph.dense.sized_cliques import sized_cliques
from pygpu.graph.engine import (
    DESCEND,
    DONE,
    FOUND,
    Application,
    Engine,
    TaskShape,
    Techniques,
    Worker,
    build_graph,
    edge_index,
)
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

# The graph, the search, its options on the command line, and the answer.
JOBS: dict[str, tuple[str, Callable[[Network], Listing], str, int]] = {
    "facebook": ("facebook_combined.txt", find_cliques, "cliques", 869_325_383),
    "epinions": ("soc-Epinions.txt", find_cliques, "cliques", 1_775_065),
    "yeast": ("biogrid-yeast.edges", find_cliques, "cliques", 738_613),
    "grqc": ("ca-GrQc.txt", find_cliques, "cliques", 3905),
    "facebook-3": ("facebook_combined.txt", partial(find_cliques, size=3), "cliques --size 3", 1_612_010),
    "epinions-6": ("soc-Epinions.txt", partial(find_cliques, size=6), "cliques --size 6", 45_703_641),
    "yeast-6": ("biogrid-yeast.edges", partial(find_cliques, size=6), "cliques --size 6", 46_419_480),
    **{
        name: (file, partial(find_quasi_cliques, gamma=0.9, min_size=q), f"quasi-cliques --gamma 0.9 --min-size {q}", n)
        for name, file, q, n in (("enron-quasi", "Enron.adj", 23, 200), ("gse-quasi", "GSE1730.adj", 30, 1602))
    },
    **{
        name: (file, partial(find_plexes, k=k, min_size=q), f"plexes -k {k} --min-size {q}", n)
        for name, file, k, q, n in (
            ("epinions-plex", "soc-Epinions.txt", 4, 30, 13_172_906),
            ("jazz-plex", "jazz.txt", 4, 12, 2_745_953),
            ("wiki-plex", "wiki-Vote.txt", 3, 20, 156_727),
            ("email-plex", "email-EuAll.txt", 3, 12, 32_639_016),
        )
    },
}


@cache
def network_of(folder: Path, job: str) -> Network:
    return read_network(folder / f"{JOBS[job][0]}.gz", unweighted=True)


def measure(args: argparse.Namespace, name: str, new: Callable[[], Engine], count: Callable[[Engine], int]) -> int:
    engines: list[Engine] = []

    def work() -> int:
        engines.append(new())
        return count(engines[-1])

    seconds, answer = median_time(work, args.runs)
    search, last = statistics.median(engine.seconds for engine in engines[1:]), engines[-1]
    print(
        f"{name}: {answer:,} in {seconds:.4f} s, search {search:.4f} s; {last.steps:,} steps, "
        f"{last.launches} launches, {last.spills} spills, a queue of {last.queue_bytes:,} bytes",
        flush=True,
    )
    return answer


def run_job(args: argparse.Namespace, backend: Backend, job: str, note: str = "", **options: Any) -> None:
    search, expected = JOBS[job][1](network_of(args.data, job))._search, JOBS[job][3]
    if measure(args, job + note, lambda: Engine(backend, **options), search.count) != expected:
        raise SystemExit(f"the known answer is {expected:,}")


def counts(args: argparse.Namespace, backend: Backend) -> None:
    for job in args.jobs:
        run_job(args, backend, job)


def _start(ordered: OrderedGraph, worker: Worker, root: int, task: Int64s) -> int:
    worker.path[0], task[0] = root, ordered.later[root]
    return DESCEND | 1


def _expand(ordered: OrderedGraph, worker: Worker, size: int, task: Int64s, child: Int64s) -> int:
    """Try the last vertex's next later neighbour, by searching the others' lists for it."""
    if task[0] == ordered.graph.offsets[worker.path[size - 1] + 1]:
        return DONE
    vertex, task[0] = ordered.graph.neighbours[task[0]], task[0] + 1
    for place in range(size - 1):
        if edge_index(ordered.graph, worker.path[place], vertex) < 0:
            return 0
    worker.path[size], child[0] = vertex, ordered.later[vertex]
    return (FOUND if size + 1 == worker.settings[0] else DESCEND) | (size + 1)


def techniques(args: argparse.Namespace, backend: Backend) -> None:
    for job in args.jobs:
        for name in ("prefixes", "contraction")[: 1 + (JOBS[job][2] == "cliques")]:
            for on in True, False:
                run_job(args, backend, job, f", {name} {'on' if on else 'off'}", techniques=Techniques(**{name: on}))
        run_job(args, backend, job, ", spilling beyond 1 MiB", memory=1 << 20)
    ordered, cores = ordered_core(Engine(backend), build_graph(backend, network_of(args.data, "epinions"), False), 5)
    roots, size = shard_roots(Engine(backend), 0, len(cores)), np.array([6])
    in_lists = Application(_start, _expand)
    ways: dict[str, Callable[[Engine], int]] = {
        "bit matrices": lambda engine: count_all(engine, sized_cliques(engine, ordered, roots, 6), size),
        "lists": lambda engine: engine.count(in_lists, ordered, range(len(cores)), TaskShape(1, 6, 6), size).found,
    }
    for name, way in ways.items():
        measure(args, f"visiting the 6-cliques of soc-Epinions in {name}", lambda: Engine(backend), way)


def power_law(edges: int) -> Network:
    """Chung and Lu's model with exponent 2.5 and a mean degree of 20. A few more are drawn, since some repeat."""
    rng, count = np.random.default_rng(1), edges // 10
    sources, targets = ((rng.random(edges * 101 // 100) ** 3 * count).astype(np.int32) for _ in range(2))
    return Network(range(count), sources, targets, np.ones(len(sources), np.int8))


def large(args: argparse.Namespace, backend: Backend) -> None:
    """The card's memory is sampled every 5 ms, with what the driver and the pool's idle blocks take."""
    network, done, used = power_law(args.edges), threading.Event(), [0]

    def sample() -> None:
        while backend.name == "cuda" and not done.wait(0.005):
            free, total = backend.xp.cuda.runtime.memGetInfo()
            used[0] = max(used[0], total - free)

    threading.Thread(target=sample, daemon=True).start()
    graph = build_graph(backend, network, False)
    print(f"{len(graph.neighbours) // 2:,} edges; the highest degree is {int(backend.xp.diff(graph.offsets).max()):,}")
    del graph
    for name, listing in ("triangles", find_cliques(network, size=3)), ("maximal cliques", find_cliques(network)):
        engine, started = Engine(backend), time.perf_counter()
        answer = listing._search.count(engine)
        seconds = time.perf_counter() - started
        print(
            f"{name}: {answer:,} in {seconds:.1f} s, search {engine.seconds:.1f} s; {used[0] / 1e9:.1f} GB", flush=True
        )
    done.set()


def peer(args: argparse.Namespace, backend: Backend) -> None:
    """igraph on one thread, to a file, which spares it a Python object for each clique."""
    import igraph

    for job in args.jobs:
        network = network_of(args.data, job)
        graph = igraph.Graph(len(network.names), np.column_stack([network.sources, network.targets])).simplify()
        with TemporaryDirectory() as folder:
            file, ours = Path(folder, "cliques.txt"), find_cliques(network, device="cpu", threads=1)
            works: dict[str, Callable[[], Any]] = {
                "igraph, to a file": partial(graph.maximal_cliques, 2, file=str(file)),
                "igraph, the search alone": partial(graph.maximal_cliques, 0, 1),
                "pygpu, sorted, to a file": partial(ours.write, file),
                "pygpu, counted": ours.count,
            }
            for name, work in works.items():
                print(f"{job}, {name}: {median_time(work, args.runs)[0]:.3f} s", flush=True)


def commands(args: argparse.Namespace, backend: Backend) -> None:
    for job in args.jobs:
        file, _, options, answer = JOBS[job]
        command = *PYGPU, "graph", *options.split(), args.data / f"{file}.gz", "--device", args.device
        with TemporaryDirectory() as folder:
            for ending in (("--count",), ("-o", Path(folder, "sets.txt")))[: 1 + (answer < 10**8)]:
                seconds = median_time(partial(timed, *command, *ending), args.runs)[0]
                print(f"{job}, the whole command with {ending[0]}: {seconds:.2f} s", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (counts, techniques, large, peer, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real graphs")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--edges", type=int, default=100_000_000, help="of the large graph")
    parser.add_argument("--runs", type=int, default=3)
    run_parts(parser, parts)


if __name__ == "__main__":
    main()
