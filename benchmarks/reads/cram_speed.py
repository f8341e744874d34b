"""Time `pygpu map` to BAM and to CRAM, and compare the CRAM's size and records with those of samtools' CRAM 3.0."""

import hashlib
import statistics
import subprocess
from pathlib import Path

from benchmarks.support.timing import flawed_library, parser_for, pygpu_map, stored_index, timed


def _checksum_of_records(cram: Path, reference: Path, threads: int) -> str:
    md5 = hashlib.md5(usedforsecurity=False)
    with subprocess.Popen(["samtools", "view", f"-@{threads}", "-T", reference, cram], stdout=subprocess.PIPE) as view:
        while view.stdout and (text := view.stdout.read(1 << 20)):
            md5.update(text)
    if view.returncode:
        raise SystemExit(f"samtools cannot read {cram}")
    return md5.hexdigest()


def main() -> None:
    parser = parser_for(__doc__, pairs=20_000_000)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    reads, options = flawed_library(args, args.pairs), ["--device", args.device, "--index", stored_index(args)]
    bam, ours, theirs = (args.work / name for name in ("pygpu.bam", "pygpu.cram", "samtools.cram"))
    for output in bam, ours:
        seconds = statistics.median(pygpu_map(args, reads, output, *options) for _ in range(args.runs))
        print(f"{output.name}: {seconds:.1f} s; {output.stat().st_size:,} bytes", flush=True)
    convert = "samtools", "view", f"-@{args.threads}", "-O", "cram,version=3.0", "-T", args.reference
    seconds, size = timed(*convert, "-o", theirs, bam), theirs.stat().st_size
    print(f"{theirs.name}: {seconds:.1f} s from the BAM; {size:,} bytes; ours is {ours.stat().st_size / size:.3f} x")
    if len({_checksum_of_records(cram, args.reference, args.threads) for cram in (ours, theirs)}) > 1:
        raise SystemExit("the two files have different records")
    print("the two files have the same records")


if __name__ == "__main__":
    main()
