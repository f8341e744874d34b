"""A network as arrays of edges, and what its readers share."""

import dataclasses
import io
import logging
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import OUT_OF_MEMORY_EXIT_CODE, InputError, PygpuError

logger = logging.getLogger(__name__)
Blocks = Iterator[tuple[int, str]]
Lines = Iterator[tuple[int, str]]
BLOCK_CHARACTERS = 1 << 17
COMMENTS = "#", "%"
MOST_VERTICES = (1 << 31) - 1


class TooLargeError(PygpuError, MemoryError):
    exit_code = OUT_OF_MEMORY_EXIT_CODE


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Edge i joins names[sources[i]] to names[targets[i]]. An infinite weight closes it. Labels go with names."""

    names: Sequence[Hashable]
    sources: NDArray[np.integer[Any]]
    targets: NDArray[np.integer[Any]]
    weights: NDArray[Any]
    directed: bool = False
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.labels is not None:  # numbers, such as clusters', must equal the labels that a pattern spells
            object.__setattr__(self, "labels", list(map(str, self.labels)))


def in_order(network: Network) -> Network:
    """Number the vertices by their sorted names, so that no result depends on the order of a file's lines."""
    names = list(map(str, network.names))
    order = sorted(range(len(names)), key=names.__getitem__)
    if all(map(is_whole, names)):
        order.sort(key=list(map(int, names)).__getitem__)
    ranks = np.argsort(order).astype(np.int32)
    return dataclasses.replace(
        network,
        names=[names[vertex] for vertex in order],
        sources=ranks[network.sources],
        targets=ranks[network.targets],
        labels=network.labels and [network.labels[vertex] for vertex in order],
    )


def distinct_names(name: str, names: list[str], ids: Sequence[str]) -> list[str]:
    """Add its id to the name of each vertex that shares one."""
    uses = Counter(names)
    if shared := sorted(text for text in uses if uses[text] > 1):
        names = [f"{text}:{own}" if uses[text] > 1 else text for text, own in zip(names, ids, strict=True)]
        if len(set(names)) < len(names):
            raise InputError(f"{name}: vertices share a name, such as {shared[0][:80]!r}. Give each its own")
        message = "%s: %s names, such as %r, belong to several vertices, which are named NAME:ID"
        logger.warning(message, name, f"{len(shared):,}", shared[0][:80])
    return names


def tell_of_spellings(name: str, what: str, texts: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(text.casefold(), text)) != text:
            message = "%s: %s such as %r and %r differ only in case, and are kept apart"
            logger.warning(message, name, what, other[:80], text[:80])
            return


def expected(name: str, number: int, what: str, line: str) -> InputError:
    return InputError(f"{name}: line {number}: expected {what}; found {line[:80]!r}")


def numbered_blocks(name: str, stream: Any) -> Blocks:
    """Yield whole lines, each ended by a line feed, with the number of the first."""
    file, number = io.TextIOWrapper(stream, "utf-8", "surrogateescape"), 1
    while text := file.read(BLOCK_CHARACTERS) + file.readline():
        if "\0" in text:
            raise InputError(f"{name}: expected text, found binary data or UTF-16. Save it as UTF-8 text")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            number += text.count("\n", 0, error.start)
            raise InputError(f"{name}: line {number}: not UTF-8. Save the file as UTF-8 text") from None
        yield number, text.replace("\ufeff", "").removesuffix("\n") + "\n"  # joined files have a mark each
        number += text.count("\n")


def numbered_lines(blocks: Blocks) -> Lines:
    """Yield the lines that are not blank, without their ends."""
    for first, text in blocks:
        yield from (line for line in enumerate(text.split("\n"), first) if line[1].strip())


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
