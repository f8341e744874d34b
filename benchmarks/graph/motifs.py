"""Check and time the census: known answers, search times, shuffles and their mixing, and a large power-law graph."""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.support.timing import median_time, run_parts
from pygpu.graph import Network, count_motifs, read_network
from pygpu.graph.engine import Engine, Graph, build_graph, from_edges
from pygpu.graph.motifs.counting import COUNT_SCALE, count_patterns
from pygpu.graph.motifs.degree_order import by_degree, orient
from pygpu.graph.motifs.graphlets import catalogue
from pygpu.graph.motifs.shuffles import plan_shuffles, shuffled
from pygpu.runtime.backends.base import Backend

TRIANGLES = {
    "HPRD": 20212,
    "citeseer": 1166,
    "GSE1730": 25994,
    "ca-GrQc": 48260,
    "facebook_combined": 1612010,
    "jazz": 17899,
    "wiki-Vote": 608389,
    "Enron": 727044,
    "email-EuAll": 267313,
    "soc-Epinions": 1624481,
    "biogrid-mouse": 120,
    "biogrid-plant": 2504,
    "biogrid-human": 17192,
    "biogrid-yeast": 935809,
    "galFiltered": 25,
}
CYCLES = {"citeseer": 6059, "soc-Epinions": 166635817, "biogrid-yeast": 89702958}  # of 4, with or without chords
# A name, the size, and whether each edge leads as it is written
TIMED = [
    ("soc-Epinions", 3, False),
    ("soc-Epinions", 4, False),
    ("biogrid-yeast", 4, False),
    ("wiki-Vote", 4, True),
    ("HPRD", 5, False),
    ("biogrid-human", 5, False),
    ("biogrid-yeast", 5, False),
]
SHUFFLED = [("galFiltered", 4, True), ("HPRD", 3, False), ("HPRD", 4, False), ("HPRD", 4, True), ("HPRD", 5, False)]


def load(args: argparse.Namespace, name: str, directed: bool = False) -> Network:
    (path,) = (path for path in args.graphs.glob("*.gz") if Path(path.stem).stem == name)
    return read_network(path, directed=directed, unweighted=True)


def census(backend: Backend, graph: Graph, size: int, directed: bool = False) -> dict[str | int, int]:
    patterns = catalogue(size, directed)
    (row,) = count_patterns(Engine(backend), graph, patterns)
    return {pattern.name or pattern.id: n // COUNT_SCALE for pattern, n in zip(patterns.patterns, row, strict=True)}


def answers(args: argparse.Namespace, backend: Backend) -> None:
    for name, triangles in TRIANGLES.items():
        graph = build_graph(backend, load(args, name), False)
        if (found := census(backend, graph, 3)["triangle"]) != triangles:
            sys.exit(f"{name}: {found:,} triangles, not {triangles:,}")
        if name in CYCLES:
            counts = census(backend, graph, 4)
            if (found := counts["cycle"] + counts["diamond"] + 3 * counts["clique"]) != CYCLES[name]:
                sys.exit(f"{name}: {found:,} cycles, not {CYCLES[name]:,}")
    print(f"the triangles of {len(TRIANGLES)} graphs and the cycles of {len(CYCLES)} are as known", flush=True)


def searches(args: argparse.Namespace, backend: Backend) -> None:
    """Time from the graph on the device to the counts, with its renumbering."""
    for name, size, directed in TIMED:
        graph = build_graph(backend, load(args, name, directed), directed)
        seconds, counts = median_time(partial(census, backend, graph, size, directed), args.runs)
        kind = f"{name}, {'directed, ' * directed}size {size}"
        print(f"{kind}: {sum(counts.values()):,} subgraphs in {seconds * 1e3:,.1f} ms", flush=True)


def shuffles(args: argparse.Namespace, backend: Backend) -> None:
    """Time from the network on the host to the scores."""
    for name, size, directed in SHUFFLED:
        network, options = load(args, name, directed), {"device": args.device, "threads": args.threads}
        work = partial(count_motifs, network, size, shuffles=args.shuffles, **options)
        seconds, _ = median_time(lambda: work().motifs, 1)  # noqa: B023
        print(f"{name}, {'directed, ' * directed}size {size}, {args.shuffles:,} shuffles: {seconds:.2f} s", flush=True)


def mixing(args: argparse.Namespace, backend: Backend) -> None:
    """Show the mean triangles of shuffles, with their standard error, as the attempts for each edge rise."""
    for name in "GSE1730", "jazz", "HPRD", "wiki-Vote":
        graph = by_degree(backend, build_graph(backend, load(args, name), False), False)
        plan, cells = plan_shuffles(backend, orient(backend, graph, graph.vertices, False), 0), []
        for attempts in 1, 2, 4, (usual := plan.attempts // plan.edges), 10 * usual:
            changed = plan._replace(attempts=attempts * plan.edges, seed=attempts)
            groups = (shuffled(backend, changed, range(first, 200, 20)) for first in range(20))
            means = np.array([census(backend, group, 3)["triangle"] / 10 for group in groups])
            cells.append(f"{attempts}: {means.mean():,.0f} ± {means.std(ddof=1) / len(means) ** 0.5:.0f}")
        print(f"{name}, {TRIANGLES[name]:,} triangles; in 200 shuffles, by attempts: {'; '.join(cells)}", flush=True)


def large(args: argparse.Namespace, backend: Backend) -> None:
    """The ends of edges are drawn so that the degrees follow a power law with an exponent of 2.25."""
    vertices, random = args.edges // 10, np.random.default_rng(1)
    sources, targets = (backend.to_device((random.random(args.edges) ** 5 * vertices).astype(np.int32)) for _ in "st")
    graph = from_edges(backend, vertices, sources, targets, False)
    del sources, targets
    seconds, counts = median_time(partial(census, backend, graph, 3), 1)
    largest = int((graph.offsets[1:] - graph.offsets[:-1]).max())
    shape = f"{vertices:,} vertices, {len(graph.neighbours) // 2:,} edges, degrees up to {largest:,}"
    print(f"{shape}: {counts['triangle']:,} triangles in {seconds:.2f} s")
    if backend.name == "cuda":
        print(f"the device's pool grew to {backend.xp.get_default_memory_pool().total_bytes() / 1e9:.1f} GB")


def main() -> None:
    parts = {part.__name__: part for part in (large, answers, searches, shuffles, mixing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path, help="the folder of real graphs")
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--shuffles", type=int, default=1000)
    parser.add_argument("--edges", type=int, default=104_000_000, help="drawn for the large graph, with repeats")
    run_parts(parser, parts)


if __name__ == "__main__":
    main()
