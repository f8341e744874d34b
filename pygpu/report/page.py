"""Render samples as one page."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pygpu import __version__
from pygpu.errors import UsageError, as_path
from pygpu.formats.outputs import staged
from pygpu.report import numbers, overview
from pygpu.report.diagrams import lay_out
from pygpu.report.drawing import SIDE, draw
from pygpu.report.parts import Bars, Diagram, Plot
from pygpu.report.samples import Sample, as_metrics, blaming, by_sample, read_samples
from pygpu.report.template_cache import TemplateCache
from pygpu.run_log import Finding

File = str | PathLike[str]
# A page of many samples stays small by sharing these points between them, for each curve.
_POINTS, _LEAST_POINTS = 80_000, 400


def write_report(metrics: File | Iterable[File], output: File) -> dict[str, list[Finding]]:
    """Write one self-contained HTML page from the JSON metrics of any samples and commands.

    Return each sample's findings, which have a `level` and a `message`.
    """
    given = metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    files, path = [as_path("each of metrics", file) for file in given], as_path("output", output)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: expected a report's name to end in .html")
    if not files:
        raise UsageError("a report needs at least one metrics file")
    samples = read_samples(files)
    page = _render(samples)
    with staged(path.parent, path.name) as stage:
        (stage / path.name).write_bytes(page)
    return {sample.name: sample.findings for sample in samples}


def page_of(path: Path, metrics: str) -> bytes:
    """Return the page for the text of one metrics file. `path` is for messages."""
    return _render(by_sample([as_metrics(path, json.loads(metrics))]))


def _render(samples: Sequence[Sample]) -> bytes:
    templates = Environment(
        loader=PackageLoader("pygpu.report"),
        bytecode_cache=TemplateCache(Path(__file__).read_bytes()),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests |= {"plot": lambda panel: isinstance(panel, Plot), "bars": lambda panel: isinstance(panel, Bars)}
    templates.tests["diagram"] = lambda panel: isinstance(panel, Diagram)
    templates.filters["css"] = lambda part: f"{100 * part:.2f}%"
    points = max(_POINTS // len(samples), _LEAST_POINTS)
    templates.globals |= {
        "draw": partial(draw, most_points=points),
        "side": SIDE,
        "numbers": numbers,
        "lay_out": lay_out,
    }

    parts = {name: templates.get_template(f"{name}.html") for name in ("headlines", "section")}
    rendered = {}
    for one in (one for sample in samples for one in sample.metrics):
        with blaming(one.path):
            rendered[one.path, one.kind] = {name: part.render(metrics=one) for name, part in parts.items()}
    several = samples if len(samples) > 1 else []
    page = templates.get_template("page.html").render(
        samples=samples,
        references=sorted({one.reference for sample in samples for one in sample.metrics} - {""}),
        rendered=rendered,
        columns=overview.columns(several),
        comparisons=overview.comparisons(several),
        version=__version__,
    )
    return page.encode(errors="replace")  # a file's name need not be Unicode
