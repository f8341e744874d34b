"""Store a command's metrics for `write_report`."""

import json
from pathlib import Path

from pygpu import __version__
from pygpu.report.parts import Json


def write_metrics(path: Path, kind: str, sample: str, metrics: Json) -> Path:
    """MultiQC knows a file by its first lines, so it is indented."""
    header = {"version": __version__, "kind": kind, "sample": sample}
    path.write_text(json.dumps({"pygpu": header, **metrics}, indent=1, allow_nan=False) + "\n")
    return path
