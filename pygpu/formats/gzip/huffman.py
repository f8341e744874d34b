"""Canonical Huffman codes of limited length (RFC 1951, section 3.2.2), inside kernels.

The tree is built by the two-queue method. If it is too deep, the counts are halved until it is not.
"""

from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.spans import stack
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
def _rank(counts: Int32s, first: int, symbols: int, ranked: Int32s) -> int:
    """List count << _SYMBOL_BITS | symbol, the rarest first. Symbols 0 and 1 always join, since a code needs two."""
    used = 0
    for symbol in range(symbols):
        if counts[first + symbol] or symbol < 2:
            key, place = (counts[first + symbol] << _SYMBOL_BITS) | symbol, used
            while place and ranked[place - 1] > key:
                ranked[place], place = ranked[place - 1], place - 1
            ranked[place], used = key, used + 1
    return used


@portable
def _grow_tree(ranked: Int32s, leaves: int, coarseness: int, nodes: Int32s) -> int:
    """Find each leaf's depth, and return the greatest. A node holds its weight, then its parent, then its depth."""
    for leaf in range(leaves):
        nodes[leaf] = max(1, ranked[leaf] >> (_SYMBOL_BITS + coarseness))
    leaf, inner, root = 0, leaves, 2 * leaves - 2
    for parent in range(leaves, root + 1):
        weight = 0
        for _ in range(2):
            if leaf < leaves and (inner == parent or nodes[leaf] <= nodes[inner]):
                child, leaf = leaf, leaf + 1
            else:
                child, inner = inner, inner + 1
            weight, nodes[child] = weight + nodes[child], parent
        nodes[parent] = weight
    nodes[root] = deepest = 0
    for node in range(root - 1, -1, -1):
        nodes[node] = nodes[nodes[node]] + 1
        deepest = max(deepest, nodes[node])
    return deepest


@portable
def make_code(table: Int32s, first: int, symbols: int, longest: int) -> None:
    """Replace the symbols' counts, which start at `first`, with entries. A code's first bit is its lowest."""
    ranked, nodes, codes = stack(int32(0), MOST_SYMBOLS), stack(int32(0), _NODES), stack(int32(0), _LENGTHS)
    leaves, coarseness = _rank(table, first, symbols, ranked), 0
    while _grow_tree(ranked, leaves, coarseness, nodes) > longest:
        coarseness += 1

    for length in range(_LENGTHS):
        codes[length] = 0
    for leaf in range(leaves):
        table[first + (ranked[leaf] & ((1 << _SYMBOL_BITS) - 1))] = nodes[leaf]
        codes[nodes[leaf]] += 1
    code = 0
    for length in range(1, _LENGTHS):
        codes[length], code = code, (code + codes[length]) << 1
    for at in range(first, first + symbols):
        length, mirrored = table[at], 0
        for bit in range(length):
            mirrored = (mirrored << 1) | ((codes[length] >> bit) & 1)
        table[at] = (mirrored << LENGTH_BITS) | length
        codes[length] += 1
