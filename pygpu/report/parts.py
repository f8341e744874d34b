"""What a page is made of. Each kind of metrics turns its JSON into one `Section` of these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pygpu.report.numbers import Format, shown

Json = dict[str, Any]
Points = tuple[Sequence[float], Sequence[float | None]]


@dataclass(frozen=True)
class Headline:
    """A headline number. One marked `overview` is also a column in the table of samples."""

    label: str
    value: float | None
    style: Format
    note: str = ""
    overview: bool = False

    @property
    def text(self) -> str:
        return shown(self.value, self.style)


@dataclass(frozen=True)
class Axis:
    """An end left out follows the data. Values are multiplied by `scale` for the ticks."""

    label: str
    low: float | None = None
    high: float | None = None
    reach: float = 0
    """The least that `high` becomes when it follows the data."""
    scale: float = 1
    whole: bool = False
    """Ticks only at whole numbers."""
    bands: Sequence[tuple[str, float]] = ()
    """Named stretches and their lengths, from 0 on, in place of ticks."""


@dataclass(frozen=True)
class Series:
    """Points in order of x; None is a gap. One with a name is in the legend. `colour` is a class in style.css."""

    x: Sequence[float]
    y: Sequence[float | None]
    name: str = ""
    colour: str = "blue"
    mark: Literal["line", "dashes", "dots", "columns"] = "line"


@dataclass(frozen=True)
class Plot:
    title: str
    hint: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[tuple[float, str]] = ()
    """Labelled horizontal lines."""
    comparison: str = ""
    """If given, the last series stands for its sample in a plot of all samples, which has this as its hint."""


@dataclass(frozen=True)
class Bars:
    """Counts, each drawn as its share of `total`."""

    title: str
    hint: str
    total: float
    rows: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Table:
    title: str
    hint: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()


@dataclass(frozen=True)
class Diagram:
    """A small network, drawn on a ring. An edge joins two of its `vertices` by their places, from 0."""

    title: str
    hint: str
    vertices: Sequence[str]
    """Their names; if all are empty, the drawing is a small one."""
    edges: Sequence[Sequence[int]]
    directed: bool = False
    members: Sequence[str] = ()
    """Names to list in full below it."""


Panel = Plot | Bars | Table | Diagram


@dataclass(frozen=True)
class Section:
    title: str
    subtitle: str
    headlines: Sequence[Headline]
    rows: Sequence[Sequence[Panel]]
    """The panels of a row lie side by side where there is room."""
