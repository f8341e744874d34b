"""Find where members and dynamic blocks may start in gzip, by trying every bit (as pugz and rapidgzip do).

All true starts are found, and a few false ones. A cheap screen passes one bit in two thousand, and for those the whole
header is read.
"""

import numpy as np

from pygpu.formats.gzip.decoding import peek_bits, read_lengths
from pygpu.formats.gzip.stretches import AT_BLOCK, AT_MEMBER, MEMBER_START, MEMBER_START_MASK
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import count_ones, int32, leading_zeros, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.subwarps import ballot, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int64s, UInt32s, kernel, portable

MOST_STARTS = 1 << 17
_TILE_WORDS = 2048
_WAITING = 2 * WARP
_EVERY_THIRD = 0x09249249  # ten bits


@portable
def place_of(bit: int, header: int) -> int:
    """Make one number of a stretch's `bit` and `header`, which sorts by the bit."""
    return 4 * bit - header * (header < 0)


@portable
def _kraft_sum(lengths: int) -> int:
    """Add 2^(7 - length) over the lengths, of three bits each, that are not 0."""
    low, high = uint32(lengths), uint32(lengths >> 30)
    ones = uint32((low & _EVERY_THIRD) | ((high & _EVERY_THIRD) << 1))
    twos = uint32(((low >> 1) & _EVERY_THIRD) | (high & (_EVERY_THIRD << 1)))
    fours = uint32(((low >> 2) & _EVERY_THIRD) | ((high >> 1) & (_EVERY_THIRD << 1)))
    total = 0
    for length in range(1, 8):
        equal = (ones if length & 1 else ~ones) & (twos if length & 2 else ~twos) & (fours if length & 4 else ~fours)
        total += count_ones(uint32(equal)) << (7 - length)
    return int32(total)


@portable
def _screen(words: UInt32s, word: int) -> int:
    """Flag the word's bits that start as OPENS_STRETCH, with counts in range and a complete code of code lengths."""
    bits = words[word] | (words[word + 1] << 32)
    too_many = (bits >> 4) & (bits >> 5) & (bits >> 6) & (bits >> 7)  # 30 or 31; five bits on, the same of distances
    tried, passed = uint32(~bits & ~(bits >> 1) & (bits >> 2) & ~too_many & ~(too_many >> 5)), uint32(0)
    low = peek_bits(words, 32 * word + 13) | (peek_bits(words, 32 * word + 45) << 32)
    high = peek_bits(words, 32 * word + 77)
    while tried:
        bit = (63 - leading_zeros(tried | 1)) & 31
        fields = shift_right(low, bit) | (high << 1 << (63 - bit))
        if _kraft_sum((fields >> 4) & ~(-1 << (12 + 3 * (fields & 15)))) == 128:
            passed = uint32(passed | (1 << bit))
        tried = uint32(tried ^ (1 << bit))
    return passed


@portable
def _note(found: Int64s, bit: int, header: int) -> None:
    slot = 1 + atomic_add(found, 0, 1)
    if slot <= MOST_STARTS:
        found[slot] = place_of(bit, header)


@kernel(grain=8, width=WARP, subwarp=WARP)
def _search(tile: int, words: UInt32s, after: int, end: int, found: Int64s) -> None:
    """`found` is a count, and then the places in any order. Bits that pass the screen wait for a full warp."""
    waiting, count, rank = shared(int32(0), _WAITING), 0, thread_rank()
    first = (after >> 5) + tile * _TILE_WORDS
    last = min(first + _TILE_WORDS, (end + 31) >> 5)
    for start in range(first, last, subwarp_size()):
        word, passed = start + rank, 0
        if word < last:
            passed = _screen(words, word) + 0
            for bit in range(32 * word, 32 * word + 32, 8):
                if peek_bits(words, bit) & MEMBER_START_MASK == MEMBER_START and after < bit < end:
                    _note(found, bit, AT_MEMBER)
        while True:
            flags = ballot(passed != 0)
            if passed:
                waiting[count + count_ones(flags & ((1 << rank) - 1))] = 32 * (word - first) + trailing_zeros(passed)
                passed &= passed - 1
            count += count_ones(flags)
            if count >= subwarp_size() or (not flags and start + subwarp_size() >= last):
                subwarp_sync()
                if rank < count:
                    bit = 32 * first + waiting[count - 1 - rank]
                    if after < bit < end and read_lengths(words, bit, end, False, waiting)[1]:
                        _note(found, bit, AT_BLOCK)
                count = max(0, count - subwarp_size())
                subwarp_sync()
            if not flags:
                break


def find_starts(backend: Backend, words: UInt32s, after: int, end: int) -> Int64s:
    """Return the places between these bits, in order, on the host. If there are MOST_STARTS, some may be missing."""
    found = backend.zeros(1 + MOST_STARTS, np.int64)
    _search(backend, -(-(((end + 31) >> 5) - (after >> 5)) // _TILE_WORDS), words, after, end, found)
    return np.sort(backend.to_host(found[: 1 + backend.value(found, 0)])[1:])
