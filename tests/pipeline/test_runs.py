"""Whole runs on the example data. A run that computes takes about a minute, so each one serves several purposes."""

import html
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pysam
import pytest

from benchmarks.real_reads import agreement_with_bwa

from .runner import ROOT, STRING_PARAMS, Run, brief_nextflow, nextflow, pygpu, without

pytestmark = pytest.mark.nextflow

SAMPLES = ["paired", "single"]
MAPPING = ["flagstat", "mapping.json", "mapping.html"]
BAM = ["bam", "bam.bai", "duplicate_metrics.txt", *MAPPING]
DEPTH = ["windows.bed.gz", "cnr", "bw", "mosdepth.summary.txt", "mosdepth.global.dist.txt", "depth.json", "depth.html"]
MULTIQC = {"multiqc/multiqc_report.html"}


def results(**suffixes: list[str]) -> set[str]:
    """Take each folder's suffixes."""
    files = {f"{folder}/{sample}.{end}" for folder, ends in suffixes.items() for end in ends for sample in SAMPLES}
    return files | {"report.html", "pipeline_info/versions.yml"}


def lane_results(fastq: bool) -> set[str]:
    lanes = {"paired/paired.L001": ["_1", "_2"], "paired/paired.L002": ["_1", "_2"], "single/single": [""]}
    reports = {f"qc/{lane}.{suffix}" for lane in lanes for suffix in ("json", "html")}
    return reports | {f"qc/{lane}{mate}.fastq.gz" for lane, mates in lanes.items() for mate in mates if fastq}


DEFAULT_RESULTS = results(mapping=[*BAM, "mapping.qc.json"], depth=DEPTH) | MULTIQC


def metrics(run: Run, path: str) -> dict:
    return json.loads((run.folder / "results" / path).read_text())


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
    assert default_run.published() == DEFAULT_RESULTS
    assert "WARN" not in default_run.output
    ours = [f'PYGPU_{name}:\n  pygpu: "{version("pygpu-bio")}"\n' for name in ("DEPTH", "INDEX", "MAP", "REPORT")]
    assert (default_run.folder / "results/pipeline_info/versions.yml").read_text() == (
        f'MULTIQC:\n  multiqc: "{version("multiqc")}"\n' + "".join(ours)
    )


def test_the_report_is_that_of_all_the_metrics(default_run, tmp_path):
    folder = default_run.folder / "results"
    files = [*folder.glob("mapping/*.json"), *folder.glob("depth/*.json")]
    pygpu("report", *files, "-o", tmp_path / "report.html")
    assert len(files) == 6
    assert (folder / "report.html").read_bytes() == (tmp_path / "report.html").read_bytes()


def test_multiqc_has_one_row_for_each_sample(default_run):
    tables = metrics(default_run, "multiqc/multiqc_data/multiqc_data.json")["report_general_stats_data"]
    assert [sorted(table) for table in tables.values()] == [SAMPLES] * 4


def test_merges_lanes_with_one_read_group_each(default_run, example_folder):
    bam = default_run.folder / "results/mapping/paired.bam"
    assert read_groups(bam) == [("paired.L001", "paired", "paired"), ("paired.L002", "paired", "paired")]
    with pysam.AlignmentFile(str(bam)) as alignments:
        assert alignments.check_index()
        groups = [read.get_tag("RG") for read in alignments if not (read.is_secondary or read.is_supplementary)]
    for lane in ["L001", "L002"]:
        reads = 2 * count_reads(example_folder / f"paired_{lane}_R1.fastq.gz")
        assert 0.95 * reads < groups.count(f"paired.{lane}") <= reads
    assert (
        len(groups) == metrics(default_run, "mapping/paired.mapping.qc.json")["filtering_result"]["passed_filter_reads"]
    )


@pytest.mark.parametrize(
    ("sample", "options"),
    [
        ("paired", ["-R", r"@RG\tID:paired.L001", "-R", r"@RG\tID:paired.L002"]),
        ("single", ["-R", r"@RG\tID:single.L001", "--single-end"]),
    ],
)
def test_records_and_depth_equal_the_command_lines(default_run, example_folder, tmp_path, sample, options):
    bam = tmp_path / f"{sample}.bam"
    reads = sorted(example_folder.glob(f"{sample}_*.fastq.gz"))
    pygpu("map", example_folder / "reference.fa", *reads, "-o", bam, "--qc", "--device", "cpu", *options)
    pygpu("depth", example_folder / "reference.fa", bam, "-o", tmp_path / sample, "--device", "cpu")
    assert records(default_run.folder / "results/mapping" / bam.name) == records(bam) != []
    assert (default_run.folder / f"results/depth/{sample}.cnr").read_text() == (tmp_path / f"{sample}.cnr").read_text()


def test_real_human_reads(real_reads, tmp_path):
    folder = real_reads / "dna_na12878_chr20"
    (tmp_path / "sheet.csv").write_text(f"sample,fastq_1,fastq_2\nNA12878,{folder}/R1.fastq.gz,{folder}/R2.fastq.gz\n")
    inputs = ["--input", "sheet.csv", "--fasta", folder / "ref.fa.gz", "--outdir", "results"]
    nextflow(tmp_path, *inputs, "--skip_qc", "--skip_multiqc").assert_passed()
    bam = tmp_path / "results" / "mapping" / "NA12878.bam"
    same, confident = agreement_with_bwa(folder, bam)
    assert same >= 0.995 * confident > 0
    with pysam.AlignmentFile(str(bam)) as alignments:
        assert sum(record.is_duplicate for record in alignments.fetch("chr20_9995001_11095000")) > 200


def test_resume_runs_nothing_again(default_run, example_inputs):
    run = nextflow(default_run.folder, "-resume", *example_inputs)
    run.assert_passed()
    assert [task["status"] for task in run.tasks] == ["CACHED"] * 7
    assert run.published() == DEFAULT_RESULTS


def test_saved_trimmed_reads_map_alike_and_multiqc_can_follow_later(default_run, tmp_path):
    arguments = ["-profile", "test", "--outdir", "results", "--save_trimmed", "--skip_depth", "--skip_qc", "false"]
    arguments += ["--skip_markduplicates", "false"]
    run = nextflow(tmp_path, *arguments, env=STRING_PARAMS | without("multiqc", tmp_path))
    run.assert_passed()
    assert "There is no MultiQC report" in run.output
    assert "multiqc" not in (tmp_path / "results/pipeline_info/versions.yml").read_text()
    assert run.published() == results(mapping=BAM) | lane_results(fastq=True)
    for bam in "results/mapping/paired.bam", "results/mapping/single.bam":
        assert records(tmp_path / bam) == records(default_run.folder / bam)

    run = nextflow(tmp_path, "-resume", *arguments, env=STRING_PARAMS)
    run.assert_passed()
    assert [task["process"] for task in run.tasks if task["status"] != "CACHED"] == ["REPORTS:MULTIQC"]
    assert run.published() >= MULTIQC


def test_every_option_reaches_its_command(example_folder, example_inputs, tmp_path):
    reference = shutil.copy(example_folder / "reference.fa", tmp_path)
    pygpu("index", reference, "-o", tmp_path / "my index", "--device", "cpu")
    (tmp_path / "Ann's.bed").write_text("chr1\t0\t20000\tleft\nchr2\t5000\t30000\tright\n")
    options = ["--index", "my index", "--output_format", "cram", "--multi_mappers", "all", "--skip_markduplicates"]
    options += ["--dedup_reads", "--regions", "Ann's.bed", "--control", "paired", "--skip_multiqc"]
    run = nextflow(tmp_path, *example_inputs, *options, env=STRING_PARAMS)
    run.assert_passed()
    expected = results(mapping=["cram", "cram.crai", *MAPPING], depth=[*DEPTH, "mosdepth.region.dist.txt"])
    assert run.published() == expected | lane_results(fastq=False)
    assert run.commands("PYGPU_INDEX") == []
    assert ["--index index" in command for command in run.commands("PYGPU_MAP")] == [True, True]
    for sample, control in ("paired", None), ("single", "paired.cram"):
        settings = metrics(run, f"depth/{sample}.depth.json")["settings"]
        assert [settings[key] for key in ("regions", "multi_mappers", "control")] == ["Ann's.bed", "all", control]

    pygpu("qc", example_folder / "single_L001_R1.fastq.gz", "-o", tmp_path / "kept", "--dedup", "--device", "cpu")
    options = ["-R", r"@RG\tID:single.L001", "--multi-mappers", "all", "--no-mark-duplicates", "--device", "cpu"]
    pygpu("map", reference, tmp_path / "kept.fastq.gz", "-o", tmp_path / "single.cram", *options)
    assert metrics(run, "qc/single/single.json")["filtering_result"]["duplicate_reads"] > 0
    assert records(tmp_path / "results/mapping/single.cram", reference) == records(tmp_path / "single.cram", reference)


def test_lanes_may_share_an_awkward_file_name(example_folder, tmp_path):
    name = "it's (a) `b`; c&d.fastq.gz"
    for lane, read in [("run 1", "R1"), ("run 2", "R2")]:
        (tmp_path / lane).mkdir()
        shutil.copy(example_folder / f"paired_L001_{read}.fastq.gz", tmp_path / lane / name)
    fasta = shutil.copy(example_folder / "reference.fa", tmp_path / "Ann's genome.fa")
    (tmp_path / "sheet.csv").write_text(f"sample,fastq_1\n007,run 1/{name}\n007,run 2/{name}\n")
    options = ["--skip_qc", "--window", "5000", "--control", "007", "--skip_multiqc"]
    run = nextflow(tmp_path, "--input", "sheet.csv", "--fasta", fasta, "--outdir", "my results", *options)
    run.assert_passed()
    assert run.tasks[0]["tag"] == "Ann_s genome"  # sbatch refuses a job's name with an open quote
    assert not list(tmp_path.glob("my results/*/*qc.json"))
    assert json.loads((tmp_path / "my results/depth/007.depth.json").read_text())["settings"]["window"] == 5000

    bam = tmp_path / "my results/mapping/007.bam"
    assert read_groups(bam) == [("007.1", "007", "007"), ("007.2", "007", "007")]
    with pysam.AlignmentFile(str(bam)) as alignments:
        assert not any(read.is_paired for read in alignments)


def test_modules_run_alone_without_an_index_and_keep_text_as_text(example_folder, tmp_path):
    for module in "qc", "map", "depth", "report":
        shutil.copytree(ROOT / "modules/pygpu/pygpu" / module, tmp_path / module)
    sample = """a b'c"d$(echo e)"""
    (tmp_path / "main.nf").write_text("""
        include { PYGPU_QC } from './qc/main'
        include { PYGPU_MAP } from './map/main'
        include { PYGPU_DEPTH } from './depth/main'
        include { PYGPU_REPORT } from './report/main'
        workflow {
            def fasta = [[:], file(params.fasta)]
            PYGPU_QC([[id: params.id, single_end: true], file(params.reads)])
            PYGPU_MAP(PYGPU_QC.out.reads, fasta, [[], []], 'bam')
            PYGPU_DEPTH(PYGPU_MAP.out.bam.map { meta, bam -> [meta, bam, []] }, fasta, [[], []])
            PYGPU_REPORT(PYGPU_QC.out.json.mix(PYGPU_MAP.out.json, PYGPU_DEPTH.out.json).groupTuple())
        }
    """)
    inputs = ["--reads", example_folder / "single_L001_R1.fastq.gz", "--fasta", example_folder / "reference.fa"]
    run = nextflow(
        tmp_path, "--id", sample, *inputs, script=tmp_path / "main.nf", config='process.ext.prefix = "it\'s"'
    )
    run.assert_passed()
    _, mapping, _, report = (Path(task["workdir"]) for task in run.tasks)
    assert read_groups(mapping / "it's.bam") == [(sample, sample, sample)]
    assert f"<h1>{sample}</h1>" in html.unescape((report / "it's.html").read_text())


def test_stub_run_makes_the_same_files_and_retries_with_more_memory(example_inputs, tmp_path):
    config = """
        process.beforeScript = { task.attempt == 1 ? 'exit 104' : 'true' }
        process.resourceLimits = [cpus: 1]
        executor.memory = 64.GB
    """
    run = brief_nextflow(tmp_path, "-stub", *example_inputs, config=config)
    run.assert_passed()
    assert run.published() == DEFAULT_RESULTS
    assert (tmp_path / "results/mapping/paired.bam").read_bytes() == b""
    mapping = [task for task in run.tasks if task["tag"] == "paired" and task["process"].endswith("PYGPU_MAP")]
    assert [(task["exit"], task["memory"]) for task in mapping] == [("104", "16 GB"), ("0", "32 GB")]


def test_resume_sees_that_mates_have_changed_places(example_folder, tmp_path):
    copy = shutil.copytree(example_folder, tmp_path / "data")
    sheet = copy / "samplesheet.csv"
    arguments = ["-stub", "-resume", "--input", sheet, "--fasta", copy / "reference.fa", "--outdir", "results"]
    arguments += ["--save_trimmed", "--skip_depth", "--skip_multiqc"]
    run = brief_nextflow(tmp_path, *arguments)
    run.assert_passed()
    assert run.published() == results(mapping=BAM) | lane_results(fastq=True)

    first, second = (f"paired_L001_R{mate}.fastq.gz" for mate in (1, 2))
    sheet.write_text(sheet.read_text().replace(f"{first},{second}", f"{second},{first}"))
    run = brief_nextflow(tmp_path, *arguments)
    run.assert_passed()
    assert {task["tag"] for task in run.tasks if task["status"] == "CACHED"} == {"reference", "single"}
