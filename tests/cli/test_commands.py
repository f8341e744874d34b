import os
import pty
import shutil
import subprocess
import sys

import pytest
from support.commands import PYGPU, pygpu, records, run
from support.folders import ROOT
from support.manual import page_text

from pygpu.cli import main
from pygpu.mapping import Lane, map_reads


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["map", "--help"]])
def test_help_and_version_do_not_import_numba(arguments):
    done = run(sys.executable, "-X", "importtime", "-m", "pygpu", *arguments)
    assert "pygpu" in done.stdout
    assert ({"click", "numba", "numpy"} & set(done.stderr.split())) == {"click"}


COMMANDS = main.commands | main.commands["graph"].commands
PAGES = dict.fromkeys(["cliques", "quasi-cliques", "plexes", "merge"], "complexes")


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"graph"}))
def test_the_manual_names_every_option(name):
    page = page_text(PAGES.get(name, name)) + page_text("running")
    if "(qc.md#trimming-and-filters)" in page:
        page += page_text("qc").partition("## Trimming and filters")[2].partition("\n#")[0]
    if "(networks.md" in page:
        page += page_text("networks")
    assert [
        flag for option in COMMANDS[name].params for flag in option.opts if flag[0] == "-" and flag not in page
    ] == []


def test_doctor(device):
    report = pygpu("doctor", "--device", device).stdout
    assert {"driver", "back end", "kernel cache", "self-test"} <= {
        line.partition(":")[0] for line in report.splitlines()
    }
    assert ("the GPU and the CPU wrote the same" if device == "cuda" else "passed on the CPU") in report


def test_the_example_is_the_same_every_time(example, tmp_path):
    pygpu("example", tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        p.name: p.read_bytes() for p in example.iterdir()
    }


def test_the_function_reports_its_counts_and_progress(example, tmp_path):
    paths, heard = sorted(example.glob("*_L00*.gz")), {}
    lanes = [Lane(*paths[:2]), Lane(paths[4])]
    summary = map_reads(
        example / "reference.fa", lanes, tmp_path / "o.bam", progress=lambda stage, *state: heard.update({stage: state})
    )
    found = records(tmp_path / "o.bam")
    primaries = [record for record in found if not record.is_supplementary]
    assert (summary.reads, summary.mapped) == (5000, sum(not record.is_unmapped for record in primaries))
    assert summary.properly_paired == sum(record.is_proper_pair for record in primaries) > 3900
    assert summary.duplicates == sum(record.is_duplicate for record in primaries) > 200
    size = sum(path.stat().st_size for path in (*paths[:2], paths[4]))
    assert heard == {"mapping": (size, size), "writing": (len(found), len(found))}


def test_progress_bars_only_on_a_terminal(example, tmp_path):
    command = [*PYGPU, "map", example / "reference.fa", example / "single_L001_R1.fastq.gz", "-o", tmp_path / "o.bam"]
    assert "%" not in run(*command).stderr.rpartition("reads in")[0]
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        while b"reads in" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert b"writing" in shown
    assert b"100%" in shown


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_maps_the_example(tmp_path, source):
    if source == "wheel":
        shutil.copytree(ROOT / "pygpu", tmp_path / "source" / "pygpu")
        for name in "pyproject.toml", "README.md", "LICENSE":
            shutil.copy(ROOT / name, tmp_path / "source")
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, tmp_path / "source")
        (package,) = tmp_path.glob("pygpu_bio-*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run("venv/bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", package, **outside)
    run("venv/bin/pygpu", "example", "data", **outside)
    done = run(
        "venv/bin/pygpu", "map", "data/reference.fa", *sorted(tmp_path.glob("data/paired*")), "-o", "o.bam", **outside
    )
    assert "the GPU packages do not load" in done.stderr
    assert sum(record.is_proper_pair for record in records(tmp_path / "o.bam")) > 7900
    shutil.rmtree(tmp_path / "venv")
