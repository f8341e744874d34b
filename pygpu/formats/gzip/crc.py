"""The CRC-32 of gzip (RFC 1952), inside kernels, by slicing-by-8.

A CRC is a polynomial over GF(2), with x^0 in its highest bit. That of a text is the exclusive or of its parts' CRCs,
each multiplied by x for every bit that follows the part.
"""

import zlib
from itertools import accumulate

import numpy as np

from pygpu.runtime.device.bits import int32, trailing_zeros
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.device.subwarps import from_rank, subwarp_size, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int64s, UInt32s, kernel, portable

_ONES, _POLYNOMIAL = 0xFFFFFFFF, 0xEDB88320
_X_TO_THE_8 = 1 << 23
_POWERS = 8 * 256  # where they start in the table


@portable
def _product(one: int, other: int) -> int:
    """Multiply modulo the CRC's polynomial."""
    product = 0
    for bit in range(31, -1, -1):
        product ^= other & -((one >> bit) & 1)
        other = (other >> 1) ^ (_POLYNOMIAL & -(other & 1))
    return product


# [zeros, byte]: what a byte adds to the remainder when so many zero bytes follow it. Then the factor for 2^n bytes.
CRC_TABLE = np.array(
    [zlib.crc32(bytes([byte]) + bytes(zeros), _ONES) ^ _ONES for zeros in range(8) for byte in range(256)]
    + list(accumulate(range(48), lambda power, _: _product(power, power), initial=_X_TO_THE_8)),
    np.uint32,
)


@portable
def crc32(table: UInt32s, data: Bytes, at: int, end: int) -> int:
    remainder = _ONES
    while at + 8 <= end:
        word, remainder, at = load_word(data, at) ^ remainder, 0, at + 8
        for byte in range(8):
            remainder ^= table[((7 - byte) << 8) + ((word >> (8 * byte)) & 255)]
    for place in range(at, end):
        remainder = table[(remainder ^ data[place]) & 255] ^ (remainder >> 8)
    return remainder ^ _ONES


@portable
def joined_crc32(table: UInt32s, first: int, second: int, second_length: int) -> int:
    """Return the CRC of two texts end to end, given theirs."""
    while second_length:
        first = _product(first, table[_POWERS + trailing_zeros(second_length)])
        second_length &= second_length - 1
    return first ^ second


@portable
def subwarp_crc32(table: UInt32s, data: Bytes, at: int, end: int) -> int:
    """Like `crc32`, for all the threads of a sub-warp to call. Each reads a share."""
    share = ((end - at) // subwarp_size() + 32) & ~31
    start = min(end, at + share * thread_rank())
    stop, distance = min(end, start + share), 1
    crc = int32(joined_crc32(table, crc32(table, data, start, stop), 0, end - stop))
    while distance < subwarp_size():
        crc, distance = int32(crc ^ from_rank(crc, thread_rank() ^ distance)), distance << 1
    return crc & _ONES


@kernel(grain=1, width=4 * WARP, subwarp=WARP)
def find_shares(
    part: int, data: Bytes, edges: Int64s, ends: Int64s, before: int, table: UInt32s, shares: UInt32s
) -> None:
    """Find a part's share of its member's CRC, which is the exclusive or of the shares.

    `edges` divide the data into parts, and `ends` are those of their members. `before` is the CRC of what the first
    part's member had before the data.
    """
    start, end = edges[part], edges[part + 1]
    crc = joined_crc32(table, 0 if part else before, subwarp_crc32(table, data, start, end), end - start)
    shares[part] = joined_crc32(table, crc, 0, ends[part] - end)
