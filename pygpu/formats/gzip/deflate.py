"""Deflate (RFC 1951) in kernels: each block of the data becomes a stream of its own, with its own Huffman codes.

The LZ77 parse is greedy, over a hash table that holds the last place of each 6-byte string. A block is cut into
segments, which are parsed and written in parallel. A segment's matches may reach 4 KiB into the one before.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.gzip.huffman import CODE_LENGTH_ORDER, END_SYMBOL, LENGTH_BITS, LONGEST_CODE, extra_bits, make_code
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import (
    HASH_MULTIPLIER,
    count_ones,
    int16,
    int32,
    leading_zeros,
    shift_right,
    trailing_zeros,
    wrapped_product,
)
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.device.subwarps import (
    ballot,
    count_one,
    from_rank,
    match_any,
    strided_range,
    subwarp_size,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, UInt32s, kernel, portable

BLOCK_BYTES = 0xFF00  # so that even a stored block fits BGZF's 64 KiB
_SEGMENTS = 8
_SEGMENT_BYTES, _REACH_BYTES, _HASH_BITS = BLOCK_BYTES // _SEGMENTS, 4096, 12
_HASHES = 1 << _HASH_BITS
_SHORTEST_MATCH, _LONGEST_MATCH = 6, 256  # shorter ones come by chance among bases, and cost more than they save
# One table holds three alphabets: literals and lengths, distances, and the lengths of their codes.
_DISTANCES, _CODE_LENGTHS, _SYMBOLS = 286, 316, 332
_LENGTH_MASK = (1 << LENGTH_BITS) - 1
_PREAMBLE_BITS = 3 + 5 + 5 + 4 + 3 * 3
_PREAMBLE = 0b101 | ((_DISTANCES - 257) << 3) | ((_CODE_LENGTHS - _DISTANCES - 1) << 8) | (15 << 13)
_STORED_BYTES = 5


class _Work(NamedTuple):
    tokens: Int16s  # in place of each segment's bytes: a literal, or 256 + a length followed by a distance
    ends: Int64s  # of each segment's tokens
    counts: Int16s  # [segment, symbol]
    codes: Int32s  # [block, symbol]
    bits: Int64s  # by segment: where it begins in its stream; once written, where it ends in the output
    sizes: Int32s  # of the streams, in bytes
    tails: Int64s  # each segment's last bits, which fill no word


@portable
def _bounds(segment: int, size: int) -> tuple[int, int]:
    return min(size, segment * _SEGMENT_BYTES), min(size, (segment + 1) * _SEGMENT_BYTES)


@portable
def _symbol(value: int, kept: int) -> int:
    """Return the symbol of a length (`kept` = 2) or distance (1) above the least, counted from the first such."""
    extra = 63 - kept - leading_zeros(value | (1 << kept))
    return (extra << kept) + (value >> extra)


@portable
def _match(data: Bytes, earlier: int, at: int, end: int) -> int:
    """Return how many bytes from `at` repeat those from `earlier`."""
    length = 0
    while length < _LONGEST_MATCH and at + length + 8 <= end:
        unlike = load_word(data, earlier + length) ^ load_word(data, at + length)
        if unlike:
            return length + (trailing_zeros(unlike) >> 3)
        length += 8
    return length


@portable
def _hash_lookup(latest: Int16s, word: int, offset: int) -> int:
    """Return the last offset before this one that had the word's hash, or 0. Threads give consecutive offsets."""
    slot = shift_right(wrapped_product(word & ((1 << (8 * _SHORTEST_MATCH)) - 1), HASH_MULTIPLIER), 64 - _HASH_BITS)
    peers = match_any(slot)
    before = peers & ((1 << thread_rank()) - 1)
    earlier = offset - thread_rank() + 63 - leading_zeros(before) if before else latest[slot]
    subwarp_sync()
    if (peers >> thread_rank()) == 1:
        latest[slot] = offset
    subwarp_sync()
    return earlier


@portable
def _greedy_parse(at: int, count: int, matches: int, length: int) -> tuple[int, int]:
    """Parse from thread `at`'s byte until past the first `count`, taking each match that is met.

    `matches` has a bit for each thread that found one, of `length` bytes.
    Return the byte reached, and a bit for each thread whose byte begins a token.
    """
    taken = 0
    while at < count:
        ahead = matches >> at
        stop = at + trailing_zeros(ahead) + 1 if ahead else count
        taken |= (1 << stop) - (1 << at)
        at = stop - 1 + from_rank(int32(length), stop - 1) if ahead else stop
    return at, taken


@kernel(grain=_SEGMENTS, width=32, subwarp=32)
def _tokenise(segment: int, data: Bytes, size: int, work: _Work) -> None:
    """Turn a segment into LZ77 tokens, and count their symbols. Each thread seeks a match at its own byte."""
    at, end = _bounds(segment, size)
    origin, token, lower = at - _REACH_BYTES * (segment % _SEGMENTS > 0), at, (1 << thread_rank()) - 1
    latest, counts = shared(int16(0), _HASHES), shared(int32(0), _SYMBOLS)
    for slot in strided_range(0, _HASHES):
        latest[slot] = 0
    for symbol in strided_range(0, _SYMBOLS):
        counts[symbol] = 0
    subwarp_sync()
    first = origin if at < end else end
    while first < end:
        place = first + thread_rank()
        word = load_word(data, place) if place + 8 <= end else data[min(place, end - 1)]
        earlier = origin + _hash_lookup(latest, word, place - origin)
        if at < first + subwarp_size():
            length = _match(data, earlier, place, end) if at <= place and earlier < place else 0
            matches = ballot(length >= _SHORTEST_MATCH)
            reached, taken = _greedy_parse(at - first, min(end - first, subwarp_size()), matches, length)
            own = token + count_ones(taken & lower) + count_ones(taken & matches & lower)
            if ((taken & matches) >> thread_rank()) & 1:
                work.tokens[own], work.tokens[own + 1] = END_SYMBOL + length - 3, place - earlier - 1
                count_one(counts, END_SYMBOL + 1 + _symbol(length - 3, 2))
                count_one(counts, _DISTANCES + _symbol(place - earlier - 1, 1))
            elif (taken >> thread_rank()) & 1:
                work.tokens[own] = word & 255
                count_one(counts, word & 255)
            at, token = first + reached, token + count_ones(taken) + count_ones(taken & matches)
        first += subwarp_size()
    subwarp_sync()
    for symbol in strided_range(0, _SYMBOLS):
        work.counts[segment * _SYMBOLS + symbol] = counts[symbol]
    work.ends[segment] = token


@kernel(grain=1)
def _build_codes(block: int, size: int, work: _Work) -> None:
    """Make a block's Huffman codes, and find where its segments will lie."""
    first, segments = block * _SYMBOLS, range(block * _SEGMENTS, (block + 1) * _SEGMENTS)
    for symbol in range(_SYMBOLS):
        count = int(symbol == END_SYMBOL)
        for segment in segments:
            count += work.counts[segment * _SYMBOLS + symbol]
        work.codes[first + symbol] = count
    bits = _PREAMBLE_BITS + 3 * (_SYMBOLS - _CODE_LENGTHS)
    for start, end in (0, _DISTANCES), (_DISTANCES, _CODE_LENGTHS), (_CODE_LENGTHS, _SYMBOLS):
        make_code(work.codes, first + start, end - start, 7 if start == _CODE_LENGTHS else LONGEST_CODE)
        for symbol in range(start, min(end, _CODE_LENGTHS)):
            work.codes[first + _CODE_LENGTHS + (work.codes[first + symbol] & _LENGTH_MASK)] += 1
    for symbol in range(_CODE_LENGTHS):
        bits += work.codes[first + _CODE_LENGTHS + (work.codes[first + symbol] & _LENGTH_MASK)] & _LENGTH_MASK

    for segment in segments:
        work.bits[segment] = bits if segment % _SEGMENTS else 0
        for symbol in range(_CODE_LENGTHS):
            extra = (
                extra_bits(symbol - END_SYMBOL - 1, 2) if symbol < _DISTANCES else extra_bits(symbol - _DISTANCES, 1)
            )
            each = (work.codes[first + symbol] & _LENGTH_MASK) + extra
            bits += work.counts[segment * _SYMBOLS + symbol] * each
    bits += work.codes[first + END_SYMBOL] & _LENGTH_MASK
    work.sizes[block] = min((bits + 7) >> 3, _stored_size(block, size))


@portable
def _stored_size(block: int, size: int) -> int:
    return min(BLOCK_BYTES, size - block * BLOCK_BYTES) + _STORED_BYTES


@portable
def _put(words: UInt32s, bit: int, held: int, value: int, width: int) -> tuple[int, int]:
    """Add up to 31 bits at `bit`. Those of a word that is not yet full are held."""
    held |= value << (bit & 31)
    if (bit & 31) + width < 32:
        return bit + width, held
    words[bit >> 5] = held
    return bit + width, held >> 32


@portable
def _put_code(words: UInt32s, bit: int, held: int, entry: int, value: int, extra: int) -> tuple[int, int]:
    length = entry & _LENGTH_MASK
    return _put(words, bit, held, (entry >> LENGTH_BITS) | ((value & ((1 << extra) - 1)) << length), length + extra)


@portable
def _put_codes(words: UInt32s, bit: int, codes: Int32s, first: int) -> tuple[int, int]:
    """Write a dynamic block's header, which gives the length of each symbol's code."""
    bit, held = _put(words, bit, 0, _PREAMBLE, _PREAMBLE_BITS)
    for place in range(_SYMBOLS - _CODE_LENGTHS):
        entry = codes[first + _CODE_LENGTHS + ((CODE_LENGTH_ORDER >> (4 * place)) & 15)]
        bit, held = _put(words, bit, held, entry & _LENGTH_MASK, 3)
    for symbol in range(_CODE_LENGTHS):
        entry = codes[first + _CODE_LENGTHS + (codes[first + symbol] & _LENGTH_MASK)]
        bit, held = _put_code(words, bit, held, entry, 0, 0)
    return bit, held


@kernel(grain=_SEGMENTS)
def _write(segment: int, size: int, work: _Work, starts: Int64s, words: UInt32s) -> None:
    """Write a segment's tokens in whole words. Its last bits share a word with the next segment: see `_join`."""
    block, token = segment // _SEGMENTS, _bounds(segment, size)[0]
    if work.sizes[block] == _stored_size(block, size):
        return
    first, bit, held, end = block * _SYMBOLS, 8 * starts[block] + work.bits[segment], 0, work.ends[segment]
    if segment % _SEGMENTS == 0:
        bit, held = _put_codes(words, bit, work.codes, first)
    while token < end:
        value, token = work.tokens[token], token + 1
        if value < END_SYMBOL:
            bit, held = _put_code(words, bit, held, work.codes[first + value], 0, 0)
        else:
            length, distance, token = value - END_SYMBOL, work.tokens[token], token + 1
            symbol = _symbol(length, 2)
            entry = work.codes[first + END_SYMBOL + 1 + symbol]
            bit, held = _put_code(words, bit, held, entry, length, extra_bits(symbol, 2))
            symbol = _symbol(distance, 1)
            entry = work.codes[first + _DISTANCES + symbol]
            bit, held = _put_code(words, bit, held, entry, distance, extra_bits(symbol, 1))
    if segment % _SEGMENTS == _SEGMENTS - 1:
        bit, held = _put_code(words, bit, held, work.codes[first + END_SYMBOL], 0, 0)
    work.tails[segment], work.bits[segment] = held, bit


@kernel(grain=1)
def _join(block: int, data: Bytes, size: int, work: _Work, starts: Int64s, output: Bytes) -> None:
    """Add the segments' tails, or else store a block that would not shrink."""
    if work.sizes[block] == _stored_size(block, size):
        length = work.sizes[block] - _STORED_BYTES
        header = 1 | (length << 8) | (~length << 24)
        for at in range(-_STORED_BYTES, length):
            byte = data[block * BLOCK_BYTES + at] if at >= 0 else header >> (8 * (at + _STORED_BYTES))
            output[starts[block] + _STORED_BYTES + at] = byte
    else:
        for segment in range(block * _SEGMENTS, (block + 1) * _SEGMENTS):
            for byte in range(((work.bits[segment] & 31) + 7) >> 3):
                output[((work.bits[segment] >> 5) << 2) + byte] |= work.tails[segment] >> (8 * byte)


def deflate(backend: Backend, data: Bytes, before: int, after: int) -> tuple[Bytes, Int64s]:
    """Lay the blocks' streams end to end, each between two gaps of so many bytes.

    Return them, and where each block's first gap starts, followed by the total.
    """
    size, blocks = len(data), -(-len(data) // BLOCK_BYTES)
    segments = blocks * _SEGMENTS
    work = _Work(
        tokens=backend.empty(size, np.int16),
        ends=backend.empty(segments, np.int64),
        counts=backend.empty(segments * _SYMBOLS, np.int16),
        codes=backend.empty(blocks * _SYMBOLS, np.int32),
        bits=backend.empty(segments, np.int64),
        sizes=backend.empty(blocks, np.int32),
        tails=backend.empty(segments, np.int64),
    )
    _tokenise(backend, segments, data, size, work)
    _build_codes(backend, blocks, size, work)
    edges, total = backend.offsets(work.sizes + (before + after))
    words, starts = backend.zeros((total + 3) >> 2, np.uint32), edges + before
    _write(backend, segments, size, work, starts, words)
    _join(backend, blocks, data, size, work, starts, words.view(np.uint8))
    return words.view(np.uint8)[:total], edges
