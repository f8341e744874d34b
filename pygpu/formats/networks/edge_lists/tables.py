"""Split an edge list into columns of text, and find its delimiter, its titles and its counts."""

import csv
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, counted
from pygpu.formats.delimiters import guess_delimiter, split_cells
from pygpu.formats.networks.edge_lists.columns import (
    SAMPLE_LINES,
    headings_above_titles,
    looks_like_a_matrix,
    looks_like_sif,
    looks_like_titles,
)
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.text import (
    COMMENTS,
    NumberedLines,
    TextBlocks,
    as_weight,
    is_comment,
    is_whole,
    numbered_lines,
)
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
NumberedRow = tuple[int, list[str]]
_BLANKS = " ", "\t"  # with other delimiters, a long line may mean a name that lacks its quotes
_MOST_DIGITS = 9  # of a number that surely fits 32 bits
_SPACES_OR_COMMA = re.compile(r'[^\t;," ]+ +[^\t;," ]+ +-?[0-9]+,[0-9]+ *')


class TableLayout(NamedTuple):
    delimiter: str
    width: int
    titles: list[str]
    counts: list[int]  # of vertices and edges, if they head the file
    first: int  # the number of the line with titles, or else with the first edge
    start: int  # the number of the first line after any titles
    widest: int  # the most fields that a line may have
    sample: list[list[str]]  # the first edges


def _delimiter(lines: list[str]) -> str:
    """A number alone on its line, such as a count of vertices, has no vote."""
    return guess_delimiter([line for line in lines if not is_whole(line.strip())])


def split_line(file: str, number: int, line: str, delimiter: str) -> list[str]:
    """Return the fields, stripped, and less any empty ones at the end."""
    line = line.replace("\t", " ").strip(" ") if delimiter == " " else line.rstrip(" ")
    try:
        fields = split_cells(line, delimiter, strict=True)
    except csv.Error as error:
        raise InputError(
            f"{file}: line {number}: a field is malformed ({error}). Check its quotes, and keep it to one line"
        ) from error
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def _rows(file: str, lines: NumberedLines, delimiter: str) -> Iterator[NumberedRow]:
    for number, line in lines:
        if not is_comment(line) and (fields := split_line(file, number, line, delimiter)):
            yield number, fields


def split_lines(file: str, lines: NumberedLines) -> Iterator[NumberedRow]:
    """Yield the fields of a table whose delimiter its first lines show."""
    lines = (line for line in lines if not is_comment(line[1]))
    head = list(islice(lines, SAMPLE_LINES))
    return _rows(file, chain(head, lines), _delimiter([line for _, line in head]))


def _counts(sample: list[NumberedRow]) -> tuple[list[int], list[NumberedRow]]:
    """Split off the counts of vertices and edges: two whole numbers on one or two lines narrower than the next."""
    for size in range(1, min(3, len(sample))):
        numbers = " ".join(field for _, fields in sample[:size] for field in fields).split()
        if len(numbers) == 2 and all(map(is_whole, numbers)) and len(sample[0][1]) < len(sample[size][1]):
            return list(map(int, numbers)), sample[size:]
    return [], sample


def _titles_of_numbered_rows(rows: list[list[str]], quoted: bool) -> list[str] | None:
    """Return the titles, if the rows are numbered: pandas gives that column an empty title, and R none at all."""
    first, *others = rows
    titles = ["", *first] if first[0] else first
    numbered = all(len(row) == len(titles) > 2 and is_whole(row[0]) for row in others)
    if not (others and numbered):
        return None
    named = all(as_weight(end) is None for row in others for end in row[1:3])
    return titles if quoted or named or first == ["", *map(str, range(len(first) - 1))] else None


def infer_layout(file: str, blocks: TextBlocks, options: ReadOptions) -> TableLayout:
    """Infer the layout from the first lines. Refuse what looks like a matrix or SIF, or could be read in two ways."""
    comment, head, lines = "", [], numbered_lines(blocks)
    for number, line in lines:
        if not is_comment(line):
            head = [(number, line), *islice(lines, SAMPLE_LINES)]
            break
        comment = line.lstrip("#% ")
    delimiter = _delimiter([line for _, line in head if not is_comment(line)])
    if head and all(_SPACES_OR_COMMA.fullmatch(line) for _, line in head if not is_comment(line)):
        raise InputError(
            f"{file}: line {head[0][0]}: in {head[0][1][:80]!r}, the comma may separate two names or be a decimal "
            "mark. Separate the columns with tabs"
        )
    if not (sample := list(islice(_rows(file, chain(head, lines), delimiter), SAMPLE_LINES))):
        raise InputError(f"{file}: expected an edge list, found no edges")
    counts, sample = ([], sample) if options.header is False else _counts(sample)
    if options.header is not False and (headings := headings_above_titles([fields for _, fields in sample], options)):
        message = "%s: leaving out %s above the titles, such as %r"
        warn(message, file, counted(headings, "line"), " ".join(sample[0][1])[:80])
        sample = sample[headings:]
    number, first = sample[0]
    if len(first) < 2:
        raise InputError(
            f"{file}: line {number}: expected two names between tabs, commas, semicolons or spaces; "
            f"found {first[0][:80]!r}. Start a comment with #"
        )
    rows = [fields for _, fields in sample]
    if not options.columns and looks_like_a_matrix(rows):
        raise InputError(
            f"{file}: expected an edge on each line, found what seems to be a matrix. Save it as .npy or Matrix "
            "Market, or list its edges. If it is a list, give --columns"
        )
    quoted = all(line.startswith('"') for at, line in head if at >= number)
    if options.header is not False and (titles := _titles_of_numbered_rows(rows, quoted)):
        first, comment, options = titles, "", options._replace(header=True)
    commented = [title.strip() for title in comment.split(None if delimiter == " " else delimiter)]
    commented *= len(commented) == len(first)
    if options.header is None:
        titled = looks_like_titles(first, rows[1:], options)
    else:
        titled = options.header and not (commented and any(as_weight(field) is not None for field in first))
    if not (options.columns or titled) and looks_like_sif(rows):
        raise InputError(
            f"{file}: line {number}: column 2 seems to hold kinds of interaction, such as {first[1][:80]!r}. "
            "Give --format sif, or --columns"
        )
    if titled:
        logger.info("%s: line %s is taken as the columns' titles", file, number)
    widest = len(first)
    if delimiter in _BLANKS and list(map(str, options.columns or ())) == ["1", "2"]:
        widest = sys.maxsize
    elif options.unweighted and delimiter != " ":  # the first line's further columns may be empty
        widest = max(widest, dict(head).get(number, "").count(delimiter) + 1)
    return TableLayout(
        delimiter, len(first), first if titled else commented, counts, number, number + titled, widest, rows[titled:]
    )


def _plain_numbers(text: str, table: TableLayout) -> NDArray[np.int32] | None:
    """Fast path: parse a block at once, if all its fields are short whole numbers with no leading zeros."""
    if not text[0].isdigit():
        return None
    letters = np.frombuffer(text.encode(), np.uint8)
    ends = np.flatnonzero(letters - np.uint8(ord("0")) > 9)
    marks = (table.delimiter * (table.width - 1) + "\n").encode()
    if letters[ends].tobytes() != marks * (len(ends) // table.width):
        return None
    digits = np.diff(ends, prepend=-1) - 1
    padded = (letters[ends - digits] == ord("0")) & (digits > 1)
    if not 0 < digits.min() <= digits.max() <= _MOST_DIGITS or padded.any():
        return None
    return np.fromstring(text.replace(table.delimiter, " "), np.int32, sep=" ").reshape(-1, table.width)


def _plain_fields(text: str, table: TableLayout) -> list[str] | None:
    """Fast path: split a block at once, if it has no quotes, comments or empty fields.

    Each line's newline becomes one more field.
    """
    mark = table.delimiter
    if '"' in text or (mark == " " and "\t" in text) or any(sign in text for sign in COMMENTS):
        return None
    fields = text.replace("\n", f"{mark}\n{mark}").split(mark)[:-1]
    lines, step = text.count("\n"), table.width + 1
    regular = len(fields) == lines * step and fields[table.width :: step].count("\n") == lines
    return fields if regular and all(fields) and (mark == " " or " \n" not in text) else None


def _may_be_an_edge(line: str, table: TableLayout) -> bool:
    return is_comment(line) and line[1:2].isalnum() and line.count(table.delimiter) == table.width - 1


def column_batches(
    file: str, blocks: TextBlocks, table: TableLayout, wanted: Sequence[int], as_numbers: bool
) -> Iterator[tuple[Sequence[int], Any]]:
    """Yield each block's line numbers and its wanted columns. Fields may have spaces around them.

    The columns are lists of text or, where that is possible and `as_numbers` allows it, the rows of an array.
    """
    comments, marked, step = 0, None, table.width + 1
    # Spaces do not show which field is empty.
    fewest = table.width if table.delimiter == " " and table.widest == table.width else max(wanted) + 1
    for first, text in blocks:
        if first >= table.start and as_numbers and (numbers := _plain_numbers(text, table)) is not None:
            yield range(first, first + len(numbers)), numbers.T[list(wanted)]
            continue
        if first >= table.start and (fields := _plain_fields(text, table)):
            yield range(first, first + len(fields) // step), [fields[column::step] for column in wanted]
            continue
        lines = [line for line in numbered_lines(iter([(first, text)])) if line[0] >= table.start]
        comments += sum(is_comment(line) for _, line in lines)
        marked = marked or next((line for line in lines if _may_be_an_edge(line[1], table)), None)
        rows = list(_rows(file, iter(lines), table.delimiter))
        for number, fields in rows:
            if not fewest <= len(fields) <= table.widest:
                found = f"{len(fields)}: {' '.join(fields)[:80]!r}"
                uneven = len(wanted) == 2 <= len(fields) and table.delimiter in _BLANKS
                advice = ". If only the first two matter, give --columns 1,2" * uneven
                raise InputError(
                    f"{file}: line {number}: expected {table.width} columns, as at the start; found {found}{advice}"
                )
        yield [number for number, _ in rows], [[fields[column] for _, fields in rows] for column in wanted]
    if comments:
        logger.info("%s: leaving out %s among the edges", file, counted(comments, "comment"))
    if marked:
        message = "%s: line %s, %r, is taken as a comment. If it is an edge, put its first name in quotes"
        warn(message, file, marked[0], marked[1][:80])
