"""The CRC-32 of gzip (RFC 1952), inside kernels, by slicing-by-8."""

import zlib

import numpy as np

from pygpu.runtime.device.spans import load_word
from pygpu.runtime.kernels import Bytes, UInt32s, portable

_ONES = 0xFFFFFFFF
# [zeros, byte]: what a byte adds to the remainder when so many zero bytes follow it
CRC_TABLE = np.array(
    [zlib.crc32(bytes([byte]) + bytes(zeros), _ONES) ^ _ONES for zeros in range(8) for byte in range(256)], np.uint32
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
