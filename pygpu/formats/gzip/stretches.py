"""Decode stretches of gzip (RFC 1952) side by side, with a warp for each.

A stretch starts at any known place. It goes through blocks of every kind, and stops after its member's trailer and any
padding, where its input or its room ends, or, if asked, before a dynamic block that is not its member's last.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.gzip.decoding import (
    BROKEN,
    DYNAMIC,
    ENDED,
    GOING,
    LITERAL,
    STARVED,
    STORED,
    Output,
    decode_tokens,
    new_decoder,
    peek_bits,
    read_codes,
)
from pygpu.formats.gzip.host_inflate import PADDING
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.subwarps import ballot, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int16s, Int64s, UInt32s, kernel, portable

AT_BLOCK, AT_MEMBER, AT_TRAILER = -1, -2, -3  # see `Stretches.header`
SPARE_BYTES = 32  # that may be read after the input's end
OPENS_STRETCH = DYNAMIC << 1  # a block's first three bits
MEMBER_START, MEMBER_START_MASK = 0x00088B1F, 0xE0FFFFFF  # the magic number, deflate, and no unknown flag
_HEADER_CRC, _EXTRA, _NAME, _COMMENT = 2, 4, 8, 16
_PADDING_SET = sum(1 << byte for byte in PADDING)
_POLYNOMIAL = 0xEDB88320


class Stretches(NamedTuple):
    """By stretch. Decoding moves `bit`, `header` and `at` on, and fills in the last four."""

    bit: Int64s
    header: Int64s  # the bit at which its block starts, if it is among that block's tokens; or else what it is AT_
    end: Int64s  # the bit at which its input ends
    floor: Int64s  # where its member's bytes start
    at: Int64s  # its next byte
    last: Int64s  # it stops once `at` is past this
    is_broken: Int64s
    trailer: Int64s  # the bit at which it met one, or 0
    crc: Int64s  # from that trailer
    length: Int64s  # likewise: the member's, modulo 2^32


@portable
def _byte(words: UInt32s, bit: int) -> int:
    return (words[bit >> 5] >> (bit & 31)) & 255


@portable
def _skip_padding(words: UInt32s, bit: int, end: int) -> int:
    while True:
        own = bit + 8 * thread_rank()
        others = ballot(own >= end or not (_PADDING_SET >> min(_byte(words, own), 63)) & 1)
        if others:
            return bit + 8 * trailing_zeros(others)
        bit += 8 * subwarp_size()


@portable
def _read_member_header(words: UInt32s, start: int, end: int) -> tuple[int, int]:
    """Return an outcome, and the bit of the member's first block."""
    bits = peek_bits(words, start)
    if (bits ^ MEMBER_START) & MEMBER_START_MASK & ((1 << min(end - start, 32)) - 1):
        return BROKEN, start
    flags, bit = bits >> 24, start + 80
    if flags & _EXTRA:
        bit += 16 + 8 * (peek_bits(words, min(bit, end)) & 0xFFFF)
    for flag in _NAME, _COMMENT:
        if flags & flag:
            while bit < end and _byte(words, bit):
                bit += 8
            bit += 8
    if bit + 16 * bool(flags & _HEADER_CRC) > end:
        return STARVED, start
    if not flags & _HEADER_CRC:
        return GOING, bit
    remainder = 0xFFFFFFFF
    for place in range(start, bit):
        remainder = (remainder >> 1) ^ (_POLYNOMIAL & -((remainder ^ _byte(words, place)) & 1))
    return (BROKEN, start) if (~remainder ^ peek_bits(words, bit)) & 0xFFFF else (GOING, bit + 16)


@portable
def _copy_stored(words: UInt32s, header: int, end: int, at: int, output: Output) -> tuple[int, int, int]:
    """Like `decode_tokens`, for a whole stored block."""
    bit = ((header + 3 + 7) & -8) + 32
    bits = peek_bits(words, bit - 32)
    size = bits & 0xFFFF
    if bit <= end and size != (bits >> 16) ^ 0xFFFF:
        return BROKEN, header, at
    if bit + 8 * size > end:
        return STARVED, header, at
    if output.is_wanted and at + size <= output.last:
        for byte in strided_range(0, size):
            output.heads[at + byte] = LITERAL | _byte(words, bit + 8 * byte)
    return ENDED, bit + 8 * size, at + size


@kernel(grain=1, width=WARP, subwarp=WARP)
def _decode(
    stretch: int, words: UInt32s, stretches: Stretches, whole_members: bool, is_wanted: bool, heads: Int16s
) -> None:
    decoder, output = new_decoder(), Output(is_wanted, heads, stretches.floor[stretch], stretches.last[stretch])
    start, header, end, at = (
        stretches.bit[stretch],
        stretches.header[stretch],
        stretches.end[stretch],
        stretches.at[stretch],
    )
    bit, outcome, trailer = start, GOING, 0
    if header == AT_MEMBER:
        outcome, bit = _read_member_header(words, _skip_padding(words, bit, end), end)
        header = AT_BLOCK if outcome == GOING else AT_MEMBER
    while outcome == GOING and header != AT_TRAILER and at <= output.last:
        block = bit if header == AT_BLOCK else header
        kind = peek_bits(words, block) & 7
        if block + 3 > end or (header == AT_BLOCK and kind == OPENS_STRETCH and bit > start and not whole_members):
            break
        if kind >> 1 == STORED:
            outcome, bit, at = _copy_stored(words, block, end, at, output)
        elif kind >> 1 > DYNAMIC:
            outcome = BROKEN
        else:
            outcome, first_token = read_codes(decoder, words, block, end)
            if outcome == GOING and header == AT_BLOCK:
                header, bit = block, first_token
            while outcome == GOING and at <= output.last:
                outcome, bit, at = decode_tokens(decoder, words, bit, end, at, output)
        if outcome == ENDED:
            outcome, header = GOING, AT_TRAILER if kind & 1 else AT_BLOCK
    if header == AT_TRAILER and ((bit + 7) & -8) + 64 <= end:
        trailer = (bit + 7) & -8
        header, bit = AT_MEMBER, _skip_padding(words, trailer + 64, end)
    subwarp_sync()
    if thread_rank() == 0:
        stretches.bit[stretch], stretches.header[stretch], stretches.at[stretch] = bit, header, at
        stretches.is_broken[stretch], stretches.trailer[stretch] = outcome == BROKEN, trailer
        stretches.crc[stretch], stretches.length[stretch] = peek_bits(words, trailer), peek_bits(words, trailer + 32)


def decode_stretches(
    backend: Backend,
    words: UInt32s,
    starts: tuple[Int64s | int, ...],
    heads: Int16s | None = None,
    whole_members: bool = False,
) -> Stretches:
    """Take the first six columns, and return all, on the host. Without `heads`, which are zeros, it only measures."""
    count = np.broadcast(*starts).size
    table = np.zeros((len(Stretches._fields), count), np.int64)
    table[: len(starts)] = np.broadcast_arrays(*starts)
    table = backend.to_device(table.ravel())
    columns = Stretches._make(table[first : first + count] for first in range(0, len(table), count))
    _decode(
        backend,
        count,
        words,
        columns,
        whole_members,
        heads is not None,
        words.view(np.int16) if heads is None else heads,
    )
    return Stretches._make(backend.to_host(table).reshape(-1, count))
