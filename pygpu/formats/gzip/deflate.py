"""Deflate (RFC 1951) in kernels. Each block of the data has its own Huffman codes, and no match reaches out of it.

A GPU's warp works on a block. A block that is not its stream's last is followed by an empty stored block, as after
zlib's Z_SYNC_FLUSH, so that each starts on a byte.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.byte_cursor import put_bytes
from pygpu.formats.gzip.huffman import CODE_LENGTH_ORDER, END_SYMBOL, LENGTH_BITS, LONGEST_CODE, extra_bits, make_code
from pygpu.formats.gzip.lz77 import END, LENGTHS, PADDING, SPARE_TOKENS, TOKEN_VALUES, first_token, tokenise
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_or
from pygpu.runtime.device.bits import int32, leading_zeros, uint32
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.spans import after, load_four, part_from
from pygpu.runtime.device.subwarps import (
    count_one,
    from_rank,
    strided_range,
    subwarp_size,
    subwarp_sum,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, UInt32s, inlined, kernel, portable

BLOCK_BYTES = 0xFF00  # so that even a stored block fits BGZF's 64 KiB
# One table holds three alphabets: literals and lengths, distances, and the lengths of their codes.
_DISTANCES, _CODE_LENGTHS, _SYMBOLS = 286, 316, 332
_KINDS = TOKEN_VALUES + _CODE_LENGTHS - _DISTANCES  # of token: each value that is not negative, then each distance code
_LENGTH_MASK = (1 << LENGTH_BITS) - 1
_WIDTH_BITS = 5  # a kind of token is spelled as bits << _WIDTH_BITS | their number
_WIDTH_MASK = (1 << _WIDTH_BITS) - 1
_PREAMBLE_BITS = 3 + 5 + 5 + 4 + 3 * 3
_PREAMBLE = 0b100 | ((_DISTANCES - 257) << 3) | ((_CODE_LENGTHS - _DISTANCES - 1) << 8) | (15 << 13)
_STORED_BYTES = 5  # of a stored block's header
_FLUSH_BITS = 3 + 32  # of an empty one


class DeflateBlocks(NamedTuple):
    """How the data is cut. The caller's gaps, of 8 bytes or more, lie around each stream."""

    bounds: Int64s  # block i is data[bounds[i] : bounds[i + 1]], of at most BLOCK_BYTES
    stream_ends: Int64s  # by block: where its stream's data ends
    gap_before: int
    gap_after: int


class _Work(NamedTuple):
    tokens: Int16s
    token_counts: Int32s
    codes: Int32s  # [block, symbol]
    header_bits: Int32s  # or 0 for a block that would not shrink, and is stored
    sizes: Int32s  # in bytes, with any gaps


@portable
def is_last(blocks: DeflateBlocks, block: int) -> bool:
    return bool(blocks.bounds[block + 1] == blocks.stream_ends[block])


@portable
def is_first(blocks: DeflateBlocks, block: int) -> bool:
    return block == 0 or is_last(blocks, block - 1)


@inlined
def _symbol(value: int, kept: int) -> int:
    """Return the symbol of a length (`kept` = 2) or distance (1) above the least, counted from the first such."""
    extra = int32(63 - kept - leading_zeros(uint32(value | (1 << kept))))
    return int32((extra << kept) + (uint32(value) >> extra))


@inlined
def _kind(token: int) -> int:
    return int32(token if token >= 0 else TOKEN_VALUES + _symbol(~token, 1))


@portable
def _coded_as(kind: int) -> tuple[int, int]:
    """Return the symbol of a kind of token other than PADDING, and how many extra bits follow its code."""
    if kind >= TOKEN_VALUES:
        return _DISTANCES + kind - TOKEN_VALUES, extra_bits(kind - TOKEN_VALUES, 1)
    if kind < LENGTHS or kind == END:
        return min(kind, END_SYMBOL), 0
    symbol = _symbol(kind - LENGTHS, 2)
    return END_SYMBOL + 1 + symbol, extra_bits(symbol, 2)


@portable
def _count_kinds(tokens: Int16s, count: int, counts: Int32s) -> None:
    for kind in strided_range(0, _KINDS):
        counts[kind] = 0
    subwarp_sync()
    for four in strided_range(0, count >> 2):
        one, two, three, last = load_four(tokens, 4 * four)
        count_one(counts, _kind(one))
        count_one(counts, _kind(two))
        count_one(counts, _kind(three))
        count_one(counts, _kind(last))
    subwarp_sync()


@portable
def _symbol_count(counts: Int32s, symbol: int) -> int:
    """Add up the counts of the kinds of token that `_coded_as` gives this symbol."""
    if symbol <= END_SYMBOL:
        return counts[END if symbol == END_SYMBOL else symbol]
    if symbol >= _DISTANCES:
        return counts[TOKEN_VALUES + symbol - _DISTANCES] if symbol < _CODE_LENGTHS else 0
    total, extra = 0, extra_bits(symbol - END_SYMBOL - 1, 2)
    first = LENGTHS + ((symbol - END_SYMBOL - 1 - 4 * extra) << extra)
    for kind in range(first, min(first + (1 << extra), END)):
        total += counts[kind]
    return total


@portable
def _make_codes(counts: Int32s, codes: Int32s) -> None:
    """Make the three alphabets' codes, given the counts of the kinds of token."""
    for symbol in strided_range(0, _SYMBOLS):
        codes[symbol] = _symbol_count(counts, symbol)
    for start, end in (0, _DISTANCES), (_DISTANCES, _CODE_LENGTHS), (_CODE_LENGTHS, _SYMBOLS):
        make_code(codes, start, end - start, 7 if start == _CODE_LENGTHS else LONGEST_CODE)
        for symbol in strided_range(start, min(end, _CODE_LENGTHS)):
            count_one(codes, _CODE_LENGTHS + (codes[symbol] & _LENGTH_MASK))


@portable
def _spelling(codes: Int32s, kind: int) -> int:
    """Return the bits of a kind of token, above their number. A distance's extra bits are counted, but left 0."""
    if kind == PADDING:
        return 0
    symbol, extra = _coded_as(kind)
    length, more = codes[symbol] & _LENGTH_MASK, (kind - LENGTHS) & ((1 << extra) - 1) if kind < END else 0
    return (((codes[symbol] >> LENGTH_BITS) | (more << length)) << _WIDTH_BITS) | (length + extra)


@kernel(grain=1, width=WARP, subwarp=WARP)
def _build_codes(block: int, blocks: DeflateBlocks, work: _Work) -> None:
    """Make a block's Huffman codes, and find its size."""
    counts, codes = shared(int32(0), _KINDS), shared(int32(0), _SYMBOLS)
    _count_kinds(after(work.tokens, first_token(blocks.bounds, block)), work.token_counts[block], counts)
    _make_codes(counts, codes)
    header = body = 0
    for symbol in strided_range(0, _SYMBOLS):
        work.codes[block * _SYMBOLS + symbol] = codes[symbol]
        header += codes[_CODE_LENGTHS + (codes[symbol] & _LENGTH_MASK)] & _LENGTH_MASK if symbol < _CODE_LENGTHS else 3
    for kind in strided_range(0, _KINDS):
        body += counts[kind] * (_spelling(codes, kind) & _WIDTH_MASK)
    header, body, last = _PREAMBLE_BITS + subwarp_sum(header), subwarp_sum(body), is_last(blocks, block)
    size = (header + body + (0 if last else _FLUSH_BITS) + 7) >> 3
    stored = _STORED_BYTES * (1 if last else 2) + blocks.bounds[block + 1] - blocks.bounds[block]
    work.header_bits[block] = header if size < stored else 0
    work.sizes[block] = min(size, stored) + blocks.gap_before * is_first(blocks, block) + blocks.gap_after * last


@inlined
def _put(words: UInt32s, bit: int, held: int, value: int, width: int) -> tuple[int, int]:
    """Add up to 31 bits at `bit`. Those of a word that is not yet full are held."""
    held, end = held | (value << (bit & 31)), uint32(bit + width)
    full = (bit ^ end) & 32
    if full:
        words[bit >> 5] = held
    return end, held >> full


@portable
def _put_header(words: UInt32s, bit: int, codes: Int32s, last: bool) -> tuple[int, int]:
    """Write a dynamic block's header, which gives the length of each symbol's code."""
    bit, held = _put(words, bit, 0, _PREAMBLE | last, _PREAMBLE_BITS)
    for place in range(_SYMBOLS - _CODE_LENGTHS):
        entry = codes[_CODE_LENGTHS + ((CODE_LENGTH_ORDER >> (4 * place)) & 15)]
        bit, held = _put(words, bit, held, entry & _LENGTH_MASK, 3)
    for symbol in range(_CODE_LENGTHS):
        entry = codes[_CODE_LENGTHS + (codes[symbol] & _LENGTH_MASK)]
        bit, held = _put(words, bit, held, entry >> LENGTH_BITS, entry & _LENGTH_MASK)
    return bit, held


@inlined
def _put_token(words: UInt32s, bit: int, held: int, spellings: Int32s, token: int) -> tuple[int, int]:
    kind = _kind(token)
    value, width = uint32(spellings[kind] >> _WIDTH_BITS), uint32(spellings[kind] & _WIDTH_MASK)
    if token < 0:
        extra = uint32(extra_bits(kind - TOKEN_VALUES, 1))
        value = uint32(value | (uint32(~token & ((1 << extra) - 1)) << uint32(width - extra)))
    return _put(words, bit, held, value, width)


@portable
def _bits_before(tokens: Int16s, start: int, end: int, spellings: Int32s) -> int:
    """Given each thread's share of the tokens, count the bits of the shares before this thread's."""
    own, distance = 0, 1
    for at in range(start, end, 4):
        one, two, three, last = load_four(tokens, at)
        own += (spellings[_kind(one)] & _WIDTH_MASK) + (spellings[_kind(two)] & _WIDTH_MASK)
        own += (spellings[_kind(three)] & _WIDTH_MASK) + (spellings[_kind(last)] & _WIDTH_MASK)
    total = int32(own)
    while distance < subwarp_size():
        below = from_rank(total, max(thread_rank() - distance, 0))
        total, distance = int32(total + below * (thread_rank() >= distance)), distance << 1
    return total - own


@portable
def _store(data: Bytes, start: int, length: int, last: bool, output: Bytes, at: int) -> None:
    if thread_rank() == 0:
        put_bytes(output, at, last | (length << 8) | (~length << 24), _STORED_BYTES)
    for place in strided_range(0, length):
        output[at + _STORED_BYTES + place] = data[start + place]


@kernel(grain=1, width=WARP, subwarp=WARP)
def _write(block: int, data: Bytes, blocks: DeflateBlocks, work: _Work, edges: Int64s, output: Bytes) -> None:
    """Write a block into zeros. Each thread stores the words that its share of the tokens fills, then adds the rest."""
    at, last = edges[block] + blocks.gap_before * is_first(blocks, block), is_last(blocks, block)
    if not work.header_bits[block]:
        _store(data, blocks.bounds[block], blocks.bounds[block + 1] - blocks.bounds[block], last, output, at)
        return
    codes, spellings = after(work.codes, block * _SYMBOLS), shared(int32(0), _KINDS)
    for kind in strided_range(0, _KINDS):
        spellings[kind] = _spelling(codes, kind)
    subwarp_sync()
    tokens, count = after(work.tokens, first_token(blocks.bounds, block)), work.token_counts[block]
    share = (count // subwarp_size() + 16) & ~15
    start = min(count, share * thread_rank())
    end, words = min(count, start + share), part_from(output, at & ~7, uint32(0))
    bit, held = uint32(8 * (at & 7) + work.header_bits[block] + _bits_before(tokens, start, end, spellings)), 0
    if thread_rank() == 0:
        bit, held = _put_header(words, uint32(8 * (at & 7)), codes, last)
    for place in range(start, end, 4):
        one, two, three, four = load_four(tokens, place)
        bit, held = _put_token(words, bit, held, spellings, one)
        bit, held = _put_token(words, bit, held, spellings, two)
        bit, held = _put_token(words, bit, held, spellings, three)
        bit, held = _put_token(words, bit, held, spellings, four)
    subwarp_sync()
    atomic_or(part_from(output, at & ~7, 0), bit >> 6, held << (bit & 32))


@portable
def put_flush(output: Bytes, end: int) -> None:
    """Finish a block that is not its stream's last, once the next is written: its first word may reach back here."""
    put_bytes(output, end - 2, 0xFFFF, 2)


def deflate(backend: Backend, data: Bytes, blocks: DeflateBlocks) -> tuple[Bytes, Int64s]:
    """Return the streams end to end, and where each block starts there, then the total. Blocks await `put_flush`."""
    count = len(blocks.stream_ends)
    work = _Work(
        tokens=backend.empty(len(data) + SPARE_TOKENS * count, np.int16),
        token_counts=backend.empty(count, np.int32),
        codes=backend.empty(count * _SYMBOLS, np.int32),
        header_bits=backend.empty(count, np.int32),
        sizes=backend.empty(count, np.int32),
    )
    tokenise(backend, count, data, blocks.bounds, work.tokens, work.token_counts)
    _build_codes(backend, count, blocks, work)
    edges, total = backend.offsets(work.sizes)
    output = backend.zeros(total + 8, np.uint8)
    _write(backend, count, data, blocks, work, edges, output)
    return output[:total], edges
