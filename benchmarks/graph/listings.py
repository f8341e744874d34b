"""Time what follows a search: sorting and writing generated sets, and merging the overlaps of a network's cliques."""

import argparse
import filecmp
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support.timing import median_time
from pygpu.graph import Listing, Network, find_cliques, merge_shards, read_network
from pygpu.graph.engine import Engine, Options, ResultRows

VERTICES, BATCH_SETS, SHORTEST, LONGEST = 75_879, 250_000, 30, 40


class Generated:
    """Sets from one small core, as large plexes are: each of 40 places takes one of its two vertices."""

    ordered = False

    def __init__(self, sets: int) -> None:
        self.job: dict[str, Any] = {"command": "cliques", "min_size": SHORTEST}
        random, self._batches = np.random.default_rng(1), -(-sets // BATCH_SETS)
        sizes = random.integers(SHORTEST, LONGEST + 1, BATCH_SETS)
        places = 2 * np.arange(LONGEST) + random.integers(0, 2, (BATCH_SETS, LONGEST))
        self._offsets, self._places = np.cumsum([0, *sizes]), places[np.arange(LONGEST) < sizes[:, None]]
        self._core = random.choice(VERTICES, (LONGEST, 2), replace=False).astype(np.int32)

    def count(self, engine: Engine) -> int:
        return len(engine.shard_range(self._batches)) * BATCH_SETS

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        offsets, places = map(engine.backend.to_device, (self._offsets, self._places))
        for batch in engine.shard_range(self._batches):
            core = np.random.default_rng(batch).permuted(self._core, axis=1).ravel()
            yield ResultRows(offsets, engine.backend.to_device(core)[places])


def time_generated(args: argparse.Namespace, folder: Path) -> None:
    none = np.zeros(0, int)
    network, search = Network(range(VERTICES), none, none, none), Generated(args.sets)

    def listing(**options: Any) -> Listing:
        return Listing(network, search, Options(args.device, args.threads, **options))

    def by_shards() -> None:
        for number in 1, 2:
            listing(shard=(number, 2)).write(folder / f"{number}.shard")
        merge_shards(sorted(folder.glob("*.shard")), folder / "merged", device=args.device, threads=args.threads)

    works: dict[str, Callable[[], Any]] = {
        "sorted and made into text": partial(listing().write, os.devnull),
        "the first 20": partial(listing().top, 20),
        "written to a file": partial(listing().write, folder / "whole"),
        "the same with --memory 256M": partial(listing(memory=256 << 20).write, folder / "spilled"),
        "as two shards, merged": by_shards,
    }
    for title, work in works.items():
        print(f"{args.sets:,} sets, {title}: {median_time(work, args.runs)[0]:.2f} s", flush=True)
    if not all(filecmp.cmp(folder / "whole", folder / other, shallow=False) for other in ("spilled", "merged")):
        sys.exit("the listings differ")
    print(f"all three files are the same {(folder / 'whole').stat().st_size:,} bytes")


def time_overlaps(args: argparse.Namespace) -> None:
    cliques = find_cliques(read_network(args.network, unweighted=True), device=args.device, threads=args.threads)
    for share, top in (None, None), (0.5, 20), (0.8, 20), (0.5, None):
        seconds, lines = median_time(partial(cliques.write, os.devnull, top=top, merge_overlaps=share), args.runs)
        print(f"cliques, --merge-overlaps {share} --top {top}: {lines:,} lines in {seconds:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=13_000_000, help=f"a multiple of {BATCH_SETS}")
    parser.add_argument("--network", type=Path, help="such as BioGRID's yeast; its times include the search")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    if args.sets:
        with tempfile.TemporaryDirectory() as folder:
            time_generated(args, Path(folder))
    if args.network:
        time_overlaps(args)


if __name__ == "__main__":
    main()
