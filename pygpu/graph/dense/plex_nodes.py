"""Bound, narrow and branch one node of the search for k-plexes. A vertex misses those it has no edge to, and itself."""

from typing import NamedTuple

from pygpu.graph.dense.bitsets import bit_in, common, own_bits, size_of, without_lowest
from pygpu.graph.dense.neighbourhoods import Matrix, inner_row, keep_joined
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_or, subwarp_sync
from pygpu.runtime.kernels import Int64s, inlined, portable

HOPELESS, NARROWED, PLEX = -1, -2, -3
_VERTEX, _CHOSEN_SHIFT, _ALL_SHIFT = (1 << 22) - 1, 22, 40


class Node(NamedTuple):
    k: int
    least: int
    chosen: Int64s
    candidates: Int64s
    taken: int  # the number of the chosen
    total: int  # and of both
    both: Int64s
    nearly_full: Int64s  # those that miss k - 1 of the chosen
    free: Int64s  # the candidates that the bound has not yet limited


@inlined
def node_of(matrix: Matrix, k: int, least: int, sets: Int64s, scratch: Int64s) -> Node:
    words = matrix.words
    candidates, free = after(sets, words), after(scratch, 2 * words)
    for word in strided_range(0, words):
        scratch[word], free[word] = sets[word] | candidates[word], candidates[word]
    subwarp_sync()
    taken, total = size_of(sets, words), size_of(scratch, words)
    return Node(k, least, sets, candidates, taken, total, scratch, after(scratch, words), free)


@portable
def _misses(matrix: Matrix, node: Node, vertex: int) -> tuple[int, int]:
    """Of both sets, and of the chosen."""
    row = inner_row(matrix, vertex)
    return node.total - common(row, node.both, matrix.words), node.taken - common(row, node.chosen, matrix.words)


@portable
def _rank(of_all: int, of_chosen: int, vertex: int) -> int:
    return (of_all << _ALL_SHIFT) | (of_chosen << _CHOSEN_SHIFT) | vertex


@inlined
def _bound(matrix: Matrix, node: Node) -> tuple[int, int]:
    """Return the most vertices of a plex here, and the highest rank among a member's share of the chosen.

    Of the candidates that a chosen vertex misses, only so many can join as it may still miss. No candidate is in two
    such groups: it is no longer free after the first.
    """
    words, bound, free, worst = matrix.words, node.total, node.total - node.taken, 0
    for word in range(words):
        bits, near, over = own_bits(node.chosen[word]), 0, 0
        while bits:
            vertex, bit = 64 * word + trailing_zeros(bits), bits ^ without_lowest(bits)
            of_all, of_chosen = _misses(matrix, node, vertex)
            near, over = near | (bit if of_chosen == node.k - 1 else 0), over | (bit if of_all > node.k else 0)
            worst, bits = max(worst, _rank(of_all, of_chosen, vertex)), bits ^ bit
        node.nearly_full[word], over = subwarp_or(near), subwarp_or(over)
        while over and bound >= node.least:
            row, over = inner_row(matrix, 64 * word + trailing_zeros(over)), without_lowest(over)
            joined = common(row, node.free, words)
            excess = free - joined + node.taken - common(row, node.chosen, words) - node.k
            if excess > 0:
                bound, free = bound - excess, joined
                subwarp_sync()
                for place in strided_range(0, words):
                    node.free[place] &= row[place]
                subwarp_sync()
    return bound, worst


@inlined
def examine(matrix: Matrix, node: Node) -> int:
    """Return HOPELESS, NARROWED if it drops candidates, PLEX if both sets are one, or the vertex of most misses."""
    if node.total < node.least:
        return HOPELESS
    words, (bound, worst), verdict = matrix.words, _bound(matrix, node), 0
    if bound < node.least:
        return HOPELESS
    free = size_of(node.free, words)
    for word in range(words):
        candidates, near, weak = node.candidates[word], 0, 0
        bits = own_bits(candidates)
        while bits:
            vertex, bit = 64 * word + trailing_zeros(bits), bits ^ without_lowest(bits)
            of_all, of_chosen = _misses(matrix, node, vertex)
            of_free = free - common(inner_row(matrix, vertex), node.free, words) + ((node.free[word] & bit) == 0)
            most = min(node.total - of_all, bound - of_free - of_chosen) + node.k  # of a plex with this vertex
            near, weak = near | (bit if of_chosen == node.k - 1 else 0), weak | (bit if most < node.least else 0)
            worst, bits = max(worst, _rank(of_all, of_chosen, vertex)), bits ^ bit
        near, weak = subwarp_or(near | node.nearly_full[word]), subwarp_or(weak)
        subwarp_sync()
        node.nearly_full[word], node.candidates[word] = near, candidates & ~weak
        verdict = NARROWED if weak else verdict
    worst = subwarp_max(worst)
    return verdict or (PLEX if (worst >> _ALL_SHIFT) <= node.k else worst & _VERTEX)


@inlined
def branch(matrix: Matrix, node: Node, vertex: int, child: Int64s) -> None:
    """Move a candidate to the child's chosen: this vertex, or if it is chosen, the worst of those that it misses."""
    words = matrix.words
    if (node.chosen[vertex >> 6] >> (vertex & 63)) & 1:
        joined, worst = inner_row(matrix, vertex), 0
        for word in range(words):
            bits = own_bits(node.candidates[word] & ~joined[word])
            while bits:
                other, bits = 64 * word + trailing_zeros(bits), without_lowest(bits)
                of_all, of_chosen = _misses(matrix, node, other)
                worst = max(worst, _rank(of_all, of_chosen, other))
        vertex = subwarp_max(worst) & _VERTEX
    subwarp_sync()
    joined = inner_row(matrix, vertex)
    for word in strided_range(0, words):
        node.candidates[word] &= ~bit_in(vertex, word)
        child[word] = node.chosen[word] | bit_in(vertex, word)
        child[words + word] = node.candidates[word] & ~(node.nearly_full[word] & ~joined[word])
    for word in range(words):
        full = (node.chosen[word] | bit_in(vertex, word)) & node.nearly_full[word] & ~joined[word]
        keep_joined(matrix, full, word, after(child, words), words)
