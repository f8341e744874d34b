"""Read the small networks that are to be looked for in a large one."""

import re
from os import PathLike
from pathlib import Path

from pygpu.errors import InputError, reading
from pygpu.formats.networks.edges import Network
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.reading import Format, labels_source, read_graphs
from pygpu.formats.streams.inputs import STANDARD_INPUT, uncompressed_name


def _files(folder: Path) -> list[Path]:
    """List the files that are not hidden, in natural order: 2 before 10."""
    with reading(folder):
        files = [file for file in sorted(folder.iterdir()) if not file.name.startswith(".")]
    if not files:
        raise InputError(f"{folder}: expected a file for each pattern, found an empty folder")
    return sorted(files, key=lambda file: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), file.name))


def read_patterns(
    path: str | PathLike[str],
    *,
    format: Format = "auto",
    directed: bool | None = None,
    labels: str | PathLike[str] | None = None,
) -> list[tuple[str, Network]]:
    """Read the patterns of a file, or of every file in a folder, each with its name. Weights are ignored.

    A pattern is named as its file is, less the suffix. One of several in a t/v/e file is `FILE:TITLE`, after its line
    `t # TITLE`, or else `FILE:1`, `FILE:2` and so on.
    """
    path, options = Path(path), ReadOptions(unweighted=True, labels=labels_source(labels), keep_missing=True)
    patterns: dict[str, Network] = {}
    for file in _files(path) if path != STANDARD_INPUT and path.is_dir() else [path]:
        graphs = read_graphs(file, format, directed, options)
        stem = "pattern" if file == STANDARD_INPUT else uncompressed_name(file).stem
        titled = len({title for title, _ in graphs} - {None}) == len(graphs)
        for place, (title, network) in enumerate(graphs, 1):
            name = stem if len(graphs) == 1 else f"{stem}:{title if titled else place}"
            if patterns.setdefault(name, network) is not network:
                raise InputError(f"{path}: two patterns would have the name {name!r}. Rename {file.name}")
    return list(patterns.items())
