"""Kernels behind a back end's `where`, `find` and `tally`. CuPy's own take many times as long."""

from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import count_ones, shift_right, trailing_zeros, wrapped_product
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.device.subwarps import match_any, subwarp_size, thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

TILE = 64  # elements to an item
_EACH_BYTE = 0x0101010101010101
_GATHER = 0x0102040810204080  # which multiplies the lowest bit of each byte into the highest byte


@kernel(grain=4096)
def mark_bytes(tile: int, data: Bytes, size: int, value: int, equal: bool, marks: Int64s, counts: Bytes) -> None:
    """Set a bit for each byte that equals the value, or for each that does not."""
    first, mark = tile * TILE, 0
    if first + TILE <= size:
        for byte in range(0, TILE, 8):
            changed = load_word(data, first + byte) ^ wrapped_product(value, _EACH_BYTE)
            for distance in 4, 2, 1:
                changed |= changed >> distance
            mark |= shift_right(wrapped_product(changed & _EACH_BYTE, _GATHER), 56) << byte
        mark ^= -equal
    else:
        for byte in range(size - first):
            mark |= ((data[first + byte] == value) == equal) << byte
    marks[tile], counts[tile] = mark, count_ones(mark)


@kernel(grain=4096, subwarp=8)
def list_marks(tile: int, marks: Int64s, firsts: Int64s, places: Int64s) -> None:
    """Stream compaction: write the index of each set bit, from places[firsts[tile]] on. The threads interleave."""
    mark, first, own, stride = marks[tile], firsts[tile], 1 << thread_rank(), subwarp_size()
    while stride < TILE:
        own, stride = own | (own << stride), stride << 1
    own &= mark
    while own:
        bit = trailing_zeros(own)
        places[first + count_ones(mark & ~(-1 << bit))] = tile * TILE + bit
        own ^= 1 << bit


@kernel(grain=1 << 30, subwarp=32)
def count_values(tile: int, values: Int32s, size: int, counts: Int64s) -> None:
    """Threads that have the same value add it once, since a few values are most of any tally."""
    for first in range(tile * TILE, min(size, (tile + 1) * TILE), subwarp_size()):
        value = values[first + thread_rank()] if first + thread_rank() < size else -1
        peers = match_any(value)
        if value >= 0 and (peers >> thread_rank()) == 1:
            atomic_add(counts, value, count_ones(peers))
