"""The sweep along the genome: one pass over a coordinate-sorted file, with no array of the genome's size.

A record changes nothing to the left of its start. So every position before the frontier, the lowest start of any
record that has yet to be added, is final. A pile hands those positions to its consumer, and carries over the rest.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add, raise_to
from pygpu.runtime.kernels import Bytes, Int64s, kernel

END_OF_FILE = (1 << 63) - 1  # the frontier when no record is left
_TILE = 64  # records

Content = TypeVar("Content")
Added = TypeVar("Added", contravariant=True)
Finished = TypeVar("Finished", covariant=True)
Table = TypeVar("Table", bound=tuple[Any, ...])


@dataclass(frozen=True)
class SweepBatch(Generic[Content]):
    """Some records in the file's order. Later batches follow them, except for records that were held back."""

    starts: Int64s  # by record, on the device
    content: Content  # what the pile needs of them
    held_from: int = END_OF_FILE  # no record that was held back, and is still to come, starts before this


class Pile(Protocol[Added, Finished]):
    def add(self, content: Added, first: int) -> int:
        """Add one or more of a batch's records from `first` on, and return the first that is left."""

    def finish(self, frontier: int) -> Iterator[Finished]:
        """Yield positions before the frontier, in order and each once. Some may be put off, but not at END_OF_FILE."""


def add_batch(backend: Backend, batch: SweepBatch[Content], pile: Pile[Content, Finished]) -> Iterator[Finished]:
    """Add one batch to the pile, and yield the stretches that are finished on the way."""
    first = 0
    while first < len(batch.starts):
        yield from pile.finish(min(backend.value(batch.starts, first), batch.held_from))
        first = pile.add(batch.content, first)


def sweep(
    backend: Backend, batches: Iterable[SweepBatch[Content]], pile: Pile[Content, Finished]
) -> Iterator[Finished]:
    """Yield the pile's finished stretches of the axis, left to right."""
    for batch in batches:
        yield from add_batch(backend, batch, pile)
    yield from pile.finish(END_OF_FILE)


@kernel(grain=1 << 12)
def _reach(tile: int, starts: Int64s, ends: Int64s, size: int, bound: int, found: Int64s) -> None:
    record, furthest = tile * _TILE, 0
    while record < min((tile + 1) * _TILE, size) and starts[record] < bound:
        record, furthest = record + 1, max(furthest, ends[record])
    if record > tile * _TILE:
        atomic_add(found, 0, record - tile * _TILE)
        raise_to(found, 1, furthest)


def reach(backend: Backend, starts: Int64s, ends: Int64s, bound: int = END_OF_FILE) -> tuple[int, int]:
    """Of records in order, return how many start before the bound, and the furthest end of those."""
    found = backend.zeros(2, np.int64)
    _reach(backend, -(-len(starts) // _TILE), starts, ends, len(starts), bound, found)
    records, furthest = backend.to_host(found).tolist()
    return records, furthest


def take_rows(backend: Backend, table: Table, rows: Int64s) -> Table:
    return type(table)(*(backend.take(column, rows) for column in table))


def join_tables(backend: Backend, tables: list[Table]) -> Table:
    """The result may be one of the tables itself."""
    filled = [table for table in tables if len(table[0])] or tables[:1]
    return filled[0] if len(filled) == 1 else type(tables[0])(*map(backend.join, zip(*filled, strict=True)))


@kernel(grain=1 << 19)
def _flag_beyond(row: int, ends: Int64s, frontier: int, flags: Bytes) -> None:
    flags[row] = ends[row] > frontier


def carry_over(backend: Backend, table: Table, ends: Int64s, frontier: int) -> Table:
    """Keep the rows of a table of intervals that reach beyond the frontier."""
    flags = backend.empty(len(ends), np.uint8)
    _flag_beyond(backend, len(ends), ends, frontier, flags)
    return take_rows(backend, table, backend.where(flags))
