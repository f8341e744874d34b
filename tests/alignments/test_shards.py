"""Shards, gathered, equal a single run."""

import re
import shutil

import pysam
import pytest
from support.commands import pygpu, records
from support.folders import STORED
from support.sequences import hard_sample
from support.shards import assert_as_a_single_run, refusal, shard_files

from pygpu.errors import UsageError
from pygpu.mapping import Lane, gather_shards, map_reads


def test_duplicates_are_marked_across_shards(device, tmp_path):
    """Copies with other names and equal qualities tie, and the lanes do not end with a shard's block."""
    reference, *reads = hard_sample(tmp_path)
    lanes = []
    for lane, copies in enumerate([3, 6]):
        for mate, path in enumerate(reads):
            lanes.append(tmp_path / f"{lane}_{mate}.fq")
            lanes[-1].write_text("".join(path.read_text().replace("@m:", f"@m{lane}{n}:") for n in range(copies)))
    found = assert_as_a_single_run(tmp_path, device, 2, reference, *lanes, "--qc", "--multi-mappers", "all")
    assert sum(record.is_duplicate for record in found) > 15000
    assert [line["ID"] for line in found[0].header["PG"]] == ["pygpu", "pygpu-gather"]


def test_bisulfite_single_reads_and_an_empty_shard(device, example, tmp_path):
    (tmp_path / "r.fq.gz").write_bytes(min(example.glob("bisulfite*.fastq.gz")).read_bytes() * 2)
    options = "--bisulfite", "auto", "--no-mark-duplicates"
    found = assert_as_a_single_run(tmp_path, device, 3, example / "reference.fa", tmp_path / "r.fq.gz", *options)
    assert len(found) >= 6000


def test_a_sample_with_no_reads(device, example, tmp_path):
    (tmp_path / "r.fq").touch()
    assert assert_as_a_single_run(tmp_path, device, 2, example / "reference.fa", tmp_path / "r.fq") == []


def test_format_1_still_opens(device, tmp_path):
    """Never rebuild this shard: users have stored ones like it. It has each of 10 reads twice."""
    pygpu("gather", STORED / "index-1/reference.fa", STORED / "1.shard", "-o", tmp_path / "o.bam", "--device", device)
    found = [(record.reference_start, record.is_duplicate) for record in records(tmp_path / "o.bam")]
    assert found == [(start, is_copy) for start in range(0, 900, 90) for is_copy in (False, True)]
    assert (tmp_path / "o.flagstat").read_text() == pysam.flagstat(str(tmp_path / "o.bam"))


def test_format_2_still_opens(device, tmp_path):
    """Never rebuild this shard. At each of 10 places, two reads share a UMI and a third has another."""
    shard, output = STORED / "umis-2.shard", tmp_path / "o.bam"
    pygpu("gather", STORED / "index-1/reference.fa", shard, "-o", output, "--device", device)
    found = sorted((record.reference_start, record.get_tag("RX"), record.is_duplicate) for record in records(output))
    place = ("ACGTACGT", False), ("ACGTACGT", True), ("TTGGCCAA", False)
    assert found == [(start, *read) for start in range(0, 900, 90) for read in place]
    assert (tmp_path / "o.flagstat").read_text() == pysam.flagstat(str(output))


@pytest.fixture(scope="module")
def inputs(example):
    return example / "reference.fa", example / "single_L001_R1.fastq.gz"


@pytest.fixture(scope="module")
def shards(inputs, tmp_path_factory):
    return shard_files(tmp_path_factory.mktemp("shards"), 2, *inputs)


def test_the_python_functions_and_cram(inputs, shards, tmp_path):
    whole = map_reads(inputs[0], [Lane(inputs[1])], tmp_path / "a.bam", sample="s")
    assert gather_shards(inputs[0], shards, tmp_path / "b.cram") == whole
    assert len(records(tmp_path / "b.cram", reference_filename=shutil.copy(inputs[0], tmp_path))) >= whole.reads == 1000
    with pytest.raises(UsageError, match="a list of shards"):
        gather_shards(inputs[0], shards[0], tmp_path / "c.bam")


def test_missing_repeated_and_foreign_files_are_refused(inputs, shards, tmp_path):
    assert "expected 2 shards, found 1. Missing: 1" in refusal(tmp_path, inputs[0], shards[1])
    assert "are both shard 1" in refusal(tmp_path, inputs[0], *shards, shards[0])
    assert "is not a shard" in refusal(tmp_path, inputs[0], inputs[1])
    assert "cannot read" in refusal(tmp_path, inputs[0], tmp_path / "absent.shard")
    (tmp_path / "renamed.fa").write_text(inputs[0].read_text().replace(">", ">x"))
    assert "another reference" in refusal(tmp_path, tmp_path / "renamed.fa", *shards)


def test_shards_of_different_runs_are_refused(inputs, shards, tmp_path):
    (tmp_path / "other.fq").write_text("".join(f"@r{number}\nACGT\n+\nFFFF\n" for number in range(1000)))
    for subject, arguments in {
        "read names": [tmp_path / "other.fq"],
        "options": [inputs[1], "--multi-mappers", "all"],
        "read groups": [inputs[1], "-R", "@RG\\tID:x"],
    }.items():
        other = shard_files(tmp_path, 2, inputs[0], *arguments)[1]
        assert f"they differ in {subject}" in refusal(tmp_path, inputs[0], shards[0], other)


def test_shards_whose_lanes_came_in_other_orders_are_refused(inputs, tmp_path):
    lanes = [tmp_path / "a.fq", tmp_path / "b.fq"]
    for lane in lanes:
        lane.write_text(f"@{lane.stem}\nACGT\n+\nFFFF\n")
    first = shard_files(tmp_path / "one", 2, inputs[0], *lanes, "--single-end")[0]
    second = shard_files(tmp_path / "two", 2, inputs[0], *lanes[::-1], "--single-end")[1]
    assert "they differ in read names or order" in refusal(tmp_path, inputs[0], first, second)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "truncated or corrupt"),
        (lambda data: data[:-1], "truncated or corrupt"),
        (lambda data: data[:21], "truncated or corrupt"),
        (lambda data: data[:-900] + bytes(8) + data[-892:], "truncated or corrupt"),
        (lambda data: re.sub(rb"(?s)(PK\x01\x02.{4}).", b"\\1\x01", data), "truncated or corrupt"),  # "encrypted"
        (lambda data: data[:20000] + bytes(8) + data[20008:], "is corrupt"),
        (lambda data: data.replace(b"format 3", b"format 4", 1), "Upgrade pygpu"),
    ],
)
def test_a_damaged_shard_is_refused(device, inputs, shards, tmp_path, damage, message):
    (tmp_path / "bad.shard").write_bytes(damage(shards[0].read_bytes()))
    found = refusal(tmp_path, inputs[0], tmp_path / "bad.shard", shards[1], "--device", device)
    assert message in found
    assert "bad.shard" in found
    assert shards[1].name not in found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--shard 0/2 --sample s -o o.shard", "from 1 to 2"),
        ("--shard 3/2 --sample s -o o.shard", "from 1 to 2"),
        ("--shard 2 --sample s -o o.shard", "such as 2/8"),
        ("--shard 1/2 -o o.shard", "needs --sample"),
        ("--shard 1/2 --sample s -o o.bam", "must end in .shard"),
        ("-o o.shard", "must end in .bam"),
    ],
)
def test_wrong_usage(inputs, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in pygpu("map", *inputs, *options.split(), status=2).stderr
