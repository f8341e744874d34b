"""`map` gives the same records from FASTQ, FASTA, BAM, CRAM and what `samtools fastq` writes."""

import json

import pysam
import pytest
from support.commands import PYGPU, lines, mapped_lines, only_error, picard, pygpu, records, run
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement
from support.stored_reads import sam_line, write_bam

GENOME = random_bases(3000, 5)


@pytest.fixture(scope="module")
def first(example, tmp_path_factory, outside_tools):
    """Return the reference, the FASTQ files of a lane, and the BAM file that they give."""
    reads, bam = sorted(example.glob("*_L001_R?.fastq.gz"))[:2], tmp_path_factory.mktemp("first") / "s.bam"
    assert reads[1].name == reads[0].name.replace("_R1", "_R2")
    pygpu("map", example / "reference.fa", *reads, "-o", bam, "--no-mark-duplicates", "--device", "cpu")
    return example / "reference.fa", reads, bam


def header(path):
    with pysam.AlignmentFile(str(path)) as file:
        return file.header.to_dict()["RG"]


@pytest.mark.parametrize("form", ["sorted", "cram", "unaligned", "fastq"])
def test_a_file_mapped_again_gives_the_records_of_its_fastq(first, tmp_path, device, form):
    reference, _, bam = first
    again, options = tmp_path / "reads", ["--no-mark-duplicates", "--device", device, "--memory", "400K"]
    (copy := tmp_path / "copy.fa").write_bytes(reference.read_bytes())
    if form == "unaligned":
        pysam.collate("-o", str(tmp_path / "collated.bam"), str(bam), catch_stdout=False)
        pysam.reset("-O", "bam", "-o", str(again), str(tmp_path / "collated.bam"), catch_stdout=False)
    elif form == "fastq":
        again.write_text(run("samtools", "fastq", bam).stdout)
    else:
        run("samtools", "view", "-O", "cram" if form == "cram" else "bam", "-T", copy, "-o", again, bam)
    assert sorted(mapped_lines(tmp_path / "o.bam", reference, again, *options)) == sorted(lines(bam))
    assert header(tmp_path / "o.bam") == header(bam)


def test_shards_and_standard_input_give_the_records_of_one_run(first, tmp_path):
    reference, _, bam = first
    whole = mapped_lines(tmp_path / "whole.bam", reference, bam, "--qc")
    shards = [tmp_path / "1.shard", tmp_path / "2.shard"]
    pygpu("map", reference, bam, "--qc", "--shard", "1/2", "--sample", "s", "--batch-size", "20K", "-o", shards[0])
    with bam.open("rb") as piped:
        run(*PYGPU, "map", reference, "-", "--qc", "--shard", "2/2", "--sample", "s", "-o", shards[1], stdin=piped)
    pygpu("gather", reference, *shards, "-o", tmp_path / "gathered.bam")
    assert lines(tmp_path / "gathered.bam") == whole


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "ref.fa").write_text(f">c\n{GENOME}\n")
    return tmp_path / "ref.fa"


def pair(name, start, *tags, qualities="F" * 80, flags=(77, 141)):
    mate = GENOME[start + 120 : start + 200].translate(str.maketrans("ACGT", "TGCA"))[::-1]
    return [
        sam_line(name, flag, bases, qualities, *tags)
        for flag, bases in zip(flags, (GENOME[start:][:80], mate), strict=True)
    ]


@pytest.mark.parametrize("cleaning", [[], ["--qc", "--cut-tail", "--mask-quality", "10"]], ids=["plain", "cleaned"])
def test_flags_tags_and_missing_qualities_reach_a_valid_file(reference, tmp_path, device, cleaning, outside_tools):
    reads = [
        *pair("tagged", 100, "BC:Z:ACGT", "NM:i:7", flags=(77 | 1024, 141 | 1024)),
        *pair("failed", 400, flags=(77 | 512, 141)),
        *pair("unscored", 700, qualities=""),
        pair("orphan", 1000)[1],
    ]
    output = tmp_path / "o.bam"
    pygpu("map", reference, write_bam(tmp_path / "r.bam", reads), "-o", output, "--device", device, *cleaning)
    found = [(one.query_name, one.flag, one.cigarstring, one.qual, one.get_tag("NM")) for one in records(output)]
    flags = {"tagged": (99, 147), "failed": (99 | 512, 147), "unscored": (99, 147), "orphan": (16,)}
    scores = {"unscored": None}
    assert found == [(name, flag, "80M", scores.get(name, "F" * 80), 0) for name in flags for flag in flags[name]]
    assert [one.has_tag("BC") for one in records(output)] == [True] * 2 + [False] * 5
    if cleaning:
        metrics = json.loads((tmp_path / "o.mapping.qc.json").read_text())
        assert metrics["summary"]["after_filtering"]["q30_rate"] == 1
        assert set(metrics["read1_before_filtering"]["quality_curves"]["mean"]) == {37}
    else:
        assert "No errors found" in picard(
            "ValidateSamFile", "-I", output, "-R", reference, "-IGNORE", "QUALITY_NOT_STORED"
        )


def test_fasta_reads_are_cleaned_mapped_and_marked(reference, tmp_path, device):
    mates = [tmp_path / "1.fa", tmp_path / "2.fa"]
    for path, line in zip(mates, pair("r", 100), strict=True):
        path.write_text("".join(f">r{number}\n{line.split()[9][:60]}\n{line.split()[9][60:]}\n" for number in range(2)))
    pygpu("map", reference, *mates, "--qc", "-o", tmp_path / "o.bam", "--device", device)
    found = [(one.flag, one.cigarstring, one.qual) for one in records(tmp_path / "o.bam")]
    assert found == [(flag, "80M", None) for flag in (99, 99 | 1024, 147, 147 | 1024)]


def test_a_lone_read_2_is_trimmed_and_converted_as_read_2(reference, tmp_path):
    converted = GENOME[100:200].replace("C", "T").translate(str.maketrans("ACGT", "TGCA"))[::-1]
    reads = write_bam(tmp_path / "r.bam", [sam_line("r", 141, converted, "F" * 100)])
    pygpu("map", reference, reads, "--bisulfite", "directional", "--qc", "--trim-front2", 10, "-o", tmp_path / "o.bam")
    (record,) = records(tmp_path / "o.bam")
    assert (record.reference_start, record.cigarstring, record.get_tag("XG")) == (100, "90M", "CT")


def lane(path, *groups):
    ids = [group.split("\t")[0].removeprefix("ID:") for group in groups]
    reads = [line for one in ids or [None] for line in pair(f"{path.stem}{one}", 100, *[f"RG:Z:{one}"] * bool(one))]
    return write_bam(path, reads, *(f"@RG\t{group}" for group in groups))


def groups_in(path):
    """Return each read group's fields but PL, after the name of its read."""
    names = {one.get_tag("RG"): one.query_name for one in records(path)}
    return [" ".join([names[group["ID"]], *(v for k, v in group.items() if k != "PL")]) for group in header(path)]


def test_each_file_brings_its_read_groups(reference, tmp_path):
    files = [
        lane(tmp_path / "a.bam", "ID:1\tSM:x\tLB:l\tDS:é", "ID:2\tSM:x"),
        lane(tmp_path / "b.bam", "ID:1\tSM:x\tLB:m\tPU:u"),
        lane(tmp_path / "c.bam"),
        lane(tmp_path / "d.bam", "ID:2\tSM:x"),
    ]
    output = tmp_path / "o.bam"
    pygpu("map", reference, *files, "-o", output)
    assert groups_in(output) == ["a1 1 x l é", "d2 2 x x", "b1 1.2 x m u", "cNone x.3 x x"]
    assert json.loads((tmp_path / "o.mapping.json").read_text())["pygpu"]["sample"] == "x"
    pygpu("map", reference, files[0], "--sample", "y", "-o", output)
    assert groups_in(output) == ["a1 1 y l é", "a2 2 y x"]
    pygpu("map", reference, *files[:2], "-R", r"@RG\tID:p", "-R", r"@RG\tID:q\tLB:n", "-o", output)
    assert groups_in(output) == ["a2 p x x", "b1 q n x u"]


def test_two_samples_are_mapped_as_one_only_on_request(reference, tmp_path):
    reads, output = lane(tmp_path / "a.bam", "ID:1\tSM:tumour", "ID:2\tSM:normal"), tmp_path / "o.bam"
    error = only_error(pygpu("map", reference, reads, "-o", output, status=1).stderr)
    assert "one sample, found tumour in" in error
    assert not output.exists()
    pygpu("map", reference, reads, "-o", output, "--sample", "s")
    assert groups_in(output) == ["a1 1 s tumour", "a2 2 s normal"]
    assert not any(one.is_duplicate for one in records(output))


@pytest.mark.parametrize(
    ("second", "options", "refusal"),
    [
        ("SM:normal", ["--sample", "s"], "holds the samples tumour and normal"),
        ("SM:normal", ["-R", r"@RG\tID:a\tSM:s"], "holds the samples tumour and normal"),
        ("SM:tumour\tLB:b", ["--sample", "s", "-R", r"@RG\tID:a\tLB:c"], "holds 2 read groups"),
    ],
)
def test_no_merge_refuses_what_a_name_would_merge(reference, tmp_path, second, options, refusal):
    reads, output = lane(tmp_path / "a.bam", "ID:1\tSM:tumour", f"ID:2\t{second}"), tmp_path / "o.bam"
    assert refusal in only_error(pygpu("map", reference, reads, "-o", output, "--no-merge", *options, status=1).stderr)
    assert not output.exists()
    pygpu("map", reference, reads, "-o", output, "--no-merge", *options, "--merge")


def test_no_merge_lets_files_be_renamed(reference, tmp_path):
    files = lane(tmp_path / "a.bam", "ID:1\tSM:x", "ID:2\tSM:x"), lane(tmp_path / "b.bam", "ID:3\tSM:y")
    pygpu("map", reference, *files, "-o", tmp_path / "o.bam", "--no-merge", "--sample", "s")
    assert groups_in(tmp_path / "o.bam") == ["a1 1 s x", "a2 2 s x", "b3 3 s y"]


def test_cram_of_another_reference_needs_its_fasta(reference, tmp_path):
    (old := tmp_path / "old.fa").write_text(f">c\n{GENOME[500:]}\n")
    bam = write_bam(tmp_path / "r.bam", [sam_line("r", 0, GENOME[500:600], "F" * 100)], length=2500)
    pysam.view("-C", "-T", str(old), "-o", str(cram := tmp_path / "r.cram"), str(bam), catch_stdout=False)
    output = tmp_path / "o.bam"
    assert "--cram-reference" in only_error(pygpu("map", reference, cram, "-o", output, status=1).stderr)
    pygpu("map", reference, cram, "-o", output, "--cram-reference", old)
    assert [(one.reference_start, one.cigarstring) for one in records(output)] == [(500, "100M")]


def test_the_reads_are_not_replaced_by_their_alignments(reference, tmp_path):
    before = (reads := lane(tmp_path / "r.bam")).read_bytes()
    assert "both an input and an output" in pygpu("map", reference, reads, "-o", reads, status=2).stderr
    assert reads.read_bytes() == before


def test_a_file_with_no_reads_gives_a_warning(reference, tmp_path):
    said = pygpu("map", reference, write_bam(tmp_path / "r.bam", []), "-o", tmp_path / "o.bam").stderr
    assert "r.bam holds no reads" in said


def test_a_lone_orphan_takes_no_sample_index_for_its_umi(tmp_path):
    mates = [(f"A:1:FC:1:1101:{n}:7:ACGTACGT", GENOME[5 * n : 5 * n + 200]) for n in range(300)]
    reads = [(name, bases[:80]) for name, fragment in mates for bases in (fragment, reverse_complement(fragment))]
    (tmp_path / "r.fa").write_text(fasta_text({"g": GENOME}))
    (tmp_path / "r.fq").write_text(fastq_text(reads[1:]))
    pygpu("map", tmp_path / "r.fa", tmp_path / "r.fq", "-o", tmp_path / "o.bam", "--device", "cpu")
    assert {(r.is_paired, r.has_tag("RX")) for r in records(tmp_path / "o.bam")} == {(True, False), (False, False)}
