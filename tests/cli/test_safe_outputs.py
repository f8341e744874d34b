"""No command loses a file that it did not write, or shows one to more people than before."""

import gzip
import hashlib
import json
import os
import shutil
import stat

import pytest
from support.commands import PYGPU, lines, only_error, pygpu, run
from support.samples.methylation import sam_line, write_sample
from support.sequences import fasta_text, fastq_text, random_bases

THEIRS = b"another program's"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def single(example):
    return example / "reference.fa", example / "single_L001_R1.fastq.gz"


def test_the_example_replaces_only_a_copy_of_itself(example, tmp_path):
    folder = shutil.copytree(example, tmp_path / "mine")
    pygpu("example", folder)
    for name in "reference.fa", "samplesheet.csv":
        (folder / name).write_bytes(THEIRS)
    (folder / "markers.tsv").unlink()
    before = contents(folder)
    assert "would replace reference.fa, samplesheet.csv" in only_error(pygpu("example", folder, status=1).stderr)
    assert contents(folder) == before


def test_an_index_replaces_only_an_index(single, tmp_path):
    for _ in range(2):
        pygpu("index", single[0], "-o", tmp_path / "ours")
    (tmp_path / "index.json").write_text('{"format": "a web site"}')
    assert "not pygpu's" in only_error(pygpu("index", single[0], "-o", tmp_path, status=1).stderr)
    assert "web site" in (tmp_path / "index.json").read_text()


@pytest.mark.parametrize(
    "script", ["{} - -o raw < raw.fastq.gz", "{} /dev/stdin -o raw < raw.fastq.gz", "zcat raw.fastq.gz | {} - -o raw"]
)
def test_qc_does_not_replace_its_standard_input(single, tmp_path, script):
    shutil.copy(single[1], tmp_path / "raw.fastq.gz")
    done = run("bash", "-c", script.format(" ".join([*PYGPU, "qc"])), cwd=tmp_path, status=2)
    assert "raw.fastq.gz" in only_error(done.stderr)
    assert contents(tmp_path) == {"raw.fastq.gz": single[1].read_bytes()}


def test_depth_does_not_replace_its_standard_input(single, tmp_path):
    pygpu("map", *single, "-o", tmp_path / "p.bam", "--device", "cpu")
    stored = (tmp_path / "p.bam").rename(tmp_path / "p.cnr").read_bytes()
    done = run("bash", "-c", f"{' '.join(PYGPU)} depth {single[0]} - -o p < p.cnr", cwd=tmp_path, status=2)
    assert "p.cnr is both an input and an output" in only_error(done.stderr)
    assert (tmp_path / "p.cnr").read_bytes() == stored


def test_qc_from_a_pipe_spares_reads_that_were_unpacked_with_another_programs_metrics(single, tmp_path):
    shutil.copy(single[1], tmp_path / "raw.fastq.gz")
    (tmp_path / "raw.json").write_text('{"summary": {}}')
    for path in tmp_path.iterdir():
        os.utime(path, (1_700_000_000, 1_700_000_000))  # an archive keeps whole seconds
    before = contents(tmp_path)
    run("bash", "-c", f"zcat raw.fastq.gz | {' '.join(PYGPU)} qc - -o raw", cwd=tmp_path, status=2)
    assert contents(tmp_path) == before


def test_qc_from_a_pipe_replaces_its_own_earlier_result(single, tmp_path):
    pygpu("qc", single[1], "-o", tmp_path / "p")
    run(*PYGPU, "qc", "-", "-o", tmp_path / "p", input=fastq_text([("r", random_bases(50, 1))]))
    assert gzip.decompress((tmp_path / "p.fastq.gz").read_bytes()).count(b"\n") == 4


def test_depth_does_not_replace_its_regions(single, tmp_path):
    pygpu("map", *single, "-o", tmp_path / "p.bam")
    (regions := tmp_path / "p.windows.bed.gz").write_bytes(gzip.compress(b"chr1\t0\t500\n"))
    before = contents(tmp_path)
    failed = pygpu("depth", single[0], tmp_path / "p.bam", "--regions", regions, "-o", tmp_path / "p", status=2)
    assert "both an input and an output" in only_error(failed.stderr)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["qc", "methylation", "depth", "map"])
def test_a_rerun_removes_its_own_leftovers_and_no_others(example, single, tmp_path, name):
    called = write_sample(tmp_path, {"c": "CGCTACG"}, [sam_line("r", 0, "c", 0, "7M", "CGTTATG")])
    (tmp_path / "r.bed").write_text("c\t0\t5\n")
    prefix = tmp_path / "out" / "p"
    plain, more, ending = {
        "qc": ([*sorted(example.glob("paired_L001*")), "-o", prefix], ["--keep-unpaired"], "_unpaired.fastq.gz"),
        "methylation": ([*called, "-o", prefix], ["--cytosine-report"], ".CpG_report.txt.gz"),
        "depth": ([*called, "-o", prefix], ["--regions", tmp_path / "r.bed"], ".mosdepth.region.dist.txt"),
        "map": (
            [*single, "-o", f"{prefix}.bam", "--no-mark-duplicates"],
            ["--mark-duplicates"],
            ".duplicate_metrics.txt",
        ),
    }[name]
    extra = prefix.with_name(f"p{ending}")
    pygpu(name, *plain, *more)
    assert extra.exists()
    pygpu(name, *plain)
    assert not extra.exists()

    extra.write_bytes(THEIRS)
    pygpu(name, *plain)
    assert extra.read_bytes() == THEIRS

    pygpu(name, *plain, *more)
    extra.write_bytes(THEIRS)  # over ours, and later by any file system's clock
    os.utime(extra, (extra.stat().st_mtime + 2,) * 2)
    pygpu(name, *plain)
    assert extra.read_bytes() == THEIRS


def test_a_rerun_keeps_who_may_read_the_result(single, tmp_path):
    pygpu("map", *single, "-o", tmp_path / "o.bam")
    usual = mode(tmp_path / "o.flagstat")
    (tmp_path / "o.bam").chmod(0o600)
    (tmp_path / "o.mapping.html").chmod(0o640)
    pygpu("map", *single, "-o", tmp_path / "o.bam", "--qc")
    found = [mode(tmp_path / f"o.{ending}") for ending in ("bam", "mapping.html", "flagstat", "mapping.qc.json")]
    assert found == [0o600, 0o640, usual, 0o600]  # a new file is no more open than the alignments


def test_a_sample_name_is_no_formula_in_the_duplicate_metrics(single, tmp_path):
    pygpu("map", *single, "-o", tmp_path / "o.bam", "--sample", "=x")
    assert (tmp_path / "o.duplicate_metrics.txt").read_text().splitlines()[7].startswith("'=x\t1000\t")


@pytest.mark.usefixtures("outside_tools")
def test_a_cram_has_the_checksums_of_the_files_own_letters(device, tmp_path):
    bases = random_bases(3001, 5)
    contigs = {"dna": random_bases(333, 6), "rna": bases[:1500].replace("T", "u") + "..N." + bases[1500:]}
    (fasta := tmp_path / "ref.fa").write_text(fasta_text(contigs))
    (tmp_path / "r.fq").write_text(fastq_text([(f"r{at}", bases[at : at + 100]) for at in range(0, 2900, 50)]))
    for ending in "bam", "cram":
        pygpu("map", fasta, tmp_path / "r.fq", "-o", tmp_path / f"o.{ending}", "--device", device)
    decoded = run("samtools", "view", "-h", "-T", fasta, tmp_path / "o.cram").stdout
    assert f"M5:{hashlib.md5(contigs['rna'].upper().encode()).hexdigest()}" in decoded
    found = [line.split("\t")[:11] for line in decoded.splitlines() if line[0] != "@"]
    assert found == [line.split("\t")[:11] for line in lines(tmp_path / "o.bam")]

    # The first release's files have the checksums of T and N.
    (tmp_path / "plain.fa").write_text(fasta.read_text().replace("u", "T").replace("..N.", "NNNN"))
    pygpu("map", tmp_path / "plain.fa", tmp_path / "r.fq", "-o", tmp_path / "plain.cram")
    summaries = []
    for name in "o.bam", "o.cram", "plain.cram":
        pygpu("depth", fasta, tmp_path / name, "-o", tmp_path / "d", "--device", device)
        summaries.append(json.loads((tmp_path / "d.depth.json").read_text())["summary"])
    assert summaries == summaries[:1] * 3
    assert summaries[0]["mean_depth"] > 1
