"""Store a command's metrics for `write_report`."""

import json
from pathlib import Path

from pygpu import __version__
from pygpu.report.parts import Json


def metrics_text(kind: str, sample: str, metrics: Json) -> str:
    """MultiQC knows a file by its first lines, so it is indented."""
    header = {"version": __version__, "kind": kind, "sample": sample}
    return json.dumps({"pygpu": header, **metrics}, indent=1, allow_nan=False) + "\n"


def write_metrics(path: Path, kind: str, sample: str, metrics: Json) -> Path:
    path.write_text(metrics_text(kind, sample, metrics))
    return path
