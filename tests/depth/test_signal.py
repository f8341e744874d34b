"""From depth to a signal: GC, masks, a control, and the files that hold it."""

import json
import random

import numpy as np
import pysam
import pytest
from support.commands import pygpu
from support.samples.depth import Read, depth, outputs, ratios, rows, write_bam, write_fasta
from support.sequences import random_bases

LEVELS = {30: 4, 50: 8, 70: 12}  # the depth at each GC percentage
EACH = 40  # windows of 100 bases


def window_with(percent, seed):
    return "".join(random.Random(seed).sample("GC" * (percent // 2) + "AT" * (50 - percent // 2), 100))


def covering(depths):
    return [Read("c", 100 * window, "100M") for window, reads in enumerate(depths) for _ in range(reads)]


@pytest.fixture
def biased(tmp_path):
    """Depth follows GC, but window 3 has half its share, window 4 none and window 5 twice."""
    percents = list(LEVELS) * EACH
    contigs = {"c": "".join(window_with(percent, seed) for seed, percent in enumerate(percents))}
    depths = [LEVELS[percent] for percent in percents]
    depths[3:6] = 2, 0, 24
    return contigs, write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, covering(depths))


def test_the_median_takes_out_the_trend_and_leaves_the_events(tmp_path, biased, device):
    found = depth(*biased[1:], tmp_path / "s", "--window", 100, device=device)
    assert found.gc.tolist() == [0.3, 0.5, 0.7] * EACH
    assert found.normalised.tolist() == [8, 8, 8, 4, 0, 16] + [8] * (3 * EACH - 6)
    assert list(ratios(tmp_path / "s").values()) == [0, 0, 0, -1, -20, 1] + [0] * (3 * EACH - 6)
    assert rows(tmp_path / "s.cnr")[:2] == [
        ["chromosome", "start", "end", "gene", "depth", "log2", "weight"],
        ["c", "0", "100", "-", "4.0000", "0.0000", "0.5000"],
    ]
    bias = json.loads((tmp_path / "s.depth.json").read_text())["gc_bias"]
    assert bias == {"gc": [30, 50, 70], "windows": [40, 39, 40], "before": [0.5, 1, 1.5], "after": [1, 1, 1]}


def test_the_mean_and_no_normalisation(tmp_path, biased):
    found = depth(*biased[1:], tmp_path / "s", "--window", 100, "--gc-normalisation", "mean")
    covered = found.depth > 0
    levels = np.array([found.depth[covered & (found.gc == gc)].mean() for gc in found.gc])
    assert found.normalised == pytest.approx(found.depth * found.depth[covered].mean() / levels, abs=1e-4)
    found = depth(*biased[1:], tmp_path / "s", "--window", 100, "--gc-normalisation", "none")
    assert found.normalised.tolist() == found.depth.tolist()


def test_an_event_at_a_rare_gc_is_not_its_own_level(tmp_path):
    contigs = {"c": "".join(window_with(percent, 1) for percent in [30] * 40 + [60] * 40 + [64] * 2)}
    bam = write_bam(tmp_path / "r.bam", contigs, covering([4] * 40 + [8] * 40 + [16] * 2))
    found = depth(write_fasta(tmp_path / "r.fa", contigs), bam, tmp_path / "s", "--window", 100)
    assert found.normalised.tolist() == [8] * 80 + [16] * 2
    # The first have half the reads of the rest. The last lie 160 / 42 points from the mean GC of their 42 windows.
    weights = [float(row[6]) for row in rows(tmp_path / "s.cnr")[1:]]
    assert weights == pytest.approx([0.5] * 40 + [1] * 40 + [1 / (1 + (160 / 42) ** 2)] * 2, abs=1e-4)


def test_a_control_cancels_what_the_two_share(tmp_path, biased, device):
    contigs, *files = biased
    depths = [20, 10, 6] * EACH
    depths[5:7] = 12, 0
    control = write_bam(tmp_path / "control.bam", contigs, covering(depths))
    found = depth(*files, tmp_path / "s", "--window", 100, "--control", control, device=device)
    log2 = ratios(tmp_path / "s")
    assert {start: ratio for (_, start), ratio in log2.items() if ratio} == {300: -1, 400: -20}
    assert ("c", 600) not in log2
    assert np.flatnonzero(np.isnan(found.normalised)).tolist() == [6]


def test_gc_is_that_of_the_known_bases(tmp_path, device):
    contigs = {name: "".join(random.Random(name).choices("ACGTacgtNnRSW", k=500)) for name in "ab"}
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, [Read("a", 0)])
    found = depth(*files, tmp_path / "s", "--window", 37, device=device)
    pieces = [contigs[contig][low:high].upper() for contig, low, high in found.places]
    expected = [sum(map(piece.count, "CG")) / sum(map(piece.count, "ACGT")) for piece in pieces]
    assert found.gc == pytest.approx(expected, abs=6e-5)


@pytest.mark.parametrize(("options", "kept"), [((), 2), (("--max-n", 0), 1), (("--max-n", 1), 3)])
def test_windows_rich_in_n_are_masked(tmp_path, device, options, kept):
    contigs = {"c": "".join(("N" * count + random_bases(100, count))[:100] for count in (0, 10, 11, 100))}
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, covering([3] * 4))
    found = depth(*files, tmp_path / "s", "--window", 100, "--gc-normalisation", "none", *options, device=device)
    assert found.depth.tolist() == [3] * 4
    assert np.isnan(found.gc).tolist() == [False, False, False, True]
    assert np.isnan(found.normalised).tolist() == [False] * kept + [True] * (4 - kept)
    assert [row[6] for row in rows(tmp_path / "s.cnr")[1:]] == ["1.0000", "0.9000", "0.8900"][:kept]


def test_a_run_with_every_window_masked_says_so(tmp_path, device):
    contigs = {"c": "N" * 300}
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, covering([1]))
    assert "every window is masked" in pygpu("depth", *files, "-o", tmp_path / "s", "--device", device).stderr
    assert ratios(tmp_path / "s") == {}


def test_the_windows_can_be_indexed_and_a_new_run_leaves_no_stale_files(tmp_path, biased):
    (tmp_path / "r.bed").write_text("c\t100\t200\nc\t900\t950\n")
    depth(*biased[1:], tmp_path / "s", "--regions", tmp_path / "r.bed")
    with pysam.TabixFile(pysam.tabix_index(str(tmp_path / "s.windows.bed.gz"), preset="bed")) as table:
        assert [line.split()[:4] for line in table.fetch("c", 0, 500)] == [["c", "100", "200", "8.0000"]]
    for name in "s", "fresh":
        depth(*biased[1:], tmp_path / name, "--sample", "s")
    assert outputs(tmp_path / "s") == outputs(tmp_path / "fresh")


@pytest.mark.parametrize(("count", "length"), [(1, 300_000), (70_000, 2)], ids=["many blocks", "many contigs"])
def test_pybigwig_reads_the_normalised_depth(tmp_path, count, length):
    bigwig, rng = pytest.importorskip("pyBigWig"), random.Random(1)
    contigs = {f"c{count - number}": "N" + ("ACGT" * length)[: length - 1] for number in range(count)}
    reads = [Read(contig, rng.randrange(length), "900M") for contig in rng.choices(list(contigs), k=2000)]
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, reads)
    found = depth(*files, tmp_path / "s", "--window", 1)
    expected = dict(zip(contigs, found.normalised.reshape(count, length), strict=True))
    with bigwig.open(str(tmp_path / "s.bw")) as track:
        assert track.chroms() == dict.fromkeys(contigs, length)
        assert track.header()["nBasesCovered"] == count * (length - 1)
        for contig in {next(iter(contigs)), "c1", *(read.contig for read in reads[:20])}:
            np.testing.assert_allclose(track.values(contig, 0, length), expected[contig], atol=1e-4)
        if count == 1:
            assert track.header()["nLevels"] > 3
            means = np.nanmean(expected["c1"][: 1 << 18].reshape(8, -1), axis=1)
            assert track.stats("c1", 0, 1 << 18, nBins=8) == pytest.approx(means, rel=1e-4)


def test_the_bigwig_gives_a_base_in_two_regions_to_the_first(tmp_path, biased):
    bigwig = pytest.importorskip("pyBigWig")
    (tmp_path / "r.bed").write_text("c\t0\t200\nc\t20\t40\nc\t100\t300\n")
    depth(*biased[1:], tmp_path / "s", "--regions", tmp_path / "r.bed", "--gc-normalisation", "none")
    with bigwig.open(str(tmp_path / "s.bw")) as track:
        assert track.intervals("c") == ((0, 200, 6), (200, 300, 10))
