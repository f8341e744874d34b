"""Read vertices' labels from a table of two columns."""

import logging
from collections.abc import Hashable, Sequence
from pathlib import Path

from pygpu.errors import InputError
from pygpu.formats.inputs import open_input, shown
from pygpu.formats.networks_edges import expected, numbered_blocks, numbered_lines, tell_of_spellings
from pygpu.formats.networks_tables import split_lines

logger = logging.getLogger(__name__)
UNLABELLED = "unlabelled"


def completed(name: str, labels: list[str]) -> list[str]:
    """Give one label to all the vertices that have none."""
    if labels and not any(labels):
        raise InputError(f"{name}: expected labels, found none for any of the network's vertices. Compare the names")
    if lacking := labels.count(""):
        logger.warning("%s: %s vertices have no label, and share the label %s", name, f"{lacking:,}", UNLABELLED)
    tell_of_spellings(name, "labels", sorted(set(labels)))
    return [label or UNLABELLED for label in labels]


def _read_table(path: Path) -> dict[str, str]:
    """A lone name has no label. Titles need no care, as they name no vertex."""
    name, labels = shown(path), dict[str, str]()
    with open_input(path) as stream:
        for number, (vertex, *rest) in split_lines(name, numbered_lines(numbered_blocks(name, stream))):
            if len(rest) > 1 or not vertex:
                raise expected(name, number, "two columns, a name and a label", " ".join([vertex, *rest]))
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
        logger.info("%s: %s names, such as %r, are not in the network", shown(path), f"{len(others):,}", others[0][:80])
    return labels
