"""A network as arrays of edges, and what its readers share."""

import dataclasses
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError

Lines = Iterator[tuple[int, str]]
MOST_VERTICES = (1 << 31) - 1


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Edge i joins names[sources[i]] to names[targets[i]]. An infinite weight closes it."""

    names: Sequence[Hashable]
    sources: NDArray[np.integer[Any]]
    targets: NDArray[np.integer[Any]]
    weights: NDArray[Any]
    directed: bool = False


def numbered_lines(name: str, text: Iterable[str]) -> Lines:
    """Yield the lines that are not blank, without their ends. Bytes that are not UTF-8 come as surrogates."""
    for number, line in enumerate(text, 1):
        if "\0" in line:
            raise InputError(f"{name}: expected text, found binary data or UTF-16. Save it as UTF-8 text")
        if not line.isascii():
            try:
                line.encode()
            except UnicodeEncodeError:
                raise InputError(f"{name}: line {number}: not UTF-8. Save the file as UTF-8 text") from None
        if not line.isspace():
            yield number, line.rstrip("\n")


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


def in_order(numbers: dict[str, int], ends: Sequence[int], weights: Sequence[float]) -> Network:
    """Number the vertices by their sorted names, so that no result depends on the order of a file's lines.

    `numbers` counts them as they came, and `ends` holds each edge's source and target.
    """
    names = sorted(numbers)
    if all(map(is_whole, names)):
        names.sort(key=int)
    ranks = np.argsort(np.array([numbers[name] for name in names], np.int64)).astype(np.int32)
    sources, targets = (ranks[np.asarray(ends, np.int32)[end::2]] for end in (0, 1))
    return Network(names, sources, targets, np.asarray(weights, np.float64))
