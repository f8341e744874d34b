"""Several samples side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from pygpu.report.numbers import percent
from pygpu.report.parts import Headline, Plot, Series
from pygpu.report.samples import KINDS, Sample

_COLOURS = "blue", "orange", "green", "red", "sky", "purple"


@dataclass(frozen=True)
class Column:
    section: str
    summary: Headline
    """The median, with the range as its note."""
    cells: Sequence[Headline | None]
    """One for each sample."""
    full: float
    """The value that fills a cell's bar."""


def columns(samples: Sequence[Sample]) -> list[Column]:
    found: dict[tuple[str, str, str], list[Headline | None]] = {}
    for row, sample in enumerate(samples):
        for one in sample.metrics:
            for headline in one.section.headlines:
                found.setdefault((one.kind, one.section.title, headline.label), [None] * len(samples))[row] = headline
    result = []
    for (_, section, _), cells in sorted(found.items(), key=lambda item: list(KINDS).index(item[0][0])):
        if values := [cell.value for cell in cells if cell and cell.value is not None]:
            first = next(filter(None, cells))
            low, high = first.style(min(values)), first.style(max(values))
            note = f"{low} to {high}" if low != high else "in one sample" if len(values) == 1 else "in each"
            summary = replace(first, value=median(values), note=note)
            result.append(Column(section, summary, cells, 1 if first.style is percent else max(values)))
    return result


def comparisons(samples: Sequence[Sample]) -> list[Plot]:
    """Plot one curve for each sample. With more samples than colours, all get one, and hovering names a curve."""
    found: dict[tuple[str, str], tuple[Plot, list[Series]]] = {}
    for number, sample in enumerate(samples):
        colour = _COLOURS[number] if len(samples) <= len(_COLOURS) else "crowd"
        for one in sample.metrics:
            for plot in (panel for row in one.section.rows for panel in row if isinstance(panel, Plot)):
                if plot.comparison:
                    line = replace(plot.series[-1], name=sample.name, colour=colour, mark="line")
                    found.setdefault((one.kind, plot.title), (plot, []))[1].append(line)
    ordered = (found[key] for key in sorted(found, key=lambda key: list(KINDS).index(key[0])))
    return [replace(plot, hint=plot.comparison, series=lines) for plot, lines in ordered]
