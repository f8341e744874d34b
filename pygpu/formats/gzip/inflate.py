"""Turn decoded heads into bytes (LZ77's copying), and inflate members whose edges and sizes are known, as in BGZF."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.gzip.crc import CRC_TABLE, find_shares
from pygpu.formats.gzip.decoding import LITERAL
from pygpu.formats.gzip.stretches import AT_MEMBER, SPARE_BYTES, decode_stretches
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32, leading_zeros, uint32
from pygpu.runtime.device.spans import Span
from pygpu.runtime.device.subwarps import ballot, from_rank, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int16s, Int64s, UInt32s, inlined, kernel

SPARE_HEADS = 256  # that may be read after the last
_FROM_RANK = 256  # plus a rank: the byte is that thread's
_MOST_HEADS, _HEADS_IN_BATCH_MEMORY = 1 << 29, 8
_TRAILER_BITS = 64


class Members(NamedTuple):
    """Member m is stored[in_file[m]:in_file[m + 1]], header and all, and becomes data[in_data[m]:in_data[m + 1]]."""

    in_file: Int64s
    in_data: Int64s


@inlined
def copy_matches(heads: Int16s, first: int, last: int, symbols: Span) -> None:
    """Write the bytes from `first` up to `last`, one for each thread at a time. `symbols` may be `heads`.

    A byte that comes from before `first` is written as its place from there, which is negative. One that comes from
    another of the threads is found by pointer jumping.
    """
    rank, size, first, last = int32(thread_rank()), int32(subwarp_size()), int32(first), int32(last)
    place, carried, following = int32(first + rank), int32(LITERAL), int32(heads[first + rank])
    while int32(place - rank) < last:
        head = following if place < last else int32(LITERAL)
        earlier = uint32(ballot(head != 0) & ((2 << rank) - 1))
        head = from_rank(head, 63 - leading_zeros(earlier | 1))
        head = head if head else carried
        carried, source = from_rank(head, size - 1), int32(place + head)
        # With no branch between these loads, a GPU waits for both at once.
        value, following = int32(symbols[source if first <= source < place else first]), int32(heads[place + size])
        value = int32(source - first) if source < first else value
        value = int32(_FROM_RANK + rank + head) if int32(rank + head) >= 0 else value
        value = int32(head & 255) if head > 0 else value
        while ballot(value >= _FROM_RANK):
            value = from_rank(value, value - _FROM_RANK if value >= _FROM_RANK else rank)
        if place < last:
            symbols[place] = value
        place = int32(place + size)
        subwarp_sync()


@kernel(grain=1, width=2 * WARP, subwarp=WARP)
def _copy_in_member(member: int, heads: Int16s, edges: Int64s, data: Bytes) -> None:
    copy_matches(heads, edges[member], edges[member + 1], data)


def crc_shares(backend: Backend, data: Bytes, edges: Int64s, ends: Int64s, before: int = 0) -> UInt32s:
    """Run `find_shares`, with the edges, the ends and the result on the host."""
    shares, both = backend.empty(len(ends), np.uint32), backend.to_device(np.concatenate([edges, ends]))
    find_shares(backend, len(ends), data, both, both[len(edges) :], before, backend.to_device(CRC_TABLE), shares)
    return backend.to_host(shares)


def _inflate_some(backend: Backend, words: UInt32s, bits: Int64s, edges: Int64s, data: Bytes) -> Bytes:
    """Flag the members unless their streams, their sizes and their CRCs all agree."""
    heads = backend.zeros(edges[-1] + SPARE_HEADS, np.int16)
    starts = bits[:-1], AT_MEMBER, bits[1:], edges[:-1], edges[:-1], edges[1:]
    found = decode_stretches(backend, words, starts, heads, whole_members=True)
    _copy_in_member(backend, len(edges) - 1, heads, backend.to_device(edges), data)
    is_whole = (found.trailer + _TRAILER_BITS == bits[1:]) & (found.at == edges[1:]) & (found.length == np.diff(edges))
    return ~is_whole | (found.crc != crc_shares(backend, data, edges, edges[1:]))


def inflate(backend: Backend, stored: Bytes, members: Members, data: Bytes) -> Int64s:
    """Fill `data`, which alone is on the device. Return the numbers of the members that are corrupt."""
    (in_file, in_data), words = members, backend.empty((len(stored) + SPARE_BYTES) // 4, np.uint32)
    backend.copy_in(words.view(np.uint8)[: len(stored)], stored)
    broken, first = np.zeros(len(in_file) - 1, bool), 0
    most = min(_MOST_HEADS, backend.batch_memory // _HEADS_IN_BATCH_MEMORY)
    while first < len(broken):
        last = max(first + 1, int(np.searchsorted(in_data, in_data[first] + most, side="right")) - 1)
        bits, edges = 8 * in_file[first : last + 1], in_data[first : last + 1] - in_data[first]
        broken[first:last], first = _inflate_some(backend, words, bits, edges, data[in_data[first] :]), last
    return np.flatnonzero(broken)
