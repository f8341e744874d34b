"""Score `pygpu map`, `bwa mem` and `bwa aln` on short single reads that differ from the genome, and on foreign ones."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.support.simulate_reads import COMPLEMENT, LETTERS, C, G, N, read_contigs
from benchmarks.support.timing import bwa_mem, parser_for, pygpu_map, scored, timed

# The shortest and longest read, the share of bases that differ, and the chance that an end's C is deaminated.
SETS = {
    "30-50": (30, 50, 0.025, 0),
    "18-29": (18, 29, 0.005, 0),
    "ancient": (25, 70, 0.005, 0.3),
    "foreign": (18, 70, 0.75, 0),
}


def simulate(args: argparse.Namespace, name: str, path: Path) -> None:
    """Write reads of the reference's first contig, named as `score_mapping` expects."""
    (shortest, longest, divergence, damage), rng = SETS[name], np.random.default_rng(args.seed)
    contig, records = read_contigs(str(args.reference))[0], list[bytes]()
    while len(records) < args.reads:
        length, start = rng.integers(shortest, longest + 1), rng.integers(len(contig) - longest)
        bases = contig[start : start + length]
        if N not in bases:
            bases = (bases + rng.integers(1, 4, length) * (rng.random(length) < divergence)) % 4
            bases = COMPLEMENT[bases[::-1]] if rng.random() < 0.5 else bases
            rate = damage * 0.7 ** np.arange(length)  # C to T at the 5' end, and so G to A at the 3' end
            bases[
                ((bases == C) & (rng.random(length) < rate)) | ((bases == G) & (rng.random(length) < rate[::-1]))
            ] ^= 2
            records.append(b"@%d:0:%d:0\n%b\n+\n%b\n" % (len(records), start, LETTERS[bases].tobytes(), b"F" * length))
    path.write_bytes(b"".join(records))


def bwa_aln(args: argparse.Namespace, reads: Path, output: Path) -> float:
    """With its default options, and the index that `bwa_mem` made."""
    index, hits = args.work / args.reference.stem, output.with_suffix(".sai")
    seconds = timed("bwa", "aln", "-t", args.threads, "-f", hits, index, reads)
    return seconds + timed("bwa", "samse", "-f", output, index, hits, reads)


def main() -> None:
    parser = parser_for(__doc__, pairs=None)
    parser.add_argument("--reads", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    reads, bam, sam = (args.work / f"short.{suffix}" for suffix in ("fq", "bam", "sam"))
    for name in SETS:
        simulate(args, name, reads)
        print(name, f"pygpu {pygpu_map(args, [reads], bam, '--device', args.device):.1f} s", scored(bam, args.reads))
        print(name, f"bwa mem {bwa_mem(args, [reads], sam):.1f} s", scored(sam, args.reads))
        print(name, f"bwa aln {bwa_aln(args, reads, sam):.1f} s", scored(sam, args.reads), flush=True)


if __name__ == "__main__":
    main()
