"""The files, as htslib, samtools and Picard see them."""

import os
import random
import shlex
import shutil
import sys
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pysam
import pytest
from support.commands import lines, picard, pygpu, records, run
from support.sequences import fastq_text, hard_sample, random_bases, reverse_complement


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    return hard_sample(tmp_path_factory.mktemp("hard"), pairs=3000, seed=2)


def metrics(path):
    rows = [
        line.split("\t") for line in path.read_text().partition("DuplicationMetrics\n")[2].split("\n\n")[0].splitlines()
    ]
    return {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[1:]}


@pytest.mark.usefixtures("outside_tools")
@pytest.mark.parametrize("rule", ["best", "unique", "all"])
def test_picard_calmd_and_fixmate_agree(hard, tmp_path, rule):
    output = tmp_path / "o.bam"
    pygpu("map", *hard, "-o", output, "--multi-mappers", rule)
    assert "No errors found" in picard("ValidateSamFile", "-I", output)
    assert run("samtools", "calmd", output, hard[0]).stderr == ""

    def mate_fields(path):
        primaries = (record for record in records(path) if not record.flag & 0x900)
        return {
            (r.query_name, r.flag, r.next_reference_id, r.next_reference_start, r.template_length) for r in primaries
        }

    run("samtools", "sort", "-n", "-o", tmp_path / "n.bam", output)
    run("samtools", "fixmate", "-p", tmp_path / "n.bam", tmp_path / "f.bam")
    assert mate_fields(output) == mate_fields(tmp_path / "f.bam")


def span_in_read(record):
    start = record.cigartuples[0][1] if record.cigartuples[0][0] in (pysam.CSOFT_CLIP, pysam.CHARD_CLIP) else 0
    end, length = start + record.query_alignment_length, record.infer_read_length()
    return range(length - end, length - start) if record.is_reverse else range(start, end)


def test_records_keep_the_manuals_rules(device, hard, tmp_path):
    pygpu("map", *hard, "-o", tmp_path / "o.bam", "--device", device, "--multi-mappers", "all")
    by_read = defaultdict(list)
    for record in records(tmp_path / "o.bam"):
        if not record.is_unmapped:
            by_read[record.query_name, record.is_read2].append(record)
            helped = record.is_secondary or (record.is_proper_pair and not record.is_supplementary)
            needed = min(30, record.infer_read_length() // 2)
            assert record.get_tag("AS") >= (2 * needed // 3 if helped else needed)
            if record.is_proper_pair and not record.is_supplementary:
                assert (record.template_length < 0) == record.is_reverse
    for found in by_read.values():
        assert len({(r.reference_id, r.reference_start, r.is_reverse, r.cigarstring) for r in found}) == len(found)
        for one, other in combinations([set(span_in_read(r)) for r in found if not r.is_secondary], 2):
            assert 2 * len(one & other) < min(len(one), len(other))


@pytest.mark.parametrize(
    ("name", "optical"), [("a:b:c:d:e{}", "0"), ("a:b:1101:100:{}", "9"), ("a:b:1101:{}:5", "9"), ("a:b:{}:5:5", "0")]
)
def test_only_copies_close_on_one_tile_are_optical(tmp_path, name, optical):
    bases = random_bases(1000, 1)
    (tmp_path / "r.fa").write_text(f">c\n{bases}\n")
    mates = reverse_complement(bases[300:400]), bases[:100]
    (tmp_path / "r.fq").write_text(fastq_text((name.format(100 * copy), mate) for copy in range(10) for mate in mates))
    pygpu("map", tmp_path / "r.fa", tmp_path / "r.fq", "-p", "-o", tmp_path / "o.bam")
    row = metrics(tmp_path / "o.duplicate_metrics.txt")["o"]
    assert (row["READ_PAIR_DUPLICATES"], row["READ_PAIR_OPTICAL_DUPLICATES"]) == ("9", optical)


def test_every_read_comes_out_once_and_whole(device, hard, tmp_path):
    pygpu("map", *hard, "-o", tmp_path / "o.bam", "--device", device)
    found = records(tmp_path / "o.bam")
    primaries = [record for record in found if not record.is_supplementary]
    assert Counter(
        (r.query_name, r.is_read2, r.query_length, bytes(r.get_forward_qualities())) for r in primaries
    ) == Counter(
        (read.name, bool(mate), len(read.sequence), bytes(read.get_quality_array()))
        for mate, path in enumerate(hard[1:])
        for read in pysam.FastxFile(str(path))
    )
    assert len(found) > len(primaries)


@pytest.mark.usefixtures("outside_tools")
def test_duplicates_and_their_metrics_equal_picards(hard, tmp_path):
    lanes = []
    for lane, library in enumerate("aab"):
        for mate, path in enumerate(hard[1:]):
            rng, kept = random.Random(lane), []
            for read in pysam.FastxFile(str(path)):
                if rng.random() < 0.5:  # new qualities, so that copies differ in score
                    qualities = random.Random(f"{lane}{read.name}").choices(
                        [chr(c) for c in range(35, 75)], k=len(read.sequence)
                    )
                    kept.append((f"{lane}{read.name}", read.sequence, "".join(qualities)))
            lanes.append(tmp_path / f"{lane}_{mate}.fq")
            lanes[-1].write_text(fastq_text(kept))
        lanes += ["-R", f"@RG\\tID:{lane}\\tLB:{library}"]
    pygpu("map", hard[0], *lanes, "-o", tmp_path / "ours.bam", "--memory", "200K")
    picard("MarkDuplicates", "-I", tmp_path / "ours.bam", "-O", tmp_path / "theirs.bam", "-M", tmp_path / "theirs.txt")

    ours, theirs = metrics(tmp_path / "ours.duplicate_metrics.txt"), metrics(tmp_path / "theirs.txt")
    for library in "ab":
        assert float(ours[library].pop("PERCENT_DUPLICATION")) == float(theirs[library].pop("PERCENT_DUPLICATION"))
        assert min(map(int, list(ours[library].values())[1:])) > 0
    assert ours == theirs

    def kept_scores(path):
        """Picard breaks a tie by tile and position, so compare what the kept copies score."""
        scores = Counter()
        for record in records(path):
            if not record.flag & 0xD04:
                scores[record.query_name] += sum(quality for quality in record.query_qualities if quality >= 15)
        return scores

    ours, theirs = kept_scores(tmp_path / "ours.bam"), kept_scores(tmp_path / "theirs.bam")
    assert sorted(ours.values()) == sorted(theirs.values())
    assert len(ours.keys() ^ theirs.keys()) < 10


def assert_index_finds_every_overlap(path, spans):
    everything = [record for record in records(path) if record.reference_id >= 0]
    with pysam.AlignmentFile(str(path)) as file:
        for contig, start, end in spans:
            overlapping = [
                record.to_string()
                for record in everything
                if record.reference_name == contig
                and record.reference_start < end
                and (record.reference_end or record.reference_start + 1) > start
            ]
            assert [record.to_string() for record in file.fetch(contig, start, end)] == overlapping


@pytest.mark.parametrize("kind", ["bai", "csi"])
def test_the_index_answers_as_one_made_by_htslib(device, hard, tmp_path, kind):
    output = tmp_path / "o.bam"
    pygpu("map", *hard, "-o", output, "--device", device, "--memory", "300K", *["--csi"] * (kind == "csi"))
    suffixes = "bam", f"bam.{kind}", "duplicate_metrics.txt", "flagstat", "mapping.html", "mapping.json"
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"o.{suffix}" for suffix in suffixes]
    edges = [0, 1, 5000, 16383, 16384, 16385, 20000, 32768, 49152, 53000]
    assert_index_finds_every_overlap(
        output, [(c, e, e + n) for c in ("repeats", "plain", "tiny") for e in edges for n in (1, 20000)]
    )
    shutil.copy(output, tmp_path / "copy.bam")
    pysam.index(str(tmp_path / "copy.bam"))
    assert pysam.idxstats(str(output)) == pysam.idxstats(str(tmp_path / "copy.bam"))


def test_a_contig_beyond_512_mb_gets_a_csi(device, tmp_path):
    island, start = random_bases(40000, 1), (1 << 29) - 20000
    with (tmp_path / "r.fa").open("wb") as fasta:
        fasta.write(b">empty\nACGT\n>long\n")
        np.tile(np.frombuffer(b"N" * 31 + b"N\n", np.uint8), start // 32).tofile(fasta)
        fasta.write(island.encode())
    (tmp_path / "r.fq").write_text(fastq_text((place, island[place : place + 100]) for place in range(0, 39900, 70)))
    (tmp_path / "o.bam.bai").write_text("of an older file")
    pygpu("map", tmp_path / "r.fa", tmp_path / "r.fq", "-o", tmp_path / "o.bam", "--device", device)
    (tmp_path / "r.fa").unlink()
    assert not (tmp_path / "o.bam.bai").exists()
    assert [record.reference_start - start for record in records(tmp_path / "o.bam")] == list(range(0, 39900, 70))
    assert_index_finds_every_overlap(
        tmp_path / "o.bam", [("long", start + n, start + n + 50) for n in range(0, 40000, 4000)]
    )


def test_cram_and_sam_hold_the_bams_records(device, example, tmp_path):
    inputs, tmp_path = sorted(example.iterdir()), tmp_path / "a:b%s"
    for suffix in "bam", "cram", "sam":
        pygpu(
            "map",
            example / "reference.fa",
            *sorted(example.glob("paired*")),
            "-o",
            tmp_path / f"o.{suffix}",
            "--device",
            device,
        )
    assert sorted(example.iterdir()) == inputs
    assert lines(tmp_path / "o.sam") == lines(tmp_path / "o.bam")
    shutil.copy(example / "reference.fa", tmp_path)
    with pysam.AlignmentFile(str(tmp_path / "o.cram"), reference_filename=str(tmp_path / "reference.fa")) as cram:
        assert all(contig.keys() == {"SN", "LN", "M5"} for contig in cram.header.to_dict()["SQ"])
        from_cram = [
            sorted(record.to_string().split("\t")) for contig in cram.references for record in cram.fetch(contig)
        ]
    assert from_cram == [sorted(line.split("\t")) for line in lines(tmp_path / "o.bam")]


def test_the_header_keeps_the_users_text(example, tmp_path):
    sample, output = 'it\'s $(a) "b"', tmp_path / "tab\tand\nnewline.bam"
    lanes = sorted(example.glob("paired*"))
    pygpu(
        "map",
        example / "reference.fa",
        *lanes,
        "-o",
        output,
        "--sample",
        sample,
        "-R",
        "@RG\\tID:x\\tPL:ELEMENT",
        "-R",
        "@RG\tID:y z\tLB:b",
    )
    with pysam.AlignmentFile(str(output)) as file:
        header = file.header.to_dict()
        assert {(record.query_name.split(":")[3], record.get_tag("RG")) for record in file} == {
            ("1", "x"),
            ("2", "y z"),
        }
    assert [contig["SN"] for contig in header["SQ"]] == ["chr1", "chr2", "chrM"]
    assert header["RG"] == [
        {"ID": "x", "SM": sample, "LB": sample, "PL": "ELEMENT", "PU": f"paired.1.{sample}"},
        {"ID": "y z", "SM": sample, "LB": "b", "PL": "ILLUMINA", "PU": "paired.2.b"},
    ]


@pytest.mark.parametrize("suffix", ["bam", "cram", "sam"])
def test_any_path_can_be_written_and_the_header_has_the_command_as_typed(example, tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    Path("肝.fq").write_text(fastq_text([("r", "ACGT")]))
    output = Path(os.fsdecode(b"M\xfcller\t##idx##\n"), f"o.{suffix}")
    typed = ["map", str(example / "reference.fa"), "肝.fq", "-R", "@RG\\tID:a\\tDS:肝", "-o"]
    monkeypatch.setattr(sys, "argv", ["pygpu", *typed, str(output)])
    pygpu(*sys.argv[1:])
    with pysam.AlignmentFile(output.parent.rename("plain") / output.name, require_index=suffix != "sam") as file:
        header = file.header.to_dict()
    assert shlex.split(header["PG"][0]["CL"]) == ["pygpu", *typed, rf"M\udcfcller\t##idx##\n/o.{suffix}"]
    assert header["RG"][0]["DS"] == "肝"


def test_the_reference_and_the_reads_cannot_both_be_piped(tmp_path):
    assert "only one file can come from" in pygpu("map", "-", "-", "-o", tmp_path / "o.bam", status=2).stderr


def test_duplicates_can_be_left_unmarked(example, tmp_path):
    reads = example / "reference.fa", example / "single_L001_R1.fastq.gz"
    pygpu("map", *reads, "-o", tmp_path / "o.bam")
    assert any(record.is_duplicate for record in records(tmp_path / "o.bam"))
    pygpu("map", *reads, "-o", tmp_path / "o.sam", "--no-mark-duplicates")
    assert (tmp_path / "o.duplicate_metrics.txt").exists()
    pygpu("map", *reads, "-o", tmp_path / "o.bam", "--no-mark-duplicates")
    assert not any(record.is_duplicate for record in records(tmp_path / "o.bam"))
    assert not (tmp_path / "o.duplicate_metrics.txt").exists()
