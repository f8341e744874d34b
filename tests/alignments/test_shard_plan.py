"""Each shard reads only its own lanes, and together they still give what a single run does."""

import gzip
import json
import random
from collections import Counter

import numpy as np
import pysam
import pytest
from support.commands import pygpu, records
from support.folders import STORED
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement
from support.shards import assert_as_a_single_run, refusal, shard_files

from pygpu.alignments.shard_plan import ShardPlan, divide_lanes, plan_shard
from pygpu.errors import InputError
from pygpu.mapping import Lane, map_reads
from pygpu.qc import metrics, read_stats
from pygpu.reads.lane_groups import LaneGroups

GENOME = random_bases(6000, 5)
ADAPTERS = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", "CTGTCTCTTATACACATCTCCGAGCCCACGAGAC"


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "ref.fa").write_text(fasta_text({"one": GENOME}))
    return tmp_path / "ref.fa"


def write_lane(path, count, seed, adapter="", convert=str):
    """Write single reads from few places, with equal qualities: so that copies in different lanes tie."""
    rng, reads = random.Random(seed), []
    for number in range(count):
        start, length = 7 * rng.randrange(800), rng.choice([40, 70]) if adapter else 70
        bases = (convert(GENOME[start : start + length]) + adapter)[:70]
        reads.append((f"m:1:FC{seed}:{seed}:1:{number}:1", bases, "F" * len(bases)))
    path.write_bytes((gzip.compress if path.suffix == ".gz" else bytes)(fastq_text(reads).encode()))
    return path


def lanes_of(total, lanes):
    groups = [LaneGroups({}, lane) for lane in range(len(lanes))]
    return [[*plan_shard((number, total), [*map(Lane, lanes)], groups).turns] for number in range(1, total + 1)]


def test_every_block_has_one_shard_and_every_shard_about_its_share():
    rng, blocks = random.Random(1), np.arange(2000) << 12
    for _ in range(150):
        weights = [rng.choice([1, rng.randint(1, 50), rng.randint(1, 1 << 40)]) for _ in range(rng.randint(1, 9))]
        total = rng.choice([1, 2, 3, 8, 30])
        plans = [ShardPlan(n, total, [], [], divide_lanes(weights, n, total), None) for n in range(1, total + 1)]
        work = Counter()
        for lane, weight in enumerate(weights):
            readers = [plan for plan in plans if lane in plan.turns]
            assert (sum(plan.maps(lane, blocks).astype(int) for plan in readers) == 1).all()
            assert [plan.leads(lane) for plan in readers] == [True] + [False] * (len(readers) - 1)
            assert {plan.shares(lane) for plan in readers} == {len(readers) > 1}
            work.update({plan.number: weight * plan.maps(lane, blocks).mean() for plan in readers})
        assert all(0.75 < work[plan.number] * total / sum(weights) < 1.25 for plan in plans)


def test_lanes_of_nearly_one_size_are_not_shared():
    weights = [100, 103, 98, 101, 96, 104, 99, 100]
    assert [[*divide_lanes(weights, number, 8)] for number in range(1, 9)] == [[lane] for lane in range(8)]
    assert [[*divide_lanes(weights, number, 2)] for number in (1, 2)] == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_lane_with_more_reads_than_numbers_is_refused():
    plan = ShardPlan(1, 2, [["a.fq"], ["b.fq"]], [0, 4096, 8192], {}, None)
    assert plan.numbers(1, 96, 4000) == range(4192, 8192)
    with pytest.raises(InputError, match=r"a\.fq: a shard takes at most 4,096"):
        plan.numbers(0, 97, 4000)


def test_a_shard_reads_only_its_own_lanes(reference, tmp_path):
    lanes, heard = [write_lane(tmp_path / f"{lane}.fq", 200, lane) for lane in range(4)], []
    options = {"sample": "s", "device": "cpu", "progress": lambda *step: heard.append(step)}
    assert map_reads(reference, [*map(Lane, lanes)], tmp_path / "2.shard", shard=(2, 2), **options).reads == 400
    size = sum(lane.stat().st_size for lane in lanes[2:])
    assert heard[-1] == ("mapping", size, size)


def test_cleaning_copies_and_warnings_cross_the_shards_lanes(device, reference, tmp_path, monkeypatch):
    """Three shards share a lane, and the sketch is full. One lane is empty, and two are copies of the first."""
    for module in read_stats, metrics:
        monkeypatch.setattr(module, "SKETCH_SIZE", 500)
    lanes = [
        write_lane(tmp_path / "a.fq", 1500, 1, ADAPTERS[1]),
        write_lane(tmp_path / "empty.fq", 0, 2),
        write_lane(tmp_path / "large.fq", 9000, 3, ADAPTERS[0]),
        write_lane(tmp_path / "b.fq.gz", 1500, 1, ADAPTERS[1]),
        write_lane(tmp_path / "c.fq", 1500, 1, ADAPTERS[1]),
    ]
    assert lanes_of(3, lanes) == [[0, 1, 2], [2], [2, 3, 4]]
    found = assert_as_a_single_run(tmp_path, device, 3, reference, *lanes, "--single-end", "--qc")
    assert [group.get("PU") for group in found[0].header["RG"]] == ["FC1.1.s", None, "FC3.3.s", "FC1.1.s", "FC1.1.s"]
    qc, mapping = (json.loads((tmp_path / f"gathered/o.mapping{kind}.json").read_text()) for kind in (".qc", ""))
    assert qc["duplication"]["estimated"]
    assert [adapter["sequence"][:13] for adapter in qc["adapter_cutting"]["adapters"]] == [
        adapter[:13] for adapter in ADAPTERS[::-1]
    ]
    messages = "\n".join(finding["message"] for finding in mapping["findings"])
    assert (messages.count(f"starts with the same reads as {lanes[0]}"), messages.count("holds no reads")) == (2, 1)


def test_the_lanes_kinds_of_bisulfite_library_are_joined(device, reference, tmp_path):
    conversions = (lambda bases: bases.replace("C", "T")), (lambda bases: reverse_complement(bases.replace("C", "T")))
    lanes = [write_lane(tmp_path / f"{n}.fq", 400, n, convert=convert) for n, convert in enumerate(conversions)]
    assert lanes_of(2, lanes) == [[0], [1]]
    assert_as_a_single_run(tmp_path, device, 2, reference, *lanes, "--single-end", "--bisulfite", "auto")
    text = (tmp_path / "gathered/o.mapping.json").read_text()
    assert '"directional"' in text
    assert '"pbat"' in text


def test_files_of_one_read_group_are_read_by_every_shard(reference, tmp_path):
    """The first file shows that the names end in UMIs. By itself, the second would seem to have a sample's index."""
    lanes = [tmp_path / "a.sam", tmp_path / "b.sam"]
    for lane, ending in zip(lanes, (lambda n: random_bases(8, n), lambda _: "ACGTACGT"), strict=True):
        reads = (f"m:1:F:1:1:{n}:1:{ending(n)}\t4\t*\t0\t0\t*\t*\t0\t0\t{GENOME[n : n + 50]}\t*\n" for n in range(300))
        lane.write_text("@RG\tID:g\tSM:s\n" + "".join(reads))
    found = assert_as_a_single_run(tmp_path, "cpu", 2, reference, *lanes)
    assert [record.has_tag("RX") for record in found] == [True] * 600


def test_a_warning_is_told_once_though_shards_have_their_files_in_other_folders(reference, tmp_path):
    for number in 1, 2:
        (folder := tmp_path / f"node{number}").mkdir()
        lane = write_lane(folder / "r.fq", 400, 1, convert=lambda bases: bases.replace("C", "T"))
        pygpu("map", reference, lane, "--sample", "s", "--shard", f"{number}/2", "-o", folder / "r.shard")
    log = pygpu("gather", reference, *tmp_path.glob("node*/r.shard"), "-o", tmp_path / "o.bam").stderr
    assert (log.count("looks bisulfite-treated"), log.count("node1/r.fq looks")) == (1, 1)


@pytest.mark.parametrize("change", [lambda text: text[:-2] + "#\n", lambda text: text + "@r\nA\n+\nF\n"])
def test_shards_are_refused_if_they_differ_in_a_lane_that_only_one_reads(reference, tmp_path, change):
    lanes = [write_lane(tmp_path / f"{lane}.fq", 600, lane) for lane in range(2)]
    first = shard_files(tmp_path / "one", 2, reference, *lanes, "--single-end")[0]
    lanes[1].write_text(change(lanes[1].read_text()))
    second = shard_files(tmp_path / "two", 2, reference, *lanes, "--single-end")[1]
    assert "they differ in read names or order, or in" in refusal(tmp_path, reference, first, second)


def test_format_3_still_opens(device, tmp_path):
    """Never rebuild these shards. Each of three cleaned lanes has the same 10 places, and both read the second."""
    shards, output = sorted(STORED.glob("lanes-3/*.shard")), tmp_path / "o.bam"
    pygpu("gather", STORED / "index-1/reference.fa", *shards, "-o", output, "--device", device)
    found = [(record.reference_start, record.get_tag("RG"), record.is_duplicate) for record in records(output)]
    assert found == [(start, f"s.{lane}", lane > 1) for start in range(0, 900, 90) for lane in (1, 2, 3)]
    assert [group["PU"] for group in records(output)[0].header["RG"]] == ["FC.1.s", "FC.2.s", "FC.3.s"]
    assert json.loads((tmp_path / "o.mapping.qc.json").read_text())["summary"]["before_filtering"]["total_reads"] == 30
    assert (tmp_path / "o.flagstat").read_text() == pysam.flagstat(str(output))
