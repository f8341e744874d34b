"""Time `graph match` and `graph frequent`, from a network on the host to the answers, and check those."""

import argparse
import gzip
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.graph.dense import measure
from benchmarks.support.timing import PYGPU, median_time, run_parts, timed
from pygpu.graph import Network, read_network, read_patterns
from pygpu.graph.engine import Engine, Techniques
from pygpu.graph.frequent.api import mine
from pygpu.graph.matching.patterns import as_pattern
from pygpu.graph.matching.search import count_all
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import CpuBackend

SHAPES = {"4-cycles": "1-2,2-3,3-4,4-1", "diamonds": "1-2,2-3,3-4,4-1,1-3", "5-cycles": "1-2,2-3,3-4,4-5,5-1"}


def load(args: argparse.Namespace, name: str) -> Network:
    return read_network(args.data / f"{name}.gz", unweighted=True)


def hprd(args: argparse.Namespace, backend: Backend) -> None:
    network = load(args, "HPRD.graph")
    with TemporaryDirectory() as folder:
        timed("tar", "-xf", args.data / "HPRD.queries.tar.gz", "-C", folder)
        names, patterns = zip(*read_patterns(queries := Path(folder, "query_graph")), strict=True)
        command = *PYGPU, "graph", "match", args.data / "HPRD.graph.gz", queries, "--count", "--device", args.device
        print(f"the whole command: {median_time(partial(timed, *command), 1)[0]:.2f} s")
    expected = sorted(gzip.decompress((args.data / "HPRD.expected.txt.gz").read_bytes()).decode().split())

    def count(engine: Engine) -> int:
        counts = count_all(engine, network, [as_pattern(pattern, network) for pattern in patterns], False, False)
        if sorted(map("{}:{}".format, names, counts)) != expected:
            raise SystemExit("the counts are not the known ones")
        return sum(counts)

    few, *blurred = (
        replace(each, labels=[str(int(label) % args.labels) for label in each.labels or ()])
        for each in (network, *patterns)
    )

    def count_blurred(engine: Engine) -> int:
        return sum(count_all(engine, few, [as_pattern(pattern, few) for pattern in blurred], False, False))

    for (name, work), on in product([("", count), (f" with {args.labels} labels", count_blurred)], [True, False]):
        new = partial(Engine, backend, techniques=Techniques(signatures=on))
        measure(args, f"200 queries{name}, signatures {'on' if on else 'off'}", new, work)


def shapes(args: argparse.Namespace, backend: Backend) -> None:
    network = load(args, "biogrid-yeast.edges")
    for name, edges in SHAPES.items():
        count = partial(count_all, network=network, patterns=[as_pattern(edges, network)], induced=False, distinct=True)
        measure(args, f"yeast's {name}", partial(Engine, backend), lambda engine: count(engine)[0])  # noqa: B023


def frequent(args: argparse.Namespace, backend: Backend) -> None:
    """One run on the device, then one on the CPU's threads, each after a small one."""
    network, tables = load(args, "citeseer.lg"), []
    for place in backend, CpuBackend(args.threads):
        mine(Engine(place), network, 300, 3)
        engine, started = Engine(place), time.perf_counter()
        tables.append(mine(engine, network, args.support, args.max_edges))
        print(
            f"{place.description}: {len(tables[-1]):,} patterns of up to {tables[-1][-1].edges} edges in "
            f"{time.perf_counter() - started:.2f} s, search {engine.seconds:.2f} s; {engine.steps:,} steps, "
            f"{engine.launches:,} launches",
            flush=True,
        )
    if tables[0] != tables[1]:
        raise SystemExit("the two tables differ")


def main() -> None:
    parts = {part.__name__: part for part in (hprd, shapes, frequent)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real graphs")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--labels", type=int, default=16, help="HPRD's are folded into so many, for a longer search")
    parser.add_argument("--support", type=int, default=204)
    parser.add_argument("--max-edges", type=int, default=28)
    parser.add_argument("--runs", type=int, default=3)
    run_parts(parser, parts)


if __name__ == "__main__":
    main()
