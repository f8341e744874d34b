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
    plain_titles,
    titled_ends,
)
from pygpu.formats.networks.text import as_weight, is_whole

logger = logging.getLogger(__name__)
HIGHEST_SCORE = 1000
_SCORE = "combinedscore"
_MOST_HEADINGS, _MOST_LISTED = 8, 30
SAMPLE = 20  # lines from which the layout is told
_VALUE = re.compile(r"[-+]?(\.?[0-9].*|inf(inity)?|nan)|#?n/?a|null|none|[-?.]", re.IGNORECASE)  # or a missing one


class Layout(NamedTuple):
    """What the user says of a file."""

    unweighted: bool
    labels: str | None  # a file, or an attribute in GraphML
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    min_score: int | None = None
    organism: int | None = None
    physical: bool = False
    keep_missing: bool | None = None  # names such as NA

    def is_of_a_list(self) -> bool:
        return (self.columns, self.header, self.min_score) != (None, None, None)


class Columns(NamedTuple):
    """From 0."""

    source: int
    target: int
    weight: int | None
    score: int | None = None  # STRING's
    score_scale: int = 1  # to thousandths


def is_number(text: str) -> bool:
    """With a decimal point or comma."""
    return as_weight(text.replace(",", ".")) is not None


def _asked_titles(layout: Layout) -> set[str]:
    return {str(column) for column in layout.columns or () if not is_whole(str(column))}


def looks_like_titles(first: Sequence[str], others: Sequence[Sequence[str]], layout: Layout) -> bool:
    """Titles are no numbers, and head a column of numbers, or are those asked for, or the usual ones for two ends."""
    others = [row for row in others if row != first]
    recurs = any(set(first[:2]) & set(row) for row in others)
    if any(map(_VALUE.fullmatch, first)) or (len(first) == 2 and recurs):
        return False
    if _asked_titles(layout) or titled_ends(first) or (not recurs and are_titles_of_vertices(*first[:2])):
        return True
    return any(all(map(is_number, column)) for column in zip(*others, strict=False))


def _kinds(row: Sequence[str]) -> list[bool]:
    return list(map(is_number, row))


def headings_above_titles(rows: Sequence[Sequence[str]], layout: Layout) -> int:
    """Count the first rows that are no part of the table: lone cells above titles, or all but edges above sure ones."""
    for at, row in enumerate(rows[: _MOST_HEADINGS + 1]):
        above, below = rows[:at], rows[at + 1 :]
        like_an_edge = _kinds(below[0]) if below else [False] * len(row)
        if len(row) > 1 and like_an_edge in map(_kinds, above):
            break
        if len(row) > 1 and (layout.header or looks_like_titles(row, below, layout)):
            sure = titled_ends(row) or set() < _asked_titles(layout) <= set(row)
            if sure and not (at and set(row) & ({cell for other in (*above, *below) for cell in other} - {""})):
                return at
            if at and all(len(other) == 1 for other in above):
                return at
            if titled_ends(row):
                break
    return 0


def _is_regular(cells: Sequence[Sequence[str]]) -> bool:
    """A network's matrix has one value down its diagonal, is symmetric, or holds only 0 and 1."""
    side = range(min(len(cells), len(cells[0])))
    return (
        len({cells[at][at] for at in side}) == 1
        or all(cells[a][b] == cells[b][a] for a in side for b in side)
        or {as_weight(cell) for row in cells for cell in row} <= {0, 1}
    )


def looks_like_a_matrix(rows: Sequence[Sequence[str]]) -> bool:
    """Numbers, less a first row and column: its rows are named as its columns are, or it is square and regular."""
    first, *others = rows
    if len(first) < 3 or len(others) < 2 or not all(len(row) > 1 and is_number(row[1]) for row in others):
        return False
    labels, width = [row[0] for row in others], len(others[0])
    if labels in (first[: len(labels)], first[1 : len(labels) + 1]) and not all(map(is_number, first)):
        return True
    numbers = all(len(row) == width and all(map(_VALUE.fullmatch, row[1:])) for row in others)
    square = width >= SAMPLE - 1 if len(rows) == SAMPLE else abs(len(rows) - width) <= 1
    if not (numbers and width > 3 and square) or titled_ends(first):
        return False
    body = rows if len(first) == width and all(map(is_number, first)) else others
    return _is_regular(body) or _is_regular([row[1:] for row in body])


def looks_like_sif(rows: Sequence[Sequence[str]]) -> bool:
    """A few words, which are no vertex's name, stand between two columns of names or two of whole numbers."""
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


def _check_lengths(where: str, titles: Sequence[str], columns: Columns, maybe_words: bool) -> None:
    """Refuse to take a score for a length. A comment that names no ends and has no tabs may be mere words."""
    title = titles[columns.weight or 0]
    only_words = maybe_words and not titled_ends(titles) and not is_title_of_numbers(title)
    if "fromAltName" in titles or not (is_title_of_lengths(title) or only_words):  # WGCNA's "weight" is a similarity
        raise InputError(
            f"{where}: the column {title[:80]!r} may not hold lengths, of which smaller is closer. Give --unweighted, "
            "or turn scores into lengths. If it does hold them, give --columns "
            + ",".join(str((column or 0) + 1) for column in columns[:3])
        )


def choose_columns(
    name: str, number: int, titles: Sequence[str], maybe_words: bool, width: int, layout: Layout
) -> Columns:
    where, plain = f"{name}: line {number}", plain_titles(titles)
    title = "score" if "stringida" in plain else _SCORE  # the first in what STRING's API returns
    score = plain.index(title) if title in plain else None
    if layout.min_score is not None and score is None:
        raise InputError(f"{where}: --min-score is for STRING's links, and no column has the title combined_score")
    weight: int | None
    if layout.columns:
        source, target, *rest = chosen = [_find(where, column, titles, width) for column in layout.columns]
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
        if len(candidates) > 1 and not layout.unweighted:
            raise InputError(
                f"{where}: cannot tell which of {width} columns is the weight. Give --columns, or --unweighted"
                + f". The columns are {listed_columns(titles)}" * bool(titles)
            )
        weight = candidates[0] if candidates else None
        if titles and weight not in (None, score) and not layout.unweighted:
            _check_lengths(where, titles, Columns(source, target, weight), maybe_words)
    weight = None if layout.unweighted else weight
    label = list(titles) or [f"column {column + 1}" for column in range(width)]
    length = "1" if weight is None else f"1 - the probability in {label[weight]}" if weight == score else label[weight]
    more = "; the other columns are ignored" * (width > 2) if layout.unweighted else f", and weigh {length}"
    logger.info("%s: edges join %s to %s%s", name, label[source], label[target], more)
    # STRING's downloads give thousandths, and its pages and its API give fractions under other titles.
    return Columns(source, target, weight, score, HIGHEST_SCORE if {"node1", "stringida"} & set(plain) else 1)
