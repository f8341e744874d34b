"""Find what an edge list's columns hold."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from pygpu.errors import InputError
from pygpu.formats.networks.edge_lists.titles import (
    WEIGHTS,
    are_titles_of_vertices,
    is_title_of_lengths,
    is_title_of_numbers,
    normalised_titles,
    titled_ends,
)
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.text import as_weight, is_whole

logger = logging.getLogger(__name__)
HIGHEST_SCORE = 1000
_SCORE = "combinedscore"
_MOST_HEADINGS, _MOST_LISTED = 8, 30
SAMPLE_LINES = 20  # from which the layout is inferred
# A number, or a missing one.
_VALUE = re.compile(r"[-+]?(\.?[0-9].*|inf(inity)?|nan)|#?n/?a|null|none|[-?.]", re.IGNORECASE)


class EdgeColumns(NamedTuple):
    """Columns' numbers, from 0."""

    source: int
    target: int
    weight: int | None
    score: int | None = None  # STRING's confidence score
    score_scale: int = 1  # the factor that turns it into thousandths


def is_number(text: str) -> bool:
    """Its decimal mark may be a point or a comma."""
    return as_weight(text.replace(",", ".")) is not None


def _asked_titles(options: ReadOptions) -> set[str]:
    return {str(column) for column in options.columns or () if not is_whole(str(column))}


def looks_like_titles(first: Sequence[str], others: Sequence[Sequence[str]], options: ReadOptions) -> bool:
    """Tell whether the first row is titles.

    It must hold no number. Then it is enough that it heads a column of numbers, that it has usual titles for the two
    ends, or that --columns names titles.
    """
    others = [row for row in others if row != first]
    recurs = any(set(first[:2]) & set(row) for row in others)
    if any(map(_VALUE.fullmatch, first)) or (len(first) == 2 and recurs):
        return False
    if _asked_titles(options) or titled_ends(first) or (not recurs and are_titles_of_vertices(*first[:2])):
        return True
    return any(all(map(is_number, column)) for column in zip(*others, strict=False))


def _numeric_cells(row: Sequence[str]) -> list[bool]:
    return list(map(is_number, row))


def headings_above_titles(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Count the rows above the titles, such as a caption.

    Above titles that are only likely, those must be single cells. Above sure ones, they may be anything unlike an edge.
    """
    for at, row in enumerate(rows[: _MOST_HEADINGS + 1]):
        above, below = rows[:at], rows[at + 1 :]
        like_an_edge = _numeric_cells(below[0]) if below else [False] * len(row)
        if len(row) > 1 and like_an_edge in map(_numeric_cells, above):
            break
        if len(row) > 1 and (options.header or looks_like_titles(row, below, options)):
            sure = titled_ends(row) or set() < _asked_titles(options) <= set(row)
            if sure and not (at and set(row) & ({cell for other in (*above, *below) for cell in other} - {""})):
                return at
            if at and all(len(other) == 1 for other in above):
                return at
            if titled_ends(row):
                break
    return 0


def _is_like_adjacency(cells: Sequence[Sequence[str]]) -> bool:
    """A network's matrix has one value down its diagonal, is symmetric, or holds only 0 and 1."""
    side = range(min(len(cells), len(cells[0])))
    return (
        len({cells[at][at] for at in side}) == 1
        or all(cells[a][b] == cells[b][a] for a in side for b in side)
        or {as_weight(cell) for row in cells for cell in row} <= {0, 1}
    )


def looks_like_a_matrix(rows: Sequence[Sequence[str]]) -> bool:
    """Tell whether the rows are an adjacency matrix, with or without names in its first row and column.

    Either the rows are named as the columns are, or the numbers are square and pass `_is_like_adjacency`.
    """
    first, *others = rows
    if len(first) < 3 or len(others) < 2 or not all(len(row) > 1 and is_number(row[1]) for row in others):
        return False
    labels, width = [row[0] for row in others], len(others[0])
    if labels in (first[: len(labels)], first[1 : len(labels) + 1]) and not all(map(is_number, first)):
        return True
    numbers = all(len(row) == width and all(map(_VALUE.fullmatch, row[1:])) for row in others)
    square = width >= SAMPLE_LINES - 1 if len(rows) == SAMPLE_LINES else abs(len(rows) - width) <= 1
    if not (numbers and width > 3 and square) or titled_ends(first):
        return False
    body = rows if len(first) == width and all(map(is_number, first)) else others
    return _is_like_adjacency(body) or _is_like_adjacency([row[1:] for row in body])


def looks_like_sif(rows: Sequence[Sequence[str]]) -> bool:
    """Tell whether the middle of three columns holds kinds of interaction: a few words that name no vertex."""
    if any(len(row) != 3 for row in rows):
        return False
    sources, kinds, targets = map(set, zip(*rows, strict=True))
    names = sources | targets
    alike = all(map(is_whole, names)) or not any(map(_VALUE.fullmatch, names))
    return alike and 2 * len(kinds) <= len(targets) and not kinds & names and not any(map(is_number, kinds))


def listed_columns(cells: Sequence[str]) -> str:
    return ", ".join(f"{number} {cell[:40]!r}" for number, cell in enumerate(cells[:_MOST_LISTED], 1)) + (
        f" and {len(cells) - _MOST_LISTED:,} more" * (len(cells) > _MOST_LISTED)
    )


def _find(where: str, column: str | int, titles: Sequence[str], width: int) -> int:
    if is_whole(str(column)) and 0 < int(column) <= width:
        return int(column) - 1
    if titles.count(column) != 1:
        choices = f"a number from 1 to {width}" + f" or one of {', '.join(titles)}" * bool(titles)
        raise InputError(f"{where}: {column!r} does not name one column; --columns takes {choices}")
    return titles.index(column)


def _check_lengths(where: str, titles: Sequence[str], columns: EdgeColumns, maybe_words: bool) -> None:
    """Refuse to take a score for a length. With `maybe_words`, the titles are from a comment, and may be prose."""
    title = titles[columns.weight or 0]
    only_words = maybe_words and not titled_ends(titles) and not is_title_of_numbers(title)
    if "fromAltName" in titles or not (is_title_of_lengths(title) or only_words):  # WGCNA's "weight" is a similarity
        raise InputError(
            f"{where}: the column {title[:80]!r} may not hold lengths, of which smaller is closer. Give --unweighted, "
            "or turn scores into lengths. If it does hold them, give --columns "
            + ",".join(str((column or 0) + 1) for column in columns[:3])
        )


def choose_columns(
    file: str, number: int, titles: Sequence[str], maybe_words: bool, width: int, options: ReadOptions
) -> EdgeColumns:
    """Go by --columns, else by the titles on line `number`, else by position. Refuse if the weight is in doubt."""
    where, plain = f"{file}: line {number}", normalised_titles(titles)
    title = "score" if "stringida" in plain else _SCORE  # the first in what STRING's API returns
    score = plain.index(title) if title in plain else None
    if options.min_score is not None and score is None:
        raise InputError(f"{where}: --min-score is for STRING's links, and no column has the title combined_score")
    weight: int | None
    if options.columns:
        source, target, *rest = chosen = [_find(where, column, titles, width) for column in options.columns]
        if len(set(chosen)) < len(chosen):
            raise InputError(f"{where}: --columns names one column twice")
        weight = rest[0] if rest else None
    else:
        if "sharedinteraction" in plain and not titled_ends(titles):
            raise InputError(
                f"{where}: Cytoscape's table of edges has no columns for their ends. Export the network as SIF or "
                "GraphML, or give --columns"
            )
        first = int(width > 2 and plain[:1] in ([""], ["unnamed0"]))  # pandas and R give the rows' numbers no title
        source, target = titled_ends(titles) or (first, first + 1)
        if titles and {plain[source], plain[target]} & {*WEIGHTS, _SCORE}:
            raise InputError(f"{where}: expected two columns of names before the weights. Give --columns")
        others = [column for column in range(first, width) if column not in (source, target)]
        titled = [column for column in others if titles and plain[column] in WEIGHTS]
        candidates = [score] if score is not None else titled or others
        if len(candidates) > 1 and not options.unweighted:
            raise InputError(
                f"{where}: cannot tell which of {width} columns is the weight. Give --columns, or --unweighted"
                + f". The columns are {listed_columns(titles)}" * bool(titles)
            )
        weight = candidates[0] if candidates else None
        if titles and weight not in (None, score) and not options.unweighted:
            _check_lengths(where, titles, EdgeColumns(source, target, weight), maybe_words)
    weight = None if options.unweighted else weight
    label = list(titles) or [f"column {column + 1}" for column in range(width)]
    length = "1" if weight is None else f"1 - the probability in {label[weight]}" if weight == score else label[weight]
    more = "; the other columns are ignored" * (width > 2) if options.unweighted else f", and weigh {length}"
    logger.info("%s: edges join %s to %s%s", file, label[source], label[target], more)
    # STRING's downloads give thousandths, and its pages and its API give fractions under other titles.
    return EdgeColumns(source, target, weight, score, HIGHEST_SCORE if {"node1", "stringida"} & set(plain) else 1)
