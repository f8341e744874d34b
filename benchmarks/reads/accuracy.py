"""Score `pygpu map`, and on request `bwa mem`, on simulated reads. Show how often each MAPQ is wrong."""

from bisect import bisect
from itertools import pairwise
from pathlib import Path

import pysam

from benchmarks.support.score_mapping import is_correct
from benchmarks.support.timing import bwa_mem, parser_for, pygpu_map, scored, simulated

MAPQ_EDGES = 0, 1, 10, 20, 30, 40, 60, 61


def calibration(path: Path) -> str:
    """Say, for each range of MAPQ, how many reads are placed wrongly."""
    counts = [[0, 0] for _ in MAPQ_EDGES[1:]]
    with pysam.AlignmentFile(str(path)) as file:
        for record in file:
            if not (record.is_unmapped or record.is_supplementary):
                counts[bisect(MAPQ_EDGES, record.mapping_quality) - 1][is_correct(record)] += 1
    rows = zip(pairwise(MAPQ_EDGES), counts, strict=True)
    return "; ".join(f"MAPQ {low}-{high - 1}: {wrong} of {wrong + right}" for (low, high), (wrong, right) in rows)


def main() -> None:
    parser = parser_for(__doc__, pairs=2_000_000)
    parser.add_argument("--length", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--divergence", type=int, default=1, help="SNPs in 1,000 bases")
    parser.add_argument("--single-end", action="store_true")
    parser.add_argument("--bwa", action="store_true")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--bisulfite", metavar="LIBRARY", help="simulate this kind of library, and map it with auto")
    args = parser.parse_args()

    mates = simulated(args, args.pairs, args.length, args.seed, args.bisulfite, args.divergence)
    reads = mates[:1] if args.single_end else mates
    results = {"pygpu": args.work / "accuracy.bam"}
    pygpu_map(args, reads, results["pygpu"], "--device", args.device, *["--bisulfite", "auto"] * bool(args.bisulfite))
    if args.bwa:
        results["bwa mem"] = args.work / "accuracy.sam"
        bwa_mem(args, reads, results["bwa mem"])
    for mapper, path in results.items():
        print(mapper, scored(path, args.pairs * len(reads)))
    print("pygpu's wrong reads:", calibration(results["pygpu"]))


if __name__ == "__main__":
    main()
