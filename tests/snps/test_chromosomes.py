"""A marker's site against the chromosome that is stated for it."""

import gzip

import pytest
from support.samples.snp import VCF_HEADER, cells, findings, flanked, snpmap
from support.sequences import random_bases, substituted

ONE, TWO, THREE, LOST = (random_bases(2000, seed) for seed in range(21, 25))
PARALOGUE = substituted(LOST, *range(12, 2000, 25))
SITES = range(100, 1900, 200)
ACCESSIONS = "NC_037328.1", "NC_037329.1", "NC_037330.1"


def markers(label, bases, chromosome):
    return {f"{label}{site}": f"{flanked(bases, site)}\t{chromosome}" for site in SITES}


def outcomes(rows, label, titles="status chrom"):
    return {cells(rows[f"{label}{site}"], titles) for site in SITES}


def test_a_paralogue_on_another_chromosome_is_in_no_result(tmp_path, device):
    genome, probes = {"chr1": ONE + PARALOGUE, "chr2": TWO}, markers("lost", LOST, 2) | markers("own", TWO, 2)
    rows = snpmap(tmp_path, genome, probes, "--device", device)
    assert outcomes(rows, "lost", "status chrom ref") == {"conflict chr1 ."}
    assert outcomes(rows, "own") == {"placed chr2"}
    assert b"lost" not in gzip.decompress((tmp_path / "out.vcf.gz").read_bytes())
    assert "lost" not in "".join((tmp_path / f"out.{name}.txt").read_text() for name in ("update-chr", "update-map"))
    assert (tmp_path / "out.exclude.txt").read_text().split() == [f"lost{site}" for site in SITES]
    assert "warn: 9 of 18 probes conflict with their stated chromosome" in "".join(findings(tmp_path))

    assert outcomes(snpmap(tmp_path, genome, probes, "--any-chromosome", "--device", device), "lost") == {"placed chr1"}


@pytest.mark.parametrize(
    ("contig", "exact", "similar"),
    [
        # The stated chromosomes that get the marker placed there, if it fits exactly and if it differs by 4 %.
        ("chr1", "1 0 --- Un GL000192.1", "1 0 --- Un"),
        ("NC_000001.11", "1 0 --- Un GL000192.1", "1 0 --- Un"),
        ("CM000663.2", "1 0 --- Un GL000192.1", "1 0 --- Un"),
        ("chr1_KI270706v1_random", "1 0 --- Un GL000192.1", "1 0 --- Un"),
        ("chr2_KI270769v1_alt", "2 0 --- Un GL000192.1", "2 0 --- Un"),
        ("chrX", "X 23 XY 25 PAR1 0 --- Un GL000192.1", "X 23 XY 25 PAR1 0 --- Un"),
        ("chrY", "Y XY 25 PAR1 0 --- Un GL000192.1", "Y XY 25 PAR1 0 --- Un"),
        ("chrM", "MT 0 --- Un GL000192.1", "MT 0 --- Un"),
        ("chrUn_KI270302v1", None, "0 --- Un"),
        ("NW_020190115.1", None, "0 --- Un"),
    ],
)
def test_which_stated_chromosomes_allow_a_contig(tmp_path, contig, exact, similar):
    every = ["1", "2", "7", "X", "23", "Y", "XY", "25", "PAR1", "MT", "0", "---", "Un", "GL000192.1"]
    genome = {"chr2": TWO, "chrX": THREE} | {contig: ONE + PARALOGUE}
    for bases, allowed in (ONE, exact), (LOST, similar):
        rows = snpmap(tmp_path, genome, {f"on {name}": f"{flanked(bases, 500)}\t{name}" for name in every})
        found = {name: rows[f"on {name}"]["status"] for name in every}
        assert found == {name: "placed" if allowed is None or name in allowed.split() else "conflict" for name in every}


def test_a_scaffold_does_not_win_over_a_copy_on_the_stated_chromosome(tmp_path):
    genome = {"chr1": substituted(ONE, *(site + 9 for site in SITES)), "chrUn_1": ONE}
    assert outcomes(snpmap(tmp_path, genome, markers("p", ONE, 1)), "p") == {"conflict chrUn_1"}


@pytest.mark.parametrize("names", [ACCESSIONS, ("I", "II", "III"), ("Gm01", "Gm02", "Gm03"), ("1", "2", "3")])
def test_the_markers_tell_which_contig_is_which_chromosome(tmp_path, device, names):
    shared = random_bases(200, 25)
    genome = dict(zip(names, (ONE + PARALOGUE + shared, TWO + shared, THREE), strict=True))
    probes = markers("a", ONE, 1) | markers("b", TWO, 2) | {"tied": f"{flanked(shared, 100)}\t2"}
    assert cells(snpmap(tmp_path, genome, probes, "--device", device)["tied"], "status chrom") == f"placed {names[1]}"
    assert findings(tmp_path) == []

    probes |= markers("lost", LOST, 2) | markers("absent", LOST, 9) | {"stray": f"{flanked(TWO, 200)}\t1"}
    rows = snpmap(tmp_path, genome, probes, "--device", device)
    assert (outcomes(rows, "a") | outcomes(rows, "b")) == {f"placed {name}" for name in names[:2]}
    assert outcomes(rows, "lost") == outcomes(rows, "absent") == {f"conflict {names[0]}"}
    assert "lacks the stated chromosome" in rows["absent100"]["reason"]
    assert rows["stray"]["status"] == "conflict"


def test_paralogues_cannot_vote_a_contig_into_their_chromosome(tmp_path):
    rows = snpmap(tmp_path, {ACCESSIONS[0]: PARALOGUE, ACCESSIONS[1]: TWO}, markers("lost", LOST, 2))
    assert outcomes(rows, "lost", "status") == {"conflict"}


def test_a_chromosome_may_lie_on_many_scaffolds(tmp_path):
    donor = substituted(ONE, *(site + 9 for site in SITES))
    genome = {"scaffold_1": donor[:1400], "scaffold_2": donor[1400:1600], "scaffold_3": donor[1600:]}
    assert outcomes(snpmap(tmp_path, genome, markers("p", ONE, 1)), "p", "status") == {"placed"}


@pytest.mark.parametrize(
    ("autosomes", "code", "status"), [(29, 30, "placed"), (29, 23, "conflict"), (18, 23, "placed")]
)
def test_plinks_number_for_x_follows_the_species(tmp_path, autosomes, code, status):
    genome = {str(number): random_bases(60, 100 + number) for number in range(1, autosomes + 1)} | {"X": ONE}
    assert outcomes(snpmap(tmp_path, genome, markers("p", ONE, code)), "p") == {f"{status} X"}


@pytest.mark.parametrize("masked", [False, True])
def test_pseudoautosomal_markers_stay_diploid_for_plink(tmp_path, device, masked):
    first, last = ONE[:300], ONE[300:600]
    genome = {"chrX": first + TWO + last, "chrY": THREE[:900].join(["N" * 300] * 2 if masked else [first, last])}
    stated = {
        "xy": (first, "XY"),
        "25": (last, 25),
        "x": (TWO, "X"),
        "y1": (first, "Y"),
        "y2": (last, "Y"),
        "xtr": (TWO[900:], "Y"),
    }
    probes = {name: f"{flanked(bases, 150)}\t{code}" for name, (bases, code) in stated.items()}
    rows = snpmap(tmp_path, genome, probes, "--device", device)
    assert [cells(rows[name], "status chrom") for name in ("xy", "xtr")] == ["placed chrX", "conflict chrX"]
    on_y = "XY" if masked else "chrY"
    assert (tmp_path / "out.update-chr.txt").read_text() == f"xy\tXY\n25\tXY\nx\tchrX\ny1\t{on_y}\ny2\t{on_y}\n"


def test_a_vcfs_contigs_are_its_stated_chromosomes(tmp_path):
    old = {"1": ONE, "2": LOST, "GL000192.1": TWO, ACCESSIONS[2]: THREE}
    (tmp_path / "old.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in old.items()))
    records = [f"{name}\t{at + 1}\t{name}_{at}\t{bases[at]}\tAA\n" for name, bases in old.items() for at in SITES]
    new = {"chr1": ONE + PARALOGUE + TWO, "chr3": THREE}
    rows = snpmap(tmp_path, new, VCF_HEADER + "".join(records), "--old-reference", tmp_path / "old.fa")
    wanted = "placed chr1", "conflict chr1", "placed chr1", "placed chr3"
    assert [outcomes(rows, f"{name}_") for name in old] == [{each} for each in wanted]


def test_flanks_that_all_differ_are_a_finding(tmp_path):
    snpmap(tmp_path, {"1": PARALOGUE}, {f"p{site}": flanked(LOST, site) for site in range(100, 1900, 50)})
    (finding,) = findings(tmp_path)
    assert "by about 4.0 %" in finding


@pytest.mark.parametrize("title", ["CHR_ID", "chr_name", "Chromosome/scaffold name", "Chr (hg19)"])
def test_other_titles_of_the_chromosomes_column(tmp_path, title):
    table = f"name,chromStart,{title},flank\nlost,1,2,{flanked(LOST, 500)}\n"
    assert snpmap(tmp_path, {"chr1": ONE + PARALOGUE, "chr2": TWO}, table)["lost"]["status"] == "conflict"
