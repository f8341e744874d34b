"""Simulate reads that run through their fragments into an adapter, and score where each trimmer cuts them."""

import gzip
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support.simulate_reads import COMPLEMENT, N, digits, read_contigs, to_fastq
from benchmarks.support.timing import parser_for, timed

LENGTH = 150
# Each mate's adapter, index and flow-cell end; the poly-A of the lawn follows, and then no signal, which reads as G.
KITS = {
    "TruSeq": (
        "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACCGATGTTTATCTCGTATGCCGTCTTCTGCTTG",
        "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTAGGCTATAGTGTAGATCTCGGTGGTCGCCGTATCATT",
    ),
    "Nextera": (
        "CTGTCTCTTATACACATCTCCGAGCCCACGAGACTAAGGCGAATCTCGTATGCCGTCTTCTGCTTG",
        "CTGTCTCTTATACACATCTGACGCTGCCGACGAGCGATCTAGTGTAGATCTCGGTGGTCGCCGTATCATT",
    ),
}


def simulate(genome: Any, adapters: tuple[str, str], pairs: int, seed: int, paths: list[Path]) -> Any:
    """Return how many bases of each pair's reads are the fragment's. Half of the inserts are shorter than a read."""
    rng, cycles = np.random.default_rng(seed), np.arange(LENGTH)
    starts = rng.integers(0, len(genome) - 4 * LENGTH, pairs)[:, None]
    inserts = rng.integers(1, 2 * LENGTH, pairs)[:, None]
    strands = genome[starts + cycles], COMPLEMENT[genome[starts + inserts - 1 - cycles]]
    for path, strand, adapter in zip(paths, strands, adapters, strict=True):
        beyond = np.array(["ACGT".index(base) for base in (adapter + "A" * 8).ljust(LENGTH, "G")], np.uint8)
        bases = np.where(cycles < inserts, strand, beyond[np.maximum(cycles - inserts, 0)])
        path.write_bytes(to_fastq(digits(np.arange(pairs), 9, b"\n"), bases, rng))
    return np.minimum(inserts[:, 0], LENGTH)


def kept_lengths(path: Path, pairs: int) -> Any:
    """A read that is left out counts as cut to nothing."""
    lines, lengths = gzip.decompress(path.read_bytes()).splitlines(), np.zeros(pairs, np.int64)
    lengths[[int(title[1:]) for title in lines[::4]]] = [len(bases) for bases in lines[1::4]]
    return lengths


def trimmers(args: Any, reads: list[Path], adapters: tuple[str, str], outputs: list[Path]) -> dict[str, list[Any]]:
    """All have their filters and poly-G trimming off, so that only adapter removal is scored."""
    paired, given = len(reads) == 2, [adapter[:33] for adapter in adapters]
    pygpu = [sys.executable, "-m", "pygpu", "qc", *reads, "-o", args.work / "cut", "--length-required", 0]
    pygpu += ["--unqualified-percent-limit", 100, "--disable-trim-poly-g"]
    fastp = [args.fastp, "-QLG", "-j", "/dev/null", "-h", "/dev/null", "-i", reads[0], "-o", outputs[0]]
    fastp += ["-I", reads[-1], "-O", outputs[-1]] * paired
    cutadapt = [args.cutadapt, "-j", args.threads, "-a", given[0], "-o", outputs[0]]
    cutadapt += ["-A", given[1], "-p", outputs[-1]] * paired
    return {
        "pygpu": pygpu,
        "fastp": fastp,
        "fastp, given the adapters": [*fastp, "-a", given[0], *["--adapter_sequence_r2", given[1]] * paired],
        "cutadapt, given the adapters": [*cutadapt, *reads],
    }


def main() -> None:
    parser = parser_for(__doc__, pairs=200_000)
    parser.add_argument("--fastp", default="fastp")
    parser.add_argument("--cutadapt", default="cutadapt")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    genome = np.concatenate([contig[contig != N] for contig in read_contigs(str(args.reference))])
    print("kit\treads\ttrimmer\texact %\tcut too much %\tcut too little %\tbases lost\tadapter bases left")
    for kit, adapters in KITS.items():
        reads = [args.work / f"read_through_{mate}.fq" for mate in (1, 2)]
        truth = simulate(genome, adapters, args.pairs, args.seed, reads)
        for layout, ends in ("paired", ["_1", "_2"]), ("single", [""]):
            outputs = [args.work / f"cut{end}.fastq.gz" for end in ends]
            for name, command in trimmers(args, reads[: len(ends)], adapters, outputs).items():
                timed(*command)
                excess = np.concatenate([kept_lengths(path, args.pairs) - truth for path in outputs])
                shares = (f"{100 * flags.mean():.3f}" for flags in (excess == 0, excess < 0, excess > 0))
                print(kit, layout, name, *shares, -excess[excess < 0].sum(), excess[excess > 0].sum(), sep="\t")


if __name__ == "__main__":
    main()
