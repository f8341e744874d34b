"""One branch-and-bound step of k-plex enumeration: prune the candidates, then choose the pivot.

A vertex misses the vertices that it is not adjacent to, and itself. In a k-plex none misses more than k. A vertex that
misses k of the chosen is saturated: whatever joins them must be adjacent to it.
"""

from typing import NamedTuple

from pygpu.graph.dense.bitsets import bit_in, count_bits, count_common, strided_bits, without_lowest
from pygpu.graph.dense.neighbourhoods import BitMatrix, inner_row, keep_adjacent
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_or, subwarp_sync
from pygpu.runtime.kernels import Int64s, inlined, portable

PRUNED, REDUCED, IS_PLEX = -1, -2, -3
_VERTEX, _CHOSEN_SHIFT, _ALL_SHIFT = (1 << 22) - 1, 22, 40


class PlexNode(NamedTuple):
    """A node of the search tree. Its sets are bitsets of inner members."""

    k: int
    min_size: int
    chosen: Int64s  # a k-plex, which every result below this node contains
    candidates: Int64s  # each could join it
    taken: int  # the number of chosen vertices
    total: int  # the size of `both`
    both: Int64s  # the chosen and the candidates
    critical: Int64s  # those that miss k - 1 of the chosen, so that one more would saturate them
    free: Int64s  # the candidates that are in none of the groups of `_size_bound`


@inlined
def node_of(matrix: BitMatrix, k: int, min_size: int, sets: Int64s, scratch: Int64s) -> PlexNode:
    """Make a task's node. `sets` holds the chosen and the candidates, and `scratch` takes the other three sets."""
    words = matrix.words
    candidates, free = after(sets, words), after(scratch, 2 * words)
    for word in strided_range(0, words):
        scratch[word], free[word] = sets[word] | candidates[word], candidates[word]
    subwarp_sync()
    taken, total = count_bits(sets, words), count_bits(scratch, words)
    return PlexNode(k, min_size, sets, candidates, taken, total, scratch, after(scratch, words), free)


@portable
def _misses(matrix: BitMatrix, node: PlexNode, vertex: int) -> tuple[int, int]:
    """Return how many a vertex misses of the chosen and candidates together, and of the chosen alone."""
    row = inner_row(matrix, vertex)
    return (
        node.total - count_common(row, node.both, matrix.words),
        node.taken - count_common(row, node.chosen, matrix.words),
    )


@portable
def _pivot_key(of_all: int, of_chosen: int, vertex: int) -> int:
    """The pivot has the greatest key: the most misses in all, then among the chosen, then the highest number."""
    return (of_all << _ALL_SHIFT) | (of_chosen << _CHOSEN_SHIFT) | vertex


@inlined
def _size_bound(matrix: BitMatrix, node: PlexNode) -> tuple[int, int]:
    """Return an upper bound on the size of a plex below this node, and this thread's greatest key of the chosen.

    The bound partitions the candidates. Those that a chosen vertex misses form a group, of which only so many can join
    as that vertex may still miss. A candidate is in one group at most: after that it is no longer free.
    """
    words, bound, free, worst = matrix.words, node.total, node.total - node.taken, 0
    for word in range(words):
        bits, near, over = strided_bits(node.chosen[word]), 0, 0
        while bits:
            vertex, bit = 64 * word + trailing_zeros(bits), bits ^ without_lowest(bits)
            of_all, of_chosen = _misses(matrix, node, vertex)
            near, over = near | (bit if of_chosen == node.k - 1 else 0), over | (bit if of_all > node.k else 0)
            worst, bits = max(worst, _pivot_key(of_all, of_chosen, vertex)), bits ^ bit
        node.critical[word], over = subwarp_or(near), subwarp_or(over)
        while over and bound >= node.min_size:
            row, over = inner_row(matrix, 64 * word + trailing_zeros(over)), without_lowest(over)
            adjacent = count_common(row, node.free, words)
            excess = free - adjacent + node.taken - count_common(row, node.chosen, words) - node.k
            if excess > 0:
                bound, free = bound - excess, adjacent
                subwarp_sync()
                for index in strided_range(0, words):
                    node.free[index] &= row[index]
                subwarp_sync()
    return bound, worst


@inlined
def prune_and_pivot(matrix: BitMatrix, node: PlexNode) -> int:
    """Drop the candidates that are in no plex of the minimum size, and return what to do next.

    - PRUNED: there is no such plex below this node.
    - REDUCED: candidates were dropped, so the node must be examined again.
    - IS_PLEX: the chosen and the candidates together are a k-plex.
    - Otherwise the pivot: the vertex that misses the most of them.
    """
    if node.total < node.min_size:
        return PRUNED
    words, (bound, worst), outcome = matrix.words, _size_bound(matrix, node), 0
    if bound < node.min_size:
        return PRUNED
    free = count_bits(node.free, words)
    for word in range(words):
        candidates, near, weak = node.candidates[word], 0, 0
        bits = strided_bits(candidates)
        while bits:
            vertex, bit = 64 * word + trailing_zeros(bits), bits ^ without_lowest(bits)
            of_all, of_chosen = _misses(matrix, node, vertex)
            of_free = free - count_common(inner_row(matrix, vertex), node.free, words) + ((node.free[word] & bit) == 0)
            largest = min(node.total - of_all, bound - of_free - of_chosen) + node.k  # if this vertex joins
            near, weak = near | (bit if of_chosen == node.k - 1 else 0), weak | (bit if largest < node.min_size else 0)
            worst, bits = max(worst, _pivot_key(of_all, of_chosen, vertex)), bits ^ bit
        near, weak = subwarp_or(near | node.critical[word]), subwarp_or(weak)
        subwarp_sync()
        node.critical[word], node.candidates[word] = near, candidates & ~weak
        outcome = REDUCED if weak else outcome
    worst = subwarp_max(worst)
    return outcome or (IS_PLEX if (worst >> _ALL_SHIFT) <= node.k else worst & _VERTEX)


@inlined
def branch(matrix: BitMatrix, node: PlexNode, vertex: int, child: Int64s) -> None:
    """Branch on a candidate: the child chooses it, and this node goes on without it.

    That is the pivot `vertex`, or if the pivot is already chosen, the candidate with the greatest key among those that
    it misses. The child keeps only the candidates that could still join.
    """
    words = matrix.words
    if (node.chosen[vertex >> 6] >> (vertex & 63)) & 1:
        adjacent, worst = inner_row(matrix, vertex), 0
        for word in range(words):
            bits = strided_bits(node.candidates[word] & ~adjacent[word])
            while bits:
                other, bits = 64 * word + trailing_zeros(bits), without_lowest(bits)
                of_all, of_chosen = _misses(matrix, node, other)
                worst = max(worst, _pivot_key(of_all, of_chosen, other))
        vertex = subwarp_max(worst) & _VERTEX
    subwarp_sync()
    adjacent = inner_row(matrix, vertex)
    for word in strided_range(0, words):
        node.candidates[word] &= ~bit_in(vertex, word)
        child[word] = node.chosen[word] | bit_in(vertex, word)
        child[words + word] = node.candidates[word] & ~(node.critical[word] & ~adjacent[word])
    for word in range(words):
        saturated = (node.chosen[word] | bit_in(vertex, word)) & node.critical[word] & ~adjacent[word]
        keep_adjacent(matrix, saturated, word, after(child, words), words)
