"""Time whole `pygpu map` commands on simulated 2x150 reads, beside `bwa mem` or `minibwa --meth`."""

import os
import statistics

from benchmarks.timing import bwa_mem, minibwa_meth, parser_for, pygpu_map, simulated


def main() -> None:
    parser = parser_for(__doc__, pairs=10_000_000)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--bwa-pairs", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bisulfite", metavar="LIBRARY", help="simulate and map this kind of library")
    args = parser.parse_args()
    output = args.work / "speed.bam"
    options = "--device", args.device, *["--bisulfite", args.bisulfite] * bool(args.bisulfite)

    tiny = simulated(args, 1000, library=args.bisulfite)
    first, second = (pygpu_map(args, tiny, output, *options) for _ in range(2))
    print(f"2,000 reads: {first:.1f} s, which includes any compiling; then {second:.1f} s")

    reads = simulated(args, args.pairs, library=args.bisulfite)
    os.sync()
    seconds = [pygpu_map(args, reads, output, *options) for _ in range(args.runs)]
    ours = 2 * args.pairs / statistics.median(seconds) / 1e6
    print(f"pygpu map, {args.device}, {args.threads} threads, {2 * args.pairs:,} reads: ", end="")
    print(f"{', '.join(f'{s:.1f}' for s in seconds)} s; median {ours:.3f} M reads/s; {output.stat().st_size:,} bytes")

    if args.bwa_pairs:
        name, mapper = ("minibwa --meth", minibwa_meth) if args.bisulfite else ("bwa mem", bwa_mem)
        peer = mapper(args, simulated(args, args.bwa_pairs, library=args.bisulfite), args.work / "speed.sam")
        theirs = 2 * args.bwa_pairs / peer / 1e6
        print(f"{name}, {args.threads} threads, {2 * args.bwa_pairs:,} reads: {peer:.1f} s; {theirs:.3f} M reads/s")
        print(f"ratio: {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
