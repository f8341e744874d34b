"""Move a window of counts along the genome, so that memory depends on neither its size nor the depth."""

from collections.abc import Iterable, Iterator

import numpy as np

from pygpu.methylation.calls import Caller, Pile
from pygpu.methylation.mates import Group
from pygpu.methylation.sites import Selection
from pygpu.runtime.backends.base import Backend


def sweep(
    backend: Backend,
    groups: Iterable[tuple[Group, int]],
    caller: Caller,
    selection: Selection,
    length: int,
    window: int,
) -> Iterator[tuple[Pile, int]]:
    """Yield piles, each with how many of its places are next in turn. Those and one more have their final counts.

    `length` is the axis's. Places that no read covers are passed over, unless every cytosine is wanted.
    """
    strands = 2 if selection.min_opposite_depth else 1
    pile, covered = Pile(backend.empty(0, np.int64), 0, strands, selection.contexts), 0

    def extend(end: int) -> None:
        nonlocal pile
        if (size := (end - pile.origin) * strands) > len(pile.counts):
            counts = backend.zeros(size, np.int64)
            counts[: len(pile.counts)] = pile.counts
            pile = pile._replace(counts=counts)

    def settle(end: int) -> Iterator[tuple[Pile, int]]:
        nonlocal pile
        while (size := (end if selection.every_cytosine else min(end, covered)) - pile.origin) > 0:
            size = min(size, window)
            extend(pile.origin + size + 1)
            yield pile, size
            pile = pile._replace(counts=pile.counts[size * strands :], origin=pile.origin + size)
        pile = pile._replace(origin=max(pile.origin, end))

    for group, settled in groups:
        starts, first = group.batch.fields.start, 0
        while first < group.batch.size:
            yield from settle(min(int(starts[first]), settled) - 1)
            last = int(backend.xp.searchsorted(starts, starts[first : first + 1] + window)[0])
            covered = max(covered, min(int(group.reads.end[first:last].max()), length))
            extend(covered)
            caller.add(group, first, last, pile)
            first = last
    yield from settle(length)
