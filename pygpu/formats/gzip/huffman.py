"""Canonical Huffman codes of limited length (RFC 1951, section 3.2.2), inside kernels.

The tree is built by the two-queue method. If it is too deep, the rarest symbols' counts are raised until it is not.
"""

from pygpu.runtime.device.bits import count_ones, int32, reverse_bits, shift_right
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.subwarps import ballot, strided_range, subwarp_size, subwarp_sum, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, portable

MOST_SYMBOLS, LONGEST_CODE = 288, 15
LENGTH_BITS = 4  # an entry is code << LENGTH_BITS | length
END_SYMBOL = 256
CODE_LENGTH_ORDER = 0xF1E2D3C4B5A69780 - (1 << 64)  # a digit each, from the right, after the three that repeat
_SYMBOL_BITS = 9
_NODES, _LENGTHS = 2 * MOST_SYMBOLS, LONGEST_CODE + 1


@portable
def extra_bits(symbol: int, kept: int) -> int:
    """Count the bits that follow a length's or distance's symbol, which gives its leading 1 and `kept` more."""
    return max((symbol >> kept) - 1, 0)


@portable
def _rank(counts: Int32s, first: int, symbols: int, keys: Int32s, ranked: Int32s) -> int:
    """List count << _SYMBOL_BITS | symbol, the rarest first. Symbols 0 and 1 always join, since a code needs two."""
    used = 0
    for start in range(0, symbols, subwarp_size()):
        symbol = start + thread_rank()
        joins = symbol < symbols and (counts[first + symbol] > 0 or symbol < 2)
        joining = ballot(joins)
        if joins:
            before = count_ones(joining & ((1 << thread_rank()) - 1))
            keys[used + before] = (counts[first + symbol] << _SYMBOL_BITS) | symbol
        used += count_ones(joining)
    subwarp_sync()
    for own in strided_range(0, used):
        key, rarer = int32(keys[own]), int32(0)
        for other in range(used):
            rarer = int32(rarer + (int32(keys[other]) < key))
        ranked[rarer] = key
    subwarp_sync()
    return used


@portable
def _grow_tree(ranked: Int32s, leaves: int, least: int, nodes: Int32s) -> int:
    """Find each leaf's depth, and return the greatest. A node holds its weight, then its parent, then its depth."""
    for leaf in range(leaves):
        nodes[leaf] = max(int32(least), int32(ranked[leaf] >> _SYMBOL_BITS))
    count, root = int32(leaves), int32(2 * leaves - 2)
    next_leaf, inner, parent = int32(0), count, count
    while parent <= root:
        weight = 0
        for _ in range(2):
            if next_leaf < count and (inner == parent or int32(nodes[next_leaf]) <= int32(nodes[inner])):
                child, next_leaf = next_leaf, int32(next_leaf + 1)
            else:
                child, inner = inner, int32(inner + 1)
            weight, nodes[child] = weight + nodes[child], parent
        nodes[parent], parent = weight, int32(parent + 1)
    nodes[root], node = 0, root
    while node:
        node = int32(node - 1)
        nodes[node] = nodes[nodes[node]] + 1
    return nodes[0]  # the first to join is among the deepest


@portable
def _assign_codes(table: Int32s, first: int, symbols: int, codes: Int32s) -> None:
    """Replace the lengths of the symbols' codes with entries."""
    for length in range(_LENGTHS):
        codes[length] = 0
    for at in range(first, first + symbols):
        codes[table[at]] += 1
    code = 0
    for length in range(1, _LENGTHS):
        codes[length], code = code, (code + codes[length]) << 1
    for at in range(first, first + symbols):
        length = table[at]
        if length:
            table[at] = (shift_right(reverse_bits(codes[length]), 64 - length) << LENGTH_BITS) | length
            codes[length] += 1


@portable
def make_code(table: Int32s, first: int, symbols: int, longest: int) -> None:
    """Replace the symbols' counts, which start at `first`, with entries. A code's first bit is its lowest.

    All the threads of a sub-warp call it, and the sub-warp must be the only one in its thread block.
    """
    ranked, nodes = shared(int32(0), MOST_SYMBOLS), shared(int32(0), _NODES)
    subwarp_sync()
    leaves = _rank(table, first, symbols, nodes, ranked)
    total = 0
    for leaf in strided_range(0, leaves):
        total += ranked[leaf] >> _SYMBOL_BITS
    least = 1 + (subwarp_sum(total) >> (longest - 1))  # with which one try is nearly always enough
    if thread_rank() == 0:
        while _grow_tree(ranked, leaves, least, nodes) > longest:
            least *= 2
        for leaf in range(leaves):
            table[first + (ranked[leaf] & ((1 << _SYMBOL_BITS) - 1))] = nodes[leaf]
        _assign_codes(table, first, symbols, nodes)
    subwarp_sync()
