"""The mining of networks."""

import shutil

import pytest
from click.testing import CliRunner
from support.pipeline.runner import STRING_PARAMS, nextflow

from pygpu.cli.commands.graph import graph

pytestmark = pytest.mark.nextflow

ANALYSIS = "--analysis", "network", "--outdir", "results"
SETS = "--min-size 6 --merge-overlaps 0.5 --top 3 --gmt"
COMMANDS = {
    "cliques": SETS,
    "quasi-cliques": f"--gamma 0.8 {SETS}",
    "plexes": f"-k 2 {SETS}",
    "match": "pattern.lg --labels classes.tsv --induced --top 3",
    "motifs": "--size 4 --shuffles 3 --seed 7",
    "frequent": "--labels classes.tsv --support 20 --max-edges 2",
}
DRAWN = "cliques", "quasi-cliques", "plexes", "motifs"


def test_merged_shards_are_what_each_command_writes_alone(example, tmp_path, monkeypatch):
    shutil.copy(example / "interactions.tsv", tmp_path / "Ann's pairs.tsv")
    labels = (example / "classes.tsv").read_text().splitlines(keepends=True)
    (tmp_path / "classes.tsv").write_text("".join(line for line in labels if not line.startswith("D1\t")))
    sheet = "\ufeffSample;Network;Labels\r\nliver;Ann's pairs.tsv;classes.tsv\r\n"
    (tmp_path / "sheet.csv").write_text(sheet)
    options = (
        f"--input sheet.csv --steps {','.join(COMMANDS)} --shards 2 --min_size 6 --gamma 0.8 --merge_overlaps 0.5 "
        "--top 3 --gmt --induced --distinct false --motif_size 4 --shuffles 3 --seed 7 --support 20 --max_edges 2 "
        "-profile gpu --device cpu"
    )
    no_card = STRING_PARAMS | {"CUDA_VISIBLE_DEVICES": ""}
    run = nextflow(tmp_path, *ANALYSIS, *options.split(), "--pattern", example / "pattern.lg", env=no_card)
    run.assert_passed()
    ((heading, (finding,)),) = run.findings().items()  # though each of the shards logs it
    assert heading == "WARN  liver" and "has no label for 1 vertex" in finding
    assert run.logs() == (
        {"report/report.log"} | {f"{step}/liver{part}.log" for step in COMMANDS for part in ("", "/shard1", "/shard2")}
    )
    assert len(run.tasks) == 3 * len(COMMANDS) + 1

    tables = {step: f"network/liver.{step}.{'gmt' if SETS in own else 'tsv'}" for step, own in COMMANDS.items()}
    metrics = {f"network/liver.{step}.json" for step in DRAWN}
    assert run.published() == {*tables.values(), *metrics, "report.html", "pipeline_info/versions.yml"}
    for name in "interactions.tsv", "pattern.lg":
        shutil.copy(example / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    for step, own in COMMANDS.items():
        named = ["--name", "liver"] * (step in DRAWN)
        alone = CliRunner().invoke(graph, [step, "interactions.tsv", *own.split(), *named, "--device", "cpu"])
        assert (tmp_path / "results" / tables[step]).read_text() == alone.stdout != "", alone.stderr
    found = [line.split("\t")[2:] for line in (tmp_path / "results" / tables["quasi-cliques"]).read_text().splitlines()]
    planted = {"A": 10, "B": 8, "C": 7}
    assert list(map(set, found)) == [{f"{letter}{i + 1}" for i in range(size)} for letter, size in planted.items()]
    page = (tmp_path / "results/report.html").read_text()
    assert "liver" in page and "A10" in page


def test_the_example_goes_through_each_step_in_one_task(tmp_path):
    run = nextflow(tmp_path, *ANALYSIS, "-profile", "test", "-stub", "--steps", ",".join(COMMANDS), "--support", "20")
    run.assert_passed()
    files = {f"{step}.tsv" for step in COMMANDS} | {f"{step}.json" for step in DRAWN}
    assert run.published() - {"report.html", "pipeline_info/versions.yml"} == {
        f"network/interactions.{file}" for file in files
    }
    assert len(run.tasks) == len(COMMANDS) + 2


def test_steps_and_their_parameters_need_each_other(example, tmp_path):
    options = "--steps match,frequent,plexes --plex_k 4 --shuffles 10 --directed --undirected --motif_size 5"
    options += " --max_edges 993"
    nextflow(tmp_path, *ANALYSIS, "--input", example / "interactions.tsv", *options.split()).assert_refused(
        "--pattern is required for match",
        "--support is required for frequent",
        "--max_edges: expected a whole number from 1 to 992",
        "--shuffles needs motifs in --steps",
        "--min_size must be at least 2 x --plex_k - 1",
        "--directed and --undirected exclude each other",
        "--motif_size 5 and --directed exclude each other",
    )
