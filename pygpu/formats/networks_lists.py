"""Read a network from lines of names: an edge list, which may be STRING's, or SIF."""

import csv
import logging
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.networks_columns import HIGHEST_SCORE, Columns, Layout, choose_columns, looks_like_titles
from pygpu.formats.networks_edges import Lines, Network, as_weight, in_order, is_whole

logger = logging.getLogger(__name__)
Row = tuple[int, list[str]]
_COMMENTS = "#", "%"
_SAMPLE = 20  # lines from which the layout is told
_MOST_UNNAMED = 1 << 24  # vertices that a line of counts may add


def _separator(lines: list[str]) -> str:
    """Take the one that most lines hold equally often."""
    lines = [line.strip(" ") for line in lines if not is_whole(line.strip())]
    votes = {mark: Counter(line.count(mark) for line in lines if mark in line) for mark in "\t;,"}
    common = [mark for mark in votes if 2 * votes[mark].total() >= len(lines) > 0]
    return "\t" if "\t" in common else max(common, key=lambda mark: max(votes[mark].values()), default=" ")


def _split(name: str, lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    comments = 0
    for number, line in lines:
        if line.startswith(_COMMENTS):
            comments += 1
            continue
        if '"' not in line:
            fields = line.split() if separator == " " else line.split(separator)
        else:
            try:
                fields = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error as error:
                raise InputError(f"{name}: line {number}: a quoted field is malformed ({error})") from error
        if any(fields):
            yield number, fields
    if comments:
        logger.info("%s: %s later lines start with # or %%, and are taken as comments", name, f"{comments:,}")


def _trimmed(row: Row) -> Row:
    fields = [field.strip() for field in row[1]]
    while fields and not fields[-1]:
        fields.pop()
    return row[0], fields


def _open_table(name: str, lines: Lines, layout: Layout) -> tuple[list[int], Columns, int, Iterator[Row]]:
    """Return the counts of vertices and edges if they head the file, the columns, their number, and the edges' rows."""
    comment, head = "", []
    for number, line in lines:
        if not line.startswith(_COMMENTS):
            head = [(number, line), *islice(lines, _SAMPLE)]
            break
        comment = line.lstrip("#% ")
    separator = _separator([line for _, line in head if not line.startswith(_COMMENTS)])
    rows = _split(name, chain(head, lines), separator)
    if not (sample := [_trimmed(row) for row in islice(rows, _SAMPLE)]):
        raise InputError(f"{name}: expected an edge list, found no edges")
    counts: list[int] = []
    for size in (1, 2) * (layout.header is not False):
        numbers = [field for _, fields in sample[:size] for field in " ".join(fields).split()]
        if (
            len(numbers) == 2
            and all(map(is_whole, numbers))
            and len(sample[0][1]) < len(sample[size:][0][1] if sample[size:] else ())
        ):
            counts, sample = list(map(int, numbers)), sample[size:]
            break
    (number, first), others = sample[0], [fields for _, fields in sample[1:]]
    commented = [title.strip() for title in comment.split(None if separator == " " else separator)]
    if layout.header is None and looks_like_titles(first, others, layout):
        logger.info("%s: line %s is taken as the columns' titles", name, number)
        titles, sample = first, sample[1:]
    elif layout.header and not (len(commented) == len(first) and any(as_weight(field) is not None for field in first)):
        titles, sample = first, sample[1:]
    else:
        titles = commented if len(commented) == len(first) and (separator != " " or layout.columns) else []
    if len(first) < 2:
        raise InputError(
            f"{name}: line {number}: expected two names between tabs, commas, semicolons or spaces; "
            f"found {first[0][:80] if first else ''!r}. Start a comment with #"
        )
    return counts, choose_columns(name, number, titles, len(first), layout), len(first), chain(sample, rows)


def _score(name: str, number: int, text: str, scale: int) -> int:
    score = as_weight(text)
    if score is None or not 0 <= score * scale <= HIGHEST_SCORE or (scale == 1 and score % 1):
        expected = "a whole score from 0 to 1000" if scale == 1 else "a score from 0 to 1"
        raise InputError(f"{name}: line {number}: expected {expected}, found {text[:80]!r}")
    return round(score * scale)


def _counted(name: str, numbers: dict[str, int], edges: int, counts: list[int]) -> list[str]:
    """Return all the vertices that a line of counts declares, from 0 or from 1."""
    first = int("0" not in numbers)
    within = all(is_whole(vertex) and int(vertex) < counts[0] + first for vertex in numbers)
    if edges != counts[1] or not within or counts[0] > len(numbers) + _MOST_UNNAMED:
        raise InputError(
            f"{name} starts with what seem to be counts of {counts[0]:,} vertices and {counts[1]:,} edges, which its "
            f"{edges:,} edges do not fit. If the file is whole, complete or remove that start"
        )
    logger.info("%s starts with counts of %s vertices and %s edges", name, *(f"{number:,}" for number in counts))
    return list(map(str, range(first, first + counts[0])))


def _without_counts(name: str, numbers: dict[str, int], ends: "array[int]", weights: "array[float]") -> Network | None:
    """In a list of two columns, a line of counts looks like an edge. Its second number is then no vertex's."""
    names = list(numbers)
    if len(weights) < 2 or names[1:2] != [str(len(weights) - 1)] or ends[1] != 1 or not all(map(is_whole, names)):
        return None
    used, counts = np.flatnonzero(np.bincount(np.asarray(ends)[2:])), [int(names[0]), int(names[1])]
    if max(int(names[vertex]) for vertex in used) > counts[0]:
        return None
    if counts[1] <= counts[0]:
        logger.warning("%s: the first line is taken as an edge. If it counts the vertices and edges, remove it", name)
        return None
    declared = _counted(name, {names[vertex]: int(vertex) for vertex in used}, counts[1], counts)
    renumbered = np.array([int(vertex) for vertex in names])[np.asarray(ends)[2:]] - int(declared[0])
    return Network(declared, renumbered[::2], renumbered[1::2], np.asarray(weights)[1:])


def read_edge_list(name: str, lines: Lines, layout: Layout) -> Network:
    counts, (source, target, column, scored, scale), width, rows = _open_table(name, lines, layout)
    numbers: dict[str, int] = defaultdict(count().__next__)
    ends, weights, weight, weak = array("i"), array("d"), 1.0, 0
    for number, fields in rows:
        if len(fields) < width or any(map(str.strip, fields[width:])):
            raise InputError(
                f"{name}: line {number}: expected {width} columns, as at the start; found {len(fields)}: "
                f"{' '.join(fields)[:80]!r}"
            )
        start, end = fields[source].strip(), fields[target].strip()
        if not (start and end):
            raise InputError(f"{name}: line {number}: expected two names, found an empty one")
        pair = numbers[start], numbers[end]
        if scored is not None:
            if (score := _score(name, number, fields[scored], scale)) < (layout.min_score or 0):
                weak += 1
                continue
            weight = (HIGHEST_SCORE - score) / HIGHEST_SCORE if column == scored else 1.0
        if column is not None and column != scored:
            if (given := as_weight(fields[column])) is None:
                raise InputError(
                    f"{name}: line {number}: expected a weight such as 3 or -0.25 in column {column + 1}, found "
                    f"{fields[column][:80]!r}. If that column holds none, give --columns or --unweighted"
                )
            weight = given
        ends.extend(pair)
        weights.append(weight)
    if weak:
        logger.info("%s: %s links score under %s, and are left out", name, f"{weak:,}", layout.min_score)
    if counts:
        for vertex in _counted(name, numbers, len(weights), counts):
            numbers.setdefault(vertex, len(numbers))
    elif width == 2 and layout.header is None and (network := _without_counts(name, numbers, ends, weights)):
        return network
    return in_order(numbers, ends, weights)


def read_sif(name: str, lines: Lines) -> Network:
    """A line has a source, a kind of interaction and its targets, or a lone name. Tabs, if any, alone separate."""
    rows = list(lines)
    separator = "\t" if any("\t" in line.strip() for _, line in rows) else None
    numbers: dict[str, int] = defaultdict(count().__next__)
    ends = array("i")
    for number, line in rows:
        first, *rest = fields = [field.strip() for field in line.rstrip().split(separator)]
        if len(fields) == 2 or not all(fields):
            raise InputError(
                f"{name}: line {number}: expected a source, a kind of interaction and targets, or a lone name; "
                f"found {line[:80]!r}"
            )
        source = numbers[first]
        for target in rest[1:]:
            ends.extend((source, numbers[target]))
    return in_order(numbers, ends, [1.0] * (len(ends) // 2))
