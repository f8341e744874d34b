"""Lay a small network out on a ring about the origin, with its names pointing outwards."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from pygpu.report.parts import Diagram

_RADIUS = 500
_LONGEST_LABEL = 21
_LETTER_WIDTH = 0.66  # of the font's size, for capitals and digits


@dataclass(frozen=True)
class Vertex:
    name: str
    label: str
    x: int
    y: int
    turn: float
    """The label's, in degrees. It never stands on its head."""
    start: int
    """Where on the turned x axis the label has its inner end."""


@dataclass(frozen=True)
class Ring:
    reach: int
    dot: int
    font: int
    opacity: float
    vertices: Sequence[Vertex]
    edges: Sequence[str]
    """A path for each source, since only separate ones darken where they cross."""
    arrows: str


def _label(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "\N{HORIZONTAL ELLIPSIS}"


def _at(point: complex) -> str:
    return f"{round(point.real)} {round(point.imag)}"


def _arrow(source: complex, target: complex, dot: int) -> str:
    back = (source - target) / abs(source - target) * dot
    return f"M{_at(target + back)}L{_at(target + back * (3.2 + 0.8j))}L{_at(target + back * (3.2 - 0.8j))}z"


def lay_out(diagram: Diagram) -> Ring:
    count, labels = len(diagram.vertices), list(map(_label, diagram.vertices))
    letters, spacing = max(map(len, labels)), 2 * math.pi * _RADIUS / count
    dot, font = (round(min(20, spacing / 3)), round(min(46 + 1.5 * letters, spacing))) if letters else (85, 0)
    turns = [360 * place / count - (135 if count == 4 else 90) for place in range(count)]
    points = [cmath.rect(_RADIUS, math.radians(turn)) for turn in turns]
    vertices = []
    for name, label, turn, point in zip(diagram.vertices, labels, turns, points, strict=True):
        left = abs(turn) > 90
        start = (_RADIUS + 2 * dot) * (-1 if left else 1)
        vertices.append(Vertex(name, label, round(point.real), round(point.imag), round(turn - 180 * left, 1), start))
    ends = [(points[source], points[target]) for source, target in diagram.edges]
    return Ring(
        reach=round(_RADIUS + 2 * dot + _LETTER_WIDTH * font * (letters + 1)),
        dot=dot,
        font=font,
        opacity=round(min(1, 7 / math.sqrt(len(ends) + 1)), 2),
        vertices=vertices,
        edges=["".join(f"M{_at(a)}L{_at(b)}" for a, b in own) for _, own in groupby(ends, itemgetter(0))],
        arrows="".join(_arrow(*pair, dot) for pair in ends if diagram.directed),
    )
