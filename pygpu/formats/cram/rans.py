"""Compress blocks with rANS 4x8 of order 0 or 1 (CRAM codec specification, section 2; Duda, 2013).

Four states take a symbol each at every step, from the last step to the first, and shed bytes into one stream that is
written backwards. A state's steps cannot run side by side. So a warp takes each block, in rounds: all its threads look
the symbols up, four of them step the states, and all write the bytes.
"""

import numpy as np

from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes
from pygpu.formats.cram.frequencies import (
    FIELD_MASK,
    FREQUENCY_AT,
    SCALE_BITS,
    SHIFT_AT,
    START_AT,
    STATES,
    Tables,
    entry_of,
    make_tables,
    put_table,
)
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.spans import load_four, stack, store_four
from pygpu.runtime.device.subwarps import from_rank, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, inlined, kernel, portable

_LOWEST_STATE = 1 << 23
_SCALE = 1 << SCALE_BITS
_HEADER_BYTES = 9
_SHARES, _SHARE = 32, 8  # a round's slots are divided into shares, a thread's each
_SLOTS = _SHARES * _SHARE  # a slot is one step of one state, in the order of coding
_STEPS = _SLOTS // STATES
_RULE_WORDS = 4 * (_SLOTS + STATES)  # the last step loads rules that it does not use

_Rule = tuple[int, int, int, int]


@portable
def _rule(entry: int) -> _Rule:
    """Unpack an entry: the highest state that sheds no byte, the reciprocal, the other symbols' frequency, and more.

    The last word has the symbol's start above a byte with the reciprocal's shift.
    """
    frequency, start = (entry >> FREQUENCY_AT) & FIELD_MASK, (entry >> START_AT) & FIELD_MASK
    highest, packed = (frequency << (31 - SCALE_BITS)) - 1, (start << 8) | (31 + (entry >> SHIFT_AT))
    return int32(highest), int32(entry), int32(_SCALE - frequency), int32(packed)


@inlined
def _look_up(data: Bytes, tables: Tables, block: int, last_step: int, share: int, rules: Int32s) -> None:
    """Find the rules of every _SHARES-th slot. One that has no symbol gets a rule that leaves a state as it is."""
    first, order, found = tables.edges[block], tables.order[block], stack(0, _SHARE)
    length, table, width = tables.edges[block + 1] - first, tables.starts[block], tables.width[block]
    state = STATES - 1 - (share & (STATES - 1))
    for own in range(_SHARE):
        step = last_step - own * (_SHARES // STATES) - (share >> 2)
        # Order 0 deals the symbols out in turn. Order 1 gives each state a quarter, and the last one the remainder too.
        place = state * (length >> 2) + step if order else STATES * step + state
        is_there = (step >= 0) & (place < length) & ((order == 0) | (state == STATES - 1) | (step < length >> 2))
        at = first + place if is_there else first
        context = data[at - (at > first)] * ((step > 0) & is_there)
        row = (2 + tables.columns[(block << 8) + context]) * width * order
        entry = tables.entries[table + row + tables.columns[(block << 8) + data[at]]]
        found[own] = entry if is_there else entry_of(0, _SCALE)
    for own in range(_SHARE):
        store_four(rules, 4 * (own * _SHARES + share), _rule(found[own]))


@portable
def _step(state: int, rule: _Rule) -> tuple[int, int]:
    """Code a symbol. Return the new state, and the bytes that the old one shed, with their number above them."""
    highest, reciprocal, others, packed = rule
    one, two = state > highest, int32(state >> 8) > highest
    shed = int32((state & 0xFFFF) | (0x20000 if two else 0x10000 if one else 0))
    state = int32(state >> 16 if two else state >> 8 if one else state)
    quotient = int32(((state & 0xFFFFFFFF) * (reciprocal & 0xFFFFFFFF)) >> (packed & 63))
    return int32(state + (packed >> 8) + quotient * others), shed


@inlined
def _take_steps(state: int, turn: int, rules: Int32s, shed: Int32s) -> int:
    """Step one state through a round. Each rule is loaded a step ahead, so that no step waits for it."""
    rule = load_four(rules, 4 * turn)
    for eighth in range(8):  # loops short enough to be unrolled
        for step in range(_STEPS // 8):
            slot = STATES * (eighth * (_STEPS // 8) + step) + turn
            following = load_four(rules, 4 * (slot + STATES))
            state, shed[slot] = _step(state, rule)
            rule = following
    return state


@portable
def _shed(out: Bytes, first: int, cursor: int, shed: Int32s, share: int) -> int:
    """Write each thread's share of the shed bytes backwards from the cursor, but none before `first`."""
    own = int32(0)
    for slot in range(_SHARE):
        own = int32(own + (shed[share * _SHARE + slot] >> 16))
    so_far, distance = own, 1
    while distance < subwarp_size():
        lower = from_rank(so_far, max(thread_rank() - distance, 0))
        so_far, distance = int32(so_far + (lower if thread_rank() >= distance else 0)), 2 * distance
    at, cursor = cursor - so_far + own, cursor - from_rank(so_far, subwarp_size() - 1)
    if own and cursor >= first:
        for slot in range(_SHARE):
            value = shed[share * _SHARE + slot]
            if value >> 16:
                out[at - 1] = value
            if value >> 17:
                out[at - 2] = value >> 8
            at -= value >> 16
    return cursor


@kernel(grain=1, width=32, subwarp=32)
def _encode(block: int, data: Bytes, tables: Tables, out: Bytes, starts: Int64s) -> None:
    """Write a block's final states and its stream, to end where the block ends in the data."""
    rules, shed, states = shared(int32(0), _RULE_WORDS), shared(int32(0), _SLOTS), shared(int32(0), STATES)
    first, cursor = tables.edges[block], tables.edges[block + 1]
    for turn in strided_range(0, STATES):
        states[turn] = _LOWEST_STATE
    for last_step in range(((cursor - first) >> 2) + STATES, -1, -_STEPS):
        share = turn = thread_rank()  # `strided_range` would cost a GPU a division in each round
        while share < _SHARES:
            _look_up(data, tables, block, last_step, share, rules)
            share += subwarp_size()
        subwarp_sync()
        while turn < STATES:
            states[turn] = _take_steps(int32(states[turn]), turn, rules, shed)
            turn += subwarp_size()
        subwarp_sync()
        share = thread_rank()
        while share < _SHARES:
            cursor, share = _shed(out, first, cursor, shed, share), share + subwarp_size()
    if cursor - 4 * STATES >= first:
        for turn in strided_range(0, STATES):
            put_bytes(out, cursor - 4 * (turn + 1), states[turn], 4)
    starts[block] = cursor - 4 * STATES


@kernel(grain=16, width=8)
def _put_header(block: int, tables: Tables, out: Bytes, starts: Int64s) -> None:
    """Put the order, the sizes and the frequency table before a block's stream, if there is room."""
    first, end = tables.edges[block], tables.edges[block + 1]
    table = starts[block] - (put_table(out, MEASURING, tables, block) - MEASURING)
    starts[block] = table - _HEADER_BYTES
    if starts[block] >= first:
        cursor = put_bytes(out, put_byte(out, starts[block], tables.order[block]), end - table, 4)
        put_table(out, put_bytes(out, cursor, end - first, 4), tables, block)


def compress_blocks(backend: Backend, data: Bytes, edges: Int64s) -> tuple[Bytes, Int64s]:
    """Compress each data[edges[i] : edges[i + 1]], none of which is empty, to coded[starts[i] : edges[i + 1]].

    Return `coded` and `starts`. A block that would grow starts before edges[i], and is not written.
    `edges` run from 0 to the data's end. They and `starts` are on the host.
    """
    blocks, tables = len(edges) - 1, make_tables(backend, data, edges)
    coded, starts = backend.empty(len(data), np.uint8), backend.empty(blocks, np.int64)
    _encode(backend, blocks, data, tables, coded, starts)
    _put_header(backend, blocks, tables, coded, starts)
    return coded, backend.to_host(starts)
