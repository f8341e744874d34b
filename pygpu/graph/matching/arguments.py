"""Turn the arguments of `pygpu graph match` into patterns. Each is a file, a folder, or else a pattern's edges."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pygpu.errors import InputError, UsageError
from pygpu.formats.networks.edges import Network
from pygpu.formats.networks.patterns import read_patterns
from pygpu.graph.matching.patterns import check_pattern, is_notation, parse_pattern


def _is_file(argument: str) -> bool:
    return argument == "-" or os.path.exists(argument)  # noqa: PTH110 (Path raises at a long name)


def pattern_files(arguments: Sequence[str]) -> list[Path]:
    """Return the files and folders that the arguments name, and the files in those folders."""
    paths = map(Path, filter(_is_file, arguments))
    return [file for path in paths for file in (path, *path.glob("*"))]


def _from_notation(text: str, directed: bool | None, labels: str | None) -> Network:
    if not is_notation(text):
        raise InputError(
            f"pattern {text!r}: found no such file, nor edges between numbers, such as 1-2,2-3 or '1:A>2:B'. "
            "In a label, write - as %2D and a space as %20"
        )
    pattern = parse_pattern(text)
    if directed and not pattern.directed:
        raise UsageError(f"pattern {text!r} gives no directions for --directed. Write each edge as in '1>2', in quotes")
    if labels is not None and pattern.labels is None:
        raise UsageError(f"--pattern-labels is for files. Label the pattern {text!r} as in 1:A-2:B")
    return pattern if directed is None else replace(pattern, directed=directed)


def load_patterns(
    arguments: Sequence[str], directed: bool | None, labels: str | None, ignore_labels: bool
) -> list[tuple[str, Network]]:
    patterns = []
    for argument in arguments:
        if _is_file(argument):
            patterns += read_patterns(argument, directed=directed, labels=labels)
        else:
            patterns.append((argument, _from_notation(argument, directed, labels)))
    for name, pattern in patterns:
        check_pattern(pattern, f"pattern {name}")
    return [(name, replace(pattern, labels=None) if ignore_labels else pattern) for name, pattern in patterns]
