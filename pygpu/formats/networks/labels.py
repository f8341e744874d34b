"""Read vertices' labels from a table of two columns."""

import logging
from collections.abc import Hashable, Sequence
from pathlib import Path

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edge_lists.tables import Row, split_lines
from pygpu.formats.networks.names import tell_of_spellings
from pygpu.formats.networks.text import expected, is_whole, numbered_blocks, numbered_lines
from pygpu.formats.streams.inputs import open_input, shown
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
UNLABELLED = "unlabelled"


def completed(name: str, labels: list[str]) -> list[str]:
    """Give one label to all the vertices that have none."""
    if labels and not any(labels):
        raise InputError(f"{name}: expected labels, found none for any of the network's vertices. Compare the names")
    if lacking := labels.count(""):
        warn("%s has no label for %s, so %r stands in", name, counted(lacking, "vertex", "vertices"), UNLABELLED)
    tell_of_spellings(name, "labels", sorted(set(labels)))
    return [label or UNLABELLED for label in labels]


def _without_numbers(rows: list[Row]) -> list[Row]:
    """Leave out titles that start with an empty one, and the rows' numbers that pandas and R save under them."""
    if len(rows) < 2:
        return rows
    (_, titles), *others = rows
    widths = {len(fields) for _, fields in others}
    # R's write.table gives the numbers no title at all, and pandas leaves a missing label empty.
    numbered = (len(titles), widths) == (2, {3}) if titles[0] else len(titles) == 3 and widths <= {2, 3}
    if numbered and all(is_whole(fields[0]) for _, fields in others):
        return [(number, fields[1:]) for number, fields in others]
    return rows if titles[0] else others


def _read_table(path: Path) -> dict[str, str]:
    """A lone name has no label. Other titles need no care, as they name no vertex."""
    name, labels = shown(path), dict[str, str]()
    with open_input(path) as stream:
        rows = list(split_lines(name, numbered_lines(numbered_blocks(name, stream))))
    for number, (vertex, *rest) in _without_numbers(rows):
        if len(rest) > 1 or not vertex:
            raise expected(
                name, number, "two columns, a name and a label, or a # for a comment", " ".join([vertex, *rest])
            )
        if rest and labels.setdefault(vertex, rest[0]) != rest[0]:
            raise InputError(
                f"{name}: line {number}: {vertex[:80]!r} has the label {rest[0][:80]!r} here, and "
                f"{labels[vertex][:80]!r} above. A vertex has one label"
            )
    return labels


def read_labels(path: Path, names: Sequence[Hashable]) -> list[str]:
    table, texts = _read_table(path), list(map(str, names))
    labels = completed(shown(path), [table.get(text, "") for text in texts])
    if others := sorted(table.keys() - set(texts)):
        logger.info("%s: the network lacks %s, such as %r", shown(path), counted(len(others), "name"), others[0][:80])
    return labels
