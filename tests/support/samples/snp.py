"""Make probes, run `pygpu snpmap` on them, and read its table."""

import csv
import json

import pysam

from support.commands import pygpu
from support.sequences import fasta_text, random_bases, reverse_complement

VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def flanked(bases, site, alleles=None, side=50, size=1):
    """Return LEFT[A/G]RIGHT for `size` bases at a 0-based site. By default the genome's base is the first allele."""
    alleles = alleles or f"{bases[site]}/{other_base(bases[site])}"
    return f"{bases[max(0, site - side) : site]}[{alleles}]{bases[site + size : site + size + side]}"


def other_base(base):
    return "GTAC"["ACGT".index(base)]


def other_strand(flanks):
    left, rest = flanks.split("[")
    alleles, right = rest.split("]")
    alleles = "/".join(map(reverse_complement, alleles.split("/")))
    return f"{reverse_complement(right)}[{alleles}]{reverse_complement(left)}"


BASES = random_bases(3000, 11)
GENOME = {"chr1": BASES, "chr2": random_bases(500, 12) + BASES[2000:2400]}
ONE, TWO = flanked(BASES, 500), other_strand(flanked(BASES, 2200))  # TWO has a copy on chr2


def variants(path):
    with pysam.VariantFile(str(path)) as file:
        return [(record.chrom, record.pos, record.id, *record.alleles) for record in file]


def table(prefix):
    with prefix.with_name(f"{prefix.name}.tsv").open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def snpmap(folder, contigs, probes, *options):
    """Take a file's text, or flanks by name, with a chromosome after a tab if wanted. Return the rows by name."""
    text = probes if isinstance(probes, str) else "".join(f"{name}\t{flanks}\n" for name, flanks in probes.items())
    (folder / "ref.fa").write_text(fasta_text(contigs))
    (folder / "probes.txt").write_bytes(text.encode())
    pygpu("snpmap", folder / "ref.fa", folder / "probes.txt", "-o", folder / "out", *options)
    return {row["name"]: row for row in table(folder / "out")}


def findings(folder):
    """Return the findings of `snpmap`'s last run in the folder, each as "level: message"."""
    return [
        f"{one['level']}: {one['message']}" for one in json.loads((folder / "out.snpmap.json").read_text())["findings"]
    ]


def cells(row, titles):
    return " ".join(row[title] for title in titles.split())
