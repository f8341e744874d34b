"""A new user's slips with `map` and `gather`: each is mended or named, and the advice leads to a right result."""

import random

import pysam
import pytest
from support.commands import lines, pygpu, records
from support.sequences import fastq_text, random_bases, reverse_complement

from pygpu.errors import UsageError
from pygpu.mapping import Lane, gather_shards, map_reads

GENOME = random_bases(20_000, 1)


def pairs(lane, count=40):
    starts = random.Random(lane).sample(range(19_000), count)
    return [
        [
            (f"{lane}{start} 1:N:0:ACGT", GENOME[start : start + 70]),
            (f"{lane}{start} 2:N:0:ACGT", reverse_complement(GENOME[start + 200 : start + 270])),
        ]
        for start in starts
    ]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The lanes a and b are each in two files, and interleaved in a third."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref.fa").write_text(f">c\n{GENOME}\n")
    for lane in "ab":
        for mate, reads in enumerate(zip(*pairs(lane), strict=True), 1):
            (tmp_path / f"{lane}{mate}.fq").write_text(fastq_text(reads))
        (tmp_path / f"{lane}.fq").write_text(fastq_text([read for pair in pairs(lane) for read in pair]))
    return tmp_path


def said(arguments, output="o.bam", status=0, device="cpu"):
    return pygpu("map", "ref.fa", *arguments.split(), "-o", output, "--device", device, status=status).stderr


def samples(path):
    with pysam.AlignmentFile(path) as file:
        return [group["SM"] for group in file.header.to_dict()["RG"]]


def test_bwas_batch_size_has_no_effect():
    said("a1.fq a2.fq -K 100000000 -v -Y", "k/o.bam")
    said("a1.fq a2.fq -Y")
    assert lines("k/o.bam") == lines("o.bam")


@pytest.mark.parametrize("option", ["-U 17", "-a", "-k19", "-Ma", "-x ont2d", "-q", "-H @CO", "-h 5,200", "-v 3", "-V"])
def test_bwas_other_options_are_named(option):
    message = said(f"{option} a1.fq a2.fq", status=2)
    assert "is an option of bwa mem that pygpu lacks" in message
    assert ("--multi-mappers all" in message) == option.endswith("a")


def test_a_file_may_be_named_by_a_number(folder):
    (folder / "a1.fq").rename("3")
    said("-v 3")
    assert len(records("o.bam")) == 40


@pytest.mark.parametrize(
    ("arguments", "expected", "warning"),
    [
        (r"a.fq --sample c -R @RG\tID:a\tSM:b", ["b"], "sample is b, from -R, and not c, from --sample"),
        (r"a.fq b.fq -p -R @RG\tID:a\tSM:x -R @RG\tID:b\tSM:y", ["x", "y"], "several samples, such as x and y"),
        (r"a.fq -R @RG\tID:a\tPL:NovaSeq", ["o"], "PL:NovaSeq is no platform of SAM's"),
        (r"a.fq b.fq -p -R @RG\tID:a\tPL:illumina -R @RG\tID:b\tSM:y", ["y", "y"], None),
        (r"a.fq --sample b -R @RG\tID:a\tSM:b", ["b"], None),
    ],
)
def test_read_groups_that_disagree(arguments, expected, warning):
    message = said(arguments)
    assert warning in message if warning else "-R" not in message
    assert samples("o.bam") == expected


@pytest.mark.parametrize(
    "lanes", ["a1.fq a2.fq c1.fq c2.fq", "a1.fq a2.fq c2.fq c1.fq", "-p a.bam a.cram", "a1.fq a2.fq a.fq.sam"]
)
def test_the_same_reads_in_two_lanes(folder, lanes, device):
    for mate in "12":
        (folder / f"c{mate}.fq").write_text((folder / f"a{mate}.fq").read_text())
    for output in ["a.bam", "a.cram"] * ("cram" in lanes):
        said("a.fq", output)
    pysam.samtools.fqimport("-1", "a1.fq", "-2", "a2.fq", "-o", "a.fq.sam", catch_stdout=False)
    assert "starts with the same reads as a" in said(f"{lanes} --batch-size 1K", device=device)


def test_lanes_that_share_only_their_names_are_no_copies(folder):
    assert "same reads" not in said("a1.fq a2.fq b1.fq b2.fq") + said("a1.fq a2.fq --single-end")


@pytest.mark.parametrize("form", ["x {}:N:0:ACGT", "x/{}", "x/{} note"])
def test_swapped_mates(folder, form):
    for mate, (_, bases) in enumerate(pairs("a")[0], 1):
        (folder / f"{mate}.fq").write_text(fastq_text([(form.format(mate), bases)]))
    assert "2.fq is taken as read 1 and 1.fq as read 2, but their titles say the opposite" in said("2.fq 1.fq")
    assert "opposite" not in said("1.fq 2.fq")


@pytest.mark.parametrize(
    ("wrong", "status", "advice", "right", "paired"),
    [
        ("a1.fq umi.fq a2.fq", 2, "leave out files of index reads or UMIs", "a1.fq a2.fq", 80),
        ("a1.fq b1.fq a2.fq b2.fq", 1, "each lane's R1 and then its own R2", "a1.fq a2.fq b1.fq b2.fq", 160),
        (
            "a1.fq b1.fq",
            1,
            "Only if no read has a mate, map the files with --single-end",
            "a1.fq b1.fq --single-end",
            0,
        ),
        ("a.fq b.fq", 1, "map them with --interleaved", "a.fq b.fq --interleaved", 160),
        ("a1.fq gap.fq", 1, "give the original files", "a1.fq a2.fq", 80),
        ("a.bam a.bam.bai", 2, "a.bam.bai: expected reads, found the name of an index", "a.fq", 80),
    ],
)
def test_advice_on_files_that_are_no_mates(folder, wrong, status, advice, right, paired):
    (folder / "gap.fq").write_text(fastq_text([pair[1] for pair in pairs("a")[::2]]))
    assert advice in said(wrong, status=status)
    said(right)
    assert sum(record.is_proper_pair for record in records("o.bam")) == paired


def test_shards_take_the_sample_from_a_read_group_or_a_header():
    said("a.fq --sample liver", "a.bam")
    for reads in r"a.fq -R @RG\tID:a\tSM:liver", "a.bam":
        for number in 1, 2:
            said(f"{reads} --shard {number}/2", f"{number}.shard")
        pygpu("gather", "ref.fa", "1.shard", "2.shard", "-o", "gathered.bam", "--device", "cpu")
        said(reads)
        assert (samples("gathered.bam"), lines("gathered.bam")) == (["liver"], lines("o.bam"))


@pytest.mark.parametrize("option", ["--mismatch 3", "--qc", "--insert-size 270", "--umi none"])
def test_gather_names_the_option_that_differs(option):
    said("a.fq --sample s --shard 1/2", "1.shard")
    said(f"a.fq --sample s --shard 2/2 {option}", "2.shard")
    message = pygpu("gather", "ref.fa", "1.shard", "2.shard", "-o", "o.bam", status=1).stderr
    assert f"they differ in options: {option.split()[0]}\n" in message


def test_a_forgotten_reference():
    said("a.fq --sample s --shard 1/2", "1.shard")
    said("a.fq", "a.bam")
    for command in "gather 1.shard 2.shard", "map a1.fq a2.fq", "map a1.fq a2.fq b1.fq b2.fq", "map a.bam ref.fa":
        assert "The reference comes first" in pygpu(*command.split(), "-o", "o.bam", status=1).stderr


@pytest.mark.parametrize(
    ("keyword", "value", "message"),
    [
        *(("lanes", lanes, r"such as \[Lane") for lanes in (["a1.fq"], [("a1.fq", "a2.fq")], Lane("a.fq"), "a.fq")),
        ("lanes", [Lane(["a1.fq", "a2.fq"])], "must be a file's path"),
        ("lanes", [Lane("a.fq", read_group={"ID": "a"})], "read_group must be a line"),
        ("qc", True, "QcRules.* from pygpu.qc"),
        ("rrbs", True, "must be Rrbs"),
        ("alignment", {"mismatch": 3}, "must be AlignmentOptions"),
        ("memory", "4G", "a number of bytes"),
        ("batch_size", "2M", "a number of bytes"),
        ("sample", 7, "must be text"),
        ("shard", "1/2", "two numbers"),
    ],
)
def test_python_arguments_of_the_wrong_type(keyword, value, message):
    with pytest.raises(UsageError, match=message):
        map_reads("ref.fa", output="o.shard", **{"lanes": [Lane("a.fq")], "shard": (1, 2), keyword: value})


def test_gather_from_python_takes_its_memory_in_bytes():
    with pytest.raises(UsageError, match="a number of bytes"):
        gather_shards("ref.fa", ["1.shard"], "o.bam", memory="4G")


@pytest.mark.parametrize(("mean", "proper"), [(270, 80), (1000.0, 0)])
def test_an_insert_size_may_be_one_number(mean, proper):
    assert map_reads("ref.fa", [Lane("a.fq")], "o.bam", insert_size=mean, device="cpu").properly_paired == proper
