"""Time `pygpu map` on the same reads as FASTQ, unaligned BAM, sorted BAM and CRAM, and compare their placements.

This needs samtools, and sort and comm.
"""

import shlex
import statistics
import subprocess
from pathlib import Path

from benchmarks.support.timing import parser_for, pygpu_map, simulated, stored_index, timed


def _placements(bam: Path) -> str:
    """Return a process substitution of each primary record's name, mate, strand, position and CIGAR."""
    columns = "{print $1, int($2 / 64) % 4, int($2 / 16) % 2, $3, $4, $6}"
    return f"<(samtools view -F 0x900 {shlex.quote(str(bam))} | awk '{columns}' | sort)"


def main() -> None:
    parser = parser_for(__doc__, pairs=10_000_000)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--compare", action="store_true", help="count the reads that are placed otherwise")
    args = parser.parse_args()
    reads, options = simulated(args, args.pairs), ["--device", args.device, "--index", stored_index(args)]
    first, again, unaligned, cram = (args.work / name for name in ("first.bam", "again.bam", "u.bam", "first.cram"))
    pygpu_map(args, reads, first, *options)
    timed("samtools", "import", "-@", args.threads, "-1", reads[0], "-2", reads[1], "-o", unaligned)
    timed("samtools", "view", "-@", args.threads, "-C", "-T", args.reference, "-o", cram, first)
    for kind, files in {"FASTQ": reads, "unaligned BAM": [unaligned], "sorted BAM": [first], "CRAM": [cram]}.items():
        seconds = statistics.median(pygpu_map(args, files, again, *options) for _ in range(args.runs))
        print(f"{kind}: {seconds:.1f} s; {2 * args.pairs / seconds / 1e6:.3f} M reads/s", flush=True)
        if args.compare:
            script = f"export LC_ALL=C; comm -13 {_placements(first)} {_placements(again)} | wc -l"
            moved = int(subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout)
            print(f"    {moved:,} of {2 * args.pairs:,} reads are placed otherwise", flush=True)


if __name__ == "__main__":
    main()
