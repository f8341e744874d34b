"""Real chips' flanks, against Illumina's own VCF and an ungapped search of the mitochondrion."""

import csv
import gzip
import re
from pathlib import Path

import pytest
from support.commands import pygpu
from support.samples.snp import cells, findings, other_strand, snpmap, table
from support.sequences import random_bases

CHROMOSOME_X = Path("/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz")  # Debian's smalt-examples
OFFSET = 9_995_000  # of the piece of chromosome 20
# The ungapped search of 50 + 50 bases misses these, whose flanks have an indel against rCRS: mostly an extra C
# near 16190, or no N at 3107. Biopython's PairwiseAligner gives the same positions.
GAPPED = {
    **{"rs2853817": 16172, "rs3021089": 8251, "rs28408321": 3126, "rs28416306": 3101},
    **{"rs28509370": 16179, "rs28611051": 3125, "rs28693675": 16189, "rs41466049": 16162, "rs41479950": 16163},
    **{"rs41528348": 295, "rs55749223": 16189, "rs72553851": 9449, "rs117394573": 340},
    **{"SNP_A-8575135": 3101, "SNP_A-8575555": 16189},
}


def placed(tmp_path, device, reference, flanks):
    pygpu("snpmap", reference, flanks, "-o", tmp_path / "out", "--device", device)
    return {row["name"]: row for row in table(tmp_path / "out") if row["status"] == "placed"}


@pytest.mark.parametrize(("chromosome", "loci"), [("MT", 23), ("20", 3), ("X", 12)])
def test_illumina_loci(tmp_path, device, real_reads, chromosome, loci):
    folder = real_reads / "snp_flanks"
    reference, offset, length = {
        "MT": (folder / "ref_chrM_rCRS.fa.gz", 0, 16_569),
        "20": (real_reads / "dna_na12878_chr20" / "ref.fa.gz", OFFSET, 1_100_000),
        "X": (CHROMOSOME_X, 0, 69_999_930),
    }[chromosome]
    if not reference.exists():
        pytest.skip("smalt-examples is not installed")
    with gzip.open(folder / "illumina_expected_GRCh37.vcf.gz", "rt") as file:
        records = [line.split()[1:5] for line in file if line.startswith(f"{chromosome}\t")]
    expected = {
        name: f"{int(at) - offset} {ref} {alt}" for at, name, ref, alt in records if 0 < int(at) - offset <= length
    }
    rows = placed(tmp_path, device, reference, folder / "illumina_small_manifest.csv.gz")
    assert len(table(tmp_path / "out")) == 2000
    assert len(expected) == loci
    # The manifest gives no chromosome for five more mitochondrial probes, and Illumina's VCF leaves them out.
    assert {name: cells(row, "pos ref alt") for name, row in rows.items() if row["stated_chrom"] != "0"} == expected
    assert len(rows) == loci + 5 * (chromosome == "MT")


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("dbsnp", "dbsnp_rs_chMT.fas.gz"),
        ("affy", "affy_snp6_MT.tsv.gz"),
        ("illumina", "illumina_small_manifest.csv.gz"),
    ],
)
def test_the_mitochondrial_table(tmp_path, device, real_reads, source, file):
    folder = real_reads / "snp_flanks"
    rows = placed(tmp_path, device, folder / "ref_chrM_rCRS.fa.gz", folder / file)
    with gzip.open(folder / "derived_positions_chrM.tsv.gz", "rt") as text:
        derived = {row["id"]: row for row in csv.DictReader(text, delimiter="\t") if row["source"] == source}
    assert derived
    assert [finding[:4] for finding in findings(tmp_path)] == ["fail"] * (source == "illumina")  # a whole genome's
    for name, row in derived.items():
        if row["pos"] != ".":
            assert cells(rows[name], "pos strand ref") == cells(row, "pos strand ref_base"), name
        else:
            assert (int(rows[name]["pos"]) if name in rows else None) == GAPPED.get(name), name


@pytest.mark.parametrize("kept", ["SourceSeq TopGenomicSeq", "SourceSeq SourceStrand", "SourceSeq"])
def test_flips_give_illuminas_own_alleles(tmp_path, real_reads, kept):
    """The genome is made of the manifest's SNPs, each turned so that it has the alleles of Illumina's VCF."""
    folder = real_reads / "snp_flanks"
    with gzip.open(folder / "illumina_expected_GRCh37.vcf.gz", "rt") as file:
        plus = {name: {ref, alt} for _, _, name, ref, alt, *_ in (line.split() for line in file if line[0] != "#")}
    with gzip.open(folder / "illumina_small_manifest.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(list(file)[7:2008]) if row["IlmnStrand"] in ("TOP", "BOT")]

    def alleles(flanks):
        return set(re.search(r"\[(.)/(.)\]", flanks).groups())

    rows = [row for row in rows if row["Name"] in plus and set(row["SourceSeq"].upper()) <= set("ACGT[/]")]
    loci = [row["SourceSeq"].upper() for row in rows]
    loci = [
        text if alleles(text) == plus[row["Name"]] else other_strand(text) for row, text in zip(rows, loci, strict=True)
    ]
    genome = {"c": random_bases(50, 1).join(re.sub(r"\[|/.\]", "", text) for text in loci)}
    titles = ["Name", "IlmnStrand", "RefStrand", *kept.split()]
    snpmap(tmp_path, genome, "\n".join([",".join(titles), *(",".join(map(row.get, titles)) for row in rows)]))
    moved = set((tmp_path / "out.update-map.txt").read_text().split()[::2])
    assert len(moved) > 900
    for ending, column in ("top", "TopGenomicSeq"), ("flanks", "SourceSeq"):
        turned = {row["Name"] for row in rows if alleles(row[column]) != plus[row["Name"]]}
        assert set((tmp_path / f"out.flip-{ending}.txt").read_text().split()) == (turned & moved)
    assert (tmp_path / "out.flip-plus.txt").read_text() == ""
