"""Compress pieces of data, each into a gzip member (RFC 1952): a header, a Deflate stream and a trailer.

A GPU runs our kernels, and the CPU back end calls ISA-L. So the two store the same data as different bytes.
"""

import zlib
from itertools import pairwise

import numpy as np
from isal import igzip_lib

from pygpu.formats.byte_cursor import put_bytes
from pygpu.formats.gzip.crc import CRC_TABLE, find_shares
from pygpu.formats.gzip.deflate import BLOCK_BYTES, DeflateBlocks, deflate, is_first, is_last, put_flush
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, UInt32s, kernel

BGZF_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")  # which the member's size, less 1, follows
_PLAIN_HEADER = bytes.fromhex("1f8b08000000000000ff")
_PLAIN_START, _START, _END = map(int, np.frombuffer(_PLAIN_HEADER[:8] + BGZF_HEADER, "<i8"))
_PLAIN_HEADER_BYTES, _BGZF_HEADER_BYTES, _TRAILER_BYTES = len(_PLAIN_HEADER), len(BGZF_HEADER) + 2, 8
ISAL_LEVEL = 3  # levels 1 and 2 hash the address of their state, so their bytes change from run to run


@kernel(grain=64)
def _frame(block: int, blocks: DeflateBlocks, shares: UInt32s, edges: Int64s, stored: Bytes) -> None:
    """Put a header before a member's first block, and its CRC and length after its last."""
    start, end, is_bgzf = edges[block], edges[block + 1], blocks.gap_before == _BGZF_HEADER_BYTES
    if is_bgzf:
        put_bytes(stored, put_bytes(stored, put_bytes(stored, start, _START, 8), _END, 8), end - start - 1, 2)
    elif is_first(blocks, block):
        put_bytes(stored, put_bytes(stored, start, _PLAIN_START, 8), _END, 2)
    if not is_last(blocks, block):
        put_flush(stored, end)
        return
    first, crc = block, shares[block]
    while not is_first(blocks, first):
        first, crc = first - 1, crc ^ shares[first - 1]
    put_bytes(stored, end - _TRAILER_BYTES, crc | ((blocks.bounds[block + 1] - blocks.bounds[first]) << 32), 8)


def members_by_kernels(backend: Backend, data: Bytes, edges: Int64s, bgzf: bool) -> tuple[Bytes, Int64s]:
    """A GPU's `gzip_members`. The CPU back end can run it too, slowly, and then gives the same bytes."""
    counts = np.maximum(1, -(-np.diff(edges) // BLOCK_BYTES))
    firsts = np.append(0, counts.cumsum())
    starts = np.repeat(edges[:-1] - firsts[:-1] * BLOCK_BYTES, counts) + np.arange(firsts[-1]) * BLOCK_BYTES
    bounds, stream_ends = map(backend.to_device, (np.append(starts, edges[-1]), np.repeat(edges[1:], counts)))
    blocks = DeflateBlocks(bounds, stream_ends, _BGZF_HEADER_BYTES if bgzf else _PLAIN_HEADER_BYTES, _TRAILER_BYTES)
    shares = backend.empty(len(starts), np.uint32)
    find_shares(backend, len(starts), data, bounds, stream_ends, 0, backend.to_device(CRC_TABLE), shares)
    stored, block_edges = deflate(backend, data, blocks)
    _frame(backend, len(starts), blocks, shares, block_edges, stored)
    return stored, backend.to_host(block_edges)[firsts]


def _member_by_isal(piece: memoryview, bgzf: bool) -> bytes:
    body = igzip_lib.compress(piece, ISAL_LEVEL, igzip_lib.COMP_GZIP_NO_HDR)
    if len(body) > len(piece):  # ISA-L does not promise to store what it cannot shrink
        body = min(body, zlib.compress(piece, 0, 16 + zlib.MAX_WBITS)[_PLAIN_HEADER_BYTES:], key=len)
    return (BGZF_HEADER + (_BGZF_HEADER_BYTES + len(body) - 1).to_bytes(2, "little") if bgzf else _PLAIN_HEADER) + body


def gzip_members(backend: Backend, data: Bytes, edges: Int64s, bgzf: bool = False) -> tuple[Bytes, Int64s]:
    """Compress each data[edges[i] : edges[i + 1]]. Return the members end to end, and their edges.

    Both sets of edges are on the host. With `bgzf`, no piece may be longer than BLOCK_BYTES.
    """
    if backend.name != "cpu":
        return members_by_kernels(backend, data, edges, bgzf)
    pieces = [data.data[start:end] for start, end in pairwise(edges.tolist())]
    spread = map if bgzf else backend.host_pool.map  # BGZF's writer has a call on each thread
    members = list(spread(_member_by_isal, pieces, [bgzf] * len(pieces)))
    return np.frombuffer(bytearray().join(members), np.uint8), np.cumsum([0, *map(len, members)])
