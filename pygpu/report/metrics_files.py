"""Store a command's metrics for `write_report`, with the findings of its run."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from pygpu import __version__
from pygpu.errors import DAMAGE
from pygpu.formats.outputs import written_together
from pygpu.report.parts import Json
from pygpu.run_log import current_run, in_order


def metrics_text(
    kind: str, sample: str, metrics: Json, reference: str | PathLike[str] | None = None, extras: Sequence[str] = ()
) -> str:
    """`extras` are the endings of the run's files that another run with the same prefix might not write.

    MultiQC knows a file by its first lines, so it is indented, and the findings come last.
    """
    run = current_run()
    header = {"version": __version__, "kind": kind, "sample": sample}
    known = {"reference": reference and Path(reference).name, "command": run.command, "extras": sorted(extras)}
    findings = [finding._asdict() for finding in in_order(run.findings)]
    content = {"pygpu": header | {key: value for key, value in known.items() if value}, **metrics, "findings": findings}
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def write_metrics(
    path: Path,
    kind: str,
    sample: str,
    metrics: Json,
    reference: str | PathLike[str] | None = None,
    extras: Sequence[str] = (),
) -> Path:
    """Call it after the run's last finding."""
    path.write_text(metrics_text(kind, sample, metrics, reference, extras))
    return path


def earlier_header(metrics: Path) -> Json:
    """Return the member `pygpu` of a file. It is empty if there was no such run, or the file is another program's."""
    try:
        return dict(json.loads(metrics.read_bytes())["pygpu"])
    except (OSError, *DAMAGE):
        return {}


def of_earlier_run(path: Path, metrics: Path) -> bool:
    """Say whether a file is as the run that wrote these metrics left it."""
    return written_together(path, metrics) and bool(earlier_header(metrics))


def earlier_extras(prefix: Path, ending: str) -> list[Path]:
    """Return the extra files of the run that wrote the metrics `prefix + ending`, except any that has changed since."""
    metrics = prefix.with_name(prefix.name + ending)
    try:
        extras = [prefix.with_name(prefix.name + end) for end in earlier_header(metrics).get("extras", ())]
    except DAMAGE:
        return []
    return [path for path in extras if written_together(path, metrics)]
