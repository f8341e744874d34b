"""Bitsets: sets of a neighbourhood's members, as arrays of 64-bit words. Member v is bit v % 64 of word v // 64."""

from pygpu.runtime.device.bits import count_ones, int32, trailing_zeros, wrapped_sum
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import Int64s, portable


@portable
def words_for(bits: int) -> int:
    return (bits + 63) >> 6


@portable
def bits_below(count: int, word: int) -> int:
    """Return word number `word` of the set of 0 to count - 1."""
    left = count - 64 * word
    return -1 if left >= 64 else ~(-1 << max(0, left))


@portable
def bit_in(vertex: int, word: int) -> int:
    """Return word number `word` of the set that holds only this vertex."""
    return 1 << (vertex & 63) if (vertex >> 6) == word else 0


@portable
def without_lowest(bits: int) -> int:
    return bits & wrapped_sum(bits, -1)


@portable
def strided_bits(bits: int) -> int:
    """Return this thread's share of a word: the bits whose number, modulo the sub-warp's size, is its rank."""
    stripes, step = 1 << thread_rank(), subwarp_size()
    while step < 64:
        stripes, step = stripes | (stripes << step), 2 * step
    return bits & stripes


@portable
def count_common(row: Int64s, bits: Int64s, words: int) -> int:
    """Return the size of the intersection of two sets."""
    total = int32(count_ones(row[0] & bits[0]))
    word = int32(1)
    while word < words:
        total, word = int32(total + count_ones(row[word] & bits[word])), int32(word + 1)
    return total


@portable
def lowest_bit(bits: Int64s, words: int) -> int:
    """Return a set's lowest member, or -1 if it is empty."""
    word = 0
    while word < words:
        if bits[word]:
            return 64 * word + trailing_zeros(bits[word])
        word += 1
    return -1


@portable
def count_bits(bits: Int64s, words: int) -> int:
    return count_common(bits, bits, words)
