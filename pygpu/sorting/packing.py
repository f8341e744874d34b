"""Pack records to about a third of their size, each on its own, so that they can be sorted while they are packed.

This is a word-based code, like the frequent pattern compression of caches, and many times quicker than deflate. Each
word of eight bytes is guessed, and only the bytes that differ are stored. There are two guesses:

- the same place in a *template*, which is the first record of the batch. Places count from the nearer end of the
  record, so this finds the fixed fields, the name and the tags;
- the *fill*, which repeats the byte that was last seen twice at a word's end. This finds binned qualities.

A packed record is whole 32-bit *units*, filled from the lowest bit: its key; as `_put_number` writes them, its count
of units, its size, its template's number and its label + 1; and then its words. A word that equals the guess of the
kind last used is a 0 bit. Any other is a 1 bit, two bits for its kind, and what that kind needs.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.byte_cursor import get_bytes
from pygpu.formats.letters import EACH_BYTE, as_bits
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import (
    count_ones,
    int32,
    leading_zeros,
    shift_right,
    trailing_zeros,
    uint32,
    wrapped_product,
    wrapped_sum,
)
from pygpu.runtime.device.byte_words import store_bytes
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, inlined, kernel, portable
from pygpu.sorting.buffer import Records

UNIT_BYTES = 4
_END_BYTES = 128  # a template has so many from each end of its record, and then a spare word
TEMPLATE_BYTES = 2 * _END_BYTES + 8
# The kinds of word. The first two need a mask of the bytes that differ from the guess, and then those bytes. Eight of
# the letters A, C, G and T need 16 bits.
_TEMPLATE, _FILL, _LETTERS, _RAW = range(4)
_MOST_DIFFERENT = 6  # bytes; with more, a raw word is as short
_KEY_UNITS, _SPARE_UNITS = 2, 16  # the latter exceeds the longest header and a last, partial word

_Cursor = tuple[int, int, int]  # the next unit, the bits in hand, and how many those are


class PackedRecords(NamedTuple):
    key: Int64s
    length: Int32s  # in units
    units: UInt32s
    template: Bytes
    number: int  # the template's


@inlined
def _put(units: UInt32s, cursor: _Cursor, value: int, bits: int) -> _Cursor:
    """Write up to 32 bits. The value has no higher ones."""
    at, held, filled = cursor
    held, filled = held | (value << filled), filled + bits
    if filled < 32:
        return at, held, filled
    units[at] = held
    return at + 1, held >> 32, filled - 32


@inlined
def _get(units: UInt32s, cursor: _Cursor, bits: int) -> tuple[_Cursor, int]:
    at, held, filled = cursor
    if filled < bits:
        at, held, filled = at + 1, held | (units[at] << filled), filled + 32
    return (at, held >> bits, filled - bits), held & ((1 << bits) - 1)


@inlined
def _put_wide(units: UInt32s, cursor: _Cursor, value: int, bits: int) -> _Cursor:
    cursor = _put(units, cursor, value & 0xFFFFFFFF, min(bits, 32))
    return _put(units, cursor, shift_right(value, 32), max(bits - 32, 0))


@inlined
def _get_wide(units: UInt32s, cursor: _Cursor, bits: int) -> tuple[_Cursor, int]:
    cursor, low = _get(units, cursor, min(bits, 32))
    cursor, high = _get(units, cursor, max(bits - 32, 0))
    return cursor, low | (high << 32)


@inlined
def _put_number(units: UInt32s, cursor: _Cursor, value: int) -> _Cursor:
    """Write four bits for the number of hexadecimal digits, less one, and then those digits."""
    more = (63 - leading_zeros(value | 1)) >> 2
    return _put_wide(units, _put(units, cursor, more, 4), value, 4 * more + 4)


@inlined
def _get_number(units: UInt32s, cursor: _Cursor) -> tuple[_Cursor, int]:
    cursor, more = _get(units, cursor, 4)
    return _get_wide(units, cursor, 4 * more + 4)


@portable
def _template_word(templates: Bytes, template: int, place: int, size: int) -> int:
    from_start = 2 * place < size
    if place >= _END_BYTES if from_start else size - place > _END_BYTES:
        return 0
    return load_word(templates, template + (place if from_start else 2 * _END_BYTES - (size - place)))


@portable
def _next_fill(fill: int, word: int) -> int:
    last = shift_right(word, 56)
    return wrapped_product(last, EACH_BYTE) if last == ((word >> 48) & 255) else fill


@portable
def _nonzero_bytes(word: int) -> int:
    """Set the lowest bit of each byte that is not zero, and no other."""
    word |= word >> 4
    word |= word >> 2
    return (word | (word >> 1)) & EACH_BYTE


@portable
def _letter_codes(word: int) -> int:
    """Gather bits 1 and 2 of each byte, which tell A, C, G and T apart."""
    codes = (word >> 1) & (3 * EACH_BYTE)
    codes = (codes | (codes >> 30)) & 0x0F0F0F0F
    return (codes | (codes >> 12)) & 0xFFFF


@portable
def _letters(codes: int) -> int:
    codes = (codes | (codes << 12)) & 0x0F0F0F0F
    codes = (codes | (codes << 30)) & (3 * EACH_BYTE)
    is_t = (codes >> 1) & ~codes & EACH_BYTE
    return ((0x41 * EACH_BYTE) | (codes << 1)) ^ (0x11 * is_t)


@inlined
def _put_word(units: UInt32s, cursor: _Cursor, word: int, by_template: int, by_fill: int) -> tuple[_Cursor, int]:
    """Write a word that was not guessed, and return its kind. `by_template` and `by_fill` are it XOR each guess."""
    uses_fill = count_ones(_nonzero_bytes(by_fill)) < count_ones(_nonzero_bytes(by_template))
    changes = by_fill if uses_fill else by_template
    different = _nonzero_bytes(changes)
    kind, value, bits = _FILL if uses_fill else _TEMPLATE, 0, 0
    if count_ones(different) > 1 and _letters(_letter_codes(word)) == word:
        kind, value, bits = _LETTERS, _letter_codes(word), 16
    elif count_ones(different) > _MOST_DIFFERENT:
        kind, value, bits = _RAW, word, 64
    else:
        value, bits = as_bits(different, False), 8
        while different:
            value, bits = value | (((changes >> trailing_zeros(different)) & 255) << bits), bits + 8
            different &= different - 1
    return _put_wide(units, _put(units, cursor, 1 | (kind << 1), 3), value, bits), kind


@inlined
def _get_word(units: UInt32s, cursor: _Cursor, kind: int, template: int, fill: int) -> tuple[_Cursor, int]:
    if kind == _RAW:
        return _get_wide(units, cursor, 64)
    cursor, value = _get(units, cursor, 16 if kind == _LETTERS else 8)
    if kind == _LETTERS:
        return cursor, _letters(value)
    cursor, changes = _get_wide(units, cursor, 8 * count_ones(value))
    word = template if kind == _TEMPLATE else fill
    while value:
        word ^= (changes & 255) << (8 * trailing_zeros(value))
        changes, value = changes >> 8, value & (value - 1)
    return cursor, word


@portable
def _most_units(records: int, size: int) -> int:
    """Bound the packed units of so many records with so many bytes in all."""
    return _SPARE_UNITS * records + (size >> 2) + (size >> 6)


@kernel()
def _copy_template(byte: int, records: Records, template: Bytes) -> None:
    size = records.size[0]
    place = byte if byte < _END_BYTES else size - (2 * _END_BYTES - byte)
    template[byte] = records.data[place] if 0 <= place < size else 0


@kernel(grain=1024)
def _pack(record: int, records: Records, offsets: Int64s, packed: PackedRecords, starts: Int64s) -> None:
    """Pack a record into room enough for any of its size, and note in `starts` where that is."""
    units, offset, size = packed.units, offsets[record], records.size[record]
    start, most = _most_units(record, offset), _most_units(1, size)
    cursor = _put_number(units, _put_wide(units, (start, 0, 0), records.key[record], 64), most)
    cursor = _put_number(units, _put_number(units, cursor, size), packed.number)
    cursor = _put_number(units, cursor, wrapped_sum(records.label[record], 1))
    kind, fill, place = _TEMPLATE, 0, 0
    while place < size:
        if place + 8 <= size:
            word, used = load_word(records.data, offset + place), -1
        else:
            word, used = get_bytes(records.data, offset + place, size - place), (1 << (8 * (size - place))) - 1
        by_template, by_fill = (word ^ _template_word(packed.template, 0, place, size)) & used, (word ^ fill) & used
        if by_template if kind == _TEMPLATE else by_fill:
            cursor, kind = _put_word(units, cursor, word, by_template, by_fill)
        else:
            cursor = _put(units, cursor, 0, 1)
        fill, place = _next_fill(fill, word), place + 8
    count = _put(units, cursor, 0, 31)[0] - start
    correction = (most ^ count) << 4  # `most` has kept a place for the count
    units[start + _KEY_UNITS] ^= uint32(correction)
    units[start + _KEY_UNITS + 1] ^= correction >> 32
    starts[record], packed.length[record] = start, count


@kernel(grain=4096, subwarp=8)
def gather_units(row: int, sources: Int64s, units: UInt32s, targets: Int64s, gathered: UInt32s) -> None:
    """Copy the packed record that starts at sources[row] to targets[row]."""
    source, target, end = sources[row] + thread_rank(), targets[row] + thread_rank(), targets[row + 1]
    while target < end:
        gathered[target] = units[source]
        source, target = source + subwarp_size(), target + subwarp_size()


def pack(backend: Backend, records: Records, number: int) -> PackedRecords:
    """`number` says where the result's template will be among those that `unpack` is given."""
    rows = len(records.key)
    roomy = backend.empty(_most_units(rows, len(records.data)), np.uint32)
    template, starts = backend.empty(TEMPLATE_BYTES, np.uint8), backend.empty(rows, np.int64)
    packed = PackedRecords(records.key, backend.empty(rows, np.int32), roomy, template, number)
    _copy_template(backend, TEMPLATE_BYTES * bool(rows), records, template)
    _pack(backend, rows, records, backend.prefix_sums(records.size), packed, starts)
    targets, total = backend.offsets(packed.length)
    packed = packed._replace(units=backend.empty(total, np.uint32))
    gather_units(backend, rows, starts, roomy, targets, packed.units)
    return packed


@kernel(grain=16, width=32)
def read_headers(
    frame: int, units: UInt32s, first_units: Int64s, first_rows: Int64s, starts: Int64s, keys: Int64s, sizes: Int32s
) -> None:
    """Follow a frame's packed records from one to the next, and give each row its first unit, its key and its size."""
    start = first_units[frame]
    for row in range(first_rows[frame], first_rows[frame + 1]):
        cursor, key = _get_wide(units, (start, 0, 0), 64)
        cursor, count = _get_number(units, cursor)
        starts[row], keys[row], sizes[row] = start, key, int32(_get_number(units, cursor)[1])
        start += count


@kernel(grain=1024)
def _unpack(
    item: int,
    rows: Int64s,
    starts: Int64s,
    units: UInt32s,
    templates: Bytes,
    offsets: Int64s,
    labels: Int64s,
    words: Int64s,
    data: Bytes,
) -> None:
    """Unpack rows[item] to offsets[item] - offsets[0]. `words` is `data`: whole, aligned words are stored at once."""
    cursor, size = _get_number(units, _get_number(units, (starts[rows[item]] + _KEY_UNITS, 0, 0))[0])
    cursor, number = _get_number(units, cursor)
    cursor, label = _get_number(units, cursor)
    labels[item], first = wrapped_sum(label, -1), offsets[item] - offsets[0]
    kind, fill, place, carried, skew = _TEMPLATE, 0, 0, 0, first & 7
    while place < size + skew:
        word = 0
        if place < size:
            template = _template_word(templates, number * TEMPLATE_BYTES, place, size)
            cursor, is_missed = _get(units, cursor, 1)
            if is_missed:
                cursor, kind = _get(units, cursor, 2)
                cursor, word = _get_word(units, cursor, kind, template, fill)
            else:
                word = template if kind == _TEMPLATE else fill
            fill = _next_fill(fill, word)
        at, aligned = first - skew + place, carried | (word << (8 * skew))
        if first <= at and at + 8 <= first + size:
            words[at >> 3] = aligned
        else:
            start = max(at, first)
            store_bytes(data, start, aligned >> (8 * (start - at)), min(at + 8, first + size) - start)
        carried, place = shift_right(shift_right(word, 1), 63 - 8 * skew), place + 8


def unpack(
    backend: Backend, units: UInt32s, starts: Int64s, templates: Bytes, rows: Int64s, offsets: Int64s, size: int
) -> tuple[Int64s, Bytes]:
    """With its first four arguments given, this is a `Fetch`. `starts` has each row's first unit."""
    labels, words = backend.empty(len(rows), np.int64), backend.empty(size // 8 + 1, np.int64)
    data = words.view(np.uint8)[:size]
    _unpack(backend, len(rows), rows, starts, units, templates, offsets, labels, words, data)
    return labels, data
