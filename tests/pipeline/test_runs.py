"""Whole runs on the example data."""

import shutil
from pathlib import Path

import pysam
import pytest

from benchmarks.real_reads import agreement_with_bwa

from .runner import ROOT, STRING_PARAMS, Run, nextflow, pygpu

pytestmark = pytest.mark.nextflow

SAMPLES = ["paired", "single"]
BAM_FILES = ["bam", "bam.bai", "duplicate_metrics.txt"]


def results(suffixes: list[str]) -> set[str]:
    return {f"mapping/{sample}.{suffix}" for sample in SAMPLES for suffix in suffixes} | {"pipeline_info/versions.yml"}


def records(path: Path, reference: Path | None = None) -> list[str]:
    with pysam.AlignmentFile(str(path), reference_filename=reference and str(reference)) as alignments:
        return [record.to_string() for record in alignments]


def read_groups(path: Path) -> list[tuple[str, str, str]]:
    with pysam.AlignmentFile(str(path)) as alignments:
        return [(group["ID"], group["SM"], group["LB"]) for group in alignments.header.to_dict()["RG"]]


def count_reads(fastq: Path) -> int:
    with pysam.FastxFile(str(fastq)) as reads:
        return sum(1 for _ in reads)


@pytest.fixture(scope="module")
def default_run(tmp_path_factory, example_inputs) -> Run:
    run = nextflow(tmp_path_factory.mktemp("default"), *example_inputs)
    run.assert_passed()
    return run


def test_publishes_each_sample_and_the_versions(default_run):
    assert default_run.published() == results(BAM_FILES)
    version = pygpu("--version").split()[1]
    assert (default_run.folder / "results/pipeline_info/versions.yml").read_text() == (
        f'PYGPU_INDEX:\n  pygpu: "{version}"\nPYGPU_MAP:\n  pygpu: "{version}"\n'
    )


def test_merges_lanes_with_one_read_group_each(default_run, example_folder):
    bam = default_run.folder / "results/mapping/paired.bam"
    assert read_groups(bam) == [("paired.L001", "paired", "paired"), ("paired.L002", "paired", "paired")]
    with pysam.AlignmentFile(str(bam)) as alignments:
        assert alignments.check_index()
        groups = [read.get_tag("RG") for read in alignments if not (read.is_secondary or read.is_supplementary)]
    for lane in ["L001", "L002"]:
        assert groups.count(f"paired.{lane}") == 2 * count_reads(example_folder / f"paired_{lane}_R1.fastq.gz")


@pytest.mark.parametrize(
    ("sample", "options"),
    [
        ("paired", ["-R", r"@RG\tID:paired.L001", "-R", r"@RG\tID:paired.L002"]),
        ("single", ["-R", r"@RG\tID:single.L001", "--single-end"]),
    ],
)
def test_records_equal_the_command_lines(default_run, example_folder, tmp_path, sample, options):
    bam = tmp_path / f"{sample}.bam"
    reads = sorted(example_folder.glob(f"{sample}_*.fastq.gz"))
    pygpu("map", example_folder / "reference.fa", *reads, "-o", bam, "--device", "cpu", *options)
    assert records(default_run.folder / "results/mapping" / bam.name) == records(bam) != []


def test_real_human_reads(real_reads, tmp_path):
    folder = real_reads / "dna_na12878_chr20"
    (tmp_path / "sheet.csv").write_text(f"sample,fastq_1,fastq_2\nNA12878,{folder}/R1.fastq.gz,{folder}/R2.fastq.gz\n")
    nextflow(tmp_path, "--input", "sheet.csv", "--fasta", folder / "ref.fa.gz", "--outdir", "results").assert_passed()
    bam = tmp_path / "results" / "mapping" / "NA12878.bam"
    same, confident = agreement_with_bwa(folder, bam)
    assert same >= 0.995 * confident > 0
    with pysam.AlignmentFile(str(bam)) as alignments:
        assert sum(record.is_duplicate for record in alignments.fetch("chr20_9995001_11095000")) > 200


def test_resume_runs_nothing_again(default_run, example_inputs):
    run = nextflow(default_run.folder, "-resume", *example_inputs)
    run.assert_passed()
    assert [task["status"] for task in run.tasks] == ["CACHED"] * 3
    assert run.published() == results(BAM_FILES)


def test_test_profile_makes_its_own_data(default_run, tmp_path):
    arguments = ["-profile", "test", "--outdir", "results", "--skip_markduplicates", "false"]
    run = nextflow(tmp_path, *arguments, env=STRING_PARAMS)
    run.assert_passed()
    assert run.published() == results(BAM_FILES)
    bam = "results/mapping/paired.bam"
    assert records(tmp_path / bam) == records(default_run.folder / bam)


def test_every_option_reaches_the_mapper(example_folder, example_inputs, tmp_path):
    reference = shutil.copy(example_folder / "reference.fa", tmp_path)
    pygpu("index", reference, "-o", tmp_path / "my index", "--device", "cpu")
    options = ["--index", "my index", "--output_format", "cram", "--multi_mappers", "all", "--skip_markduplicates"]
    run = nextflow(tmp_path, *example_inputs, *options, env=STRING_PARAMS)
    run.assert_passed()
    assert run.published() == results(["cram", "cram.crai"])
    assert run.commands("PYGPU_INDEX") == []
    assert ["--index index" in command for command in run.commands("PYGPU_MAP")] == [True, True]

    expected = tmp_path / "single.cram"
    options = ["-R", r"@RG\tID:single.L001", "--multi-mappers", "all", "--no-mark-duplicates", "--device", "cpu"]
    pygpu("map", reference, example_folder / "single_L001_R1.fastq.gz", "-o", expected, *options)
    assert records(tmp_path / "results/mapping/single.cram", reference) == records(expected, reference)


def test_lanes_may_share_an_awkward_file_name(example_folder, tmp_path):
    name = "it's (a) `b`; c&d.fastq.gz"
    for lane, read in [("run 1", "R1"), ("run 2", "R2")]:
        (tmp_path / lane).mkdir()
        shutil.copy(example_folder / f"paired_L001_{read}.fastq.gz", tmp_path / lane / name)
    fasta = shutil.copy(example_folder / "reference.fa", tmp_path / "Ann's genome.fa")
    (tmp_path / "sheet.csv").write_text(f"sample,fastq_1\n007,run 1/{name}\n007,run 2/{name}\n")
    nextflow(tmp_path, "--input", "sheet.csv", "--fasta", fasta, "--outdir", "my results").assert_passed()

    bam = tmp_path / "my results/mapping/007.bam"
    assert read_groups(bam) == [("007.1", "007", "007"), ("007.2", "007", "007")]
    with pysam.AlignmentFile(str(bam)) as alignments:
        assert not any(read.is_paired for read in alignments)


def test_map_module_runs_alone_without_an_index_and_keeps_text_as_text(example_folder, tmp_path):
    shutil.copytree(ROOT / "modules/pygpu/pygpu/map", tmp_path / "map")
    sample = """a b'c"d$(echo e)"""
    (tmp_path / "main.nf").write_text(
        "include { PYGPU_MAP } from './map/main'\n"
        "workflow {\n"
        "    def meta = [id: params.id, single_end: true]\n"
        "    PYGPU_MAP([meta, file(params.reads)], [[:], file(params.fasta)], [[], []], 'bam')\n"
        "}\n"
    )
    inputs = ["--reads", example_folder / "single_L001_R1.fastq.gz", "--fasta", example_folder / "reference.fa"]
    run = nextflow(tmp_path, "--id", sample, *inputs, script=tmp_path / "main.nf")
    run.assert_passed()
    assert read_groups(Path(run.tasks[0]["workdir"]) / f"{sample}.bam") == [(sample, sample, sample)]


def test_stub_run_makes_the_same_files(example_inputs, tmp_path):
    run = nextflow(tmp_path, "-stub", *example_inputs)
    run.assert_passed()
    assert run.published() == results(BAM_FILES)
    assert (tmp_path / "results/mapping/paired.bam").read_bytes() == b""


def test_out_of_memory_is_retried_with_more(example_inputs, tmp_path):
    config = """
        process.beforeScript = { task.attempt == 1 ? 'exit 104' : 'true' }
        process.resourceLimits = [cpus: 1]
        executor.memory = 64.GB
    """
    run = nextflow(tmp_path, "-stub", *example_inputs, config=config)
    run.assert_passed()
    attempts = [(task["exit"], task["memory"]) for task in run.tasks if task["tag"] == "paired"]
    assert attempts == [("104", "16 GB"), ("0", "32 GB")]


@pytest.mark.parametrize(("process", "options"), [("PYGPU_INDEX", []), ("PYGPU_MAP", ["--index", "index"])])
def test_gpu_profile_asks_for_cuda_and_never_falls_back(example_folder, example_inputs, tmp_path, process, options):
    pygpu("index", example_folder / "reference.fa", "-o", tmp_path / "index", "--device", "cpu")
    run = nextflow(tmp_path, "-profile", "gpu", *example_inputs, *options, config="env.CUDA_VISIBLE_DEVICES = '-1'")
    assert run.returncode != 0
    assert run.tasks[0]["exit"] == "3", run.output
    command = run.commands(process)[0]
    assert "--device cuda" in command
    assert "--memory" not in command
