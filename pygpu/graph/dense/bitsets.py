"""Sets of a neighbourhood's members, as words of 64 bits. A team shares out the bits of each word."""

from pygpu.runtime.device.bits import count_ones, int32, trailing_zeros, wrapped_sum
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import Int64s, portable


@portable
def words_for(bits: int) -> int:
    return (bits + 63) >> 6


@portable
def bits_below(count: int, word: int) -> int:
    """Return one word of the set of 0 to count - 1."""
    left = count - 64 * word
    return -1 if left >= 64 else ~(-1 << max(0, left))


@portable
def bit_in(vertex: int, word: int) -> int:
    """Return one word of the set of this vertex alone."""
    return 1 << (vertex & 63) if (vertex >> 6) == word else 0


@portable
def without_lowest(bits: int) -> int:
    return bits & wrapped_sum(bits, -1)


@portable
def own_bits(bits: int) -> int:
    stripes, step = 1 << thread_rank(), subwarp_size()
    while step < 64:
        stripes, step = stripes | (stripes << step), 2 * step
    return bits & stripes


@portable
def common(row: Int64s, bits: Int64s, words: int) -> int:
    total = int32(count_ones(row[0] & bits[0]))
    word = int32(1)
    while word < words:
        total, word = int32(total + count_ones(row[word] & bits[word])), int32(word + 1)
    return total


@portable
def lowest(bits: Int64s, words: int) -> int:
    """Return -1 for an empty set."""
    word = 0
    while word < words:
        if bits[word]:
            return 64 * word + trailing_zeros(bits[word])
        word += 1
    return -1


@portable
def size_of(bits: Int64s, words: int) -> int:
    return common(bits, bits, words)
