"""Map three sets of real human reads; compare with bwa mem, call variants, and validate the files."""

import argparse
import csv
import gzip
import subprocess
import tempfile
from pathlib import Path

import pysam

from pygpu.mapping import Lane, map_reads
from pygpu.runtime.backends.choice import Device

SETS = "dna_na12878_chr20", "dna_hg002_chr20", "dna_na12878_chrM"
CALL = (
    'bcftools mpileup -Ou -d 10000 -f "$1" "$2" | bcftools call -mv -Ou | '
    'bcftools norm -f "$1" -m- -Ou | bcftools view -H -i "QUAL>=20"'
)
NORMALISE = 'bcftools norm -f "$1" -m- -Ou "$2" | bcftools view -H'


def map_set(folder: Path, work: Path, device: Device) -> tuple[Path, Path]:
    """Return the BAM, and a plain copy of the reference for the other tools."""
    bam, reference = work / f"{folder.name}.bam", work / f"{folder.name}.fa"
    map_reads(folder / "ref.fa.gz", [Lane(folder / "R1.fastq.gz", folder / "R2.fastq.gz")], bam, device=device)
    reference.write_bytes(gzip.decompress((folder / "ref.fa.gz").read_bytes()))
    return bam, reference


def agreement_with_bwa(folder: Path, bam: Path) -> tuple[int, int]:
    """Count the reads with bwa's contig, POS and strand, and all that bwa gives MAPQ 20 or more."""
    with pysam.AlignmentFile(str(bam)) as file:
        ours = {
            (r.query_name, "12"[r.is_read2], r.reference_name, str(r.reference_start + 1), "+-"[r.is_reverse])
            for r in file
            if not (r.is_unmapped or r.is_supplementary)
        }
    with gzip.open(folder / "bwa_mem.tsv.gz", "rt") as table:
        theirs = [tuple(row[:5]) for row in list(csv.reader(table, delimiter="\t"))[1:] if int(row[5]) >= 20]
    return sum(place in ours for place in theirs), len(theirs)


def _alleles(script: str, *paths: Path) -> set[tuple[str, ...]]:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script, "-", *paths], capture_output=True, text=True, check=True
    )
    return {(row[1], row[3], row[4]) for row in map(str.split, done.stdout.splitlines())}


def truth_alleles_found(folder: Path, bam: Path, reference: Path) -> tuple[int, int]:
    truth = _alleles(NORMALISE, reference, folder / "truth_giab_v3.3.2.vcf.gz")
    return len(truth & _alleles(CALL, reference, bam)), len(truth)


def validation_errors(bam: Path, reference: Path) -> list[str]:
    """Return what Picard's ValidateSamFile and samtools calmd object to."""
    subprocess.run(["samtools", "dict", reference, "-o", reference.with_suffix(".dict")], check=True)
    calmd = subprocess.run(["samtools", "calmd", bam, reference], capture_output=True, text=True, check=True)
    picard = subprocess.run(
        ["PicardCommandLine", "ValidateSamFile", "-I", bam, "-R", reference], capture_output=True, text=True
    )
    return calmd.stderr.splitlines() + ([] if "No errors found" in picard.stdout else [picard.stdout + picard.stderr])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reads", type=Path, help="the folder that holds the sets")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for folder in (args.reads / name for name in SETS):
            bam, reference = map_set(folder, Path(work), args.device)
            same, confident = agreement_with_bwa(folder, bam)
            print(f"{folder.name}: {same} of {confident} as bwa ({100 * same / confident:.2f} %)", end="; ")
            print("validation errors:", validation_errors(bam, reference) or "none")
            if (folder / "truth_giab_v3.3.2.vcf.gz").exists():
                print("  true alleles called: {} of {}".format(*truth_alleles_found(folder, bam, reference)))


if __name__ == "__main__":
    main()
