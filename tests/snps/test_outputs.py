"""What `pygpu snpmap` writes: the VCF, the table, the summary and the findings."""

import json
import random
from dataclasses import asdict

import pysam
import pytest
from support.commands import pygpu, run
from support.samples.snp import BASES, GENOME, ONE, TWO, VCF_HEADER, findings, flanked, other_strand, snpmap, variants
from support.sequences import fasta_text, random_bases

from pygpu.snps import place_snps


def test_the_table_does_not_replace_its_input(tmp_path):
    (tmp_path / "ref.fa").write_text(fasta_text(GENOME))
    (chip := tmp_path / "chip.tsv").write_bytes(content := f"one\t{ONE}\n".encode())
    result = pygpu("snpmap", tmp_path / "ref.fa", chip, "-o", tmp_path / "chip", status=(0, 2))
    assert chip.read_bytes() == content
    assert sorted(path.name for path in tmp_path.iterdir()) == ["chip.tsv", "ref.fa"]
    assert result.exit_code == 2
    assert "chip.tsv" in result.stderr


def test_nothing_placed_is_still_a_whole_result(tmp_path, device):
    assert snpmap(tmp_path, GENOME, {"a": "ACGT[A/G]ACGT"}, "--device", device)["a"]["status"] == "unmapped"
    assert variants(tmp_path / "out.vcf.gz") == []
    assert (tmp_path / "out.exclude.txt").read_text() == "a\n"


def test_names_stay_text(tmp_path):
    names = {  # as a VCF's ID, and in PLINK's lists
        "a b;c": ("a%20b%3Bc", "a%20b;c"),
        "a;b": ("a%3Bb", "a;b"),
        "a%3Bb": ("a%253Bb", "a%3Bb"),
        "t\tab": ("t%09ab", "t%09ab"),
        "n\xa0b": ("n%C2%A0b", "n\xa0b"),
        **{name: (name, name) for name in ('"q"', "=1+1", "#é<b>")},
    }
    ids, words = zip(*names.values(), strict=True)
    text = "".join('"{}",{}\n'.format(name.replace('"', '""'), ONE) for name in [*names, "twice", "twice"])
    rows = snpmap(tmp_path, GENOME, f"name,flank\n{text}", "--sample", "<i>chip")
    assert list(rows) == [*(name.replace("=", "'=") for name in names), "twice"]
    assert [record[2] for record in variants(tmp_path / "out.vcf.gz")] == [*ids, "twice", "twice"]
    assert (tmp_path / "out.update-map.txt").read_text() == "".join(f"{word}\t501\n" for word in words)
    assert set((tmp_path / "out.exclude.txt").read_text().split()) == {"twice"}
    assert "&lt;i&gt;chip" in (tmp_path / "out.snpmap.html").read_text()


def test_an_id_made_from_a_contig_with_a_semicolon_is_one(tmp_path):
    text = f"{VCF_HEADER}a;b\t501\t.\t{BASES[500]}\tAA\n"
    snpmap(tmp_path, {"a;b": BASES}, text, "--old-reference", tmp_path / "ref.fa")
    assert variants(tmp_path / "out.vcf.gz")[0][2] == f"a%3Bb:501:{BASES[500]}:AA"


@pytest.mark.parametrize(("foreign", "level"), [(1, None), (3, "warn"), (6, "fail")])
def test_few_placed_probes_are_a_finding(tmp_path, foreign, level):
    sources = [random_bases(3000, 15)] * foreign + [BASES] * (10 - foreign)
    snpmap(tmp_path, GENOME, {f"p{n}": flanked(bases, 100 + 100 * n) for n, bases in enumerate(sources)})
    wanted = f"{level}: {10 - foreign} of 10 probes are placed, and the commonest other status is unmapped"
    assert [finding.partition(" (")[0] for finding in findings(tmp_path)] == [wanted] * bool(level)


def test_the_summary_and_the_report(tmp_path, device):
    site, scaffold = BASES.index("A", 700), random_bases(200, 14)
    probes = [
        f"{ONE}\t2",
        f"{flanked(scaffold, 100)}\t1",
        TWO,
        other_strand(flanked(BASES, site, "T/A")),
        flanked(BASES, site, "C/T"),
        "ACGT[A/G]",
        "?",
    ]
    (tmp_path / "ref.fa").write_text(fasta_text(GENOME | {"chrUn_1": scaffold}))
    (tmp_path / "p.txt").write_text("".join(f"p{number}\t{text}\n" for number, text in enumerate(probes)))
    summary = asdict(place_snps(tmp_path / "ref.fa", tmp_path / "p.txt", tmp_path / "out", device=device))
    assert summary == json.loads((tmp_path / "out.snpmap.json").read_text())["summary"]
    assert (summary.pop("probes"), summary.pop("placed"), summary.pop("uncertain")) == (7, 3, 0)
    assert set(summary.values()) == {1}
    assert "fewer than 30 known bases" in (tmp_path / "out.snpmap.html").read_text()


def test_bcftools_finds_the_vcf_sorted_indexed_and_normalised(tmp_path, device, outside_tools):
    rng, probes = random.Random(3), {}
    genome = {
        name: "".join("".join(rng.choices("ACGT", k=rng.randint(1, 3))) * rng.choice([1, 1, 1, 4]) for _ in range(3000))
        for name in ("z", "a")
    }
    for number in range(1500):
        bases = rng.choice(list(genome.values()))
        site, size = rng.randrange(len(bases) - 5), rng.randint(0, 4)
        lengths = rng.sample([length for length in range(6) if length != size], rng.randint(1, 2))
        alleles = [bases[site : site + length] + rng.choice(["", "", "AAAAAA"]) for length in lengths]
        text = flanked(bases, site, "/".join(each or "-" for each in [bases[site : site + size], *alleles]), 70, size)
        probes[f"p{number}"] = other_strand(text) if number % 2 else text
    rows = snpmap(tmp_path, genome, probes, "--device", device)
    found = variants(vcf := tmp_path / "out.vcf.gz")
    assert len(found) == sum(row["status"] == "placed" for row in rows.values()) > 1450
    run("bcftools", "norm", "--check-ref", "e", "-f", tmp_path / "ref.fa", vcf, "-o", tmp_path / "norm.vcf")
    assert variants(tmp_path / "norm.vcf") == found == sorted(found, key=lambda record: (record[0] == "a", record[1]))
    region = run("bcftools", "query", "-r", "a:1000-3000", "--regions-overlap", "pos", "-f", r"%ID\n", vcf).stdout
    assert region.split() == [name for contig, at, name, *_ in found if contig == "a" and 1000 <= at <= 3000]


def test_names_that_are_encoded_alike_are_excluded(tmp_path):
    snpmap(tmp_path, GENOME, {"a b": ONE, "a%20b": ONE, "c": ONE})
    assert (tmp_path / "out.update-map.txt").read_text() == "c\t501\n"


def test_contigs_stay_text(tmp_path):
    assert snpmap(tmp_path, {"+1+1": BASES}, {"one": ONE})["one"]["chrom"] == "'+1+1"
    assert variants(tmp_path / "out.vcf.gz")[0][0] == "+1+1"
    (tmp_path / "ref.fa").write_text(fasta_text({"#1": BASES}))
    result = pygpu("snpmap", tmp_path / "ref.fa", tmp_path / "probes.txt", "-o", tmp_path / "other", status=1)
    assert "lines on #1 for comments" in result.stderr


@pytest.mark.parametrize(("stated", "warned"), [("1", True), ("0", False), ("---", False), ("NC_037328.1", False)])
def test_chromosomes_that_name_no_contig_get_a_warning(tmp_path, caplog, stated, warned):
    snpmap(tmp_path, {"NC_037328.1": BASES}, {"one": f"{ONE}\t{stated}"})
    assert ("break no tie" in caplog.text) == warned


def test_long_contigs_get_a_csi_index_in_place_of_an_older_tbi(tmp_path, monkeypatch):
    snpmap(tmp_path, GENOME, {"one": ONE})
    monkeypatch.setattr("pygpu.formats.vcf.writing.LONGEST_FOR_BAI", 1000)
    snpmap(tmp_path, GENOME, {"one": ONE})
    assert [path.name for path in tmp_path.glob("out.vcf.gz.*")] == ["out.vcf.gz.csi"]
    with pysam.VariantFile(str(tmp_path / "out.vcf.gz")) as file:
        assert [record.id for record in file.fetch("chr1", 500, 501)] == ["one"]
