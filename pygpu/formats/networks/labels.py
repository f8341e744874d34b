"""Read vertices' labels from a table of two columns."""

import logging
from collections.abc import Hashable, Sequence
from pathlib import Path

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edge_lists.tables import NumberedRow, split_lines
from pygpu.formats.networks.names import warn_of_similar_spellings
from pygpu.formats.networks.text import is_whole, line_error, numbered_blocks, numbered_lines
from pygpu.formats.streams.inputs import open_input, shown
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
UNLABELLED = "unlabelled"


def fill_missing_labels(file: str, labels: list[str]) -> list[str]:
    """Give one label to all the vertices that have none."""
    if labels and not any(labels):
        raise InputError(f"{file}: expected labels, found none for any of the network's vertices. Compare the names")
    if lacking := labels.count(""):
        warn("%s has no label for %s, so %r stands in", file, counted(lacking, "vertex", "vertices"), UNLABELLED)
    warn_of_similar_spellings(file, "labels", sorted(set(labels)))
    return [label or UNLABELLED for label in labels]


def _without_row_numbers(rows: list[NumberedRow]) -> list[NumberedRow]:
    """Drop the row numbers that pandas and R save as a first column, and a line of titles whose first is empty."""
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
    """A name alone on its line has no label. A line of titles does no harm, as it names no vertex."""
    file, labels = shown(path), dict[str, str]()
    with open_input(path) as stream:
        rows = list(split_lines(file, numbered_lines(numbered_blocks(file, stream))))
    for number, (vertex, *rest) in _without_row_numbers(rows):
        if len(rest) > 1 or not vertex:
            raise line_error(
                file, number, "two columns, a name and a label, or a # for a comment", " ".join([vertex, *rest])
            )
        if rest and labels.setdefault(vertex, rest[0]) != rest[0]:
            raise InputError(
                f"{file}: line {number}: {vertex[:80]!r} has the label {rest[0][:80]!r} here, and "
                f"{labels[vertex][:80]!r} above. A vertex has one label"
            )
    return labels


def read_labels(path: Path, names: Sequence[Hashable]) -> list[str]:
    table, texts = _read_table(path), list(map(str, names))
    labels = fill_missing_labels(shown(path), [table.get(text, "") for text in texts])
    if others := sorted(table.keys() - set(texts)):
        logger.info("%s: the network lacks %s, such as %r", shown(path), counted(len(others), "name"), others[0][:80])
    return labels
