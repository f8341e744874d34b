"""The three rules for reads that map to several places."""

import pysam
import pytest
from support.commands import pygpu
from support.samples.depth import SECONDARY, Read, depth, write_bam, write_fasta
from support.sequences import fastq_text, random_bases, reverse_complement


def test_the_rules_on_reads_that_pygpu_map_found_in_a_repeat(tmp_path, device):
    copy, own = random_bases(1000, 1), random_bases(1000, 2)
    reference = write_fasta(tmp_path / "r.fa", {"a": copy, "b": reverse_complement(copy), "c": copy, "own": own})
    reads = [bases[start : start + 100] for bases in (copy, own) for start in range(0, 900, 10)]
    (tmp_path / "r.fq").write_text(fastq_text((f"r{number}", bases) for number, bases in enumerate(reads)))
    for rule in "all", "best":
        options = "--multi-mappers", rule, "--device", device
        pygpu("map", reference, tmp_path / "r.fq", "-o", tmp_path / f"{rule}.bam", *options)

    def counted(bam, rule):
        return depth(reference, tmp_path / bam, tmp_path / "s", "--multi-mappers", rule, device=device)

    shared, best = counted("all.bam", "all"), counted("all.bam", "best").reads.tolist()
    assert (shared.reads.tolist(), shared.depth.tolist()) == ([30, 30, 30, 90], [3, 3, 3, 9])
    assert counted("all.bam", "unique").reads.tolist() == [0, 0, 0, 90]
    assert (sum(best[:3]), best[3]) == (90, 90)
    assert min(best) > 15
    assert counted("best.bam", "best").reads.tolist() == best
    log = pygpu("depth", reference, tmp_path / "best.bam", "-o", tmp_path / "s", "--multi-mappers", "all").stderr
    assert "90 records of multi-mappers have no NH tag" in log


def test_a_repeat_is_as_deep_as_the_rest_with_overlapping_mates_and_duplicates(tmp_path, device):
    copy, own = random_bases(1000, 1), random_bases(1000, 2)
    reference = write_fasta(tmp_path / "r.fa", {"a": copy, "b": reverse_complement(copy), "own": own})
    fragments = [bases[at : at + 150] for bases in (copy, reverse_complement(copy), own) for at in range(3, 803, 10)]
    mates = [(f"r{n}", mate[:100]) for n, bases in enumerate(fragments) for mate in (bases, reverse_complement(bases))]
    (tmp_path / "r.fq").write_text(fastq_text(mates * 3))  # one name, and so one primary, for the three copies
    options, bam = ("--multi-mappers", "all"), tmp_path / "r.bam"
    pygpu("map", reference, tmp_path / "r.fq", "-p", "-o", bam, *options, "--device", device)
    shared = depth(reference, bam, tmp_path / "s", *options, device=device)
    assert (shared.reads.tolist(), shared.depth.tolist()) == ([160] * 3, [12] * 3)
    assert (tmp_path / "r.flagstat").read_text() == pysam.flagstat(str(bam))


def test_bowtie_2s_ties_are_not_unique(tmp_path, device):
    contigs = {"c": random_bases(400, 1)}
    scores = [("AS", -5), ("XS", -5)], [("AS", -5), ("XS", -9)], [("AS", -5)], []
    reads = [Read("c", 100 * number, "50M", 0, "r", 1, None, tags) for number, tags in enumerate(scores)]
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, reads)
    found = depth(*files, tmp_path / "s", "--multi-mappers", "unique", "--window", 100, device=device)
    assert found.reads.tolist() == [0, 1, 1, 1]


def test_placements_of_a_pair_that_start_alike_have_their_own_overlaps(tmp_path, device):
    contigs = {"c": random_bases(400, 1)}
    reads = [
        Read("c", 0, f"100M{skip}N100M", flag | (SECONDARY * (hit > 1)), "r", 1, ("c", 0), [("NH", 3), ("HI", hit)])
        for hit, skip in enumerate([0, 100, 200], 1)
        for flag in (67, 131)
    ]
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, reads)
    found = depth(*files, tmp_path / "s", "--multi-mappers", "all", "--window", 100, device=device)
    assert found.depth.tolist() == [1, 0.3333, 0.3333, 0.3333]


@pytest.mark.parametrize("places", [[], [("NH", 2)]], ids=["no NH", "NH"])
@pytest.mark.parametrize(("excluded", "expected"), [(1796, 0), (1796 - SECONDARY, 1)])
def test_a_part_that_is_flagged_secondary_is_no_placement(tmp_path, device, places, excluded, expected):
    contigs = {"c": random_bases(400, 1)}
    reads = [
        Read("c", 0, "100M100S", 0, "r", 60, None, [("SA", "c,101,+,100S100M,60,0;"), *places]),
        Read("c", 100, "100H100M", SECONDARY, "r", 60, None, [("SA", "c,1,+,100M100S,60,0;"), *places]),
        *[Read("c", 200, "100M100S", SECONDARY, "r", 60, None, places)] * len(places),
    ]
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, reads)
    options = "--multi-mappers", "all", "--window", 100, "-F", excluded
    found = depth(*files, tmp_path / "s", *options, device=device)
    assert found.depth.tolist() == ([0.5, expected, 0.5, 0] if places else [1, expected, 0, 0])
    assert "NH" not in pygpu("depth", *files, "-o", tmp_path / "s", *options, "--device", device).stderr
