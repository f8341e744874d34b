"""Kernels behind a back end's array steps: prefix sums, stream compaction, gathers, fills and tallies.

CuPy's own take longer, and are compiled on the machine that runs them. A scan here is reduce-then-scan: one launch sums
each part of the array, and in a second each part adds up the sums before it and goes on from there.
"""

from typing import NamedTuple

from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import count_ones, int16, int32, shift_right, trailing_zeros, wrapped_product
from pygpu.runtime.device.spans import load_word, part_from
from pygpu.runtime.device.subwarps import from_rank, match_any, strided_range, subwarp_size, subwarp_sum, thread_rank
from pygpu.runtime.kernels import Bytes, Int64s, inlined, kernel, portable

TILE = 64  # elements, which have a bit each in a word of marks
_EACH_BYTE = 0x0101010101010101
_GATHER = 0x0102040810204080  # which multiplies the lowest bit of each byte into the highest byte


class Integers(NamedTuple):
    """An array of any integer type, so that one kernel serves them all."""

    data: Bytes
    width: int  # of an element, in bytes
    mask: int  # the bits of an unsigned type, or -1


@inlined
def _load(array: Integers, index: int) -> int:
    if array.width == 1:
        value = (array.data[index] ^ 0x80) - 0x80
    elif array.width == 8:
        value = part_from(array.data, 0, index)[index]
    elif array.width == 4:
        value = part_from(array.data, 0, int32(0))[index]
    else:
        value = part_from(array.data, 0, int16(0))[index]
    return value & array.mask


@inlined
def _store(array: Integers, index: int, value: int) -> None:
    if array.width == 1:
        array.data[index] = value
    elif array.width == 8:
        part_from(array.data, 0, index)[index] = value
    elif array.width == 4:
        part_from(array.data, 0, int32(0))[index] = value
    else:
        part_from(array.data, 0, int16(0))[index] = value


@portable
def _sum_before(part: int, sums: Int64s) -> int:
    total = 0
    for earlier in strided_range(0, part):
        total += sums[earlier]
    return subwarp_sum(total)


@kernel(grain=1, subwarp=32)
def sum_parts(part: int, values: Integers, step: int, sums: Int64s) -> None:
    """Sum `step` values. No part needs the sum of the last, which may be shorter."""
    total = 0
    for index in strided_range(part * step, (part + 1) * step):
        total += _load(values, index)
    sums[part] = subwarp_sum(total)


@inlined
def _scan_round(value: int, before: int, index: int, end: int, starts: Int64s) -> int:
    """Scan one value from each thread. Return the sum up to the last."""
    distance = 1
    while distance < subwarp_size():
        lower = from_rank(value, max(thread_rank() - distance, 0))
        value, distance = value + (lower if thread_rank() >= distance else 0), distance << 1
    if index < end:
        starts[index + 1] = before + value
    return before + from_rank(value, subwarp_size() - 1)


@kernel(grain=1, subwarp=32)
def scan_parts(part: int, values: Integers, size: int, step: int, sums: Int64s, starts: Int64s) -> None:
    """Each thread loads four values before it needs the first, which hides the memory's latency."""
    total, end, stride = _sum_before(part, sums), min(size, (part + 1) * step), subwarp_size()
    if part == 0:
        starts[0] = 0
    for first in range(part * step, end, 4 * stride):
        index = first + thread_rank()
        a = _load(values, index) if index < end else 0
        b = _load(values, index + stride) if index + stride < end else 0
        c = _load(values, index + 2 * stride) if index + 2 * stride < end else 0
        d = _load(values, index + 3 * stride) if index + 3 * stride < end else 0
        total = _scan_round(a, total, index, end, starts)
        total = _scan_round(b, total, index + stride, end, starts)
        total = _scan_round(c, total, index + 2 * stride, end, starts)
        total = _scan_round(d, total, index + 3 * stride, end, starts)


@portable
def _unequal_bytes(data: Bytes, first: int, value: int) -> int:
    """Return a bit for each byte of a whole tile."""
    mark = 0
    for byte in range(0, TILE, 8):
        changed = load_word(data, first + byte) ^ wrapped_product(value, _EACH_BYTE)
        for distance in 4, 2, 1:
            changed |= changed >> distance
        mark |= shift_right(wrapped_product(changed & _EACH_BYTE, _GATHER), 56) << byte
    return mark


@kernel(grain=1, subwarp=32)
def mark_parts(
    part: int, values: Integers, size: int, step: int, value: int, equal: bool, marks: Int64s, counts: Int64s
) -> None:
    """Set a bit for each element that equals the value, or for each that does not. A part is whole tiles."""
    count = 0
    for tile in strided_range(part * step // TILE, (min(size, (part + 1) * step) + TILE - 1) // TILE):
        first, mark = tile * TILE, 0
        if values.width == 1 and first + TILE <= size:
            mark = _unequal_bytes(values.data, first, value) ^ -equal
        else:
            for bit in range(min(TILE, size - first)):
                mark |= ((_load(values, first + bit) == value) == equal) << bit
        marks[tile] = mark
        count += count_ones(mark)
    counts[part] = subwarp_sum(count)


@kernel(grain=1, subwarp=32)
def list_marks(part: int, marks: Int64s, tiles: int, step: int, counts: Int64s, places: Int64s) -> None:
    """Write the index of each set bit. The threads interleave within a tile, so that they write side by side."""
    if counts[part] == 0:
        return
    first, bits, stride = _sum_before(part, counts), 1 << thread_rank(), subwarp_size()
    while stride < TILE:
        bits, stride = bits | (bits << stride), stride << 1
    for tile in range(part * step // TILE, min(tiles, (part + 1) * step // TILE)):
        mark = marks[tile]
        own = mark & bits
        while own:
            bit = trailing_zeros(own)
            places[first + count_ones(mark & ~(-1 << bit))] = tile * TILE + bit
            own ^= 1 << bit
        first += count_ones(mark)


@kernel(grain=1 << 30, subwarp=32)
def count_values(tile: int, values: Integers, size: int, counts: Int64s) -> None:
    """Threads that have the same value add it once, since a few values are most of any tally."""
    for first in range(tile * TILE, min(size, (tile + 1) * TILE), subwarp_size()):
        value = _load(values, first + thread_rank()) if first + thread_rank() < size else -1
        peers = match_any(value)
        if value >= 0 and (peers >> thread_rank()) == 1:
            atomic_add(counts, value, count_ones(peers))


@kernel(grain=1 << 18, width=256)
def fill_words(index: int, first: int, step: int, words: Int64s) -> None:
    words[index] = first + step * index


@kernel(grain=1 << 16, width=256)
def convert(index: int, source: Integers, target: Integers) -> None:
    _store(target, index, _load(source, index))


@kernel(grain=1 << 16, width=256)
def gather(index: int, source: Integers, rows: Integers, target: Integers) -> None:
    _store(target, index, _load(source, _load(rows, index)))


@kernel(grain=1 << 16, width=256)
def scatter(index: int, source: Integers, rows: Integers, target: Integers) -> None:
    _store(target, _load(rows, index), _load(source, index))
