"""Plant variants in a piece of a chromosome, simulate 30x, and compare what pygpu's and bwa mem's BAM files show.

Small variants are called with bcftools. An inversion and a translocation are looked for in the supplementary records.
Reads are mapped to the whole reference.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import pysam

from benchmarks.support.simulate_reads import LETTERS, read_contigs
from benchmarks.support.timing import bwa_mem, parser_for, pygpu_map, simulated, timed

DEPTH, LENGTH = 30, 150
SPACING, LONGEST_INDEL, LEAST_QUALITY = 400, 40, 20
MOVED = 20_000  # bases that are inverted, and that are translocated
Variant = tuple[int, str, str]  # its 1-based position, the reference's allele and the other


def plant(bases: str, start: int, end: int, rng: np.random.Generator) -> tuple[list[Variant], list[str]]:
    """Return variants, a quarter of them indels of any length, and two haplotypes. A third are homozygous."""
    variants, haplotypes, done = [], ["", ""], start
    for at in range(start, end - SPACING, SPACING):
        at += int(rng.integers(SPACING - 2 * LONGEST_INDEL))
        size, kind, carriers = int(rng.integers(1, LONGEST_INDEL + 1)), rng.integers(8), rng.integers(1, 4)
        old, new = bases[at : at + 1 + size * (kind == 0)], bases[at]
        if "N" in old:
            continue
        if kind == 1:
            new += "".join(rng.choice(list("ACGT"), size))
        elif kind:
            new = str(rng.choice(list("ACGT".replace(old, ""))))
        variants.append((at + 1, old, new))
        for number in range(2):
            haplotypes[number] += bases[done:at] + (new if (carriers >> number) & 1 else old)
        done = at + len(old)
    return variants, haplotypes


def rearrange(bases: str, start: int) -> tuple[str, list[int]]:
    """Invert one stretch, and join another from far away to the end. Return that and the breakpoints."""
    one, two, three = (bases[start + part * MOVED : start + (part + 1) * MOVED] for part in range(3))
    far = start + 100 * MOVED
    inverted = two[::-1].translate(str.maketrans("ACGT", "TGCA"))
    return one + inverted + three + bases[far : far + MOVED], [*range(start + MOVED, start + 4 * MOVED, MOVED), far]


def normalised(reference: Path, calls: Path) -> set[tuple[int, str, str]]:
    text = subprocess.check_output(["bcftools", "norm", "-f", reference, "-m-", calls], stderr=subprocess.DEVNULL)
    rows = (line.split("\t") for line in text.decode().splitlines() if not line.startswith("#"))
    return {(int(row[1]), row[3].upper(), row[4].upper()) for row in rows if float(row[5]) >= LEAST_QUALITY}


def score(truth: set[Variant], called: set[Variant]) -> str:
    parts = []
    for name, is_snp in ("SNPs", True), ("indels", False):
        true, found = ({v for v in kind if (len(v[1]) == len(v[2])) == is_snp} for kind in (truth, called))
        f1 = 2 * len(true & found) / (len(true) + len(found))
        parts.append(f"{name} F1 {f1:.4f} ({len(true - found)} of {len(true):,} missed, {len(found - true)} false)")
    return "; ".join(parts)


def split_reads(bam: Path, contig: str, breakpoints: list[int]) -> set[tuple[str | None, bool]]:
    with pysam.AlignmentFile(str(bam)) as file:
        near = (record for at in breakpoints for record in file.fetch(contig, at - 10, at + 10))
        return {(record.query_name, record.is_read1) for record in near if record.is_supplementary}


def main() -> None:
    parser = parser_for(__doc__, pairs=None)
    parser.add_argument("--start", type=int, default=20_000_000)
    parser.add_argument("--bases", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bases, end = LETTERS[read_contigs(str(args.reference))[0]].tobytes().decode(), args.start + args.bases
    contig = pysam.FastaFile(str(args.reference)).references[0]
    variants, haplotypes = plant(bases, args.start, end, np.random.default_rng(args.seed))
    rearranged, breakpoints = rearrange(bases, end + MOVED)
    donor, planted = args.work / f"donor{args.start}-{args.bases}-{args.seed}.fa", args.work / "planted.vcf"
    donor.write_text("".join(f">{n}\n{text}\n" for n, text in enumerate([*haplotypes, rearranged, rearranged])))
    header = f"##fileformat=VCFv4.2\n##contig=<ID={contig}>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    planted.write_text(header + "".join(f"{contig}\t{at}\t.\t{old}\t{new}\t99\t.\t.\n" for at, old, new in variants))
    of_donor = argparse.Namespace(work=args.work, reference=donor)
    pairs = (args.bases + 4 * MOVED) * DEPTH // 2 // LENGTH
    reads = simulated(of_donor, pairs, LENGTH, args.seed, divergence=0)

    ours, theirs, calls = (args.work / name for name in ("variants.bam", "variants-bwa.bam", "calls.vcf"))
    pygpu_map(args, reads, ours)
    bwa_mem(args, reads, sam := args.work / "variants.sam")
    marking = 'samtools fixmate -mu "$1" - | samtools sort -u | samtools markdup - "$2" && samtools index "$2"'
    timed("bash", "-eo", "pipefail", "-c", marking, "-", sam, theirs)
    truth = normalised(args.reference, planted)
    for name, bam in ("pygpu", ours), ("bwa mem", theirs):
        calling = 'bcftools mpileup -Ou -f "$1" -r "$2" "$3" | bcftools call -mv -o "$4"'
        timed("bash", "-eo", "pipefail", "-c", calling, "-", args.reference, f"{contig}:{args.start}-{end}", bam, calls)
        print(f"{name}: {score(truth, normalised(args.reference, calls))}", flush=True)
    for name, places in ("inversion", breakpoints[:2]), ("translocation", breakpoints[2:]):
        own, other = (split_reads(bam, contig, places) for bam in (ours, theirs))
        print(f"{name}: {len(own)} reads with a supplementary record; bwa mem {len(other)}; both {len(own & other)}")


if __name__ == "__main__":
    main()
