"""The options that pipelines pass to `bwa mem` have its meanings."""

import random

import pytest
from support.commands import picard, pygpu, records, run
from support.samples.planted import ONE, TWO, where
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement, substituted

from pygpu.errors import InputError, UsageError
from pygpu.mapping import AlignmentOptions


@pytest.fixture(scope="module")
def sample(tmp_path_factory, outside_tools):
    """Pairs of which some have substitutions, a gap, a foreign end or a chimeric read 1."""
    folder, rng, mates = tmp_path_factory.mktemp("bwa"), random.Random(5), ([], [])
    for number in range(300):
        start = rng.randrange(14000)
        first, second = ONE[start : start + 150], reverse_complement(ONE[start + 250 : start + 400])
        cut, elsewhere = rng.choice([50, 100]), rng.randrange(2800)
        first = [
            first,
            substituted(first, *rng.sample(range(30, 120), 3)),
            first[:70] + first[73:],
            first[:110] + substituted(first[110:], *range(40)),
            first[:cut] + TWO[elsewhere : elsewhere + 150 - cut],
        ][number % 5]
        for reads, bases in zip(mates, (first, second), strict=True):
            reads.append((f"r{number}", bases))
    (folder / "ref.fa").write_text(fasta_text({"one": ONE, "two": TWO}))
    for name, reads in zip(("1.fq", "2.fq"), mates, strict=True):
        (folder / name).write_text(fastq_text(reads))
    run("bwa", "index", folder / "ref.fa")
    return folder / "ref.fa", folder / "1.fq", folder / "2.fq"


@pytest.mark.parametrize("options", ["-Y -B 3", "-M", "-5SP", "-A 2", "-5SP -T 60", "-5SP -O 4,4 -E 2 -L 0"])
def test_the_records_are_those_of_bwa_mem(device, sample, tmp_path, options):
    """Proper flags aside, which bwa gives no chimeric pair; and the bases that a chance match lets both parts take."""

    def summary(path):
        return {
            (
                r.query_name,
                r.flag & ~0x422,
                r.reference_name,
                r.reference_start - r.query_alignment_start * (r.flag < 256),
            )
            + (
                (r.cigarstring, r.get_tag("AS"))
                if int(r.query_name[1:]) % 5 < 3
                else ("H" in r.cigarstring, r.has_tag("SA"))
            )
            for r in records(path)
            if not r.is_unmapped
        }

    (tmp_path / "bwa.sam").write_text(run("bwa", "mem", *options.split(), *sample).stdout)
    pygpu("map", *sample, "-o", tmp_path / "o.bam", "--device", device, *options.split())
    assert summary(tmp_path / "o.bam") == summary(tmp_path / "bwa.sam")


@pytest.mark.parametrize("options", ["-Y", "-M", "-5SP", "-L 100"])
def test_picard_and_samtools_accept_the_records(sample, tmp_path, options):
    pygpu("map", *sample, "-o", tmp_path / "o.bam", "--device", "cpu", *options.split())
    assert "No errors found" in picard("ValidateSamFile", "-I", tmp_path / "o.bam", "-R", sample[0])
    run("samtools", "markdup", tmp_path / "o.bam", tmp_path / "marked.bam")  # which needs ms and MC


def test_a_high_clipping_penalty_aligns_whole_reads_but_not_past_a_contig(place):
    reads = substituted(ONE[500:650], 140, 143, 146, 149), random_bases(12, "x") + TWO[:100]
    assert [r.cigarstring for r in place(*reads)] == ["140M10S", "12S100M"]
    whole, overhanging = place(*reads, alignment=AlignmentOptions(clip_penalty=10000))
    assert (whole.query_alignment_length, where(overhanging)) == (150, ("two", 0, "12S100M"))
    assert overhanging.get_tag("AS") == 100


@pytest.mark.parametrize("penalty", [50, 100, 10000])
def test_a_high_clipping_penalty_unmaps_no_read(place, penalty):
    reads = [ONE[500 : 500 + kept] + random_bases(150 - kept, f"tail {kept}") for kept in range(40, 140, 10)]
    found = place(*reads, alignment=AlignmentOptions(clip_penalty=penalty))
    assert {(r.reference_start, r.mapping_quality, r.get_tag("AS") > 0) for r in found} == {(500, 60, True)}
    assert (found[0].query_alignment_length < 60, found[-1].query_alignment_length) == (True, 150)


@pytest.mark.parametrize("score", [0, 10])
def test_a_low_minimum_score_finds_no_place_for_a_random_mate(place, score):
    for seed in range(5):
        mates = TWO[500:600], random_bases(150, f"junk {seed}")
        assert place(*mates, pair=True, alignment=AlignmentOptions(min_score=score))[1].is_unmapped


def test_a_stated_minimum_score_holds_for_reads_of_any_length(place):
    reads = ONE[100:125], ONE[200:245], ONE[300:325] + random_bases(100, "y")
    for score, mapped in (None, [True, True, False]), (40, [False, True, False]), (20, [True, True, True]):
        assert [not r.is_unmapped for r in place(*reads, alignment=AlignmentOptions(min_score=score))] == mapped


def test_rescue_and_pairing_can_be_skipped(place):
    mates = TWO[500:600], reverse_complement(substituted(TWO[800:900], *range(8, 100, 12)))
    _, unsought = place(*mates, pair=True, alignment=AlignmentOptions(skip_rescue=True))
    _, unpaired = place(*mates, pair=True, alignment=AlignmentOptions(skip_pairing=True))
    assert (unsought.is_unmapped, unpaired.is_unmapped, unpaired.is_proper_pair) == (True, False, False)


def test_a_read_whose_score_would_overflow_is_refused(place):
    assert place(ONE[:672], alignment=AlignmentOptions(match=3))[0].get_tag("AS") == 2016
    with pytest.raises(InputError, match="the read 0 has over 672 bases"):
        place(ONE[:673], alignment=AlignmentOptions(match=3))


@pytest.mark.parametrize(
    "wrong", [{"match": 0}, {"mismatch": 0}, {"gap_extend": 0}, {"gap_open": -1}, {"min_score": 1.5}]
)
def test_wrong_scores_are_refused(wrong):
    with pytest.raises(UsageError, match="must be a whole number"):
        AlignmentOptions(**wrong)


def test_two_different_penalties_are_refused(sample, tmp_path):
    result = pygpu("map", *sample, "-o", tmp_path / "o.bam", "-O", "5,6", status=2)
    assert "Give one number" in result.stderr
