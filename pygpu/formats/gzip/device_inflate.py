"""Inflate gzip from any writer in kernels, a large piece at a time. Nothing need be known of where its blocks are.

1. Find every place at which a member or a dynamic block may start.
2. Measure the stretch from each. Following ends to starts, from the one place that is known, leaves the true ones.
3. Decode those into heads, each at its own bytes.
4. Copy the matches within segments of a fixed size. A byte from before its segment stays a reference (Kerbiriou and
   Chikhi, 2019).
5. Resolve the references in the window that ends each segment, and then all the others. Check each member's CRC.

A stream of one huge block, or of none that is dynamic, is one stretch: a single warp then does steps 2 and 3,
more slowly than the host would.
"""

from collections.abc import Callable, Iterator
from gzip import BadGzipFile

import numpy as np

from pygpu.formats.gzip.block_search import MOST_STARTS, find_starts, place_of
from pygpu.formats.gzip.decoding import WINDOW
from pygpu.formats.gzip.host_inflate import not_a_member
from pygpu.formats.gzip.inflate import SPARE_HEADS, copy_matches, crc_shares
from pygpu.formats.gzip.stretches import AT_MEMBER, SPARE_BYTES, Stretches, decode_stretches
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import peek
from pygpu.runtime.device.bits import int16, int32
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int16s, Int64s, kernel

LONGEST_SEGMENT = 4 * WINDOW  # longer ones leave less to resolve
_SEGMENTS = 1024  # that a piece should have, to keep a GPU busy
LEAST_STORED_BYTES = 1 << 18  # that are searched at once: more than any stored block, or any member's extra field
_HEADER_BYTES = 1024  # more than any block's
_FIRST_SHARE, _MOST_SHARE = 0.15, 0.5  # of a piece's size, that is read for it
_FULLNESS = 0.94  # of a piece, to aim for: what is measured and does not fit is measured again
_TILE, _AT_ONCE = 4096, SPARE_HEADS // WARP
_CRC_BYTES = 1 << 16
_SIZES = 4  # of arrays for a piece: the fewer, the more surely the pool has one free


@kernel(grain=1, width=2 * WARP, subwarp=WARP)
def _copy_in_segment(number: int, symbols: Int16s, size: int, segment: int) -> None:
    """`symbols` starts with the WINDOW bytes before the piece, here and below."""
    copy_matches(symbols, WINDOW + number * segment, WINDOW + min(size, (number + 1) * segment), symbols)


@kernel(grain=1 << 40, width=256)
def _resolve_windows(item: int, symbols: Int16s, fours: Int64s, size: int, segment: int) -> None:
    """Follow a reference among a segment's last WINDOW symbols back to its byte. `fours` is a view of `symbols`.

    Any order gives the same bytes. Items start about in order, so the way is short: earlier windows are resolved.
    """
    own = min((item // WINDOW + 1) * segment, size) + item % WINDOW
    at, value = own, symbols[own]
    if value < 0:
        while value < 0:
            at = WINDOW + ((at - WINDOW) & -segment) + value
            value = int16(peek(fours, at >> 2) >> (16 * (at & 3))) + 0
        symbols[own] = value


@kernel(grain=64, subwarp=WARP)
def _resolve(tile: int, symbols: Int16s, size: int, segment: int, data: Bytes) -> None:
    """Each thread loads several symbols before it needs the first, which hides the memory's latency."""
    values, stride, start = stack(int32(0), _AT_ONCE), subwarp_size(), WINDOW + ((tile * _TILE) & -segment)
    for first in range(tile * _TILE + thread_rank(), min(size, (tile + 1) * _TILE), _AT_ONCE * stride):
        for turn in range(_AT_ONCE):
            values[turn] = symbols[WINDOW + first + turn * stride]
        for turn in range(_AT_ONCE):
            if values[turn] < 0:
                values[turn] = symbols[start + values[turn]]
        for turn in range(_AT_ONCE):
            data[first + turn * stride] = values[turn]


def _chain(starts: Int64s, found: Stretches) -> Int64s:
    """Return the stretches that follow one another from the first."""
    ends = place_of(found.bit, found.header)  # type: ignore[arg-type]
    after = np.searchsorted(starts, ends).clip(max=len(starts) - 1)
    following, chain = np.where((starts[after] == ends) & (found.is_broken == 0), after, 0).tolist(), [0]
    while following[chain[-1]] > chain[-1]:
        chain.append(following[chain[-1]])
    return np.array(chain)


def has_many_blocks(backend: Backend, head: bytes) -> bool:
    """Judge by a megabyte or so of a stream whether it has stretches for many warps."""
    words = backend.to_device(np.frombuffer(head + bytes(SPARE_BYTES - len(head) % 4), np.uint32))
    return len(find_starts(backend, words, 0, 8 * len(head))) > 1


class DeviceInflater:
    """Yields pieces on the device, of about `piece_bytes`, which may change. It raises what `SerialInflater` does.

    `fill` fills a device array with the next stored bytes, unless they end, and returns their count.
    """

    def __init__(self, backend: Backend, fill: Callable[[Bytes], int], piece_bytes: int) -> None:
        self._backend, self._fill, self.piece_bytes = backend, fill, piece_bytes
        self._stored, self._size, self._is_all_read = backend.empty(0, np.uint8), 0, False
        self._bit, self._header = 0, AT_MEMBER  # how far it has come in `_stored`: see `Stretches`
        self._window = backend.zeros(WINDOW, np.int16)
        self._crc = self._length = 0  # of the current member, so far
        self.ends_empty = False  # whether the last member held nothing, as BGZF's end-of-file block does

    def __iter__(self) -> Iterator[Bytes]:
        share = _FIRST_SHARE
        while True:
            most = max(LEAST_STORED_BYTES, int(self.piece_bytes * _MOST_SHARE))
            wanted = min(most, max(LEAST_STORED_BYTES, int(self.piece_bytes * share)))
            self._read(wanted, most)
            before = self._bit, self._header
            if self._is_all_read and before == (8 * self._size, AT_MEMBER):
                return
            piece = self._inflate(8 * min(self._size, self._bit // 8 + wanted))
            if before == (self._bit, self._header):
                if self._is_all_read and self._size <= self._bit // 8 + wanted:
                    raise EOFError
                if wanted == most:
                    raise BadGzipFile("a member's header does not end")
            share = _FULLNESS * (self._bit - before[0]) / (8 * len(piece)) if len(piece) else 1
            if len(piece):
                yield piece

    def _read(self, wanted: int, most: int) -> None:
        """Have so many stored bytes from the current one on, after a copy of its block's header."""
        first, kept = self._bit // 8, self._size - self._bit // 8
        if self._is_all_read or kept >= wanted:
            return
        old, stored = self._stored, self._backend.empty((_HEADER_BYTES + most + SPARE_BYTES) & -4, np.uint8)
        if self._header >= 0:
            header, self._header = old[self._header // 8 :][:_HEADER_BYTES], self._header % 8
            stored[: len(header)] = header
        if kept:
            stored[_HEADER_BYTES : _HEADER_BYTES + kept] = old[first : self._size]
        size = kept + self._fill(stored[_HEADER_BYTES + kept : _HEADER_BYTES + wanted])
        self._stored, self._size, self._is_all_read = stored, _HEADER_BYTES + size, size < wanted
        self._bit = 8 * _HEADER_BYTES + self._bit % 8

    def _inflate(self, end: int) -> Bytes:
        """Inflate what ends by this bit and fits in a piece."""
        backend, words = self._backend, self._stored.view(np.uint32)
        while len(starts := find_starts(backend, words, self._bit, end)) == MOST_STARTS:
            if end - self._bit < 32 * LEAST_STORED_BYTES:
                break
            end = (self._bit + (end - self._bit) // 4) & -8
        bits, headers = np.append(self._bit, starts >> 2), np.append(self._header, -(starts & 3))
        found = decode_stretches(backend, words, (bits, headers, end, 0, 0, self.piece_bytes))
        chain = _chain(place_of(bits, headers), found)  # type: ignore[arg-type]
        chain = chain[: max(1, np.searchsorted(found.at[chain].cumsum(), self.piece_bytes, side="right"))]
        found = Stretches._make(column[chain] for column in found)
        self._bit, self._header = int(found.bit[-1]), int(found.header[-1])
        if found.is_broken[-1] and self._header == AT_MEMBER:
            raise not_a_member(backend.to_host(self._stored[self._bit // 8 : self._size][:8]).tobytes())
        if found.is_broken[-1]:
            raise BadGzipFile("a block is not valid")

        ends, is_last = found.at.cumsum(), found.trailer > 0
        size, member_starts = int(ends[-1]), np.append(-self._length, ends[is_last])
        floors = member_starts[is_last.cumsum() - is_last].clip(min=-WINDOW)
        data = self._bytes(
            (bits[chain], headers[chain], end, *(WINDOW + np.stack([floors, ends - found.at, ends]))), size
        )
        self._check(data, member_starts, found.crc[is_last], found.length[is_last])
        return data

    def _bytes(self, starts: tuple[Int64s | int, ...], size: int) -> Bytes:
        backend, step = self._backend, self.piece_bytes // _SIZES + 1
        segment = LONGEST_SEGMENT if size >= _SEGMENTS * LONGEST_SEGMENT else LONGEST_SEGMENT // 2
        segments = -(-size // segment)
        if not size:
            return self._stored[:0]
        allotted = (-(-size // step) * step + SPARE_HEADS + 3) & -4
        symbols, data = backend.zeros(WINDOW + allotted, np.int16), backend.empty(allotted, np.uint8)
        symbols[:WINDOW] = self._window
        if decode_stretches(backend, self._stored.view(np.uint32), starts, symbols).is_broken.any():
            raise BadGzipFile("a block is not valid")
        _copy_in_segment(backend, segments, symbols, size, segment)
        _resolve_windows(backend, segments * WINDOW, symbols, symbols.view(np.int64), size, segment)
        _resolve(backend, -(-size // _TILE), symbols, size, segment, data)
        self._window[:] = symbols[size : size + WINDOW]
        return data[:size]

    def _check(self, data: Bytes, starts: Int64s, crcs: Int64s, lengths: Int64s) -> None:
        """Check the members that end in the data. `starts` are theirs, and that of the one that goes on."""
        ends = np.append(starts[1:], len(data))
        edges = np.sort(np.concatenate([[0], np.arange(_CRC_BYTES, len(data), _CRC_BYTES), ends]))
        members = np.searchsorted(ends, edges[1:])  # an empty part has no share, so its member does not matter
        found = np.zeros(len(ends), np.int64)
        np.bitwise_xor.at(found, members, crc_shares(self._backend, data, edges, ends[members], self._crc))
        if (found[:-1] != crcs).any() or (np.diff(starts) % (1 << 32) != lengths).any():
            raise BadGzipFile("a member does not inflate to its checksum and length")
        self._crc, self._length = int(found[-1]), len(data) - int(starts[-1])
        if len(crcs):
            self.ends_empty = bool(starts[-1] == starts[-2])
