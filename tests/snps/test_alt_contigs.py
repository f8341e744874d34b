"""Markers on a reference with ALT contigs."""

from support.samples.snp import cells, flanked, snpmap
from support.sequences import random_bases, substituted

ALT = "chr1_a_alt"
BASES, NOVEL = random_bases(4000, 1), random_bases(1000, 2)
CHROMOSOMES = {"chr1": BASES, "chr2": random_bases(300, 3) + substituted(NOVEL[600:900], 120, 140, 170)}
HAPLOTYPE = substituted(BASES[1000:3000], 480, 530, 1020) + NOVEL
CONTIGS = CHROMOSOMES | {ALT: HAPLOTYPE, "chr1_b_alt": BASES[1000:2000] + NOVEL[300:500]}


def test_markers_of_the_primary_assembly_are_placed_as_without_them(tmp_path, device):
    probes = {f"p{site}": flanked(HAPLOTYPE, site) + "\t1" * (site % 200 == 0) for site in range(100, 1900, 100)}
    rows = snpmap(tmp_path, CONTIGS, probes, "--device", device)
    assert rows == snpmap(tmp_path, CHROMOSOMES, probes, "--device", device)
    assert [cells(row, "status chrom pos") for row in rows.values()] == [
        f"placed chr1 {site + 1}" for site in range(1100, 2900, 100)
    ]
    assert snpmap(tmp_path, CONTIGS, probes, "--device", device, "--ignore-alt")["p100"]["status"] == "ambiguous"


def test_markers_that_belong_on_an_alt_contig(tmp_path, device):
    probes = {
        "only there": flanked(NOVEL, 100),
        "on two": flanked(NOVEL, 400),
        "with a paralogue": flanked(NOVEL, 750) + "\t1",
        "stated": flanked(HAPLOTYPE, 200) + f"\t{ALT}",
        "stated, but elsewhere": flanked(BASES, 200) + f"\t{ALT}",
        "nowhere": flanked(random_bases(200, 4), 100),
    }
    rows = snpmap(tmp_path, CONTIGS, probes, "--device", device)
    assert rows.pop("on two")["status"] == "ambiguous"
    assert [cells(row, "status chrom pos") for row in rows.values()] == [
        f"placed {ALT} 2101",
        f"placed {ALT} 2751",
        f"placed {ALT} 201",
        "placed chr1 201",
        "unmapped . .",
    ]
