"""`--depth` of `pygpu map` and `pygpu gather` writes what `pygpu depth` makes of the finished file."""

import inspect
import json
from dataclasses import asdict

import pytest
from support.commands import pygpu
from support.folders import STORED
from support.inflated import inflated

from pygpu.depth import measure_depth
from pygpu.depth.settings import DepthSettings
from pygpu.errors import InputError, UsageError
from pygpu.mapping import Lane, gather_shards, map_reads

ENDINGS = "windows.bed.gz", "cnr", "bw", "mosdepth.summary.txt", "mosdepth.global.dist.txt", "depth.json", "depth.html"


def depth_files(folder):
    return {path.name: inflated(path) for path in folder.iterdir() if path.name.endswith((*ENDINGS, "dist.txt"))}


def assert_as_from_the_file(reference, output, **options):
    apart = output.parent / "apart"
    measure_depth(reference, output, apart / output.stem, device="cpu", **options)
    assert depth_files(output.parent) == depth_files(apart)
    assert len(depth_files(apart)) == len(ENDINGS) + ("regions" in options)


@pytest.fixture
def inputs(example):
    return example / "reference.fa", [Lane(*sorted(example.glob("paired_L001_R?.fastq.gz")))]


@pytest.fixture
def regions(tmp_path):
    (tmp_path / "r.bed").write_text("chr2\t5000\t30000\tright\nchr1\t0\t20000\tleft\nchr1\t100\t700\n")
    return tmp_path / "r.bed"


def test_records_that_come_in_many_pieces_from_disk(inputs, tmp_path, device):
    options = {"multi_mappers": "all", "sample": "a b"}
    map_reads(*inputs, tmp_path / "s.1.bam", depth=True, depth_window=300, memory=1 << 20, device=device, **options)
    assert_as_from_the_file(inputs[0], tmp_path / "s.1.bam", window=300, **options)


def test_shards_bring_their_alt_contigs_and_their_rule_for_multi_mappers(inputs, regions, tmp_path, device):
    (alt := tmp_path / "list").write_text("chr2\n")
    options = {"multi_mappers": "unique", "alt": alt, "sample": "s"}
    shards = [tmp_path / f"{number}.shard" for number in (1, 2)]
    for number, shard in enumerate(shards, 1):
        map_reads(*inputs, shard, shard=(number, 2), device=device, **options)
    gather_shards(inputs[0], shards, tmp_path / "s.cram", depth=True, depth_regions=regions, device=device)
    assert_as_from_the_file(inputs[0], tmp_path / "s.cram", regions=regions, **options)
    assert json.loads((tmp_path / "s.depth.json").read_text())["summary"]["masked_windows"] == 1


def test_bisulfite_reads(example, tmp_path, device):
    reference, lanes = example / "reference.fa", [Lane(*sorted(example.glob("bisulfite_R?.fastq.gz")))]
    map_reads(reference, lanes, tmp_path / "s.bam", bisulfite="directional", depth=True, device=device)
    assert_as_from_the_file(reference, tmp_path / "s.bam")


def test_a_shard_of_the_first_release(tmp_path):
    reference = STORED / "index-1/reference.fa"
    gather_shards(reference, [STORED / "1.shard"], tmp_path / "s.bam", depth=True, device="cpu")
    sample = json.loads((tmp_path / "s.mapping.json").read_text())["pygpu"]["sample"]
    assert_as_from_the_file(reference, tmp_path / "s.bam", sample=sample)


def test_no_reads_fail_the_sample_in_each_steps_own_metrics(inputs, tmp_path, device):
    (tmp_path / "none.fq").touch()
    map_reads(inputs[0], [Lane(tmp_path / "none.fq")], tmp_path / "s.bam", depth=True, device=device)
    assert_as_from_the_file(inputs[0], tmp_path / "s.bam")
    mapping, depth = (json.loads((tmp_path / f"s.{kind}.json").read_text()) for kind in ("mapping", "depth"))
    assert "none of its 0 records counts" in str(depth["findings"])
    assert mapping["findings"]
    assert not [finding for finding in mapping["findings"] if finding in depth["findings"]]


def test_a_new_result_takes_away_only_the_depth_that_was_written_with_the_old(example, regions, tmp_path):
    reference, out = example / "reference.fa", tmp_path / "out"
    (tmp_path / "r.fq").write_text("@r\nACGT\n+\nIIII\n")
    command = "map", reference, tmp_path / "r.fq", "-o", out / "s.bam", "--device", "cpu"
    for options, files in (["--depth", "--depth-regions", regions], 8), (["--depth"], 7), ([], 0):
        pygpu(*command, *options)
        assert len(depth_files(out)) == files
    measure_depth(reference, out / "s.bam", out / "s", device="cpu")
    pygpu(*command)
    assert len(depth_files(out)) == 7


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"depth_window": 5}, UsageError, "need --depth"),
        ({"depth": True, "depth_window": 0}, UsageError, "depth.window"),
        ({"depth": True, "depth_window": 5, "depth_regions": "r.bed"}, UsageError, "exclude each other"),
        ({"depth": True, "shard": (1, 2), "sample": "s"}, UsageError, "give --depth to pygpu gather"),
        ({"depth": True, "depth_regions": "absent.bed"}, InputError, "absent.bed"),
        ({"depth": True, "depth_regions": "r.bed"}, InputError, "lacks the contig 'chr9'"),
    ],
)
def test_a_slip_stops_the_run_before_it_maps(inputs, tmp_path, monkeypatch, options, error, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("pygpu.mapping.api.map_lanes")
    (tmp_path / "r.bed").write_text("chr9\t0\t9\n")
    with pytest.raises(error, match=message):
        map_reads(*inputs, "s.shard" if "shard" in options else "s.bam", device="cpu", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["r.bed"]


def test_the_defaults_are_those_of_the_command():
    defaults, parameters = asdict(DepthSettings()), inspect.signature(measure_depth).parameters
    assert defaults == {name: parameters[name].default for name in defaults}
