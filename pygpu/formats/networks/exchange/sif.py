"""Read SIF, Cytoscape's simple interaction format."""

import logging
from collections import Counter

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edge_lists.tables import split_line
from pygpu.formats.networks.edge_lists.titles import is_title_of_kinds
from pygpu.formats.networks.edges import Network, sort_vertices
from pygpu.formats.networks.names import clean_names, is_disconnected
from pygpu.formats.networks.text import TextBlocks, as_weight, is_comment, line_error, numbered_lines
from pygpu.run_log import warn

logger = logging.getLogger(__name__)


def read_sif(file: str, blocks: TextBlocks, keep_missing: bool | None) -> Network:
    """A line has a source, a kind of interaction and its targets, or a lone name. With tabs, spaces do not split."""
    everything = list(numbered_lines(blocks))
    lines = [(number, line) for number, line in everything if not (line[0] == "#" and is_comment(line))]
    if comments := len(everything) - len(lines):
        logger.info("%s: leaving out %s, marked with #", file, counted(comments, "comment"))
    delimiter = "\t" if any("\t" in line.strip() for _, line in lines) else None
    quoted = all(line.startswith('"') for _, line in lines)  # as R writes it
    numbers: dict[str, int] = {}
    ends: list[int] = []
    kinds: Counter[str] = Counter()
    on_top = 0  # the names on the first line
    for number, line in lines:
        if quoted:
            fields = split_line(file, number, line, delimiter or " ") or [""]
        else:
            fields = [field.strip() for field in line.rstrip().split(delimiter)]
        first, *rest = fields
        if len(fields) == 2 or not all(fields):
            raise line_error(file, number, "a source, a kind of interaction and targets, or a lone name", line)
        source = numbers.setdefault(first, len(numbers))
        kinds[rest[0] if rest else ""] += 1
        for target in rest[1:]:
            ends += source, numbers.setdefault(target, len(numbers))
        on_top = on_top or len(numbers)
    if not ends:
        raise InputError(f"{file}: expected SIF, with tabs or spaces between its fields; found no edges")
    sources, targets = np.array(ends, np.int32).reshape(-1, 2).T
    network = Network(list(numbers), sources, targets, np.ones(len(sources)))
    if len(kinds) > 1 and kinds[kind := next(iter(kinds))] == 1:
        if is_title_of_kinds(kind) or list(numbers)[:2] == ["V1", "V3"]:
            raise InputError(f"{file}: SIF has no titles, such as {kind!r}. Remove them, or give --format edges")
        if is_disconnected(network, range(on_top)):
            message = "%s: line %s, %r, is like no other, and joined to none. If it is a title, remove it"
            warn(message, file, lines[0][0], lines[0][1][:80])
    if both := [kind for kind in kinds if kind in numbers]:
        if all(line.lstrip('"')[:1].isdigit() for _, line in lines) and not any(kind.isdigit() for kind in both):
            raise InputError(f"{file}: SIF has no row numbers, and each line seems to start with one. Remove them")
        message = "%s: %r is both a vertex and a kind of interaction. See that each line has its source first"
        warn(message, file, both[0][:80])
    decimal = [vertex for vertex in numbers if as_weight(vertex) is not None and "." in vertex]
    if 0 < len(decimal) < len(numbers):
        if not np.isin([numbers[vertex] for vertex in decimal], sources).any() and any(
            vertex.startswith("0.") for vertex in decimal
        ):
            raise InputError(
                f"{file}: SIF has no weights, and {decimal[0]} seems to be one. Remove them, or give --format edges "
                "--columns 1,3,4"
            )
        warn("%s: SIF has no weights, so %s is taken as a vertex. See --format edges", file, decimal[0])
    return sort_vertices(clean_names(file, network, keep_missing))
