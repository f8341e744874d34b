"""Inflate (RFC 1951) in a kernel: one thread for each BGZF block. Any bytes at all are safe to give it.

This is canonical Huffman decoding without a look-up table, which would take a GPU's threads long to fill and crowd
its cache. Read with its first bit highest, a longer code is a larger number, so a comparison with each length's limit
gives its length.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.gzip.crc import CRC_TABLE, crc32
from pygpu.formats.gzip.huffman import CODE_LENGTH_ORDER, END_SYMBOL, LONGEST_CODE, MOST_SYMBOLS, extra_bits
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32, reverse_bits, shift_right
from pygpu.runtime.device.spans import load_word, stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, kernel, portable

_HEADER_BYTES, _TRAILER_BYTES = 12, 8  # the header ends in the size of the extra field that follows it
_LAST_LENGTH, _LAST_DISTANCE, _DISTANCES = 285, 29, 32
_ALL_SYMBOLS = MOST_SYMBOLS + _DISTANCES
_STORED, _FIXED, _DYNAMIC = range(3)
_CODE_LENGTHS = 19
# A code is an array: by length, the limit; by length, what to add to a code to find its symbol; the symbols.
_OFFSETS, _SYMBOLS = LONGEST_CODE + 1, 2 * (LONGEST_CODE + 1)
_LARGE_CODE, _SMALL_CODE = _SYMBOLS + MOST_SYMBOLS, _SYMBOLS + _DISTANCES
_BROKEN = 1 << 40  # as a symbol or a place in the stream, it is beyond any


class Members(NamedTuple):
    """Member m is stored[in_file[m]:in_file[m + 1]], header and all, and becomes data[in_data[m]:in_data[m + 1]]."""

    in_file: Int64s
    in_data: Int64s


@portable
def _peek(words: Int64s, bit: int) -> int:
    return shift_right(words[bit >> 6], bit & 63) | (words[(bit >> 6) + 1] << 1 << (63 - (bit & 63)))


@portable
def _prepare(code: Int32s, lengths: Int32s, first: int, symbols: int) -> bool:
    """Make the code with these lengths. Say whether it is allowed: complete, or at most one code of one bit."""
    for length in range(_OFFSETS):
        code[_OFFSETS + length] = 0
    for symbol in range(symbols):
        code[_OFFSETS + lengths[first + symbol]] += 1
    limit = used = code[0] = 0
    for length in range(1, _OFFSETS):
        count = code[_OFFSETS + length]
        limit, used = limit + (count << (LONGEST_CODE - length)), used + count
        code[length], code[_OFFSETS + length] = limit, used
    for symbol in range(symbols - 1, -1, -1):
        if lengths[first + symbol]:
            code[_OFFSETS + lengths[first + symbol]] -= 1
            code[_SYMBOLS + code[_OFFSETS + lengths[first + symbol]]] = symbol
    for length in range(1, _OFFSETS):
        code[_OFFSETS + length] -= code[length - 1] >> (LONGEST_CODE - length)
    return limit == (1 << LONGEST_CODE) or (used <= 1 and limit == code[1])


@portable
def _decode(code: Int32s, bits: int) -> tuple[int, int]:
    """Return the symbol that the bits start with, and its length."""
    value, length = int32(shift_right(reverse_bits(bits), 64 - LONGEST_CODE)), int32(0)
    for shorter in range(LONGEST_CODE + 1):
        length = int32(length + (value >= int32(code[shorter])))
    if length > LONGEST_CODE:
        return _BROKEN, 0
    return code[_SYMBOLS + code[_OFFSETS + length] + (value >> (LONGEST_CODE - length))], length


@portable
def _read_codes(words: Int64s, bit: int, end: int, fixed: bool, literals: Int32s, distances: Int32s) -> int:
    """Return where a block's data starts."""
    lengths, many, few = stack(int32(0), _ALL_SYMBOLS), MOST_SYMBOLS, _DISTANCES
    if fixed:
        for symbol in range(_ALL_SYMBOLS):
            lengths[symbol] = (
                5 if symbol >= many else 7 if END_SYMBOL <= symbol < 280 else 9 if 144 <= symbol < END_SYMBOL else 8
            )
    else:
        bits = _peek(words, bit)
        many, few, listed = 257 + (bits & 31), 1 + ((bits >> 5) & 31), 4 + ((bits >> 10) & 15)
        bits, bit = _peek(words, bit + 14), bit + 14 + 3 * listed
        for place in range(_CODE_LENGTHS):
            symbol = 16 + place if place < 3 else (CODE_LENGTH_ORDER >> (4 * (place - 3))) & 15
            lengths[symbol] = (bits >> (3 * place)) & 7 if place < listed else 0
        if many > _LAST_LENGTH + 1 or few > _LAST_DISTANCE + 1 or not _prepare(distances, lengths, 0, _CODE_LENGTHS):
            return _BROKEN
        length, repeats = -1, 0
        for place in range(many + few):
            if not repeats:
                bits = _peek(words, min(bit, end))
                symbol, used = _decode(distances, bits)
                extra = 0 if symbol < 16 else 7 if symbol == 18 else symbol - 14
                repeats = (1 if symbol < 16 else 11 if symbol == 18 else 3) + (
                    (bits >> used) & ((1 << (extra & 7)) - 1)
                )
                length, bit = symbol if symbol < 16 else length if symbol == 16 else 0, bit + used + extra
                if length < 0 or symbol == _BROKEN or place + repeats > many + few:
                    return _BROKEN
            lengths[place], repeats = length, repeats - 1
    return bit if _prepare(literals, lengths, 0, many) and _prepare(distances, lengths, many, few) else _BROKEN


@portable
def _value(symbol: int, kept: int, bits: int) -> tuple[int, int]:
    """Return a length or distance above the least, and how many of the bits it took."""
    extra = extra_bits(symbol, kept)
    return ((symbol - (extra << kept)) << extra) | (bits & ((1 << extra) - 1)), extra


@portable
def _inflate_block(
    words: Int64s, bit: int, end: int, literals: Int32s, distances: Int32s, data: Bytes, room: tuple[int, int, int]
) -> tuple[int, int]:
    """`room` is where the member's data starts, has come to, and must end. Return the next bit and byte.

    Every turn of the loop writes at most eight bytes, which keeps a GPU's threads in step.
    """
    first, at, last = room
    length = distance = letters = 0
    while bit <= end:
        if not length:
            bits = _peek(words, bit)
            letters, used = _decode(literals, bits)
            if letters == END_SYMBOL:
                return bit + used, at
            length, distance = 1, 0
            if letters > END_SYMBOL:
                length, extra = _value((letters - END_SYMBOL - 1) & 31, 2, bits >> used)
                length, used = (258, used) if letters == _LAST_LENGTH else (length + 3, used + extra)
                symbol, more = _decode(distances, bits >> used)
                distance, extra = _value(symbol & 31, 1, bits >> (used + more))
                distance, used = distance + 1, used + more + extra
                if letters > _LAST_LENGTH or symbol > _LAST_DISTANCE:
                    break
            if at - distance < first or at + length > last:
                break
            bit += used
        count = 1
        if distance:
            letters, count = load_word(data, at - distance), min(length, distance, 8)
            distance <<= count == distance  # what is copied repeats
        for byte in range(8):
            if byte < count:
                data[at + byte] = letters >> (8 * byte)
        at, length = at + count, length - count
    return _BROKEN, at


@kernel(grain=1, width=8)
def _inflate(member: int, words: Int64s, members: Members, table: UInt32s, data: Bytes, broken: Bytes) -> None:
    """Inflate one gzip member, and flag it unless its stream, its size and its CRC all agree."""
    literals, distances = stack(int32(0), _LARGE_CODE), stack(int32(0), _SMALL_CODE)
    bit, end = 8 * (members.in_file[member] + _HEADER_BYTES), 8 * (members.in_file[member + 1] - _TRAILER_BYTES)
    bit += 8 * (_peek(words, bit - 16) & 0xFFFF)
    first, last = members.in_data[member], members.in_data[member + 1]
    at, final = first, 0
    while bit < end and not final:
        bits, bit = _peek(words, bit), bit + 3
        final, kind = bits & 1, (bits >> 1) & 3
        if kind == _STORED:
            bits, bit = _peek(words, (bit + 7) & -8), ((bit + 7) & -8) + 32
            size = bits & 0xFFFF
            if size != ((~bits >> 16) & 0xFFFF) or at + size > last or bit + 8 * size > end:
                bit, size = _BROKEN, 0
            for _ in range(size):
                data[at], at, bit = words[bit >> 6] >> (bit & 63), at + 1, bit + 8
        else:
            bit = _read_codes(words, bit, end, kind == _FIXED, literals, distances) if kind <= _DYNAMIC else _BROKEN
            bit, at = _inflate_block(words, bit, end, literals, distances, data, (first, at, last))
    whole = final and ((bit + 7) & -8) == end and at == last
    broken[member] = not whole or crc32(table, data, first, last) != (_peek(words, end) & 0xFFFFFFFF)


def inflate(backend: Backend, stored: Bytes, members: Members) -> tuple[Bytes, Int64s]:
    """Take host arrays. Return the data on the device, and on the host the numbers of the members that are corrupt."""
    count, size = len(members.in_file) - 1, int(members.in_data[-1])
    words = backend.empty(len(stored) // 8 + 3, np.int64)  # words are read, and copied, from up to the last byte
    data, broken = backend.empty(size + 8, np.uint8), backend.empty(count, np.uint8)
    backend.copy_in(words.view(np.uint8)[: len(stored)], stored)
    on_device = Members._make(map(backend.to_device, members))
    _inflate(backend, count, words, on_device, backend.to_device(CRC_TABLE), data, broken)
    return data[:size], np.flatnonzero(backend.to_host(broken))
