"""Whole runs on SLURM, with Apptainer and the pulled image."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pysam
import pytest
from support.commands import lines, pygpu, records
from support.pipeline.runner import nextflow
from support.pipeline.servers import wait_for
from support.pipeline.settings import QUICK, launch_line, probe

pytestmark = pytest.mark.xdist_group("image")

QUEUES = ["--cpu_queue", "batch", "--gpu_queue", "cards"]


def on_cluster(slurm, sif, folder, profiles, *arguments, config=""):
    arguments = ["-profile", f"slurm,apptainer{profiles}", "--container", sif, "--outdir", "results", *arguments]
    return nextflow(folder, *arguments, config=QUICK + probe(folder.parent) + config, env=slurm.env)


def content(path):
    """A header, the metrics and the reports hold the command line, and so the number of threads."""
    if path.suffix == ".bam":
        return lines(path)
    return re.sub(rb'"command": ".*"|Command: <code>.*</code>', b"", path.read_bytes())


def assert_equal_to_a_local_run(run, folder, *arguments):
    local = nextflow(folder, *arguments, "--outdir", "results", "--skip_multiqc")
    local.assert_passed()
    assert run.published() - {"multiqc/multiqc_report.html"} == local.published()
    compared = [name for name in local.published() if not name.endswith((".bai", "versions.yml"))]
    assert [
        name for name in compared if content(run.folder / "results" / name) != content(folder / "results" / name)
    ] == []


@pytest.fixture(scope="module")
def dna(example):
    return ["--input", example / "samplesheet.csv", "--fasta", example / "reference.fa"]


@pytest.fixture(scope="module")
def gpu_run(slurm, sif, dna, tmp_path_factory):
    """The cluster's cards are only declared, hence --device cpu."""
    options = [*QUEUES, "--gpu_type", "a100", "--account", "lab-7", "--qos", "normal", "--device", "cpu"]
    run = on_cluster(slurm, sif, tmp_path_factory.mktemp("gpu run"), ",gpu", *dna, *options)
    run.assert_passed()
    return run


def test_the_dna_analysis_equals_a_local_run(gpu_run, dna, tmp_path):
    assert {"mapping/paired.bam", "depth/single.cnr", "multiqc/multiqc_report.html"} <= gpu_run.published()
    assert "WARN" not in gpu_run.output
    assert_equal_to_a_local_run(gpu_run, tmp_path, *dna)


def test_slurm_records_a_card_for_gpu_processes_and_none_for_the_others(gpu_run, slurm):
    jobs = slurm.jobs(gpu_run.folder)
    with_card, without = ("cards", "gres:gpu:a100:1", "lab-7"), ("batch", None, "lab-7")
    assert len(jobs) == 5
    assert {(job["process"], job["Partition"], job.get("TresPerNode"), job["Account"]) for job in jobs} == {
        *((name, *with_card) for name in ("PYGPU_INDEX", "PYGPU_MAP")),
        *((name, *without) for name in ("PYGPU_REPORT", "MULTIQC")),
    }
    assert all("--qos=normal" in Path(job["WorkDir"], ".command.run").read_text() for job in jobs)


def test_each_gpu_task_sees_its_own_card_in_the_container(gpu_run):
    seen = {}
    for task in gpu_run.tasks:
        folder, on_gpu = Path(task["workdir"]), not task["process"].startswith("REPORTS")
        card, container = (folder / "seen").read_text().split()
        seen.setdefault(task["process"].rpartition(":")[2], set()).add(card)
        assert container == "pygpu.sif"
        assert card in (["0", "1"] if on_gpu else ["none"])
        assert ("--nv" in launch_line(folder)) == on_gpu
    assert seen["PYGPU_MAP"] == {"0", "1"}  # the two samples run at once


def test_the_bisulfite_analysis_equals_a_local_run_and_asks_for_no_card(slurm, sif, example, tmp_path_factory):
    inputs = ["--analysis", "bisulfite", "--input", example / "bisulfite.csv", "--fasta", example / "reference.fa"]
    run = on_cluster(slurm, sif, tmp_path_factory.mktemp("bisulfite"), "", *inputs, *QUEUES, "--skip_multiqc")
    run.assert_passed()
    assert "every task computes on the CPU" in run.output
    assert [(job["Partition"], job.get("TresPerNode")) for job in slurm.jobs(run.folder)] == [("batch", None)] * 4
    assert "methylation/bisulfite.bismark.cov.gz" in run.published()
    assert_equal_to_a_local_run(run, tmp_path_factory.mktemp("local"), *inputs)


def test_shards_are_jobs_of_their_own_and_give_a_single_runs_records(slurm, sif, example, tmp_path):
    """Each pair comes three times, so its duplicates are in other shards."""
    reads = [tmp_path / f"thrice_{mate}.fastq.gz" for mate in (1, 2)]
    for mate, path in enumerate(reads, 1):
        path.write_bytes(b"".join(lane.read_bytes() for lane in sorted(example.glob(f"paired_*_R{mate}.*"))) * 3)
    (tmp_path / "sheet.csv").write_text(f"sample,fastq_1,fastq_2\nthrice,{reads[0]},{reads[1]}\n")
    arguments = [
        "--input",
        "sheet.csv",
        "--fasta",
        example / "reference.fa",
        *QUEUES,
        "--device",
        "cpu",
        "--shards",
        "3",
    ]
    run = on_cluster(slurm, sif, tmp_path, ",gpu", *arguments, "--skip_depth", "--skip_multiqc")
    run.assert_passed()
    on_cards = sorted(job["process"] for job in slurm.jobs(run.folder) if job["Partition"] == "cards")
    assert on_cards == ["PYGPU_GATHER", "PYGPU_INDEX", *["PYGPU_MAP"] * 3]
    assert not [name for name in run.published() if name.endswith(".shard")]

    single = tmp_path / "single" / "thrice.bam"
    pygpu("map", example / "reference.fa", *reads, "--qc", "-o", single)
    assert sum(record.is_duplicate for record in records(single)) > 15000
    for path in single.parent.iterdir():
        assert path.suffix == ".bai" or content(tmp_path / "results/mapping" / path.name) == content(path), path.name


def test_a_gpu_task_with_no_gpu_says_why_and_shares_the_kernel_cache(slurm, sif, dna, tmp_path):
    """Nextflow's own option names the image here, and gets the same flags."""
    arguments = ["-profile", "slurm,gpu", "-with-apptainer", sif, "--outdir", "results", *dna, *QUEUES]
    run = nextflow(tmp_path, *arguments, config=QUICK, env=slurm.env)
    assert " --nv " in launch_line(Path(run.tasks[0]["workdir"]))
    assert [task["exit"] for task in run.tasks] == ["3"]
    assert "no usable GPU: this container has no NVIDIA driver" in run.output
    assert len(list(tmp_path.glob("work/pygpu-kernels/*"))) == 1  # the folder of this version, made from inside


def test_a_cancelled_job_leaves_no_result_and_resume_finishes(slurm, sif, example, tmp_path):
    text = gzip.decompress((example / "single_L001_R1.fastq.gz").read_bytes())
    (tmp_path / "many.fastq").write_bytes(text * 300)
    (tmp_path / "sheet.csv").write_text("sample,fastq_1\nmany,many.fastq\n")
    arguments = ["--input", "sheet.csv", "--fasta", example / "reference.fa", "--cpu_queue", "batch"]
    arguments += ["--skip_qc", "--skip_depth", "--skip_multiqc"]
    with ThreadPoolExecutor() as pool:
        started = pool.submit(
            on_cluster, slurm, sif, tmp_path, "", *arguments, config="process.errorStrategy = 'finish'"
        )

        def mapping():
            jobs = [job for job in slurm.jobs(tmp_path) if job["process"] == "PYGPU_MAP"]
            return [job for job in jobs if any(Path(job["WorkDir"]).glob(".pygpu-partial-*"))]

        (job,) = wait_for(mapping, "the mapper to open its output", 300)
        slurm("scancel", job["JobId"])
    assert started.result().returncode == 1
    assert [task["exit"] for task in started.result().tasks] == ["0", "143"]
    assert started.result().published() == set()
    assert "error.log" in started.result().logs()
    assert list(Path(job["WorkDir"]).rglob("many.*am*")) == []

    run = on_cluster(slurm, sif, tmp_path, "", *arguments, "-resume")
    run.assert_passed()
    assert [task["status"] for task in run.tasks] == ["CACHED", "COMPLETED", "COMPLETED"]
    assert "error.log" not in run.logs()
    primary = pysam.view("-c", "-F", "0x900", str(tmp_path / "results/mapping/many.bam"))
    assert int(primary) == 300 * text.count(b"\n") // 4
