"""Where `pygpu snpmap` puts a marker, and when it declines to."""

import random

import pytest
from support.commands import pygpu
from support.inflated import inflated
from support.samples.snp import cells, flanked, other_base, other_strand, snpmap, table
from support.sequences import fasta_text, hard_sample, random_bases, reverse_complement, substituted

from benchmarks.reads.snp_placement import score, simulate

PLAIN = random_bases(6000, 1)


@pytest.fixture
def place(tmp_path, device):
    """Place each probe from both strands, which must agree, and return the forward one's row."""

    def run(contigs, probes):
        turned = {
            f"{name}'": "\t".join([other_strand(text.split("\t")[0]), *text.split("\t")[1:]])
            for name, text in probes.items()
        }
        rows = snpmap(tmp_path, contigs, probes | turned, "--device", device)
        for name in probes:
            one, other = rows[name], rows[f"{name}'"]
            assert one["status"] == other["status"], name
            if one["status"] == "placed":
                shared = "chrom pos ref alt swapped palindromic penalty reason"
                assert cells(one, shared) == cells(other, shared), name
                assert {one["strand"], other["strand"]} == {"+", "-"}, name
        return rows

    return run


def test_alleles_against_the_reference(place):
    site = PLAIN.index("A", 1000)
    expected = {
        "A/G": "A G no no",
        "G/A": "A G yes no",
        "T/A": "A T yes yes",
        "C/G": "A C,G neither yes",
        "C/A/T": "A C,T yes no",
        "A/A": "A . no no",
        "A/C/C": "A C no no",
    }
    rows = place({"c": PLAIN}, {alleles: flanked(PLAIN, site, alleles) for alleles in expected})
    for alleles, wanted in expected.items():
        assert cells(rows[alleles], "status pos strand") == f"placed {site + 1} +"
        assert cells(rows[alleles], "ref alt swapped palindromic") == wanted
        assert rows[alleles]["penalty"] == ("5" if "neither" in wanted else "0")


def test_gaps_in_the_flanks_do_not_move_the_marker(place):
    probes = {}
    for site in range(200, 5800, 200):
        cut, size = site + random.Random(site).choice([-25, -12, 12, 25]), 1 + site // 200 % 6
        for name, donor in (
            ("lost", PLAIN[:cut] + PLAIN[cut + size :]),
            ("gained", PLAIN[:cut] + "T" * size + PLAIN[cut:]),
        ):
            probes[f"{site} {name}"] = flanked(donor, site + (len(donor) - len(PLAIN)) * (cut < site))
    rows = place({"c": PLAIN}, probes)
    assert [cells(rows[name], "status pos") for name in probes] == [f"placed {int(n.split()[0]) + 1}" for n in probes]


def test_a_gap_that_could_lie_on_either_side_of_the_marker(place):
    left, right = PLAIN[:100] + "G", "C" + PLAIN[100:200]
    rows = place(
        {"c": f"{left}TTTT{right}"},
        {
            "short": f"{left}T[T/C]T{right}",
            "long": f"{left}TT[T/C]TT{right}",
            "absent": f"{left}TT[A/G]TT{right}",
            "third length": f"{left}TTTTTT[-/T]{right}",
            "open end": f"{left}[-/T]TT",
        },
    )
    assert {cells(row, "status ref") for row in rows.values()} == {"uncertain ."}


def test_indels_are_left_aligned_and_trimmed(place):
    left, right, long = PLAIN[:99] + "G", "T" + PLAIN[100:200], "C" + random_bases(298, 5) + "A"
    far_left, far_right = PLAIN[1000:1099] + "G", PLAIN[1100:1200]
    expected = {
        f"{left}CACACA[-/CA]{right}": "c 100 GCA G yes",
        f"{left}CAC[AC/-]ACACA{right}": "c 100 G GCA yes",
        f"{left}CACA[C/CAC/CACAC]A{right}": "c 100 GCA G,GCACA yes",
        f"{left}[CACA/CGCA]CACA{right}": "c 102 A G no",
        f"{left}[CACA/TT]CACA{right}": "c 101 CACA TT no",
        f"{left}CACACACA[-/{long[:-1]}G]{right}": f"c 108 A A{long[:-1]}G no",
        f"{far_left}[-/{long}]{far_right}": f"d 100 G{long} G yes",
    }
    rows = place(
        {"c": f"{left}CACACACA{right}", "d": far_left + long + far_right}, dict(zip("abcdefg", expected, strict=True))
    )
    assert [cells(rows[name], "chrom pos ref alt swapped") for name in "abcdefg"] == list(expected.values())


def test_the_ends_of_a_contig(place):
    bases, before = "AAAC" + PLAIN[:996], random_bases(60, 2)
    probes = {
        "first": flanked(bases, 0),
        "last": flanked(bases, 999),
        "in a run": f"AAA[-/A]{bases[3:60]}",
        "in front": f"[-/G]{bases[:60]}",
        "overhang": flanked(before + bases, 70, side=60),
        "beyond": flanked(before + bases, 55, side=60),
    }
    rows = place({"other": PLAIN[2000:3000], "c": bases}, probes)
    assert [cells(rows[name], "status pos") for name in ("first", "last", "overhang")] == [
        "placed 1",
        "placed 1000",
        "placed 11",
    ]
    assert [cells(rows[name], "pos ref alt") for name in ("in a run", "in front")] == ["1 A AA", "1 A GA"]
    assert rows["beyond"]["reason"] == "the flanks align, but the marker does not"


def test_a_site_after_the_last_base_is_reported_on_that_base(place):
    flanks = f"{PLAIN[940:1000]}[-/{PLAIN[3000:3009]}]"
    row = place({"a": PLAIN[:1000], "b": PLAIN[500:1000]}, {"tied": flanks})["tied"]
    assert cells(row, "status chrom pos second_chrom second_pos") == "ambiguous a 1000 b 500"


@pytest.mark.parametrize("name", ["chrM", "MT"])
def test_the_mitochondrion_is_a_circle(place, name):
    """A nuclear copy of the origin, with one difference, would beat either end alone."""
    ring, sites = PLAIN[:2000], [0, 1, 9, 60, 1940, 1990, 1999]
    nuclear = PLAIN[3000:3500] + substituted(ring[-200:] + ring[:200], 205) + PLAIN[3500:4000]
    rows = place({name: ring, "1": nuclear}, {str(site): flanked(3 * ring, 2000 + site, side=100) for site in sites})
    for site in sites:
        assert cells(rows[str(site)], "status chrom pos ref penalty") == f"placed {name} {site + 1} {ring[site]} 0"
        assert cells(rows[str(site)], "second_chrom second_penalty") == "1 5"


def test_short_flanks_with_no_exact_seed(place):
    sites = range(100, 5900, 100)
    donor = substituted(PLAIN, *(site + offset for site in sites for offset in (-1, 13)))
    rows = place({"c": PLAIN}, {str(site): flanked(donor, site, side=16) for site in sites})
    assert [cells(rows[str(site)], "status pos") for site in sites] == [f"placed {site + 1}" for site in sites]


def test_the_suboptimal_site_of_short_flanks_is_found(place):
    sites = range(100, 2000, 100)
    genome = {"c": PLAIN, "d": substituted(PLAIN, *(site + 1 for site in sites))}
    rows = place(genome, {str(site): flanked(PLAIN, site, side=16) for site in sites})
    assert {cells(row, "status chrom second_chrom second_penalty") for row in rows.values()} == {"placed c d 5"}


def test_ambiguous_bases_cost_nothing(place):
    donor = "".join("R" if place % 9 == 0 and place != 1000 else base for place, base in enumerate(PLAIN))
    masked = donor[:970] + PLAIN[970:1040] + "N" * 100
    rows = place({"c": PLAIN}, {"masked": flanked(masked, 1000, side=120)})
    assert cells(rows["masked"], "status pos") == "placed 1001"
    assert int(rows["masked"]["penalty"]) <= 10  # the bonuses of ends that are clipped


def test_each_failure_has_its_reason(place):
    rows = place(
        {"c": PLAIN, "satellite": random_bases(40, 3) * 3000},
        {
            "foreign": flanked(random_bases(101, 4), 50),
            "diverged": flanked(substituted(PLAIN, *range(955, 985, 5), *range(1015, 1045, 5)), 1000),
            "short": flanked(PLAIN, 1000, side=14),
            "satellite": flanked(random_bases(40, 3) * 5, 100),
        },
    )
    assert {name: cells(row, "status reason") for name, row in rows.items() if "'" not in name} == {
        "foreign": "unmapped no place resembles the flanks",
        "diverged": "unmapped the best place differs too much from the flanks",
        "short": "unmapped the flanks have fewer than 30 known bases",
        "satellite": "ambiguous other places fit about as well",
    }


def test_suboptimal_sites(place):
    units = [PLAIN[start : start + 200] for start in range(0, 800, 200)]
    copies = [
        reverse_complement(substituted(units[0], 80)),
        substituted(units[1], 80) + substituted(units[1], 120),
        units[2][:100] + other_base(units[2][100]) + units[2][101:],
        substituted(units[3], 70, 80) + substituted(units[3], 120, 130),
    ]
    rows = place({"c": "".join(units), "d": "".join(copies)}, {str(n): flanked(units[n], 100) for n in range(4)})
    second = "status second_chrom second_pos second_strand second_penalty"
    assert cells(rows["0"], second) == "placed d 100 - 5"
    assert rows["1"]["status"] == "ambiguous", "two other copies, each one base away"
    assert cells(rows["2"], second) == "ambiguous d 701 + 0", "the copy has the other allele"
    assert cells(rows["3"], "status chrom second_penalty") == "placed c 10"


@pytest.mark.parametrize(
    ("contigs", "stated"),
    [
        ("chr1 chrX chrY chrM", {"1": 0, "Chr01": 0, "X": 1, "23": 1, "XY": 1, "25": 1, "y": 2, "MT": 3, "26": 3}),
        ("1 X 26 MT", {"chr1": 0, "PAR1": 1, "26": 2, "chrM": 3, "M": 3}),
    ],
)
def test_the_stated_chromosome_breaks_only_a_tie(place, contigs, stated):
    names, shared, twice, near = contigs.split(), PLAIN[:200], PLAIN[200:400], PLAIN[400:600]
    genome = {
        name: random_bases(400, name) + shared + twice * 2 + (substituted(near, 90) if number else near)
        for number, name in enumerate(names)
    }
    probes = {f"on {name}": f"{flanked(shared, 100)}\t{name}" for name in [*stated, "0", "---", "7"]}
    probes |= {"twice": f"{flanked(twice, 100)}\t1", "worse": f"{flanked(near, 100)}\tX"}
    rows = place(genome, probes)
    for name, contig in stated.items():
        assert cells(rows[f"on {name}"], "chrom pos reason") == f"{names[contig]} 501 the stated chromosome broke a tie"
    assert {rows[name]["status"] for name in ("on 0", "on ---", "on 7", "twice")} == {"ambiguous"}
    assert rows["worse"]["chrom"] == names[0]


def test_simulated_probes(tmp_path, device):
    reference, flanks, truth = (tmp_path / name for name in ("ref.fa", "flanks.tsv", "truth.tsv"))
    reference.write_text(fasta_text({"a": random_bases(200_000, 8), "b": random_bases(50_000, 9)}))
    simulate(reference, flanks, truth, 5000, 1)
    pygpu("snpmap", reference, flanks, "-o", tmp_path / "out", "--device", device)
    counts = score(tmp_path / "out.tsv", truth)
    assert counts["placed"] > 4970
    assert counts["wrong"] == 0


def test_the_same_files_everywhere(tmp_path, device):
    reference, flanks = hard_sample(tmp_path, pairs=1)[0], tmp_path / "flanks.tsv"
    simulate(reference, flanks, tmp_path / "truth.tsv", 1200, 2)
    lines = [line.split() for line in flanks.read_text().splitlines()]
    flanks.write_text(
        "".join(
            f"{name}\t{text[34:-34] if number % 3 else text}\t{['plain', '0'][number % 2]}\n"
            for number, (name, text) in enumerate(lines)
        )
    )
    pygpu("index", reference, "-o", tmp_path / "index", "--device", "cpu")

    def files(folder, *options):
        pygpu("snpmap", reference, flanks, "-o", tmp_path / folder / "p", *options)
        # The index has offsets in the compressed file, whose bytes differ between back ends.
        paths = (path for path in (tmp_path / folder).iterdir() if device == "cpu" or path.suffix != ".tbi")
        return {path.name: inflated(path) for path in paths}

    expected = files("cpu", "--device", "cpu", "-t", 1)
    assert len({row["reason"] for row in table(tmp_path / "cpu" / "p")}) >= 4
    assert files("threads", "--device", device, "-t", 3, "--index", tmp_path / "index") == expected
    assert files("batches", "--device", device, "-t", 2, "--batch-size", "20K") == expected


def test_a_lost_flank_or_an_unknown_reference_base_leaves_the_site_uncertain(place):
    genome = PLAIN[:3000] + "N" + PLAIN[3001:]
    marker, right = f"[{PLAIN[2000]}/{other_base(PLAIN[2000])}]", PLAIN[2001:2151]
    lefts = {"elsewhere": PLAIN[940:1000], "random": random_bases(60, 77), "unknown": "N" * 60, "none": ""}
    rows = place(
        {"c": genome}, {name: left + marker + right for name, left in lefts.items()} | {"N": flanked(PLAIN, 3000)}
    )
    assert [rows[name]["status"] for name in (*lefts, "N")] == [
        "uncertain",
        "uncertain",
        "placed",
        "placed",
        "uncertain",
    ]


def test_refseq_names_are_chromosomes(place):
    genome = dict.fromkeys(["NC_000002.12", "NC_000020.11", "NC_000023.11"], PLAIN[:300])
    rows = place(genome, {name: f"{flanked(PLAIN, 100)}\t{name}" for name in ("2", "chr20", "X")})
    assert [rows[name]["chrom"] for name in ("2", "chr20", "X")] == list(genome)
