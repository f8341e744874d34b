"""Plant deletions and duplications in reads with a GC bias, and see what CNVkit finds in the `.cnr` of `pygpu depth`.

Each event is on one of two copies of the genome, so its depth is 0.5 or 1.5 times the rest.
"""

import argparse
import csv
import json
import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.support.simulate_reads import (
    COMPLEMENT,
    LETTERS,
    LONGEST_FRAGMENT,
    PAIRS_PER_CHUNK,
    C,
    G,
    N,
    digits,
    read_contigs,
    to_fastq,
)
from benchmarks.support.timing import parser_for, pygpu_map, timed

READ_LENGTH = 150
BEST_GC, GC_WIDTH = 0.45, 0.12  # a fragment's chance falls away from its best as a bell curve
LOSS, GAIN = math.log2(1.5 / 2), math.log2(2.5 / 2)  # halfway to the next copy number
EXAMPLES = 3
FEWEST_WINDOWS = 100  # at a GC percentage, for its level to be more than noise


class Event(NamedTuple):
    start: int
    end: int
    copies: int  # for a call, 1 is any loss and 3 any gain

    def shared(self, other: "Event") -> int:
        return max(min(self.end, other.end) - max(self.start, other.start), 0) * (self.copies == other.copies)


def plant(bases: np.ndarray, count: int, size: int, rng: np.random.Generator) -> list[Event]:
    """Put an event anywhere in the middle half of each equal share of the piece, but not on a gap in the assembly."""
    share, events = len(bases) // count, []
    if share < 4 * size:
        sys.exit(f"{len(bases):,} bases are too few for {count} events of {size:,}")
    for number in range(count):
        starts = number * share + share // 4 + rng.integers(0, share // 2 - size, 100)
        clear = [Event(start, start + size, 1 + 2 * (number % 2)) for start in starts.tolist()]
        events += [event for event in clear if N not in bases[event.start : event.end]][:1]
    return events


def write_reads(bases: np.ndarray, events: list[Event], pairs: int, paths: list[Path], seed: int) -> None:
    """Draw fragments from a normal copy and a rearranged one, so that reads cross the breakpoints."""
    edges = [0, *(edge for event in events for edge in (event[:2] if event.copies == 1 else event[1::-1])), len(bases)]
    changed = [bases[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    donor = np.concatenate([bases, np.full(1, N, np.uint8), *changed])
    gc, unknown = (np.append(0, np.cumsum(kind)) for kind in ((donor == C) | (donor == G), donor == N))
    reads, rng, done = np.lib.stride_tricks.sliding_window_view(donor, READ_LENGTH), np.random.default_rng(seed), 0
    with paths[0].open("wb") as first, paths[1].open("wb") as second:
        while done < pairs:
            size = rng.normal(400, 80, PAIRS_PER_CHUNK).clip(READ_LENGTH, LONGEST_FRAGMENT).astype(np.int64)
            left = rng.integers(0, len(donor) - size)
            right = left + size
            chance = np.exp(-0.5 * (((gc[right] - gc[left]) / size - BEST_GC) / GC_WIDTH) ** 2)
            kept = np.flatnonzero((rng.random(len(size)) < chance) & (unknown[right] == unknown[left]))[: pairs - done]
            mates = reads[left[kept]], COMPLEMENT[reads[right[kept] - READ_LENGTH][:, ::-1]]
            names, swapped = digits(done + np.arange(len(kept)), 10, b"\n"), rng.random((len(kept), 1)) < 0.5
            first.write(to_fastq(names, np.where(swapped, *mates), rng))
            second.write(to_fastq(names, np.where(swapped, *mates[::-1]), rng))
            done += len(kept)


def show_trend(prefix: Path) -> None:
    """Take the trend from the table of windows, not from the command's own report of it."""
    before, gc, after = np.loadtxt(f"{prefix}.windows.bed.gz", usecols=(3, 5, 6), unpack=True)
    before, gc, after = (column[after > 0] for column in (before, gc, after))
    print("GC %\twindows\tbefore\tafter\t(mean depth over that of all windows)")
    for low in range(0, 100, 5):
        if (rows := (low <= 100 * gc) & (100 * gc < low + 5)).sum() >= FEWEST_WINDOWS:
            levels = (f"{depth[rows].mean() / depth.mean():.3f}" for depth in (before, after))
            print(f"{low}-{low + 5}", rows.sum(), *levels, sep="\t")
    summary = json.loads(Path(f"{prefix}.depth.json").read_text())["summary"]
    print("mean depth {mean_depth}; robust SD of log2: {noise_before} before, {noise_after} after".format(**summary))


def calls_of(args: argparse.Namespace, prefix: Path) -> list[Event]:
    timed(args.cnvkit, "segment", f"{prefix}.cnr", "-m", args.method, "-o", f"{prefix}.cns")
    with Path(f"{prefix}.cns").open() as file:
        return [
            Event(int(row["start"]), int(row["end"]), 1 if float(row["log2"]) < 0 else 3)
            for row in csv.DictReader(file, delimiter="\t")
            if not LOSS < float(row["log2"]) < GAIN
        ]


def score(events: list[Event], calls: list[Event]) -> bool:
    """An event is found by a call of its sign if each covers half of the other. A false call touches no such event."""
    errors, missed = [], []
    for event in events:
        call = max(calls, key=event.shared, default=Event(0, 0, 2))
        if 2 * event.shared(call) >= max(event.end - event.start, call.end - call.start):
            errors += [abs(call.start - event.start), abs(call.end - event.end)]
        else:
            missed.append(event)
    false = [call for call in calls if not any(map(call.shared, events))]
    print(f"found {len(events) - len(missed)} of {len(events)} events; {len(false)} false calls", end="")
    print(f"; breakpoints are off by {np.median(errors):.0f} bases (median), {max(errors)} at most" if errors else "")
    for label, rows in ("missed", missed), ("false", false):
        for row in rows[:EXAMPLES]:
            print(f"  {label}: {row}")
    return not missed


def main() -> None:
    parser = parser_for(__doc__, pairs=0)
    parser.add_argument("--start", type=int, default=10_000_000, help="of the piece, in the first contig")
    parser.add_argument("--bases", type=int, default=20_000_000)
    parser.add_argument("--depth", type=float, default=30, help="unless --pairs is given")
    parser.add_argument("--events", type=int, default=20)
    parser.add_argument("--event-size", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--cnvkit", default="cnvkit.py")
    parser.add_argument("--method", default="cbs", help="CNVkit's; cbs needs R's DNAcopy, and haar does not")
    args = parser.parse_args()

    bases = read_contigs(str(args.reference))[0][args.start : args.start + args.bases]
    events = plant(bases, args.events, args.event_size, np.random.default_rng(args.seed))
    pairs = args.pairs or round(args.depth * (bases != N).sum() / (2 * READ_LENGTH))
    settings = args.reference.stem, args.start, args.bases, pairs, args.events, args.event_size, args.seed
    (folder := args.work / "-".join(map(str, settings))).mkdir(parents=True, exist_ok=True)
    args.reference, bam, device = folder / "piece.fa", folder / "reads.bam", ("--device", args.device)
    if not bam.exists():
        args.reference.write_bytes(b">piece\n" + LETTERS[bases].tobytes() + b"\n")
        write_reads(bases, events, pairs, reads := [folder / "1.fq", folder / "2.fq"], args.seed)
        pygpu_map(args, reads, bam, *device)
        for path in reads:
            path.unlink()

    print(f"{len(bases):,} bases, {pairs:,} pairs, {len(events)} events of {args.event_size:,} bases")
    for method in "none", "median":
        options = "-o", folder / method, "--gc-normalisation", method, "-t", args.threads, *device
        timed(sys.executable, "-m", "pygpu", "depth", args.reference, bam, *options)
        print(f"cnvkit segment -m {args.method}, after --gc-normalisation {method}: ", end="")
        all_found = score(events, calls_of(args, folder / method))
    show_trend(folder / "median")
    sys.exit(not all_found)


if __name__ == "__main__":
    main()
