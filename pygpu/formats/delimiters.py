"""Guess the delimiter of a table that a person, a spreadsheet, R or pandas wrote, and split its lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_MARKS = "\t;,"
_QUOTED_CELL = re.compile(r'(?:^|(?<=[\t;, ]))"[^"]*"')


class Landmark(NamedTuple):
    """How to recognise one cell that every row has."""

    inside: re.Pattern[str]  # found within that cell
    leading_word: re.Pattern[str]  # a word that may start that cell, and be followed by a space that is no delimiter


def _most_regular(lines: Sequence[str]) -> str:
    lines = [_QUOTED_CELL.sub("x", line.strip()) for line in lines]
    votes = {mark: Counter(line.count(mark) for line in lines if mark in line) for mark in _MARKS}
    common = [mark for mark in votes if 2 * votes[mark].total() >= len(lines) > 0]
    return "\t" if "\t" in common else max(common, key=lambda mark: max(votes[mark].values()), default=" ")


def _next_to(landmark: Landmark, line: str) -> str:
    line = re.sub(r'"[^"]*"', lambda quoted: quoted[0] if landmark.inside.search(quoted[0]) else "", line)
    before, after = landmark.inside.split(line, maxsplit=1)
    word, space, _ = re.split("[,;]", before)[-1].lstrip(" ").partition(" ")
    if space and "\t" not in line and not landmark.leading_word.fullmatch(word):
        return " "
    return next((mark for mark in before[::-1] + after if mark in _MARKS), " ")


def guess_delimiter(rows: Sequence[str], landmark: Landmark | None = None) -> str:
    """Return a tab, a semicolon, a comma or, failing those, a space. Marks between quotes do not count.

    Without a landmark, the rows vote among the marks that at least half of them have. A tab wins outright. Otherwise
    the winner is the mark that the most rows have equally often, and a semicolon wins a tie.

    With a landmark, which the first row must have, that row alone decides: the delimiter is the mark before the
    landmark's cell, or else the one after it. The other cells may then hold any marks.
    """
    return _most_regular(rows) if landmark is None else _next_to(landmark, rows[0])


def split_cells(line: str, delimiter: str, strict: bool = False) -> list[str]:
    """Split one line of CSV on its own, so that a stray quote cannot swallow the lines after it.

    With `strict`, such a quote raises `csv.Error`.
    """
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=strict), [])
