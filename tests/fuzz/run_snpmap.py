"""`snpmap`: each probe gets a row, and a placed one has the reference's own bases, however the run is cut up."""

from support import extremes
from support.samples.snp import table
from support.sequences import fasta_text

from pygpu.snps import place_snps

_PLAIN = "plain\tACGT[A/G]ACGT\n"  # a table is refused unless some flank has four bases


def _probe(rng, contigs):
    left, size, right = extremes.length(rng, 0, 160), rng.choice([0, 1, 1, 1, 2, 500]), extremes.length(rng, 0, 160)
    text = extremes.fragment(rng, contigs, left + size + right)
    own = text[left : left + size].replace("N", "A")
    others = [own * 2, own[1:], "", *"ACGT", *(extremes.sequence(rng, n, unknown="") for n in (2, 3, 17, 500) * 4)]
    alleles = list(dict.fromkeys([own] + [other[:500] for other in rng.sample(others, len(others))]))
    alleles = alleles[rng.choice([0, 0, 1]) :][: rng.choice([2, 2, 2, 16])]
    marker = "/".join(allele or "-" for allele in rng.sample(alleles, len(alleles)))
    return f"{extremes.edited(rng, text[:left])}[{marker}]{extremes.edited(rng, text[left + size :])}"


def trial(rng, folder, device="cpu"):
    contigs, reference, probes = extremes.genome(rng), folder / "ref.fa", folder / "probes.tsv"
    names = [f"p{number}" for number in range(rng.choice([1, 2, 33]))]
    reference.write_text(fasta_text(contigs))
    lines = [f"{name}\t{_probe(rng, contigs)}\t{rng.choice(list(contigs))}\n" for name in names]
    probes.write_text("name\tflank\tchr\n" + "".join(lines) + _PLAIN)
    place_snps(reference, probes, folder / "whole", device="cpu", threads=1)
    place_snps(reference, probes, folder / "cut", batch_size=rng.choice([1, 3000]), device=device, threads=3)
    rows = table(folder / "whole")
    assert rows == table(folder / "cut")
    assert [row["name"] for row in rows] == [*names, "plain"]
    for row in rows:
        assert row["status"] != "malformed"
        for chrom, pos in (row["chrom"], row["pos"]), (row["second_chrom"], row["second_pos"]):
            assert chrom == "." or 1 <= int(pos) <= len(contigs[chrom])
        if row["status"] == "placed":
            assert contigs[row["chrom"]].startswith(row["ref"], int(row["pos"]) - 1)
