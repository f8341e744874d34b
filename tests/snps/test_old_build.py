"""A VCF that was made on another build of some contigs than `--old-reference` has."""

import random

import pytest
from support.commands import pygpu
from support.samples.snp import VCF_HEADER, findings, other_base, snpmap
from support.sequences import fasta_text, random_bases

TRUE = {"1": random_bases(12_000, 31), "MT": random_bases(4000, 32)}
SITES = [(contig, site) for contig, bases in TRUE.items() for site in range(20, len(bases) - 20, 20)]


def shifted(contig, at):
    """Return the true build with two more bases there, and as many fewer at the contig's end."""
    return TRUE | {contig: (TRUE[contig][:at] + "CA" + TRUE[contig][at:])[:-2]}


def record(contig, site, swap=False):
    alleles = [TRUE[contig][site], other_base(TRUE[contig][site])]
    return "\t".join([contig, str(site + 1), f"{contig}_{site}", *(alleles[::-1] if swap else alleles)]) + "\n"


def lift(folder, old, records, header=""):
    """Return the placed sites, which must all be right."""
    (folder / "old.fa").write_text(fasta_text(old))
    text = VCF_HEADER.replace("#CHROM", f"{header}#CHROM") + "".join(records)
    rows = snpmap(folder, TRUE, text, "--old-reference", folder / "old.fa")
    placed = {name: (row["chrom"], int(row["pos"]) - 1) for name, row in rows.items() if row["status"] == "placed"}
    assert [name for name, (contig, site) in placed.items() if name != f"{contig}_{site}"] == []
    return set(placed.values())


def on(contig):
    return {site for site in SITES if site[0] == contig}


@pytest.mark.parametrize(("other", "own", "levels"), [("MT", "1", {"warn"}), ("1", "MT", {"warn", "fail"})])
def test_only_the_contig_of_another_build_is_left_out(tmp_path, other, own, levels):
    assert lift(tmp_path, shifted(other, 300), [record(*site) for site in SITES]) == on(own)
    assert {finding[:4] for finding in findings(tmp_path)} == levels
    assert (
        sum(f"another build than {tmp_path}/old.fa in {other} (REF differs" in each for each in findings(tmp_path)) == 1
    )


@pytest.mark.parametrize("at", [6000, 9000, 11_000, 11_600])
def test_builds_that_part_late_in_a_contig(tmp_path, at):
    sites = random.Random(at).sample(SITES, len(SITES))
    assert lift(tmp_path, shifted("1", at), [record(*site) for site in sites]) >= on("MT")


def test_the_headers_length_tells_even_where_every_ref_agrees(tmp_path):
    old = TRUE | {"MT": "CA" + TRUE["MT"]}
    records = [record(contig, site) for contig, site in SITES if old[contig][site] == TRUE[contig][site]]
    assert lift(tmp_path, old, records, '##contig=<ID=1,length=12000>\n##contig=<length=4000,ID=MT,x="a">\n') == on("1")
    assert "in MT (the header gives it 4,000 bases, not 4,002)" in findings(tmp_path)[0]


def test_plinks_lengths_and_swapped_alleles_are_no_sign_of_another_build(tmp_path):
    swapped = set(random.Random(1).sample(SITES, len(SITES) * 6 // 10))
    records = [record(*site, swap=site in swapped) for site in SITES]
    assert lift(tmp_path, TRUE, records, "##source=PLINKv1.90\n##contig=<ID=MT,length=3962>\n") == set(SITES) - swapped


def test_stray_errors_and_masked_bases_cost_only_their_own_records(tmp_path):
    strays, bases = set(random.Random(2).sample(sorted(on("1")), 18)), list(TRUE["1"])
    for _, site in strays:
        bases[site] = "TGCA"["ACGT".index(bases[site])]
    old = {"1": "".join(bases), "MT": "N" * 2510 + TRUE["MT"][2510:]}
    wanted = (on("1") - strays) | {(contig, site) for contig, site in on("MT") if site > 2510}
    assert lift(tmp_path, old, [record(*site) for site in SITES]) == wanted


def test_a_small_contig_that_agrees_by_chance_does_not_save_a_file_of_another_build(tmp_path):
    old = {contig: "CA" + bases for contig, bases in TRUE.items()}
    lucky = next(site for _, site in sorted(on("MT")) if old["MT"][site] == TRUE["MT"][site])
    (tmp_path / "v.vcf").write_text(VCF_HEADER + "".join(record(*site) for site in [*sorted(on("1")), ("MT", lucky)]))
    (tmp_path / "old.fa").write_text(fasta_text(old))
    files = tmp_path / "old.fa", tmp_path / "v.vcf", "--old-reference", tmp_path / "old.fa"
    assert "another build" in pygpu("snpmap", *files, "-o", tmp_path / "out", status=1).stderr
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize("length", [0, 2**31 - 1])
def test_a_length_that_stands_for_unknown_is_no_sign_of_another_build(tmp_path, length):
    assert lift(tmp_path, TRUE, [record(*site) for site in SITES], f"##contig=<ID=1,length={length}>\n") == set(SITES)


@pytest.mark.parametrize(("name", "differing"), [("MT", 1), ("chrM", 0)])
def test_a_few_mitochondrial_records_that_agree_by_chance(tmp_path, name, differing):
    bases = shifted("MT", 0)["MT"]
    agrees = {site: bases[site[1]] == TRUE["MT"][site[1]] for site in sorted(on("MT"))}
    sites = [site for site in agrees if agrees[site]][:3] + [site for site in agrees if not agrees[site]][:differing]
    records = [record(*site) for site in [*sorted(on("1")), *sites]]
    assert lift(tmp_path, {"1": TRUE["1"], name: bases}, records) == on("1")
    assert f"in {name} (it has too few records to tell)" in findings(tmp_path)[0]
    assert lift(tmp_path, TRUE, records) == (on("1") | set(sites))
