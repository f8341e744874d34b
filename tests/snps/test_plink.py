"""Simulated genotypes, moved by PLINK 1.9 with `pygpu snpmap`'s lists, against the truth on the new build."""

import random
import shutil
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pytest
from support.commands import run
from support.samples.snp import VCF_HEADER, findings, flanked, other_strand, snpmap
from support.sequences import fasta_text, random_bases, reverse_complement

NEW = random_bases(9000, 41)
OLD = NEW[:4500] + reverse_complement(NEW[4500:])
PEOPLE = 4


class Snp(NamedTuple):
    name: str
    site: int
    flanks: dict[str, str]  # by strand
    forward: str  # the flanks on the new build's
    calls: list[str]  # on that strand too


def alleles_of(flanks):
    return flanks[flanks.index("[") + 1 : flanks.index("]")].split("/")


def is_top(flanks):
    """Illumina's rule, from its note on TOP and BOT."""
    pair, at = set(alleles_of(flanks)), flanks.index("[")
    if pair not in ({"A", "T"}, {"C", "G"}):
        return "A" in pair
    pairs = (flanks[at - step] + flanks[at + 4 + step] for step in range(1, 30))
    return next(pair for pair in pairs if pair.count("A") + pair.count("T") == 1)[0] in "AT"


def simulate():
    """Every ordered pair of alleles, five times."""
    rng = random.Random(4)
    for number, pair in enumerate(list(permutations("ACGT", 2)) * 5):
        site = NEW.index(rng.choice(pair), 60 + 150 * number)
        both = [forward := flanked(NEW, site, "/".join(pair), side=40), other_strand(forward)]
        strands = {"flanks": rng.choice(both), "design": rng.choice(both), "plus": both[site >= 4500]}
        strands["top"] = next(filter(is_top, both))
        yield Snp(f"s;{number}", site, strands, forward, [pair[0], pair[0], *rng.choices(pair, k=2 * PEOPLE - 2)])


SNPS = list(simulate())


def illumina(*titles):
    rows = [
        {
            "Name": snp.name,
            "Chr": "1",
            "IlmnStrand": "TOP" if is_top(snp.flanks["design"]) else "BOT",
            "SourceStrand": "TOP" if is_top(snp.flanks["flanks"]) else "BOT",
            "SourceSeq": snp.flanks["flanks"].lower(),
            "TopGenomicSeq": "NNN" + snp.flanks["top"][9:-4],
            "RefStrand": "+" if snp.flanks["design"] == snp.flanks["plus"] else "-",
        }
        for snp in SNPS
    ]
    titles = titles or list(rows[0])
    return "\n".join(["[Assay]", ",".join(titles), *(",".join(map(row.get, titles)) for row in rows), "[Controls]"])


def affymetrix(strand):
    rows = [(snp.name, "-+"[snp.flanks[strand] == snp.flanks["plus"]], snp.flanks[strand]) for snp in SNPS]
    return "".join('"{}","{}","{}"\n'.format(*row) for row in [("Probe Set ID", "Strand", "Flank"), *rows])


def vcf_record(snp):
    site = snp.site if snp.site < 4500 else 13_499 - snp.site
    (other,) = set(alleles_of(snp.flanks["plus"])) - {OLD[site]}
    return f"1\t{site + 1}\t{snp.name}\t{OLD[site]}\t{other}\n"


FORMATS = {
    "illumina": illumina(),
    "illumina without TopGenomicSeq": illumina("Name", "SourceStrand", "SourceSeq"),
    "SourceSeq alone": illumina("Name", "SourceSeq"),
    "TopGenomicSeq alone": illumina("Name", "TopGenomicSeq"),
    "snp 6": affymetrix("flanks"),
    "axiom": affymetrix("plus"),
    "table": "".join(f"{snp.name}\t{snp.flanks['flanks']}\n" for snp in SNPS),
    "dbsnp": "".join(
        f'>{snp.name} pos=41|alleles="{text[41:44]}"\n{text[:40]}N{text[45:]}\n'
        for snp in SNPS
        for text in [snp.flanks["flanks"]]
    ),
    "vcf": VCF_HEADER + "".join(map(vcf_record, SNPS)),
}


@pytest.fixture
def plink(tmp_path, monkeypatch):
    """Return a function that moves calls as the manual says, and gives each marker's chromosome, position and calls."""
    if not shutil.which("plink1.9"):
        pytest.skip("plink1.9 is not installed")
    monkeypatch.chdir(tmp_path)
    Path("old.fa").write_text(fasta_text({"1": OLD}))

    def move(calls, flips):
        Path("old.tped").write_text("".join(f"5 {name} 0 1 {' '.join(each)}\n" for name, each in calls.items()))
        Path("old.tfam").write_text("".join(f"f p{person} 0 0 1 1\n" for person in range(PEOPLE)))
        lists = f"--extract out.update-chr.txt --exclude out.exclude.txt --flip {flips} --update-chr out.update-chr.txt"
        for command in (
            "--tfile old --make-bed --out old",
            f"--bfile old {lists} --make-bed --out moved",
            "--bfile moved --update-map out.update-map.txt --make-bed --out new",
            "--bfile new --recode transpose --out new",
        ):
            run("plink1.9", "--memory", 256, *command.split())
        lines = map(str.split, Path("new.tped").read_text().splitlines())
        return {name: (contig, int(at), genotypes(each)) for contig, name, _, at, *each in lines}

    return move


def genotypes(calls):
    return [set(calls[at : at + 2]) for at in range(0, len(calls), 2)]


@pytest.mark.parametrize(
    ("kind", "options", "lists"),
    [
        ("illumina", "", {"flip-top": "top", "flip-plus": "plus", "flip-flanks": "flanks"}),
        ("illumina", "--flank-column TopGenomicSeq", {"flip": "top"}),
        ("illumina", "--flank-column SourceSeq", {"flip": "flanks"}),
        ("illumina", "--flank-column TopGenomicSeq --genotype-strand plus", {"flip": "plus"}),
        ("illumina without TopGenomicSeq", "", {"flip-top": "top", "flip-flanks": "flanks"}),
        ("SourceSeq alone", "", {"flip-top": "top", "flip-flanks": "flanks"}),
        ("TopGenomicSeq alone", "", {"flip": "top", "flip-top": "top", "flip-flanks": "top"}),
        ("snp 6", "", {"flip-plus": "plus", "flip-flanks": "flanks"}),
        ("axiom", "", {"flip": "plus", "flip-plus": "plus", "flip-flanks": "plus"}),
        ("table", "", {"flip": "flanks"}),
        ("dbsnp", "", {"flip": "flanks"}),
        ("vcf", "", {"flip": "plus"}),
        *((kind, "--genotype-strand top", {"flip": "top"}) for kind in ("illumina", "snp 6", "table", "dbsnp", "vcf")),
    ],
)
def test_every_flip_list_gives_the_true_genotypes(tmp_path, plink, kind, options, lists):
    snpmap(tmp_path, {"chr1": NEW}, FORMATS[kind], *options.split(), *["--old-reference", "old.fa"] * (kind == "vcf"))
    assert {path.name for path in tmp_path.glob("out.flip*")} == {f"out.{name}.txt" for name in lists}
    assert findings(tmp_path) == []
    for name, strand in lists.items():
        calls = {
            snp.name: snp.calls if snp.flanks[strand] == snp.forward else list(map(reverse_complement, snp.calls))
            for snp in SNPS
        }
        moved = plink(calls | {"unlisted": SNPS[0].calls}, f"out.{name}.txt")
        assert moved == {snp.name: ("1", snp.site + 1, genotypes(snp.calls)) for snp in SNPS}


def test_alleles_that_a_flip_would_garble_are_excluded(tmp_path, plink):
    kept = next(site for site in range(1000, 2000) if NEW[site] != NEW[site + 2])
    shifting = next(site for site in range(2000, 3000) if NEW[site] == NEW[site + 2])
    sites = {"kept": kept, "shifting": shifting, "turned": 6000}
    records = [f"1\t{site + 1}\t{name}\t{OLD[site : site + 3]}\t{OLD[site]}\n" for name, site in sites.items()]
    rows = snpmap(tmp_path, {"1": NEW}, VCF_HEADER + "".join(records), "--old-reference", "old.fa")
    assert {row["status"] for row in rows.values()} == {"placed"}
    calls = {name: [OLD[site : site + 3], OLD[site]] * PEOPLE for name, site in sites.items()}
    wanted = [{rows["kept"]["ref"], rows["kept"]["alt"]}] * PEOPLE
    assert plink(calls, "out.flip.txt") == {"kept": ("1", kept + 1, wanted)}
    assert "a flip cannot give the new alleles" in Path("out.snpmap.html").read_text()


@pytest.mark.parametrize(("title", "alleles", "kept"), [("SourceSeq", ["I", "D"], True), ("flank", ["-", "AC"], False)])
def test_illuminas_indels_need_no_flip(tmp_path, plink, title, alleles, kept):
    flanks = other_strand(flanked(NEW, 500, f"-/{NEW[500:502]}", size=2))
    snpmap(tmp_path, {"1": NEW}, f"Name,{title}\nindel,{flanks}\nsnp,{flanked(NEW, 900, 'A/G')}\n")
    moved = plink({"indel": alleles * PEOPLE, "snp": ["A", "G"] * PEOPLE}, "out.flip.txt")
    assert [calls for name, (_, _, calls) in moved.items() if name == "indel"] == [[set(alleles)] * PEOPLE] * kept


def test_a_marker_whose_top_strand_cannot_be_told_is_excluded(tmp_path):
    site = NEW.index("A", 500)
    probes = {
        "masked": flanked(NEW, site, "A/T").replace(f"]{NEW[site + 1]}", "]N"),
        "three": flanked(NEW, site, "A/C/T"),
    }
    snpmap(tmp_path, {"1": NEW}, probes | {"plain": flanked(NEW, site, "A/G")}, "--genotype-strand", "top")
    assert (tmp_path / "out.exclude.txt").read_text() == "masked\nthree\n"
    assert "exclude 2 placed probes: the input does not tell" in findings(tmp_path)[0]


def test_an_earlier_flip_list_does_not_pass_for_this_runs(tmp_path):
    snpmap(tmp_path, {"1": NEW}, FORMATS["illumina"], "--genotype-strand", "flanks")
    snpmap(tmp_path, {"1": NEW}, FORMATS["illumina"])
    assert not (tmp_path / "out.flip.txt").exists()
    assert findings(tmp_path) == []

    (tmp_path / "out.flip.txt").write_text("the user's\n")
    snpmap(tmp_path, {"1": NEW}, FORMATS["illumina"])
    assert (tmp_path / "out.flip.txt").read_text() == "the user's\n"
    assert "out.flip.txt is not this run's" in findings(tmp_path)[0]
