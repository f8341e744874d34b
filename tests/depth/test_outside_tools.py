"""`pygpu depth` beside mosdepth and `samtools depth`."""

import numpy as np
import pytest
from support.commands import pygpu, run
from support.samples.depth import depth, rows

pytestmark = pytest.mark.usefixtures("outside_tools")


@pytest.fixture(scope="module", params=["pygpu map", "bwa"])
def sample(request, tmp_path_factory, example):
    folder = tmp_path_factory.mktemp("sample")
    bam = folder / "reads.bam"
    if request.param == "bwa":
        data = request.getfixturevalue("real_reads") / "dna_na12878_chr20"
        run("bwa", "index", "-p", folder / "index", data / "ref.fa.gz")
        run("bwa", "mem", "-o", folder / "reads.sam", folder / "index", data / "R1.fastq.gz", data / "R2.fastq.gz")
        run("samtools", "sort", "--write-index", "-o", bam, folder / "reads.sam")
        return data / "ref.fa.gz", bam
    reference = example / "reference.fa"
    pygpu("map", reference, *sorted(example.glob("paired_*")), "-o", bam, "--device", "cpu")
    return reference, bam


@pytest.fixture(scope="module")
def proper(tmp_path_factory, sample):
    """The sample less the records whose overlap with a mate mosdepth counts twice."""
    bam = tmp_path_factory.mktemp("proper") / "reads.bam"
    run("samtools", "view", "-f", "PROPER_PAIR", "-F", "SUPPLEMENTARY", "--write-index", "-o", bam, sample[1])
    return sample[0], bam


def assert_like_mosdepth(folder, found, *kinds):
    theirs = rows(folder / "theirs.regions.bed.gz")
    assert found.places == [(row[0], int(row[1]), int(row[2])) for row in theirs]
    assert found.depth == pytest.approx([float(row[-1]) for row in theirs], abs=0.0051)
    for kind in kinds:
        assert rows(folder / f"ours.mosdepth.{kind}.txt") == rows(folder / f"theirs.mosdepth.{kind}.txt")


@pytest.mark.parametrize("options", [(), ("-Q", 30, "-F", 3844), ("-i", 16)], ids=str)
def test_windows_summary_and_distribution_equal_mosdepths(tmp_path, proper, options):
    run("mosdepth", "-n", "--by", 500, *options, tmp_path / "theirs", proper[1])
    assert_like_mosdepth(tmp_path, depth(*proper, tmp_path / "ours", "--window", 500, *options), "global.dist")
    theirs = [row for row in rows(tmp_path / "theirs.mosdepth.summary.txt") if not row[0].endswith("_region")]
    assert rows(tmp_path / "ours.mosdepth.summary.txt") == theirs


def test_regions_equal_mosdepths(tmp_path, proper):
    starts = [place[:2] for place in depth(*proper, tmp_path / "ours", "--window", 700).places if place[1] < 7000]
    (bed := tmp_path / "r.bed").write_text("".join(f"{contig}\t{start}\t{start + 333}\n" for contig, start in starts))
    run("mosdepth", "-n", "--by", bed, tmp_path / "theirs", proper[1])
    found = depth(*proper, tmp_path / "ours", "--regions", bed)
    assert_like_mosdepth(tmp_path, found, "summary", "global.dist", "region.dist")


def samtools_depth(bam, *options):
    return np.array(
        [line.split()[2] for line in run("samtools", "depth", "-aa", *options, bam).stdout.splitlines()], int
    )


def test_every_base_equals_samtools_depth(tmp_path, sample):
    found = depth(*sample, tmp_path / "s", "--window", 1, "--mate-overlaps", "twice")
    np.testing.assert_array_equal(found.depth, samtools_depth(sample[1]))


def test_every_base_equals_samtools_depth_with_overlaps_counted_once(tmp_path, sample):
    """The records left out are those that the manual lists, for which `-s` drops bases that no mate covers."""
    bam = tmp_path / "plain.bam"
    run("samtools", "view", "-F", "SUPPLEMENTARY", "-e", 'cigar !~ "D"', "-o", bam, sample[1])
    found = depth(sample[0], bam, tmp_path / "s", "--window", 1, "-Q", 1)
    np.testing.assert_array_equal(found.depth, samtools_depth(bam, "-s", "-Q", 1))
    assert found.depth.sum() < samtools_depth(bam, "-Q", 1).sum()
