"""Contig names that SAM forbids, but that other mappers write."""

import pysam
import pytest
from support.commands import pygpu
from support.samples.depth import Read, depth, rows, write_bam, write_fasta
from support.sequences import fastq_text, random_bases

BASES = random_bases(1700, 1)
FLU = "A/duck/Town/1/2020(H5N8)"


def sample(folder, title, in_header):
    reads = [Read(in_header, at, "100M", tags=[("XG", "CT")], bases=BASES[at : at + 100]) for at in range(0, 1200, 200)]
    return write_fasta(folder / "r.fa", {title: BASES}), write_bam(folder / "r.bam", {in_header: BASES}, reads)


@pytest.mark.parametrize(
    ("title", "in_header", "name"),
    [
        ("c | organism=X | length=1700", "c | organism=X | length=1700", "c"),
        ("c", "c an older title", "c"),
        (FLU, FLU, FLU),
        ("München,[1] x", "München,[1]", "München,[1]"),
    ],
)
@pytest.mark.parametrize("kind", ["bam", "cram"])
def test_depth_reads_them(tmp_path, device, title, in_header, name, kind):
    reference, alignments = sample(tmp_path, title, in_header)
    if kind == "cram":
        pysam.view("-O", "cram,no_ref", "-o", str(tmp_path / "r.cram"), str(alignments), catch_stdout=False)
        alignments = tmp_path / "r.cram"
    found = depth(reference, alignments, tmp_path / "s", "--window", 1, device=device)
    assert (found.places[0], found.depth.sum()) == ((name, 0, 1), 600)
    assert name.encode() in (tmp_path / "s.bw").read_bytes()


@pytest.mark.parametrize(("title", "name"), [("c | organism=X", "c"), (FLU, FLU)])
def test_methylation_reads_them(tmp_path, device, title, name):
    pygpu("methylation", *sample(tmp_path, title, title), "-o", tmp_path / "s", "--device", device)
    assert {row[0] for row in rows(tmp_path / "s.bismark.cov.gz")} == {name}


def test_the_checksum_of_a_contig_with_a_description_is_compared(tmp_path):
    header = {"SQ": [{"SN": "c circular", "LN": len(BASES), "M5": "0" * 32}]}
    pysam.AlignmentFile(str(tmp_path / "r.bam"), "wb", header=header).close()
    reference = write_fasta(tmp_path / "r.fa", {"c": BASES})
    assert "c has the MD5" in pygpu("depth", reference, tmp_path / "r.bam", "-o", tmp_path / "s", status=1).stderr


def test_a_name_is_no_formula_in_the_tables(tmp_path):
    assert depth(*sample(tmp_path, "=A(1)", "=A(1)"), tmp_path / "s").places[0][0] == "=A(1)"
    assert {rows(tmp_path / f"s.{table}")[1][0] for table in ("cnr", "mosdepth.summary.txt")} == {"'=A(1)"}


def test_only_commands_that_write_sam_or_vcf_refuse_them(tmp_path):
    reference = write_fasta(tmp_path / "r.fa", {FLU: BASES})
    (tmp_path / "r.fq").write_text(fastq_text([("r", BASES[:100])]))
    (tmp_path / "m.fa").write_text(f">m\n{BASES[:50]}[A/C]{BASES[51:100]}\n")
    pygpu("index", reference, "-o", tmp_path / "index", "--device", "cpu")
    for command, source, output in ("map", "r.fq", "out.bam"), ("snpmap", "m.fa", "out"):
        log = pygpu(command, reference, tmp_path / source, "-o", tmp_path / output, "--device", "cpu", status=1).stderr
        assert f"SAM and VCF do not allow the contig name '{FLU}'" in log
    assert not list(tmp_path.glob("out*"))
