"""Time whole `pygpu methylation` commands. Check the simulated levels, and that the back ends write the same files."""

import json
import statistics
import sys
from pathlib import Path

import numpy as np

from benchmarks.support.timing import check_identical, parser_for, pygpu_map, simulated, timed

BLOCK, LEVELS, TOLERANCE = 10_000, (80, 10), 1  # as in simulate_reads.py; in percent


def block_levels(coverage: Path) -> list[float]:
    """Return the percentage of methylated calls in the even blocks and in the odd ones."""
    position, methylated, converted = np.loadtxt(coverage, np.int64, comments=None, usecols=(1, 4, 5), ndmin=2).T
    odd = (position - 1) // BLOCK % 2
    return (100 * np.bincount(odd, methylated) / np.bincount(odd, methylated + converted)).tolist()


def main() -> None:
    parser = parser_for(__doc__, pairs=10_000_000)
    parser.add_argument(
        "--bam", type=Path, help="of simulate_reads.py's reads; by default, --pairs are made and mapped"
    )
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--options", default="", help="for the command, as in --options='--merge-cpg --methylkit'")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if not args.bam:
        args.bam = args.work / f"{args.reference.stem}-{args.pairs}-directional.bam"
        if not args.bam.exists():
            pygpu_map(args, simulated(args, args.pairs, library="directional"), args.bam, "--bisulfite", "directional")

    folders = [args.work / f"methylation-{device}" for device in args.devices]
    for device, folder in zip(args.devices, folders, strict=True):
        options = "-o", folder / "s", "--device", device, "-t", args.threads, *args.options.split()
        command = sys.executable, "-m", "pygpu", "methylation", args.reference, args.bam, *options
        first, *seconds = (timed(*command) for _ in range(1 + args.runs))
        records = json.loads((folder / "s.methylation.json").read_text())["summary"]["records"]
        print(f"{device}, {args.threads} threads, {records:,} records: ", end="")
        print(f"{first:.1f} s, which includes any compiling; ", end="")
        speed = records / statistics.median(seconds or [first]) / 1e6
        print(f"then {', '.join(f'{s:.1f}' for s in seconds)} s; {speed:.2f} M/s", flush=True)

    folder, *others = folders
    check_identical(folder, others)
    levels = list(zip(LEVELS, block_levels(folder / "s.bismark.cov.gz"), strict=True))
    print("; ".join(f"blocks of {true} %: {found:.2f} %" for true, found in levels))
    if not all(abs(found - true) <= TOLERANCE for true, found in levels):
        sys.exit(f"a level is off by more than {TOLERANCE} point")


if __name__ == "__main__":
    main()
