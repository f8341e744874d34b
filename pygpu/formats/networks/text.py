"""The lines and numbers of a network's file, and the error for a wrong one."""

import io
import math
from collections.abc import Iterator
from typing import Any

from pygpu.errors import InputError

Blocks = Iterator[tuple[int, str]]
Lines = Iterator[tuple[int, str]]
BLOCK_CHARACTERS = 1 << 17
LONGEST_LINE = 50_000_000  # characters: SIF and adjacency lists give all of a hub's edges on one
COMMENTS = "#", "%"
FAILED_CELLS = "#N/A", "#NAME?", "#REF!", "#VALUE!"  # of a spreadsheet


def expected(name: str, number: int, what: str, line: str) -> InputError:
    return InputError(f"{name}: line {number}: expected {what}; found {line[:80]!r}")


def numbered_blocks(name: str, stream: Any) -> Blocks:
    """Yield whole lines, each ended by a line feed, with the number of the first."""
    file, number = io.TextIOWrapper(stream, "utf-8"), 1
    try:
        while text := file.read(BLOCK_CHARACTERS) + file.readline(LONGEST_LINE + 1):
            if "\0" in text:
                raise expected(name, number + text.count("\n", 0, text.index("\0")), "text, plain or gzip", "\0")
            text = text.replace("\ufeff", "").removesuffix("\n") + "\n"  # joined files have a mark each
            first, number = number, number + text.count("\n")
            if len(text) - text.rfind("\n", 0, -1) - 2 > LONGEST_LINE:
                raise InputError(f"{name}: line {number - 1}: a line may have {LONGEST_LINE:,} characters at most")
            yield first, text
    except UnicodeDecodeError as error:
        found = error.object[max(error.start - 20, 0) : error.start + 20]
        raise InputError(
            f"{name}: expected text in UTF-8, plain or gzip, found {found!r}. Save or unpack the file as that"
        ) from None


def numbered_lines(blocks: Blocks) -> Lines:
    """Yield the lines that are not blank, without their ends."""
    for first, text in blocks:
        yield from (line for line in enumerate(text.split("\n"), first) if line[1].strip())


def is_comment(line: str) -> bool:
    return line.startswith(COMMENTS) and not line.startswith(FAILED_CELLS)


def is_whole(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def as_weight(text: str) -> float | None:
    """Return None for anything but a number, or a positive infinity that is spelled out."""
    try:
        weight = float(text)
    except ValueError:
        return None
    return (
        weight
        if "_" not in text and (math.isfinite(weight) or text.strip(" +").lower() in ("inf", "infinity"))
        else None
    )
