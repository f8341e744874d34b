"""Choose the band of a read's first alignment to the graph, and where an alignment with free ends may start.

A diagonal is a column of the read less a node's depth. In global mode the band follows one diagonal, and alignment.py
adapts it to each row's best scores, as abPOA does (Gao et al. 2021). In the other modes, the k-mers that the read
shares with the graph vote for diagonals.
"""

from typing import NamedTuple

from pygpu.consensus.poa.graph import DEPTH, ROW_SIZE, PoaGraph
from pygpu.consensus.poa.kmers import KmerIndex, flag_repeated, index_kmers, shared_column
from pygpu.consensus.poa.params import GLOBAL, LETTERS_PER_COLUMN, NARROWEST_AUTO, WIDEST_AUTO, PoaParams
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.row_vectors import ROW_VECTOR
from pygpu.runtime.device.spans import part_from
from pygpu.runtime.device.subwarps import count_one, strided_range, subwarp_max, subwarp_sum, subwarp_sync
from pygpu.runtime.kernels import portable

FEWEST_VOTES, ENOUGH_VOTES, SHARE_OF_BEST = 4, 128, 8
TRUSTED_VOTES = 16  # with fewer on its best diagonal, a read is aligned without a band...
LONGEST_UNGUIDED = 5000  # ...unless it is so long that any similarity would have shown
LEAST_REACH, MOST_REACH, ANYWHERE = 128, 1024, 1 << 29  # diagonals


class BandGuide(NamedTuple):
    """A row's band takes in the columns from its depth + `low` to its depth + `high`, and `margin` on either side.

    An alignment with free ends starts within `reach` of those columns, whatever the band. Unrelated letters score
    well in a graph of many noisy reads, so a long chance alignment would otherwise beat a true, shorter overlap.
    """

    low: int
    high: int
    margin: int
    reach: int


@portable
def _vote(graph: PoaGraph, kmers: KmerIndex, count: int, length: int, size: int) -> tuple[bool, int]:
    """Let each shared k-mer that occurs once in the read vote for its bin of `size` diagonals.

    Return whether most of the shared k-mers are repeated in the read, and the graph's greatest depth.
    """
    repeated, excess, deepest = part_from(kmers.counters, count + length, int32(0)), 0, 0
    flag_repeated(kmers, length, repeated)
    for rank in strided_range(1, count):
        depth, column = graph.rows[rank * ROW_SIZE + DEPTH], shared_column(graph, kmers, rank, length, 0)
        deepest = max(deepest, depth)
        if column:
            excess += 1 if repeated[column] else -1
            if not repeated[column]:
                count_one(kmers.counters, (column - depth + count) // size)
    subwarp_sync()
    return subwarp_sum(excess) > 0, subwarp_max(deepest)


@portable
def _guide_from_kmers(graph: PoaGraph, count: int, length: int, margin: int, last_diagonal: int) -> BandGuide:
    """Span all the bins that have enough votes. With few votes or a repetitive read, widen the band or drop it."""
    kmers, size = index_kmers(graph, count, length), min(NARROWEST_AUTO + length // LETTERS_PER_COLUMN, WIDEST_AUTO)
    votes, bins, best = kmers.counters, (count + length) // size + 1, 0
    for place in strided_range(0, bins):
        votes[place] = 0
    subwarp_sync()
    repetitive, deepest = _vote(graph, kmers, count, length, size)
    for place in strided_range(0, bins):
        best = max(best, votes[place])
    best = subwarp_max(best)
    needed, low, high = min(best, max(FEWEST_VOTES, min(best // SHARE_OF_BEST, ENOUGH_VOTES))), bins, 0
    for place in strided_range(0, bins):
        if votes[place] >= needed:
            low, high = min(low, place), place
    low, high = -subwarp_max(-low) * size - count, (subwarp_max(high) + 1) * size - count
    subwarp_sync()
    if not repetitive and best >= TRUSTED_VOTES:
        overlap = min(length, deepest + high) - max(low, 0)
        return BandGuide(low, high, margin, min(LEAST_REACH + max(overlap, 0) // 4, MOST_REACH))
    if length <= LONGEST_UNGUIDED:
        return BandGuide(0, 0, length, ANYWHERE)
    if best < TRUSTED_VOTES:
        low = low if best else 0
        high = low + size
    if repetitive:  # its rare k-mers may be mere errors, so also let it start or end with the graph
        low, high = min(low, 0, last_diagonal), max(high, 0, last_diagonal)
    return BandGuide(low, high, margin, ANYWHERE)


@portable
def find_guide(graph: PoaGraph, count: int, last: int, length: int, params: PoaParams) -> BandGuide:
    """Return the guide for a read of `length` letters, in a graph of `count` nodes.

    A global alignment takes the diagonal on which the read ends at the rank `last`. Other modes go by k-mers.
    """
    if length < ROW_VECTOR:
        return BandGuide(0, 0, length, ANYWHERE)
    margin = min(params.narrowest + length // LETTERS_PER_COLUMN, params.widest)
    diagonal = length - graph.rows[last * ROW_SIZE + DEPTH]
    if params.mode == GLOBAL:
        return BandGuide(diagonal, diagonal, margin, ANYWHERE)
    return _guide_from_kmers(graph, count, length, margin, diagonal)


@portable
def whole_vectors(low: int, high: int, margin: int, length: int) -> tuple[int, int]:
    """Return the first column, which is even, and the width in columns of whole row vectors around `low` to `high`."""
    low = int32(max(int32(min(int32(low), int32(length)) - margin), int32(0)))
    high = int32(min(int32(max(int32(high), int32(0)) + margin), int32(length)))
    low = int32(low & -2)
    width = int32((high - low + ROW_VECTOR) & -ROW_VECTOR)
    return max(int32(low - ((int32(low + width - 1 - high) >> 1) & -2)), int32(0)), width
