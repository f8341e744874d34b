"""Depth and read counts against a naive count of every base."""

import json
import random

import numpy as np
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import pygpu
from support.samples.depth import (
    Read,
    depth,
    naive_depth,
    outputs,
    random_sample,
    rows,
    windows_of,
    write_bam,
    write_fasta,
)
from support.sequences import hard_sample, random_bases

from pygpu.depth import measure_depth
from pygpu.errors import UsageError

RULES = st.fixed_dictionaries(
    {
        "min_mapq": st.sampled_from([0, 20]),
        "exclude_flags": st.sampled_from([1796, 0, 3844]),
        "include_flags": st.sampled_from([0, 0, 80]),
        "mate_overlaps": st.sampled_from(["once", "once", "twice"]),
        "multi_mappers": st.sampled_from(["best", "unique", "all"]),
    }
)


def assert_windows(prefix, bases, starts):
    found = windows_of(prefix)
    assert found.depth == pytest.approx([bases[c][low:high].mean() for c, low, high in found.places], abs=6e-5)
    assert found.reads == pytest.approx([starts[c][low:high].sum() for c, low, high in found.places], abs=6e-5)
    return found.places


def assert_summary(prefix, kind, bases):
    """Check the mosdepth files against the depths of each contig's bases, or of those in regions."""
    suffix = "_region" * (kind == "region")
    summary = {row[0]: list(map(float, row[1:])) for row in rows(f"{prefix}.mosdepth.summary.txt")[1:]}
    bases = {contig: values for contig, values in bases.items() if contig in summary or values.any()}
    bases["total"] = np.concatenate([[], *bases.values()])
    shares = {(c, int(d)): float(share) for c, d, share in rows(f"{prefix}.mosdepth.{kind}.dist.txt")}
    for contig, values in bases.items():
        if len(values):
            whole = np.floor(values + 0.5 + 1e-9)
            length, total, mean, *extremes = summary[contig + suffix]
            assert [length, *extremes] == [len(values), whole.min(), whole.max()]
            assert (total, mean) == (pytest.approx(values.sum(), abs=0.51), pytest.approx(values.mean(), abs=0.0051))
            levels = [level for level in range(int(whole.max()) + 1) if level <= 300 or level in whole]
            expected = {level: share for level in levels if (share := (whole >= level).mean()) >= 8e-5}
            assert {d: share for (c, d), share in shares.items() if c == contig} == pytest.approx(expected, abs=0.0051)


def assert_headline(prefix, reference, bam, rules, inside=None):
    """Check the means and the coverage against those of the bases, or those `inside` regions, that are not N."""
    metrics, letters = json.loads(prefix.with_suffix(".depth.json").read_text()), pysam.FastxFile(str(reference))
    known = {each.name: np.array(list(each.sequence)) != "N" for each in letters}
    scope = {contig: inside[contig] if inside else slice(None) for contig in known}

    def territory(**changes):
        depths = naive_depth(bam, **rules | changes)[0]
        return np.concatenate([depths[c][scope[c]][known[c][scope[c]]] for c in known])

    plain, full, summary = territory(), territory(exclude_flags=rules["exclude_flags"] & ~1024), metrics["summary"]
    assert summary["n_bases"] == sum((~known[c][scope[c]]).sum() for c in known)
    means = [values.sum() / max(len(values), 1) for values in (plain, full)]
    assert [summary["mean_depth"], summary["mean_depth_with_duplicates"]] == pytest.approx(means, abs=6e-5)
    whole = np.floor(plain + 0.5 + 1e-9)
    shares = [1, *((whole >= level).mean() for level in range(1, int(whole.max(initial=0)) + 1))]
    assert metrics["covered"] == pytest.approx(shares, abs=1e-6)
    assert [summary["covered_20x"], summary["covered_30x"]] == (metrics["covered"] + [0] * 30)[20:31:10]


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1 << 20),
    contigs=st.sampled_from([6, 1, 40]),
    window=st.sampled_from([1, 64, 1000]),
    batch_size=st.sampled_from([None, 9000, 2500]),
    rules=RULES,
)
def test_windows_equal_the_naive_count(tmp_path_factory, device, seed, contigs, window, batch_size, rules):
    folder = tmp_path_factory.mktemp("naive")
    reference, bam = random_sample(folder, seed, contigs)
    measure_depth(reference, bam, folder / "s", window=window, batch_size=batch_size, device=device, **rules)
    bases, starts = naive_depth(bam, **rules)
    tiles = [(c, low, min(low + window, len(v))) for c, v in bases.items() for low in range(0, len(v), window)]
    assert assert_windows(folder / "s", bases, starts) == tiles
    assert_summary(folder / "s", "global", bases)
    assert_headline(folder / "s", reference, bam, rules)


@settings(max_examples=20)
@given(seed=st.integers(0, 1 << 20), batch_size=st.sampled_from([None, 2500]), rules=RULES)
def test_overlapping_regions_equal_the_naive_count(tmp_path_factory, device, seed, batch_size, rules):
    folder, rng = tmp_path_factory.mktemp("regions"), random.Random(seed)
    reference, bam = random_sample(folder, seed)
    bases, starts = naive_depth(bam, **rules)
    regions = [(c, *sorted(rng.sample(range(len(bases[c]) + 1), 2))) for c in rng.choices(list(bases), k=14)]
    (folder / "r.bed").write_text("".join(f"{contig}\t{low}\t{high}\n" for contig, low, high in regions))
    measure_depth(reference, bam, folder / "s", regions=folder / "r.bed", batch_size=batch_size, device=device, **rules)
    assert assert_windows(folder / "s", bases, starts) == sorted(regions)
    inside = {c: sorted({b for own, low, high in regions if own == c for b in range(low, high)}) for c in bases}
    assert_summary(folder / "s", "global", bases)
    assert_summary(folder / "s", "region", {contig: values[inside[contig]] for contig, values in bases.items()})
    assert_headline(folder / "s", reference, bam, rules, inside)


def test_files_do_not_depend_on_batches_or_threads(tmp_path, device):
    files = random_sample(tmp_path, 5, pairs=60)
    for name, options in {"a": (), "b": ("--batch-size", 37, "-t", 1), "c": ("--batch-size", "1K", "-t", 5)}.items():
        depth(*files, tmp_path / name, "--window", 50, "--sample", "s", *options, device=device)
    assert len(outputs(tmp_path / "a")) == 7
    assert outputs(tmp_path / "a") == outputs(tmp_path / "b") == outputs(tmp_path / "c")


@pytest.mark.gpu
def test_cpu_and_gpu_write_the_same_bytes(tmp_path):
    reference, *reads = hard_sample(tmp_path)
    bam, cram, bed = tmp_path / "all.bam", tmp_path / "best.cram", tmp_path / "r.bed"
    pygpu("map", reference, *reads, "-o", bam, "--multi-mappers", "all", "--device", "cuda")
    pygpu("map", reference, *reads, "-o", cram, "--device", "cuda")
    bed.write_text("plain\t5\t9000\ta\nplain\t100\t200\nsatellite\t6000\t8000\tb\n")
    for number, arguments in enumerate(
        [
            [bam],
            [bam, "--window", 1, "--multi-mappers", "all", "--batch-size", "70K"],
            [bam, "--regions", bed, "--multi-mappers", "unique", "--mate-overlaps", "twice", "-F", 0],
            [cram, "--window", 100, "--control", bam, "--gc-normalisation", "mean", "-Q", 20],
            [bam, "-Q", 255],
        ]
    ):
        for device in "cpu", "cuda":
            pygpu("depth", reference, *arguments, "-o", tmp_path / f"{device}{number}" / "s", "--device", device)
        on_cpu, on_gpu = (outputs(tmp_path / f"{device}{number}" / "s") for device in ("cpu", "cuda"))
        assert len(on_cpu) >= 7
        assert on_cpu == on_gpu, arguments


def test_a_cigar_too_long_for_its_field_is_read_from_the_tag(tmp_path, device):
    contigs = {"c": random_bases(120_000, 1)}
    bam = write_bam(tmp_path / "r.bam", contigs, [Read("c", 0, "1M2D" * 39_999 + "1M"), Read("c", 119_900)])
    found = depth(write_fasta(tmp_path / "r.fa", contigs), bam, tmp_path / "s", "--window", 30_000, device=device)
    assert found.depth.tolist() == [0.3333, 0.3333, 0.3333, 0.335]


def test_depths_above_those_that_the_distribution_lists_singly(tmp_path, device):
    contigs = {"c": random_bases(100, 1)}
    bam = write_bam(tmp_path / "r.bam", contigs, [Read("c", 10, "5M")] * 70_000 + [Read("c", 12, "9M")] * 400)
    depth(write_fasta(tmp_path / "r.fa", contigs), bam, tmp_path / "s", device=device)
    assert_summary(tmp_path / "s", "global", naive_depth(bam)[0])


@pytest.mark.parametrize("reads", [[], [Read(None, -1, None, 4)]], ids=["no records", "none mapped"])
def test_a_file_with_nothing_to_count_gives_zeros_and_fails(tmp_path, device, reads):
    contigs = {"c": random_bases(2500, 1)}
    files = write_fasta(tmp_path / "r.fa", contigs), write_bam(tmp_path / "r.bam", contigs, reads)
    log = pygpu("depth", *files, "-o", tmp_path / "s", "--device", device).stderr
    assert "the sample fails" in log
    assert "every depth is 0" in log
    assert windows_of(tmp_path / "s").depth.tolist() == [0, 0, 0]
    assert json.loads((tmp_path / "s.depth.json").read_text())["summary"]["records"] == len(reads)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 0},
        {"window": 10, "regions": "r.bed"},
        {"min_mapq": -1},
        {"exclude_flags": 1 << 16},
        {"max_n": float("nan")},
        {"batch_size": 0},
        {"multi_mappers": "some"},
        {"control": "-"},
    ],
    ids=str,
)
def test_wrong_options_are_refused_before_any_file_is_opened(tmp_path, options):
    with pytest.raises(UsageError):
        measure_depth("missing.fa", "-", tmp_path / "s", **options)
