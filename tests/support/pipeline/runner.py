"""Runs real Nextflow in a scratch folder."""

import csv
import functools
import os
import re
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from support.folders import ROOT
from support.pipeline.quick_start import LAUNCHER, quick_start

# Nextflow 26 leaves every command-line value a string; this makes older releases do the same.
STRING_PARAMS = {"NXF_DISABLE_PARAMS_TYPE_DETECTION": "true"}

TRACE_CONFIG = """
trace.enabled = true
trace.file = 'trace.tsv'
trace.fields = 'process,tag,status,exit,memory,workdir'
"""


@dataclass(frozen=True)
class Run:
    folder: Path
    returncode: int
    output: str
    tasks: list[dict[str, str]]
    """The rows of Nextflow's trace."""

    def published(self) -> set[str]:
        """Without the logs, and without MultiQC's data files, which are its own affair."""
        return {name for name in self.contents() if not name.startswith(("logs/", "multiqc/multiqc_data/"))}

    def logs(self) -> set[str]:
        return {name.removeprefix("logs/") for name in self.contents() if name.startswith("logs/")}

    def contents(self) -> dict[str, bytes]:
        """Every file in the folder of results, hidden or not."""
        results = self.folder / "results"
        return {str(path.relative_to(results)): path.read_bytes() for path in results.rglob("*") if path.is_file()}

    def findings(self) -> dict[str, list[str]]:
        """What the run printed at its end, in order: each heading, such as "FAIL  liver", and the lines below it."""
        found = re.findall(r"^  ((?:FAIL|WARN)  .*)\n((?: {8}.*\n)+)", self.output, re.MULTILINE)
        return {heading: [line.strip() for line in lines.splitlines()] for heading, lines in found}

    def commands(self, process: str) -> list[str]:
        """The script of each task of a process, on one line."""
        folders = [Path(task["workdir"]) for task in self.tasks if task["process"].endswith(process)]
        return [" ".join((folder / ".command.sh").read_text().split()) for folder in folders]

    def assert_passed(self) -> None:
        assert self.returncode == 0, self.output

    def assert_refused(self, *messages: str) -> None:
        """The run stopped before any job, and gave each of the messages."""
        assert self.returncode != 0, self.output
        assert not list(self.folder.glob("work/??/*")), "a job started"
        assert [message for message in messages if message not in self.output] == [], self.output


def environment() -> dict[str, str]:
    """Puts the `pygpu` under test first on PATH, and the project's Nextflow launcher last."""
    path = [sysconfig.get_path("scripts"), os.environ["PATH"], str(LAUNCHER.parent)]
    return os.environ | {"PATH": os.pathsep.join(path), "NXF_ANSI_LOG": "false", "NXF_DISABLE_CHECK_LATEST": "true"}


def without(program: str, folder: Path) -> dict[str, str]:
    """A PATH on which each folder that has the program is replaced by links to all else in it."""
    path = [Path(entry) for entry in environment()["PATH"].split(os.pathsep)]
    for number, entry in enumerate(path):
        if (entry / program).exists():
            path[number] = folder / f"bin{number}"
            path[number].mkdir()
            for other in set(entry.iterdir()) - {entry / program}:
                (path[number] / other.name).symlink_to(other)
    return {"PATH": os.pathsep.join(map(str, path))}


def pygpu(*args: str | Path) -> str:
    done = subprocess.run(["pygpu", *args], env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def _quick_start() -> dict[str, str]:
    return quick_start(environment())


def nextflow(
    folder: Path, *args: str | Path, script: Path = ROOT, config: str = "", env: dict[str, str] | None = None
) -> Run:
    trace = folder / "trace.tsv"
    trace.unlink(missing_ok=True)
    (folder / "extra.config").write_text(TRACE_CONFIG + config)
    variables = environment() | (env or {})
    launcher = shutil.which("nextflow", path=variables["PATH"])
    assert launcher, "there is no nextflow on PATH, and tools/nextflow/nextflow is not executable"
    if Path(launcher).resolve() == LAUNCHER:
        variables |= _quick_start()
    done = subprocess.run(
        [launcher, "run", script, "-c", "extra.config", *args],
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=900,
    )
    tasks = list(csv.DictReader(trace.read_text().splitlines(), delimiter="\t")) if trace.exists() else []
    return Run(folder, done.returncode, done.stdout, tasks)


def brief_nextflow(folder: Path, *args: str | Path, **options) -> Run:
    """For tests of settings: the pipeline less its other analyses, whose parsing would be a third of such a run.

    Nextflow then warns of the selectors in conf/modules.config that match nothing.
    """
    analysis, project = args[args.index("--analysis") + 1] if "--analysis" in args else "dna", folder / "pipeline"
    if not project.exists():
        project.mkdir()
        for name in "conf", "modules", "nextflow.config", "nextflow_schema.json", "subworkflows", "workflows":
            (project / name).symlink_to(ROOT / name)
        others = rf"(?m)^include .* from './workflows/(?!{analysis}').*"
        (project / "main.nf").write_text(re.sub(others, "", (ROOT / "main.nf").read_text()))
    return nextflow(folder, *args, script=project, **options)
