"""Time each shard of a sample that is one lane, and of one that is several, beside a sole shard.

python -m benchmarks.reads.shards HX.fa WORK [--device cpu --pairs 50000] [--lanes 1 8] [--qc]

All run in this process, so the interpreter's start and the loading of kernels are left out. The time of a run with no
reads is taken from each figure. The sample is eight copies of the simulated pairs.
"""

import argparse
import logging
import shutil
import time
from pathlib import Path

from benchmarks.support.timing import flawed_library, parser_for, stored_index
from pygpu.mapping import Lane, map_reads
from pygpu.qc import QcRules

COPIES = 8  # of the simulated pairs in a sample


def sample_in_lanes(files: list[Path], count: int, folder: Path) -> list[Lane]:
    folder.mkdir(exist_ok=True)
    lanes = [[folder / f"{lane}_{mate}.fq.gz" for mate in (1, 2)] for lane in range(count)]
    for paths in lanes:
        for path, source in zip(paths, files, strict=True):
            with path.open("wb") as file:
                for _ in range(COPIES // count):
                    with source.open("rb") as copy:
                        shutil.copyfileobj(copy, file)
    return [Lane(*paths) for paths in lanes]


def seconds(args: argparse.Namespace, lanes: list[Lane], shard: tuple[int, int]) -> float:
    """Return the processor's seconds on the CPU back end, and the clock's on a card."""
    clock = time.process_time if args.device == "cpu" else time.perf_counter
    index, qc, started = stored_index(args), QcRules() if args.qc else None, clock()
    options = {"index": index, "sample": "s", "qc": qc, "shard": shard, "device": args.device, "threads": args.threads}
    map_reads(args.reference, lanes, args.work / "timed.shard", **options)
    return clock() - started


def main() -> None:
    parser = parser_for(__doc__, pairs=2_500_000)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--lanes", type=int, nargs="+", choices=[1, 2, 4, 8], default=[1, 8])
    parser.add_argument("--shards", type=int, nargs="+", default=[2, 4, 8])
    parser.add_argument("--qc", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    files, folder = flawed_library(args, args.pairs), args.work / "lanes"
    (empty := args.work / "empty.fq").touch()
    seconds(args, [Lane(*files)], (1, 1))  # loads the kernels
    fixed = min(seconds(args, [Lane(empty)], (1, 1)) for _ in range(2))
    print(f"{COPIES * args.pairs:,} pairs; a run with no reads takes {fixed:.2f} s")
    print("| lanes | shards | seconds of each | the slowest, as a part of one shard's time |")
    for count in args.lanes:
        lanes, whole = sample_in_lanes(files, count, folder), 0.0
        for total in 1, *args.shards:
            times = [seconds(args, lanes, (number, total)) - fixed for number in range(1, total + 1)]
            whole, each = whole or times[0], ", ".join(f"{one:.2f}" for one in times)
            print(f"| {count} | {total} | {each} | {max(times) / whole:.2f} |", flush=True)
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
