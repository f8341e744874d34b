"""The engine's input and output, as flat arrays that kernels can take."""

from typing import NamedTuple

from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, portable


class Coded(NamedTuple):
    """Sequences end to end, a byte for each letter. Sequence s is codes[offsets[s] : offsets[s + 1]]."""

    codes: Bytes
    offsets: Int64s


class Pairs(NamedTuple):
    """The numbers of each pair's two sequences."""

    query: Int64s
    target: Int64s


class Paths(NamedTuple):
    """An alignment for each pair. Coordinates are 0-based and half-open.

    Pair p has the operations cigar[cigar_offsets[p] : cigar_offsets[p + 1]], each as in BAM: (length << 4) | kind.
    """

    score: Int32s
    query_start: Int32s
    query_end: Int32s
    target_start: Int32s
    target_end: Int32s
    cigar_offsets: Int64s
    cigar: UInt32s


class PairBatch(NamedTuple):
    queries: Coded
    targets: Coded
    pairs: Pairs


@portable
def span_of(sequences: Coded, number: int) -> tuple[int, int]:
    """Return a sequence's start and length."""
    return sequences.offsets[number], sequences.offsets[number + 1] - sequences.offsets[number]


@portable
def pair_spans(batch: PairBatch, pair: int) -> tuple[int, int, int, int]:
    """Return the query's start and length, then the target's."""
    return span_of(batch.queries, batch.pairs.query[pair]) + span_of(batch.targets, batch.pairs.target[pair])
