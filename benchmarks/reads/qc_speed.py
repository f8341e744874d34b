"""Time whole `pygpu qc` commands, gzip to gzip, on a simulated library, beside fastp on as many or fewer."""

import os
import statistics
import sys

from benchmarks.support.timing import flawed_library, parser_for, simulated, timed


def main() -> None:
    parser = parser_for(__doc__, pairs=20_000_000)
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu"])
    parser.add_argument("--fastp", default="fastp")
    parser.add_argument("--fastp-pairs", type=int, help="by default the same reads")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    prefix, reads = args.work / "qc", flawed_library(args, args.pairs)
    outputs = [args.work / f"qc_{mate}.fastq.gz" for mate in (1, 2)]

    def report(name: str, pairs: int, seconds: list[float]) -> None:
        rate, size = 2 * pairs / statistics.median(seconds) / 1e6, sum(path.stat().st_size for path in outputs)
        times = ", ".join(f"{run:.1f}" for run in seconds)
        print(f"{name}, {args.threads} threads, {2 * pairs:,} reads: {times} s; {rate:.3f} M reads/s; {size:,} bytes")

    os.sync()
    for device in args.devices:
        command = sys.executable, "-m", "pygpu", "qc", "-o", prefix, "--device", device, "-t", args.threads
        for options in (), ("--dedup",):
            timed(*command, *options, *simulated(args, 1000))  # compiles the kernels
            seconds = [timed(*command, *options, *reads) for _ in range(args.runs)]
            report(" ".join(("pygpu qc", *options, "on", device)), args.pairs, seconds)

    pairs = args.fastp_pairs or args.pairs
    first, second = flawed_library(args, pairs)
    files = "-i", first, "-I", second, "-o", outputs[0], "-O", outputs[1]
    reports = "-j", f"{prefix}.json", "-h", f"{prefix}.html"
    report("fastp", pairs, [timed(args.fastp, *files, *reports, "-w", args.threads)])


if __name__ == "__main__":
    main()
