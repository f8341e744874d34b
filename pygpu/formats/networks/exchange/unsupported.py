"""Refuse GML, Pajek, JSON, DOT and LGL, which are not read, but whose lines could pass for edges."""

import re
from collections.abc import Sequence

from pygpu.errors import InputError

_STARTS = {
    "GML": re.compile(r"((Creator|Version)\s.*\s+)*graph\s*\["),
    "Pajek's format": re.compile(r"\*(vertices|network)\s", re.IGNORECASE),
    "JSON": re.compile(r'(\[\s*)?\{\s*"'),
    "DOT": re.compile(r'(strict\s+)?(di)?graph(\s+("[^"]*"|\w+))?\s*\{'),
}
_LGL_HEAD, _LGL_NEIGHBOUR = re.compile(r"# (\S+)\s*"), re.compile(r"([^\s,;#]+)( +[-+.0-9][-+.0-9eE]*)?\s*")


def _looks_like_lgl(lines: Sequence[str]) -> bool:
    """A line `# NAME` heads that vertex's neighbours, each with perhaps a weight."""
    heads = [head[1] for head in map(_LGL_HEAD.fullmatch, lines) if head]
    rows = [row for row in map(_LGL_NEIGHBOUR.fullmatch, lines) if row]
    if not (rows and lines[0].startswith("# ") and len(heads) + len(rows) == len(lines)):
        return False
    weights = [row[2] for row in rows]
    unlike_edges = not any(weights) or all(weight and "." in weight for weight in weights)
    return unlike_edges or bool(set(heads) & {row[1] for row in rows})


def refuse_unsupported(file: str, suffix: str, lines: Sequence[str]) -> None:
    """`lines` are the file's first lines that are not blank."""
    start = "\n".join(line for line in lines if not line.startswith(("#", "%", "//"))).lstrip()
    found = next((format for format, pattern in _STARTS.items() if pattern.match(start)), None)
    if found := found or ("LGL" if suffix == ".lgl" or _looks_like_lgl(lines) else None):
        raise InputError(
            f"{file}: expected a network in a format that pygpu reads, found {found}. Save it as GraphML or as a list "
            "of edges. If it is a list, give --format edges"
        )
