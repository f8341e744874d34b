"""Time whole `pygpu map` commands on simulated 2x150 reads, beside `bwa mem` or `minibwa --meth`."""

import os
import statistics
import subprocess

import pysam

from benchmarks.support.timing import (
    bwa_mem,
    flawed_library,
    map_command,
    minibwa_meth,
    parser_for,
    pygpu_map,
    simulated,
    stored_index,
)


def main() -> None:
    parser = parser_for(__doc__, pairs=10_000_000)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--bwa-pairs", type=int, default=500_000, help="0 runs no peer")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bisulfite", metavar="LIBRARY", help="simulate and map this kind of library")
    parser.add_argument("--flawed", action="store_true", help="reads with duplicates, adapters and bad tails")
    parser.add_argument("--index", action="store_true", help="store an index first, and map with it")
    parser.add_argument("--qc", action="store_true")
    parser.add_argument("--stages", action="store_true", help="run once more, and show the time of each stage")
    parser.add_argument("--size", action="store_true", help="have samtools compress the BAM again")
    args = parser.parse_args()
    output = args.work / "speed.bam"
    options = ["--device", args.device, *["--bisulfite", args.bisulfite] * bool(args.bisulfite), *["--qc"] * args.qc]

    reads = flawed_library(args, args.pairs) if args.flawed else simulated(args, args.pairs, library=args.bisulfite)
    options += ["--index", stored_index(args, bool(args.bisulfite))] if args.index else []
    os.sync()
    seconds = [pygpu_map(args, reads, output, *options) for _ in range(args.runs)]
    ours, size = 2 * args.pairs / statistics.median(seconds) / 1e6, output.stat().st_size
    print(f"pygpu map, {args.device}, {args.threads} threads, {2 * args.pairs:,} reads: ", end="")
    print(f"{', '.join(f'{s:.1f}' for s in seconds)} s; median {ours:.3f} M reads/s; {size:,} bytes", flush=True)
    if args.stages:
        subprocess.run(map_command(args, reads, output, *options, "--verbose"), check=True)
    if args.size:
        again = args.work / "again.bam"
        pysam.view("-b", "-@", str(args.threads), "-o", str(again), str(output), catch_stdout=False)
        print(f"samtools: {again.stat().st_size:,} bytes; ratio {size / again.stat().st_size:.3f}")
        again.unlink()

    if args.bwa_pairs:
        name, mapper = ("minibwa --meth", minibwa_meth) if args.bisulfite else ("bwa mem", bwa_mem)
        peer = mapper(args, simulated(args, args.bwa_pairs, library=args.bisulfite), args.work / "speed.sam")
        theirs = 2 * args.bwa_pairs / peer / 1e6
        print(f"{name}, {args.threads} threads, {2 * args.bwa_pairs:,} reads: {peer:.1f} s; {theirs:.3f} M reads/s")
        print(f"ratio: {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
