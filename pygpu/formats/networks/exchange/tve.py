"""Read the t/v/e format of gSpan and of subgraph-matching programs.

A line `t` starts a graph, `v ID LABEL` declares a vertex, and `e ID ID` an edge.
"""

import logging
import re
from array import array
from dataclasses import dataclass, field

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.networks.edges import Network, sort_vertices
from pygpu.formats.networks.text import NumberedLines, as_weight, is_comment, is_whole, line_error

logger = logging.getLogger(__name__)
_START = re.compile(r"t #.*\nv |t( \d+)*\nv \d+|v 0\b.*\nv 1\b|v 1 .*\nv 2 ")


def looks_like_tve(lines: list[str]) -> bool:
    return bool(_START.match("\n".join(" ".join(line.split()) for line in lines if not is_comment(line))))


@dataclass
class _TveGraph:
    line: int
    head: list[str]  # what follows the t
    numbers: dict[str, int] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    ends: "array[int]" = field(default_factory=lambda: array("i"))
    weights: "array[float]" = field(default_factory=lambda: array("d"))

    def title(self) -> str | None:
        marked = re.match(r"# ?(\S+)", " ".join(self.head))
        return marked[1] if marked else None

    def network(self, file: str) -> Network:
        vertices, edges = len(self.numbers), len(self.weights)
        if not vertices:
            raise InputError(f"{file}: line {self.line}: expected a graph, found no v lines after it")
        if len(self.head) == 2 and all(map(is_whole, self.head)):
            first, second = map(int, self.head)
            # Some programs write the graph's own number, and then that of its vertices.
            if (first, second) != (vertices, edges) and (second != vertices or first == vertices):
                raise InputError(
                    f"{file}: line {self.line}: expected the {first:,} vertices and {second:,} edges that it gives, "
                    f"found {vertices:,} and {edges:,}. If the file is whole, correct that line"
                )
        sources, targets = np.asarray(self.ends).reshape(-1, 2).T
        labels = self.labels or None
        return sort_vertices(Network(list(self.numbers), sources, targets, np.asarray(self.weights), labels=labels))


def _add_vertex(file: str, number: int, line: str, fields: list[str], graph: _TveGraph) -> None:
    if not 1 <= len(fields) <= 3 or not all(map(is_whole, fields[2:])):
        raise line_error(file, number, "v, a vertex, its label and perhaps its degree", line)
    if fields[0] in graph.numbers:
        raise line_error(file, number, "a vertex that no v line has yet declared", line)
    graph.numbers[fields[0]] = len(graph.numbers)
    graph.labels += fields[1:2]
    if len(graph.labels) != len(graph.numbers) * (len(fields) > 1):
        raise line_error(file, number, "a label on every v line or on none", line)


def read_tve(file: str, lines: NumberedLines, unweighted: bool) -> list[tuple[str | None, Network]]:
    """Return each graph, with the title that `t # TITLE` gives it."""
    graphs: list[_TveGraph] = []
    valued = False
    for number, line in lines:
        kind, *fields = line.split()
        if is_comment(kind):
            continue
        if kind == "t" or not graphs:
            graphs.append(graph := _TveGraph(number, fields if kind == "t" else []))
        if kind == "e":
            if not 2 <= len(fields) <= 3:
                raise line_error(file, number, "e, two vertices and perhaps a weight or label", line)
            try:
                graph.ends.extend((graph.numbers[fields[0]], graph.numbers[fields[1]]))
            except KeyError:
                raise line_error(file, number, "two vertices that v lines above declare", line) from None
            valued |= len(fields) == 3
            if (weight := 1.0 if unweighted or len(fields) == 2 else as_weight(fields[2])) is None:
                raise line_error(file, number, "a weight as the fourth field, or else --unweighted", line)
            graph.weights.append(weight)
        elif kind == "v":
            _add_vertex(file, number, line, fields, graph)
        elif kind != "t":
            raise line_error(file, number, "a line that starts with t, v or e", line)
    if graphs and graphs[-1].title() == "-1" and not graphs[-1].numbers:  # gSpan's mark of the end
        graphs.pop()
    if not graphs:
        raise InputError(f"{file}: expected t, v and e lines, found none")
    if valued:
        use = ", a weight or label, is ignored" if unweighted else " is taken as its weight, which mining ignores"
        logger.info("%s: an edge's fourth field%s", file, use)
    return [(graph.title(), graph.network(file)) for graph in graphs]
