"""What `pygpu qc` reads, refuses and writes."""

import gzip
import json
import re
from pathlib import Path

import pytest
from support.commands import PYGPU, pygpu, run
from support.inflated import inflated
from support.samples.qc import AS_THEY_ARE, cleaned, cleaned_files, mixed_mates, read_through, reads_in, write_mates
from support.sequences import fastq_text

from pygpu.errors import UsageError
from pygpu.qc import QcRules, QcSummary, clean_reads, fastq_files
from pygpu.qc.adapters import detection

MIXED = mixed_mates()
EVERYTHING = "--cut-tail", "--mask-quality", 5, "--trim-front2", 1, "--keep-unpaired", "--dedup"


def files_in(folder):
    return {path.name: inflated(path) for path in folder.iterdir()}


@pytest.mark.parametrize("rules", [(), EVERYTHING], ids=["defaults", "everything"])
def test_every_file_is_the_same_on_any_device_threads_and_batches(device, tmp_path, monkeypatch, rules):
    monkeypatch.setattr(detection, "TEMPLATES_TO_LEARN_FROM", 777)
    paths = write_mates(tmp_path, MIXED)
    pygpu("qc", *paths, "-o", tmp_path / "expected" / "s", "--device", "cpu", "-t", 1, *rules)
    for options in ("-t", 16), ("--batch-size", "7K"):
        pygpu("qc", *paths, "-o", tmp_path / "found" / "s", "--device", device, *options, *rules)
        assert files_in(tmp_path / "found") == files_in(tmp_path / "expected")


def test_interleaved_windows_text_from_standard_input(tmp_path):
    text = fastq_text(read for pair in zip(*MIXED, strict=True) for read in pair).replace("\n", "\r\n")
    run(*PYGPU, "qc", "-", "--interleaved", "-o", tmp_path / "piped" / "s", input="\ufeff" + text)
    cleaned(tmp_path, MIXED)
    piped, expected = files_in(tmp_path / "piped"), files_in(tmp_path / "out")
    assert json.loads(piped["s.json"])["pygpu"]["command"].startswith("pygpu qc - --interleaved -o ")
    for files, source in (piped, b"standard input"), (expected, bytes(tmp_path / "R1.fq")):
        for name in "s.json", "s.html":
            files[name] = re.sub(rb'(  "command": |<code>).*', b"", files[name]).replace(source, b"")
    assert piped == expected


def test_the_function_reports_its_counts_and_progress(tmp_path):
    first, second = read_through([5, 50, 300])
    paths, heard = write_mates(tmp_path, [first + first[2:], second + second[2:]]), {}
    summary = clean_reads(
        paths, tmp_path / "s", QcRules(), dedup=True, progress=lambda stage, *state: heard.update({stage: state})
    )
    assert summary == QcSummary(reads=8, kept=4, duplicates=2, adapter_trimmed=4)
    assert heard["cleaning"] == (sum(path.stat().st_size for path in paths),) * 2
    with pytest.raises(UsageError, match="expected a list of FASTQ files"):
        clean_reads(paths[0], tmp_path / "s")
    with pytest.raises(UsageError, match="expected a list of at most 32 adapters"):
        QcRules(adapter_sequence="AGATCGGAAGAGC")


@pytest.mark.parametrize("options", [(), ("--dedup",)])
@pytest.mark.parametrize(("reads", "warning"), [([], "holds no reads"), ([("r", "ACGT", "FFFF")], "only 0 of")])
def test_a_lane_with_nothing_to_keep_gives_empty_files_and_a_warning(device, tmp_path, reads, warning, options):
    paths = write_mates(tmp_path, [reads, reads])
    assert warning in pygpu("qc", *paths, "-o", tmp_path / "s", "--device", device, *options).stderr
    assert reads_in(tmp_path / "s_1.fastq.gz") == reads_in(tmp_path / "s_2.fastq.gz") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["R1.fq", "R2.fq", "R1.fq"], "Give one lane at a time"),
        (["R1.fq", "R1.fq"], "given twice"),
        (["R1.fq", "--keep-unpaired"], "needs paired reads"),
        (["R1.fq", "--dedup-prefix", 5], "need --dedup"),
        (["R1.fq", "--cut-mean-quality", 5], "need --cut-front"),
        (["R1.fq", "--length-limit", 5], "no read could pass"),
        (["R1.fq", "--mask-quality", -1], "--mask-quality must be"),
        (["R1.fq", "--adapter-sequence", "auto"], "expected an adapter"),
        (["R1.fq", "--adapter-sequence", "ACGTA", "--disable-adapter-trimming"], "is disabled"),
    ],
)
def test_wrong_usage(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in pygpu("qc", *arguments, "-o", "s", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["s.fastq.gz", "s.json"])
def test_an_input_is_never_replaced(tmp_path, name):
    (reads := tmp_path / name).write_text("@r\nA\n+\nI\n")
    assert "both an input and an output" in pygpu("qc", reads, "-o", tmp_path / "s", status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["@r\nA\n+\nI\n"]


def test_options_for_read_2_of_single_reads_get_a_warning(tmp_path):
    log = pygpu("qc", *write_mates(tmp_path, MIXED[:1]), "-o", tmp_path / "s", "--trim-front2", 5).stderr
    assert "the options for read 2 have no effect" in log


def test_dedup_warns_of_interleaved_pairs_only_once(tmp_path):
    paths = write_mates(tmp_path, [[mate[0] for mate in read_through([300])]])
    assert pygpu("qc", *paths, "-o", tmp_path / "s", "--dedup").stderr.count("use --interleaved") == 1


def test_a_full_disk_is_blamed_on_the_files_that_met_it(tmp_path, monkeypatch):
    monkeypatch.setattr(fastq_files, "write_bgzf_files", lambda *arguments: Path("/dev/full").write_text("x"))
    log = pygpu("qc", *write_mates(tmp_path, MIXED), "-o", tmp_path / "s", status=1).stderr
    assert f"cannot write {tmp_path}/s_1.fastq.gz and {tmp_path}/s_2.fastq.gz: No space left" in log


def test_solexa_qualities_are_refused_by_name(tmp_path):
    paths = write_mates(tmp_path, [[("r", "ACGT", ";@hh")]])
    log = pygpu("qc", *paths, "-o", tmp_path / "s", status=1).stderr
    assert "like Solexa's scale, which pygpu cannot convert" in log


def test_an_output_that_cannot_be_replaced_is_named(tmp_path):
    (tmp_path / "s.html").mkdir()
    log = pygpu("qc", *write_mates(tmp_path, MIXED), "-o", tmp_path / "s", status=1).stderr
    assert f"cannot write {tmp_path / 's.html'}: it is a folder" in log
    assert not list(tmp_path.glob("*.gz"))


@pytest.mark.parametrize("options", [(), ("--dedup",)])
def test_a_late_fault_leaves_the_older_result(device, tmp_path, options):
    cleaned(tmp_path, MIXED)
    older, paths = files_in(tmp_path / "out"), write_mates(tmp_path, [MIXED[0], MIXED[1][:-1]])
    options = "-o", tmp_path / "out" / "s", "--batch-size", "20K", "--device", device, *options
    assert "R2.fq ends after 1,199 reads" in pygpu("qc", *paths, *options, status=1).stderr
    assert files_in(tmp_path / "out") == older


def test_phred_64_is_refused_by_name_or_converted(device, tmp_path):
    old = [(title, bases, "".join(chr(ord(letter) + 31) for letter in rest)) for title, bases, rest in MIXED[0]]
    assert "Use --phred64" in pygpu("qc", *write_mates(tmp_path, [old]), "-o", tmp_path / "s", status=1).stderr
    assert cleaned(tmp_path, [old], "--phred64", "--device", device) == cleaned(tmp_path, MIXED[:1])
    paths = write_mates(tmp_path, MIXED[:1])
    assert "record 1" in pygpu("qc", *paths, "--phred64", "-o", tmp_path / "s", status=1).stderr


def test_each_error_file_of_the_fastq_suite_is_refused_with_its_record(device, tmp_path, real_reads):
    found = {}
    for path in (real_reads / "fastq_obf").glob("error_*"):
        message = pygpu("qc", path, "-o", tmp_path / "s", "--device", device, status=1).stderr
        found[path.name[6:-9]] = int(re.search(rf"{path.name}: record (\d+)", message)[1])
    faults = {
        1: "no_qual qual_null qual_vtab spaces tabs",
        3: "diff_ids qual_unit_sep short_qual",
        4: "double_qual double_seq long_qual qual_del qual_space",
        5: "qual_escape qual_tab trunc_at_plus trunc_at_qual trunc_at_seq trunc_in_plus trunc_in_qual trunc_in_seq "
        "trunc_in_title",
    }
    assert found == {name: record for record, names in faults.items() for name in names.split()}
    assert not list(tmp_path.iterdir())


def naive_records(path):
    lines, reads = gzip.decompress(path.read_bytes()).decode().splitlines()[::-1], []
    while lines:
        title, bases, qualities = lines.pop()[1:], "", None
        while not (line := lines.pop()).startswith("+"):
            bases += line
        while qualities is None or len(qualities) < len(bases):
            qualities = (qualities or "") + lines.pop()
        reads.append((title, bases, qualities))
    return reads


def test_each_sanger_file_of_the_fastq_suite_is_read_whole(device, tmp_path, real_reads):
    paths = [
        path
        for path in sorted((real_reads / "fastq_obf").iterdir())
        if re.match(r".*_sanger\.|sanger_[9f].[.k]|example|tricky|zero_length", path.name)
    ]
    assert len(paths) == 20
    for path in paths:
        found = cleaned_files(tmp_path, [path], *AS_THEY_ARE, "--phred33", "--device", device)
        assert found.mates == [naive_records(path)], path.name


def test_phred_64_files_of_the_fastq_suite_convert_as_published(tmp_path, real_reads):
    original, sanger = (
        real_reads / "fastq_obf" / f"illumina_full_range_{kind}.fastq.gz" for kind in ("original_illumina", "as_sanger")
    )
    assert cleaned_files(tmp_path, [original], *AS_THEY_ARE, "--phred64").mates == [naive_records(sanger)]
