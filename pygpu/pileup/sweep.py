"""The sweep along the genome: one pass over a coordinate-sorted file, with no array of the genome's size.

A record changes nothing to the left of its start. So every position before the frontier, the lowest start of any
record that has yet to be added, is final. A pile hands those positions to its consumer, and carries over the rest.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

END_OF_FILE = (1 << 63) - 1  # the frontier when no record is left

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


def sweep(batches: Iterable[SweepBatch[Content]], pile: Pile[Content, Finished]) -> Iterator[Finished]:
    """Yield the pile's finished stretches of the axis, left to right. Each is valid until the next is asked for."""
    for batch in batches:
        first = 0
        while first < len(batch.starts):
            yield from pile.finish(min(int(batch.starts[first]), batch.held_from))
            first = pile.add(batch.content, first)
    yield from pile.finish(END_OF_FILE)


def take_rows(table: Table, rows: Int64s) -> Table:
    return type(table)(*(column[rows] for column in table))


def join_tables(backend: Backend, tables: list[Table]) -> Table:
    return type(tables[0])(*map(backend.xp.concatenate, zip(*tables, strict=True)))


def carry_over(backend: Backend, table: Table, ends: Int64s, frontier: int) -> Table:
    """Keep the rows of a table of intervals that reach beyond the frontier."""
    return take_rows(table, backend.where(ends > frontier)) if len(ends) else table
