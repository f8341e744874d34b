"""What the engine is asked, and what it answers. All arrays but a `Scheme`'s are on the device.

The query lies along the columns of the matrix, and the target down its rows.
"""

from typing import NamedTuple

from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, portable


class Coded(NamedTuple):
    """Sequence s is codes[offsets[s] : offsets[s + 1]]."""

    codes: Bytes
    offsets: Int64s


class Pairs(NamedTuple):
    query: Int64s
    target: Int64s


class Paths(NamedTuple):
    """Coordinates are 0-based and half-open. An operation of `cigar` is as in BAM: length << 4 | kind."""

    score: Int32s
    query_start: Int32s
    query_end: Int32s
    target_start: Int32s
    target_end: Int32s
    cigar_offsets: Int64s
    cigar: UInt32s


class Task(NamedTuple):
    queries: Coded
    targets: Coded
    pairs: Pairs


@portable
def stretch(sequences: Coded, number: int) -> tuple[int, int]:
    """Return a sequence's start and length."""
    return sequences.offsets[number], sequences.offsets[number + 1] - sequences.offsets[number]


@portable
def pair_stretches(task: Task, pair: int) -> tuple[int, int, int, int]:
    """Return the query's start and length, then the target's."""
    return stretch(task.queries, task.pairs.query[pair]) + stretch(task.targets, task.pairs.target[pair])
