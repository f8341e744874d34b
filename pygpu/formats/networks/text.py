"""Read a network's file as numbered lines of text, and parse its numbers."""

import io
import math
from collections.abc import Iterator
from typing import Any

from pygpu.errors import InputError

TextBlocks = Iterator[tuple[int, str]]  # the number of the first line, from 1, and the text of many
NumberedLines = Iterator[tuple[int, str]]
BLOCK_CHARACTERS = 1 << 17
LONGEST_LINE = 50_000_000  # characters: SIF and adjacency lists give all of a hub's edges on one
COMMENTS = "#", "%"
SPREADSHEET_ERRORS = "#N/A", "#NAME?", "#REF!", "#VALUE!"


def line_error(file: str, number: int, what: str, line: str) -> InputError:
    return InputError(f"{file}: line {number}: expected {what}; found {line[:80]!r}")


def numbered_blocks(file: str, stream: Any) -> TextBlocks:
    """Yield blocks of whole lines. Every line ends in a newline."""
    decoded, number = io.TextIOWrapper(stream, "utf-8"), 1
    try:
        while text := decoded.read(BLOCK_CHARACTERS) + decoded.readline(LONGEST_LINE + 1):
            if "\0" in text:
                raise line_error(
                    file, number + text.count("\n", 0, text.index("\0")), "text, plain or compressed", "\0"
                )
            text = text.replace("\ufeff", "").removesuffix("\n") + "\n"  # joined files have a BOM each
            first, number = number, number + text.count("\n")
            if len(text) - text.rfind("\n", 0, -1) - 2 > LONGEST_LINE:
                raise InputError(f"{file}: line {number - 1}: a line may have {LONGEST_LINE:,} characters at most")
            yield first, text
    except UnicodeDecodeError as error:
        found = error.object[max(error.start - 20, 0) : error.start + 20]
        raise InputError(
            f"{file}: expected text in UTF-8, plain or compressed, found {found!r}. Save or unpack the file as that"
        ) from None


def numbered_lines(blocks: TextBlocks) -> NumberedLines:
    """Yield the lines that are not blank, without their newlines."""
    for first, text in blocks:
        yield from (line for line in enumerate(text.split("\n"), first) if line[1].strip())


def is_comment(line: str) -> bool:
    return line.startswith(COMMENTS) and not line.startswith(SPREADSHEET_ERRORS)


def is_whole(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def as_weight(text: str) -> float | None:
    """Parse a finite number, or `inf` or `infinity` spelled out. Return None for anything else."""
    try:
        weight = float(text)
    except ValueError:
        return None
    allowed = math.isfinite(weight) or text.strip(" +").lower() in ("inf", "infinity")
    return weight if allowed and "_" not in text else None
