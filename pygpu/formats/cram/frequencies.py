"""The frequency tables of rANS 4x8 (CRAM codec specification, section 2.1), for many blocks at once.

A block's table has a column for each symbol that it uses. The first row is order 0. Where order 1 may pay, the next
row has the total of each context, which is the byte before, and a row for each context follows.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.byte_cursor import put_byte
from pygpu.formats.cram.layout import put_itf8
from pygpu.formats.letters import eight_letters
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add, has_bit, set_bit
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import strided_range, subwarp_sum, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

STATES, SCALE_BITS = 4, 12
# An entry of a finished table has a reciprocal of the frequency in its low half, and above that these fields:
FREQUENCY_AT, START_AT, SHIFT_AT = 32, 45, 58
FIELD_MASK = (1 << (SCALE_BITS + 1)) - 1
_TOTAL = (1 << SCALE_BITS) - 1  # of a row's frequencies
_TILE = 256
_MOST_CONTEXTS = 96  # enough for any qualities
_FRACTION_BITS = 12


class Tables(NamedTuple):
    edges: Int64s  # of the blocks in the data
    used: Int64s  # a bit for each [block, symbol]
    columns: Bytes  # [block, symbol]
    symbols: Bytes  # [block, column]
    width: Int64s  # by block: the number of columns
    order: Int64s  # the highest that is counted, and then the one that is chosen
    starts: Int64s  # in `entries`
    entries: Int64s  # counts at first


@portable
def row_of(tables: Tables, block: int, context: int) -> int:
    """Return where the entries for the symbols that follow a byte start."""
    row = 2 + tables.columns[(block << 8) + context] if tables.order[block] else 0
    return tables.starts[block] + row * tables.width[block]


@portable
def _note(tables: Tables, block: int, pair: int, times: int, counting: bool) -> None:
    if counting:
        column = tables.columns[(block << 8) + (pair & 255)]
        atomic_add(tables.entries, row_of(tables, block, pair >> 8) + column, times)
    else:
        set_bit(tables.used, (block << 8) + (pair & 255))


@kernel(grain=1024)
def _scan(tile: int, data: Bytes, blocks: int, tables: Tables, counting: bool) -> None:
    """Note which symbols are used, or else count them in their contexts. A run of one symbol is noted at once."""
    at, last = tile * _TILE, min((tile + 1) * _TILE, tables.edges[blocks])
    block = upper_bound(tables.edges, 1, blocks, at) - 1
    while at < last:
        end = min(last, tables.edges[block + 1])
        pair, times = ((data[at - 1] if at > tables.edges[block] else 0) << 8) | data[at], 1
        at += 1
        while at < end:
            count = min(8 - (at & 7), end - at)
            word = eight_letters(data, at, count)
            for _ in range(count):
                following, word = ((pair & 255) << 8) | (word & 255), word >> 8
                if following != pair:
                    _note(tables, block, pair, times, counting)
                    pair, times = following, 0
                times += 1
            at += count
        _note(tables, block, pair, times, counting)
        block += 1


@kernel(grain=64)
def _list_symbols(block: int, tables: Tables, sizes: Int64s) -> None:
    """Symbol 0 always has a column, since it is each state's first context."""
    width = 0
    for symbol in range(256):
        if symbol == 0 or has_bit(tables.used, (block << 8) + symbol):
            tables.columns[(block << 8) + symbol], tables.symbols[(block << 8) + width] = width, symbol
            width += 1
    length = tables.edges[block + 1] - tables.edges[block]
    order = width <= _MOST_CONTEXTS and max(width * width, STATES) <= length
    tables.width[block], tables.order[block], sizes[block] = width, order, width * (width + 2 if order else 1)


@portable
def _log2(value: int) -> int:
    """Return the logarithm of a number below 2**32 in fixed point, a bit for each squaring."""
    result = 63 - leading_zeros(value)
    value = (value << 30) >> result
    for _ in range(_FRACTION_BITS):
        value = (value * value) >> 30
        result, value = 2 * result + (value >> 31), value >> (value >> 31)
    return result


@portable
def entry_of(start: int, frequency: int) -> int:
    """For any state below 2**31, state // frequency is (state * reciprocal) >> (31 + shift) (Alverson, 1991)."""
    shift = 64 - leading_zeros(frequency - 1)
    reciprocal = ((1 << (31 + shift)) + frequency - 1) // frequency
    return reciprocal | (frequency << FREQUENCY_AT) | (start << START_AT) | (shift << SHIFT_AT)


@portable
def _normalise(entries: Int64s, row: int, width: int) -> tuple[int, int]:
    """Turn a row's counts into entries. Return their total, and about how many bytes they and the row will take."""
    total, used, commonest = 0, 0, row
    for at in range(row, row + width):
        total, used = total + entries[at], used + (entries[at] > 0)
        commonest = at if entries[at] > entries[commonest] else commonest
    spare, bits, start = _TOTAL, 0, 0
    for at in range(row, row + width):
        if entries[at]:
            bits += entries[at] * (_log2(total) - _log2(entries[at]))
            entries[at] = 1 + entries[at] * (_TOTAL - used) // total
            spare -= entries[at]
    for at in range(row, row + width):
        if entries[at]:
            frequency = entries[at] + spare * (at == commonest)
            entries[at], start = entry_of(start, frequency), start + frequency
    return total, (bits >> (_FRACTION_BITS + 3)) + 2 * used + 2 * (used > 0)


@kernel(grain=1, subwarp=32)
def _finish(block: int, data: Bytes, tables: Tables) -> None:
    """Normalise a block's rows, and choose the order that takes fewer bytes."""
    entries, first, width, size = tables.entries, tables.starts[block], tables.width[block], 0
    contexts = width * tables.order[block]
    if contexts:
        if thread_rank() == 0:
            quarter = (tables.edges[block + 1] - tables.edges[block]) // STATES
            for state in range(1, STATES):
                _note(tables, block, data[tables.edges[block] + state * quarter], 1, True)
        subwarp_sync()
        for column in strided_range(first, first + width):
            for context in range(contexts):
                entries[column] += entries[column + (2 + context) * width]
    subwarp_sync()
    for context in strided_range(-1, contexts):  # -1 stands for order 0
        total, needed = _normalise(entries, first + (2 + context if context >= 0 else 0) * width, width)
        size += needed if context >= 0 else -needed
        if context >= 0:
            entries[first + width + context] = total
    tables.order[block] = subwarp_sum(size) < 0 and contexts > 0


def make_tables(backend: Backend, data: Bytes, edges: Int64s) -> Tables:
    """`edges` are on the host, and run from 0 to the data's end. No block is empty."""
    blocks, tiles = len(edges) - 1, -(-len(data) // _TILE)
    width, order, sizes = (backend.empty(blocks, np.int64) for _ in range(3))
    columns, symbols = (backend.empty(blocks << 8, np.uint8) for _ in range(2))
    used = backend.zeros(4 * blocks, np.int64)
    tables = Tables(backend.to_device(edges), used, columns, symbols, width, order, sizes, sizes)
    _scan(backend, tiles, data, blocks, tables, False)
    _list_symbols(backend, blocks, tables, sizes)
    starts, size = backend.offsets(sizes)
    tables = tables._replace(starts=starts, entries=backend.zeros(size, np.int64))
    _scan(backend, tiles, data, blocks, tables, True)
    _finish(backend, blocks, data, tables)
    return tables


@portable
def _continues(tables: Tables, block: int, row: int, column: int) -> bool:
    """Say whether a row has this column's symbol, and the symbol that is one less."""
    if not 0 < column < tables.width[block] or not tables.entries[row + column] or not tables.entries[row + column - 1]:
        return False
    return tables.symbols[(block << 8) + column] == tables.symbols[(block << 8) + column - 1] + 1


@portable
def _put_symbol(out: Bytes, cursor: int, tables: Tables, block: int, row: int, column: int) -> int:
    """Of consecutive symbols only two are written, and then how many more there are."""
    symbol = tables.symbols[(block << 8) + column]
    if not _continues(tables, block, row, column):
        return put_byte(out, cursor, symbol)
    if _continues(tables, block, row, column - 1):
        return cursor
    more = 0
    while _continues(tables, block, row, column + more + 1):
        more += 1
    return put_byte(out, put_byte(out, cursor, symbol), more)


@portable
def _put_row(out: Bytes, cursor: int, tables: Tables, block: int, row: int) -> int:
    for column in range(tables.width[block]):
        if tables.entries[row + column]:
            cursor = _put_symbol(out, cursor, tables, block, row, column)
            cursor = put_itf8(out, cursor, (tables.entries[row + column] >> FREQUENCY_AT) & FIELD_MASK)
    return put_byte(out, cursor, 0)


@portable
def put_table(out: Bytes, cursor: int, tables: Tables, block: int) -> int:
    first, width = tables.starts[block], tables.width[block]
    if not tables.order[block]:
        return _put_row(out, cursor, tables, block, first)
    for context in range(width):
        if tables.entries[first + width + context]:
            cursor = _put_symbol(out, cursor, tables, block, first + width, context)
            cursor = _put_row(out, cursor, tables, block, first + (2 + context) * width)
    return put_byte(out, cursor, 0)
