"""Whole runs on the example data. A run that computes takes about a minute, so each one serves several purposes."""

import gzip
import html
import json
import os
import shutil
from importlib.metadata import version
from pathlib import Path

import pysam
import pytest
from support.folders import ROOT
from support.pipeline.results import BAM, MAPPING, metrics, records
from support.pipeline.runner import STRING_PARAMS, Run, brief_nextflow, nextflow, pygpu, without

pytestmark = pytest.mark.nextflow

SAMPLES = ["paired", "single"]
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


DEFAULT_RESULTS = results(mapping=BAM, depth=DEPTH) | MULTIQC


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
    assert default_run.output.endswith("No findings.\n")
    of_samples = {f"{step}/{sample}.log" for step in ("map", "depth") for sample in SAMPLES}
    assert default_run.logs() == (of_samples | {"index/reference.log", "report/report.log", "report/multiqc.log"})
    (task,) = (task for task in default_run.tasks if task["tag"] == "single" and task["process"].endswith("MAP"))
    assert default_run.contents()["logs/map/single.log"] == Path(task["workdir"], ".command.err").read_bytes() != b""
    ours = [f'PYGPU_{name}:\n  pygpu: "{version("pygpu-bio")}"\n' for name in ("INDEX", "MAP", "REPORT")]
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
        assert groups.count(f"paired.{lane}") == reads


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
    for name in (f"{sample}.{end}" for end in DEPTH[:-2]):  # the metrics and the report give the command
        assert (default_run.folder / "results/depth" / name).read_bytes() == (tmp_path / name).read_bytes()
    assert default_run.commands("PYGPU_DEPTH") == []


@pytest.mark.parametrize(
    ("config", "options", "depth_tasks"),
    [
        ("withName: PYGPU_MAP { ext.args = '--qc -Y' }\nwithName: 'PYGPU_.*' { cpus = 1 }", [], 0),
        ("withName: PYGPU_MAP { ext.args = '--qc -Y' }", ["--multi_mappers", "all"], 2),
        ("withName: 'DNA:PYGPU_D.*' { ext.args = '--min-mapq 20' }", [], 2),
    ],
    ids=["same", "another rule", "own options"],
)
def test_depth_has_its_own_task_only_if_its_result_would_differ(example_inputs, tmp_path, config, options, depth_tasks):
    run = brief_nextflow(tmp_path, "-stub", *example_inputs, *options, config=f"process {{\n{config}\n}}")
    run.assert_passed()
    assert run.published() == DEFAULT_RESULTS
    assert len(run.commands("PYGPU_DEPTH")) == depth_tasks


def test_gathering_measures_the_regions(default_run, example_inputs, example_folder, tmp_path):
    (regions := tmp_path / "Ann's.bed").write_text("chr1\t0\t20000\tleft\nchr2\t5000\t30000\tright\n")
    run = brief_nextflow(tmp_path, *example_inputs, "--shards", "2", "--regions", regions, "--skip_multiqc")
    run.assert_passed()
    assert run.published() == results(mapping=BAM, depth=[*DEPTH, "mosdepth.region.dist.txt"])
    assert run.commands("PYGPU_DEPTH") == []
    bam = default_run.folder / "results/mapping/paired.bam"
    pygpu("depth", example_folder / "reference.fa", bam, "-o", tmp_path / "s", "--regions", regions, "--device", "cpu")
    assert run.contents()["depth/paired.cnr"] == (tmp_path / "s.cnr").read_bytes()


@pytest.mark.parametrize("kind", ["stub", "preview", "failed"])
def test_a_finished_result_outlasts_a_run_that_makes_none(default_run, example_inputs, tmp_path, kind):
    shutil.copytree(default_run.folder / "results", tmp_path / "results")
    if kind == "failed":  # after it has mapped the reads in another way
        config = "process { withName: PYGPU_DEPTH { ext.args = '--window 0' } }"
        run = brief_nextflow(tmp_path, *example_inputs, "--skip_markduplicates", config=config)
        assert (run.returncode, "0" in [task["exit"] for task in run.tasks if "_MAP" in task["process"]]) == (1, True)
    else:
        run = brief_nextflow(tmp_path, *example_inputs, f"-{kind}")
        run.assert_passed()
    assert kind == "preview" or f"holds an older result, which a {kind} run leaves as it is" in run.output
    assert run.contents() == default_run.contents()


def test_resume_runs_nothing_again_and_keeps_a_result_private(default_run, example_inputs):
    bam, report = default_run.folder / "results/mapping/paired.bam", default_run.folder / "results/report.html"
    before = bam.stat()
    bam.chmod(0o600)
    report.chmod(0o640)
    stale = shutil.copy(f"{bam}.bai", f"{bam}.csi")
    (checksum := Path(f"{bam}.md5")).touch()
    run = nextflow(default_run.folder, "-resume", *example_inputs)
    run.assert_passed()
    assert bam.stat().st_mtime_ns > before.st_mtime_ns and not Path(stale).exists()
    assert [path.stat().st_mode & 0o777 for path in (bam, report)] == [0o600, 0o640]
    assert "and may not match them: mapping/paired.bam.md5\n" in run.output
    checksum.unlink()
    assert [task["status"] for task in run.tasks] == ["CACHED"] * 5
    assert run.published() == DEFAULT_RESULTS


def test_saved_trimmed_reads_map_alike_and_multiqc_can_follow_later(default_run, tmp_path):
    arguments = ["-profile", "test", "--outdir", "results", "--save_trimmed", "--skip_depth", "--skip_qc", "false"]
    arguments += ["--skip_markduplicates", "false"]
    run = nextflow(tmp_path, *arguments, env=STRING_PARAMS | without("multiqc", tmp_path))
    run.assert_passed()
    assert "There is no MultiQC report" in run.output
    assert "multiqc" not in (tmp_path / "results/pipeline_info/versions.yml").read_text()
    assert run.published() == (results(mapping=BAM) | lane_results(fastq=True))
    for bam in "results/mapping/paired.bam", "results/mapping/single.bam":
        assert records(tmp_path / bam) == records(default_run.folder / bam)

    run = nextflow(tmp_path, "-resume", *arguments, env=STRING_PARAMS)
    run.assert_passed()
    assert [task["process"] for task in run.tasks if task["status"] != "CACHED"] == ["REPORTS:MULTIQC"]
    assert run.published() >= MULTIQC


def test_every_option_reaches_its_command(example_folder, tmp_path):
    data = shutil.copytree(example_folder, tmp_path / "data")
    reference, reads = data / "reference.fa", data / "single_L001_R1.fastq.gz"
    with gzip.open(reads, "at") as fastq:
        fastq.write(f"@poor\n{'ACGGT' * 10}\n+\n{'#' * 50}\n@short\nACGT\n+\nIIII\n")
    pygpu("index", reference, "-o", tmp_path / "my index", "--device", "cpu")
    (tmp_path / "Ann's.bed").write_text("chr1\t0\t20000\tleft\nchr2\t5000\t30000\tright\n")
    options = ["--index", "my index", "--output_format", "cram", "--multi_mappers", "all", "--skip_markduplicates"]
    options += ["--dedup_reads", "--regions", "Ann's.bed", "--control", "paired", "--skip_multiqc"]
    inputs = "--input", data / "samplesheet.csv", "--fasta", reference, "--outdir", "results"
    run = nextflow(tmp_path, *inputs, *options, env=STRING_PARAMS)
    run.assert_passed()
    expected = results(mapping=["cram", "cram.crai", *MAPPING], depth=[*DEPTH, "mosdepth.region.dist.txt"])
    assert run.published() == (expected | lane_results(fastq=False))
    assert run.commands("PYGPU_INDEX") == []
    assert [task["tag"] for task in run.tasks if task["process"].endswith("PYGPU_DEPTH")] == ["single"]
    assert ["--index index" in command for command in run.commands("PYGPU_MAP")] == [True, True]
    for sample, control in ("paired", None), ("single", "paired.cram"):
        settings = metrics(run, f"depth/{sample}.depth.json")["settings"]
        assert [settings[key] for key in ("regions", "multi_mappers", "control")] == ["Ann's.bed", "all", control]

    options = ["-R", r"@RG\tID:single.L001", "--qc", "--multi-mappers", "all", "--no-mark-duplicates"]
    pygpu("map", reference, reads, "-o", tmp_path / "single.cram", *options, "--device", "cpu")
    kept = records(tmp_path / "results/mapping/single.cram", reference)
    assert set(kept) < set(records(tmp_path / "single.cram", reference))
    flags = [int(record.split("\t")[1]) for record in kept]
    removed = metrics(run, "qc/single/single.json")["filtering_result"]["duplicate_reads"]
    assert sum(not flag & 0x900 for flag in flags) == count_reads(reads) - removed < count_reads(reads)
    assert sum(bool(flag & 0x200) for flag in flags) == 2


def test_lanes_may_share_an_awkward_file_name(example_folder, tmp_path):
    name = "it's (a) `b`; c&d.fastq.gz"
    for lane, read in [("run 1", "L001_R1"), ("run 2", "L002_R1")]:
        (tmp_path / lane).mkdir()
        shutil.copy(example_folder / f"paired_{read}.fastq.gz", tmp_path / lane / name)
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


def test_resume_sees_that_lanes_have_changed_places_and_an_edit_that_keeps_the_size(example_folder, tmp_path):
    copy = shutil.copytree(example_folder, tmp_path / "data")
    sheet = copy / "samplesheet.csv"
    rows = [f"paired,paired_L00{lane}_R1.fastq.gz,paired_L00{lane}_R2.fastq.gz\n" for lane in (1, 2)]
    others = "sample,fastq_1,fastq_2\nsingle,single_L001_R1.fastq.gz,\nedited,bisulfite_R1.fastq.gz,\n"
    sheet.write_text(others + rows[0] + rows[1])
    arguments = ["-stub", "-resume", "--input", sheet, "--fasta", copy / "reference.fa", "--outdir", "results"]
    arguments += ["--save_trimmed", "--skip_depth", "--skip_multiqc"]
    as_on_slurm = "process.cache = 'lenient'"
    run = brief_nextflow(tmp_path, *arguments, config=as_on_slurm)
    run.assert_passed()
    lanes = {name.replace(".L00", ".") for name in lane_results(fastq=True)}
    assert {name for name in run.published() if "edited" not in name} == (results(mapping=BAM) | lanes)

    sheet.write_text(others + rows[1] + rows[0])
    os.utime(copy / "bisulfite_R1.fastq.gz", (1, 1))
    run = brief_nextflow(tmp_path, *arguments, config=as_on_slurm)
    run.assert_passed()
    assert {task["tag"] for task in run.tasks if task["status"] == "CACHED"} == {"reference", "single"}


def test_two_libraries_of_one_sample_do_not_mark_each_other(example_folder, tmp_path):
    """Every row has the same reads, so only a second row of one library can add to the share of duplicates."""
    quoted = "Ann's $(prep) `2`"
    rows = [("two", "", "A"), ("two", "", quoted), ("one", "L1", "A"), ("one", "L2", "A"), ("alone", "", "B")]
    for number in range(len(rows)):
        shutil.copy(example_folder / "single_L001_R1.fastq.gz", tmp_path / f"{number}.fq.gz")
    lines = (f"{','.join(row)},{number}.fq.gz\n" for number, row in enumerate(rows))
    (tmp_path / "sheet.csv").write_text("".join(["sample,lane,library,fastq_1\n", *lines]))
    inputs = "--input", "sheet.csv", "--fasta", example_folder / "reference.fa", "--outdir", "results"
    nextflow(tmp_path, *inputs, "--skip_qc", "--skip_depth", "--skip_multiqc").assert_passed()

    def duplicates(sample):
        return sum(bool(int(line.split()[1]) & 0x400) for line in records(tmp_path / f"results/mapping/{sample}.bam"))

    assert read_groups(tmp_path / "results/mapping/two.bam") == [("two.1", "two", "A"), ("two.2", "two", quoted)]
    assert read_groups(tmp_path / "results/mapping/one.bam") == [("one.L1", "one", "A"), ("one.L2", "one", "A")]
    assert read_groups(tmp_path / "results/mapping/alone.bam") == [("alone", "alone", "B")]
    assert duplicates("two") < 3 * duplicates("alone") < duplicates("one")
