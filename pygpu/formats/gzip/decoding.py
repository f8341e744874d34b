"""Read the Huffman codes of a deflate block (RFC 1951), and decode its tokens, with all the threads of a warp.

Each thread decodes its own span of the bits. It first guesses that a token starts there. A wrong guess soon falls into
step with the true tokens (Klein and Wiseman, 2003), so it nearly always ends where the next span's first token starts.
Threads whose start was wrong decode again, until all agree.

A token is written as a 16-bit *head* at the place of its first byte: LITERAL plus the byte, or minus a match's
distance. The match's other places keep their zeros. Any bytes at all are safe to decode.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from pygpu.formats.gzip.huffman import CODE_LENGTH_ORDER, END_SYMBOL, LONGEST_CODE, MOST_SYMBOLS, extra_bits
from pygpu.runtime.device.bits import count_ones, int16, int32, reverse_bits, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.spans import Span, stack
from pygpu.runtime.device.subwarps import (
    ballot,
    from_rank,
    match_any,
    strided_range,
    subwarp_size,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int16s, UInt32s, inlined, portable

WINDOW = 1 << 15  # bytes: the longest distance. A match has a head again at each multiple of this
LITERAL = 256
GOING, ENDED, BROKEN, STARVED = range(4)  # after some tokens; the last means that the next is not all there
STORED, FIXED, DYNAMIC = range(3)

_uint8, _uint16 = cast(list[Callable[[int], int]], [np.uint8, np.uint16])
_LAST_LENGTH, _LAST_DISTANCE, _DISTANCES = 285, 29, 32
_ALL_SYMBOLS = MOST_SYMBOLS + _DISTANCES
_LONGEST_LENGTH_CODE = 7
_LENGTH_TABLE = 1 << _LONGEST_LENGTH_CODE
# A code's Kraft sum is kept above the count of its symbols.
_COUNT_BITS = 9
_COMPLETE, _ONE_OF_ONE_BIT = 1 << LONGEST_CODE, (1 << (LONGEST_CODE - 1 + _COUNT_BITS)) + 1
# A code is one array. By length: the limit of its codes, read first bit highest; and where its symbols end. Then the
# entries by their first bits, or 0 for a longer code; then all the entries, in the order of their codes.
_ENDS, _TABLE = LONGEST_CODE + 1, 2 * (LONGEST_CODE + 1)
_LITERAL_BITS, _DISTANCE_BITS = 10, 9
_LARGE_CODE, _SMALL_CODE = _TABLE + (1 << _LITERAL_BITS) + MOST_SYMBOLS, _TABLE + (1 << _DISTANCE_BITS) + _DISTANCES
# An entry is value << 8 | kind << 4 | the code's length. The kind of a length or a distance is its count of extra bits,
# by which its value is to be shifted.
_IS_LITERAL, _IS_OUTCOME = 0x80, 0xF0
_SPAN_WORDS = 33  # odd, so that the threads start in different banks of shared memory
_SPAN_BITS, _STAGED_WORDS = 32 * _SPAN_WORDS, WARP * _SPAN_WORDS + 2


class Decoder(NamedTuple):
    """A warp's shared memory."""

    lengths: Span
    literals: Span  # the code of the literals and the matches' lengths
    distances: Span
    staged: Span  # the words that it is decoding


class Output(NamedTuple):
    """Where heads go, if they are wanted. No match may reach before `floor`, and nothing is written from `last` on."""

    is_wanted: bool
    heads: Int16s
    floor: int
    last: int


@inlined
def new_decoder() -> Decoder:
    literals, distances = shared(_uint16(0), _LARGE_CODE), shared(_uint16(0), _SMALL_CODE)
    return Decoder(shared(_uint8(0), _ALL_SYMBOLS), literals, distances, shared(uint32(0), _STAGED_WORDS))


@portable
def _funnel(low: int, high: int, skipped: int) -> int:
    return uint32(shift_right((high << 32) | low, skipped & 31))


@portable
def peek_bits(words: UInt32s, bit: int) -> int:
    """Return the 32 bits from this one on."""
    return _funnel(words[bit >> 5], words[(bit >> 5) + 1], bit) + 0


@portable
def _make_length_table(words: UInt32s, bit: int, listed: int, table: Int16s) -> bool:
    """Fill in symbol << 3 | length for the code of the code lengths, first bit highest. Say whether it is complete."""
    lengths = counts = 0  # three bits for each symbol, and eight for each length
    for place in range(listed):
        length = peek_bits(words, bit + 3 * place) & 7
        lengths |= length << (3 * (16 + place if place < 3 else (CODE_LENGTH_ORDER >> (4 * (place - 3))) & 15))
        counts += 1 << (8 * length)
    filled = starts = 0
    for length in range(1, _LONGEST_LENGTH_CODE + 1):
        starts |= filled << (8 * (length - 1))
        filled += ((counts >> (8 * length)) & 255) * (_LENGTH_TABLE >> length)
    if filled != _LENGTH_TABLE:
        return False
    while lengths:
        symbol = trailing_zeros(lengths) // 3
        length = (lengths >> (3 * symbol)) & 7
        start, count = (starts >> (8 * (length - 1))) & 255, _LENGTH_TABLE >> length
        starts, lengths = starts + (count << (8 * (length - 1))), lengths ^ (length << (3 * symbol))
        for index in range(start, start + count):
            table[index] = (symbol << 3) | length
    return True


@portable
def _is_allowed(kraft: int) -> bool:
    return kraft >> _COUNT_BITS == _COMPLETE or kraft == _ONE_OF_ONE_BIT or kraft == 0


@inlined
def read_lengths(words: UInt32s, bit: int, end: int, is_wanted: bool, lengths: Span) -> tuple[int, bool]:
    """On one thread, read the header of the dynamic block at `bit`. Return the next bit, and whether zlib takes it.

    If the next bit is past `end`, that is not known. The distances' lengths go at MOST_SYMBOLS.
    """
    table, bits = stack(int16(0), _LENGTH_TABLE), peek_bits(words, bit) >> 3
    many, few, listed = 257 + (bits & 31), 1 + ((bits >> 5) & 31), 4 + ((bits >> 10) & 15)
    is_sound = many <= _LAST_LENGTH + 1 and few <= _LAST_DISTANCE + 1
    is_sound = is_sound and _make_length_table(words, bit + 17, listed, table)
    bit, length, place, literals, distances, can_end = bit + 17 + 3 * listed, -1, 0, 0, 0, False
    while is_sound and place < many + few and bit <= end:
        bits = peek_bits(words, bit)
        entry = table[shift_right(reverse_bits(bits), 64 - _LONGEST_LENGTH_CODE)]
        symbol, used = entry >> 3, entry & 7
        extra = 0 if symbol < 16 else 7 if symbol == 18 else symbol - 14
        repeats = (1 if symbol < 16 else 11 if symbol == 18 else 3) + ((bits >> used) & ((1 << extra) - 1))
        length, bit = symbol if symbol < 16 else length if symbol == 16 else 0, bit + used + extra
        is_sound = length >= 0 and place + repeats <= many + few
        if is_sound and length:
            weight, among_literals = (
                (1 << (LONGEST_CODE - length + _COUNT_BITS)) + 1,
                max(0, min(repeats, many - place)),
            )
            literals, distances = literals + weight * among_literals, distances + weight * (repeats - among_literals)
            can_end |= place <= END_SYMBOL < place + repeats
            is_sound = max(literals, distances) >> _COUNT_BITS <= _COMPLETE
            for index in range(place, place + repeats * is_wanted):
                lengths[index if index < many else index - many + MOST_SYMBOLS] = length
        place += repeats
    return bit, is_sound and can_end and _is_allowed(literals) and _is_allowed(distances)


@portable
def _entry(symbol: int, is_distance: bool) -> int:
    """Lengths count from 3, and distances from 1."""
    if symbol > (_LAST_DISTANCE if is_distance else _LAST_LENGTH):
        return (BROKEN << 8) | _IS_OUTCOME
    if not is_distance:
        if symbol <= END_SYMBOL:
            return (ENDED << 8) | _IS_OUTCOME if symbol == END_SYMBOL else (symbol << 8) | _IS_LITERAL
        if symbol == _LAST_LENGTH:
            return 255 << 8
        symbol -= END_SYMBOL + 1
    kept = 1 if is_distance else 2
    extra = extra_bits(symbol, kept)
    return ((symbol - (extra << kept)) << 8) | (extra << 4)


@inlined
def _search(code: Span, width: int, bits: int, shortest: int) -> int:
    """Find an entry by canonical decoding: a longer code is a larger number."""
    value, length = int32(shift_right(reverse_bits(bits), 64 - LONGEST_CODE)), int32(shortest)
    while length <= LONGEST_CODE and value >= code[length]:
        length = int32(length + 1)
    if length > LONGEST_CODE:  # only a code of one bit, or of none, has gaps
        return (BROKEN << 8) | _IS_OUTCOME | 1
    return code[
        _TABLE + (1 << width) + code[_ENDS + length] - 1 - ((code[length] - 1 - value) >> (LONGEST_CODE - length))
    ]


@inlined
def _make_code(code: Span, width: int, lengths: Span, first: int, symbols: int) -> None:
    """A counting sort of the symbols by length, and then the table. `symbols` is a multiple of a warp."""
    rank = thread_rank()
    for length in strided_range(0, _ENDS):
        code[_ENDS + length] = 0
    subwarp_sync()
    for symbol in strided_range(0, symbols):
        length = lengths[first + symbol]
        peers = match_any(length)
        if peers >> rank == 1:
            code[_ENDS + length] += count_ones(peers)
        subwarp_sync()
    if rank == 0:
        limit = used = 0
        for length in range(1, _ENDS):
            count = code[_ENDS + length]
            limit += count << (LONGEST_CODE - length)
            code[length], code[_ENDS + length], used = limit, used, used + count
    subwarp_sync()
    for symbol in strided_range(0, symbols):
        length = lengths[first + symbol]
        peers = match_any(length)
        place = code[_ENDS + length] + count_ones(peers & ((1 << rank) - 1))
        subwarp_sync()
        if length:
            code[_TABLE + (1 << width) + place] = _entry(symbol, first > 0) | length
            if peers >> rank == 1:
                code[_ENDS + length] = place + 1
        subwarp_sync()
    for bits in strided_range(0, 1 << width):
        entry = _search(code, width, bits, 1)
        code[_TABLE + bits] = entry if entry & 15 <= width else 0


@inlined
def read_codes(decoder: Decoder, words: UInt32s, header: int, end: int) -> tuple[int, int]:
    """Make the codes of the fixed or dynamic block that starts at `header`. Return an outcome, and its first token."""
    is_fixed, bit, outcome = (peek_bits(words, header) >> 1) & 3 == FIXED, header + 3, GOING
    subwarp_sync()
    for symbol in strided_range(0, _ALL_SYMBOLS):
        fixed = 5 if symbol >= MOST_SYMBOLS else 7 if END_SYMBOL <= symbol < 280 else 9 if 144 <= symbol < 256 else 8
        decoder.lengths[symbol] = fixed * is_fixed
    subwarp_sync()
    if thread_rank() == 0 and not is_fixed:
        bit, is_sound = read_lengths(words, header, end, True, decoder.lengths)
        outcome = STARVED if bit > end else GOING if is_sound else BROKEN
    subwarp_sync()
    outcome, bit = from_rank(outcome, 0), from_rank(bit, 0)
    if outcome == GOING:
        _make_code(decoder.literals, _LITERAL_BITS, decoder.lengths, 0, MOST_SYMBOLS)
        _make_code(decoder.distances, _DISTANCE_BITS, decoder.lengths, MOST_SYMBOLS, _DISTANCES)
    return outcome, bit


@inlined
def _look_up(code: Span, width: int, bits: int) -> int:
    entry = int32(code[_TABLE + (bits & ((1 << width) - 1))])
    return entry if entry else int32(_search(code, width, bits, width + 1))


@portable
def _value(entry: int, bits: int) -> int:
    """Return a length or a distance, above the least. `bits` start with its code."""
    extra = (entry >> 4) & 15
    return int32(((entry >> 8) << extra) | (uint32(bits >> (entry & 15)) & ((1 << extra) - 1)))


@inlined
def _decode_span(
    decoder: Decoder, bit: int, stop: int, end: int, at: int, is_writing: bool, output: Output
) -> tuple[int, int, int]:
    """Decode the staged tokens that start before `stop`. Return an outcome, the next bit and the next byte."""
    staged, floor = decoder.staged, int32(output.floor)
    while bit < stop:
        word = uint32(bit) >> 5
        bits = _funnel(staged[word], staged[word + 1], bit)
        entry = _look_up(decoder.literals, _LITERAL_BITS, bits)
        used, length, head = int32(entry & 15), int32(1), int32(LITERAL | (entry >> 8))
        if not entry & _IS_LITERAL:
            used, length = int32(used + ((entry >> 4) & 15)), int32(3 + _value(entry, bits))
            bits = _funnel(bits, _funnel(staged[word + 1], staged[word + 2], bit), used)
            entry = _look_up(decoder.distances, _DISTANCE_BITS, bits)
            head = int32(~_value(entry, bits))
            used = int32(used + (entry & 15) + (0 if entry & _IS_OUTCOME == _IS_OUTCOME else (entry >> 4) & 15))
        if int32(bit + used) > end:
            return STARVED, bit, at
        bit = int32(bit + used)
        if entry & _IS_OUTCOME == _IS_OUTCOME:
            return entry >> 8, bit, at
        if is_writing:
            if int32(at + head) < floor:
                return BROKEN, bit, at
            output.heads[at], edge = head, int32(at + length - 1) & -WINDOW
            if edge > at:
                output.heads[edge] = head
        at = int32(at + length)
    return GOING, bit, at


@inlined
def decode_tokens(
    decoder: Decoder, words: UInt32s, bit: int, end: int, at: int, output: Output
) -> tuple[int, int, int]:
    """Decode a span with each thread. Return an outcome, the next bit and the next byte.

    If that byte is past `output.last`, none of these tokens has been written.
    """
    rank, base = thread_rank(), bit & -32
    subwarp_sync()
    for word in strided_range(0, subwarp_size() * _SPAN_WORDS + 2):
        decoder.staged[word] = words[min((base >> 5) + word, end >> 5)]
    subwarp_sync()

    start, stop = int32(rank * _SPAN_BITS if rank else bit - base), int32((rank + 1) * _SPAN_BITS)
    end, is_stale, outcome, reached, size = int32(min(end - base, 1 << 30)), True, GOING, start, int32(0)
    while True:
        if is_stale:
            outcome, reached, size = _decode_span(decoder, start, stop, end, int32(0), False, output)
        handed = from_rank(int32(reached if outcome == GOING else -1), max(rank - 1, 0))
        is_stale = rank > 0 and handed >= 0 and handed != start
        start = handed if is_stale else start
        last_rank = min(trailing_zeros(ballot(outcome != GOING)), subwarp_size() - 1)
        if not ballot(is_stale and rank <= last_rank):
            break

    total, distance = int32(size), 1
    while distance < subwarp_size():
        lower = from_rank(total, max(rank - distance, 0))
        total, distance = int32(total + (lower if rank >= distance else 0)), distance << 1
    following, is_too_far = at + from_rank(total, last_rank), False
    if output.is_wanted and following <= output.last and rank <= last_rank:
        is_too_far = _decode_span(decoder, start, stop, end, int32(at + total - size), True, output)[0] == BROKEN
    outcome = BROKEN if ballot(is_too_far) else from_rank(int32(outcome), last_rank)
    return outcome, base + from_rank(int32(reached), last_rank), following
