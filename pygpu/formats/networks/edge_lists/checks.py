"""Check the layout that was guessed from an edge list's first lines against the whole network."""

import logging
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edge_lists.columns import EdgeColumns, is_number, listed_columns
from pygpu.formats.networks.edge_lists.tables import TableLayout
from pygpu.formats.networks.edge_lists.titles import (
    END_ROLES,
    are_titles_of_two_kinds,
    is_title_of_numbers,
    is_title_of_rows,
    titled_ends,
)
from pygpu.formats.networks.edges import Network, without_vertices
from pygpu.formats.networks.names import MISSING, is_disconnected
from pygpu.formats.networks.text import is_whole
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
_FEWEST_NUMBERED = 8  # rows, to tell that a column numbers them
_FEWEST_ALIKE = 4  # names, to tell that another is unlike them


def _share_a_name(network: Network) -> bool:
    """Tell whether any vertex is both a source and a target.

    A loop does not count: a gene with no symbol may have its accession in both columns.
    """
    is_source, apart = np.zeros(len(network.names), bool), network.sources != network.targets
    is_source[network.sources[apart]] = True
    is_source[[vertex for vertex, text in enumerate(network.names) if text in MISSING]] = False
    return bool(is_source[network.targets[apart]].any())


def _numbers_its_rows(network: Network) -> bool:
    """Tell whether the sources count 1, 2, 3 and so on, unless that is because the network is a star or a chain."""
    first = str(network.names[network.sources[0]])
    if len(network.sources) < _FEWEST_NUMBERED or not is_whole(first):
        return False
    counting = all(network.names[vertex] == str(row) for row, vertex in enumerate(network.sources, int(first)))
    return counting and 1 < len(np.unique(network.targets)) < len(network.targets) - 1


def _doubt_about_ends(table: TableLayout, columns: EdgeColumns, network: Network) -> str | None:
    """Return a reason to think that another column holds the sources or the targets, if there is one."""
    titles, edges = table.titles or [""] * table.width, len(network.sources)
    others = [at for at in range(columns.target + 1, table.width) if not is_title_of_numbers(titles[at])]
    cells = [[row[at] for row in table.sample if at < len(row) and row[at] not in ("", *MISSING)] for at in others]
    if not (cells := [column for column in cells if column]):
        return None
    if (is_title_of_rows(titles[columns.source]) and not is_title_of_rows(titles[columns.target])) or (
        any(all(map(is_whole, column)) for column in cells) and _numbers_its_rows(network)
    ):
        return "the first seems to number the edges"
    if edges < 2 or _share_a_name(network):
        return None
    sources, targets = (
        {str(network.names[end]) for end in np.unique(ends)} for ends in (network.sources, network.targets)
    )
    if 1 < len(sources) == len(targets) == len(np.unique([network.sources, network.targets], axis=1).T) < edges:
        return "the first two seem to be two names of one vertex"
    if are_titles_of_two_kinds(titles):
        return None
    # Numbers may be the partners of a column that holds vertices, if the other holds the edges' ids or their weights.
    partners = sources if all(is_number(text) and "." in text for text in targets) else set()
    partners |= targets if len(sources) == edges else set()
    for column in cells:
        if not all(map(is_number, column)) or 2 * sum(cell in partners for cell in column) >= len(column):
            return "the first two share no name, and another could hold names"
    return None


def check_ends(file: str, table: TableLayout, columns: EdgeColumns, network: Network) -> None:
    """In a table of over two columns whose titles do not name the ends, refuse if the first two are in doubt."""
    if table.width < 3 or titled_ends(table.titles) or not len(network.sources):
        return
    if doubt := _doubt_about_ends(table, columns, network):
        raise InputError(
            f"{file}: line {table.first}: cannot tell which columns hold the edges' two ends: {doubt}. The columns are "
            f"{listed_columns(table.titles or table.sample[0])}. Give the two as --columns, such as --columns 1,2"
        )


def without_repeated_titles(
    file: str, table: TableLayout, columns: EdgeColumns, network: Network, guessed: bool
) -> Network:
    """Drop the edges that only repeat the line of titles, as in files that were joined."""
    titles = [table.titles[columns.source], table.titles[columns.target]]
    again = [network.names.index(title) for title in titles if title in network.names]
    if len(again) == 2 and is_disconnected(network, again):
        logger.info("%s: leaving out the lines that repeat the titles", file)
        return without_vertices(network, again)
    if again and guessed and not titled_ends(table.titles):
        raise InputError(
            f"{file}: line {table.first}: cannot tell whether this is titles or an edge, as "
            f"{str(network.names[again[0]])[:80]!r} is also a vertex. Correct it, or give --header or --no-header"
        )
    if again:
        message = "%s: the title %r is also a vertex. See that line %s is no edge"
        warn(message, file, network.names[again[0]], table.first)
    return network


def _unlike(texts: Sequence[str], others: Sequence[str]) -> bool:
    """Tell whether all of the texts differ from all the others in having small letters, digits or any letters."""
    return len(others) >= _FEWEST_ALIKE and any(
        {bool(re.search(kind, text)) for text in texts}.isdisjoint(bool(re.search(kind, text)) for text in others)
        for kind in ("[a-z]", "[0-9]", "[A-Za-z]")
    )


def check_stray_titles(file: str, line: int, network: Network) -> None:
    """Look for a line of titles that was read as an edge, which is then joined to no other.

    It is the first line or, in a file that was sorted, any line with usual titles such as "from" and "to".
    """
    names = list(map(str, network.names))
    if is_disconnected(network, ends := [network.sources[0], network.targets[0]]):
        first = [names[end][:80] for end in ends]
        if _unlike(first, [text for vertex, text in enumerate(names) if vertex not in ends]):
            raise InputError(
                f"{file}: line {line}: cannot tell whether {first[0]!r} and {first[1]!r} are titles or an edge, as "
                "they are like no other names and joined to none. Give --header or --no-header"
            )
        message = "%s: line %s is taken as an edge, though no other leads to %r or %r. Give --header or --no-header"
        warn(message, file, line, *first)
    lower = {text.lower(): vertex for vertex, text in enumerate(names) if text.isalpha()}
    for pair in END_ROLES:
        if set(pair) <= lower.keys() and is_disconnected(network, [lower[role] for role in pair]):
            raise InputError(
                f"{file}: the edge from {pair[0]!r} to {pair[1]!r} seems to be titles, and edges precede it. "
                "Put that line first, or give --no-header"
            )


def without_counts_at_the_end(file: str, network: Network) -> Network:
    """Drop a last line that counts the vertices and edges, as some copies of SNAP's networks have.

    It is known by the two counts being right, and by no other edge naming the second.
    """
    last, edges = network.targets[-1], len(network.weights) - 1
    first, second = str(network.names[network.sources[-1]]), str(network.names[last])
    if (first, second) != (str(len(network.names) - 1), str(edges)) or edges <= int(first):
        return network
    if last in network.sources or last in network.targets[:-1] or not all(map(is_whole, map(str, network.names))):
        return network
    if edges < 2 * int(first):
        raise InputError(
            f"{file}: cannot tell whether the last line, {first} {second}, is an edge or counts the vertices and "
            "edges. Remove it, or give --no-header"
        )
    logger.info(
        "%s ends with counts of %s and %s", file, counted(int(first), "vertex", "vertices"), counted(edges, "edge")
    )
    return without_vertices(network, [last])


def check_fractions(file: str, column: int, weights: NDArray[np.float64]) -> None:
    """Warn if all the lengths are from 0 to 1: an untitled column, or one called weight, may hold confidences."""
    if len(weights) and 0 <= weights.min() < weights.max() <= 1:
        warn(
            "%s: column %d is taken as lengths, of which smaller is closer, though all are from 0 to 1. "
            "If they are confidence scores, turn them into lengths or give --unweighted",
            *(file, column + 1),
        )
