"""Frame blocks, and lay them in containers (CRAM specification, sections 7 and 8)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes
from pygpu.formats.cram.layout import put_itf8, put_ltf8
from pygpu.formats.gzip.crc import CRC_TABLE, crc32, subwarp_crc32
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_sync
from pygpu.runtime.kernels import Bytes, Int64s, UInt32s, kernel, portable

_CRC_BYTES = 4


class Containers(NamedTuple):
    """On the device, by container. One that has records has one slice."""

    contig: Int64s
    start: Int64s  # 1-based
    span: Int64s
    records: Int64s
    counter: Int64s  # of the records before
    bases: Int64s


class Blocks(NamedTuple):
    """Blocks whose contents lie in one array on the device. The rest is on the host: columns, or a number for all."""

    source: Bytes
    container: ArrayLike
    rank: ArrayLike  # their order within a container
    method: ArrayLike
    content_type: ArrayLike
    content_id: ArrayLike
    start: ArrayLike  # in `source`
    size: ArrayLike
    raw_size: ArrayLike


class Framed(NamedTuple):
    """Containers on the device, end to end; and on the host, what the index needs of each."""

    data: Bytes
    offset: Int64s
    landmark: Int64s  # from the end of the container's header to its slice
    slice_bytes: Int64s


class _Blocks(NamedTuple):
    method: Int64s
    content_type: Int64s
    content_id: Int64s
    start: Int64s
    size: Int64s
    raw_size: Int64s
    order: Int64s  # the rows as the file has them
    place: Int64s  # in the output


def upload_columns(backend: Backend, columns: ArrayLike) -> list[Any]:
    """Send columns of integers of one length to the device in one copy."""
    table = np.asarray(columns, np.int64)
    return list(backend.to_device(table.ravel()).reshape(table.shape))


@portable
def put_extent(out: Bytes, cursor: int, containers: Containers, item: int) -> int:
    """Write the fields that a container's header shares with its slice's."""
    cursor = put_itf8(out, put_itf8(out, cursor, containers.contig[item]), containers.start[item])
    cursor = put_itf8(out, put_itf8(out, cursor, containers.span[item]), containers.records[item])
    return put_ltf8(out, cursor, containers.counter[item])


@portable
def _put_block_header(out: Bytes, cursor: int, blocks: _Blocks, block: int) -> int:
    cursor = put_byte(out, put_byte(out, cursor, blocks.method[block]), blocks.content_type[block])
    cursor = put_itf8(out, put_itf8(out, cursor, blocks.content_id[block]), blocks.size[block])
    return put_itf8(out, cursor, blocks.raw_size[block])


@kernel(grain=64, width=8)
def _put_container_header(
    item: int, containers: Containers, blocks: _Blocks, edges: Int64s, crc: UInt32s, sizes: Int64s, out: Bytes
) -> None:
    """Write a header at sizes[3 * item], and place its blocks. Then give the container's size, landmark and length."""
    first, length, landmark = sizes[3 * item], 0, 0
    for row in range(edges[item], edges[item + 1]):
        block = blocks.order[row]
        blocks.place[block] = length
        length += _put_block_header(out, MEASURING, blocks, block) - MEASURING + blocks.size[block] + _CRC_BYTES
        landmark = landmark or length
    cursor = put_extent(out, put_bytes(out, first, length, 4), containers, item)
    cursor = put_itf8(out, put_ltf8(out, cursor, containers.bases[item]), edges[item + 1] - edges[item])
    cursor = put_itf8(out, put_byte(out, cursor, 1), landmark) if containers.records[item] else put_byte(out, cursor, 0)
    cursor = put_bytes(out, cursor, crc32(crc, out, first, cursor) if first >= 0 else 0, _CRC_BYTES)
    for row in range(edges[item], edges[item + 1]):
        blocks.place[blocks.order[row]] += cursor
    sizes[3 * item], sizes[3 * item + 1], sizes[3 * item + 2] = cursor + length - first, landmark, length


@kernel(grain=8, subwarp=32)
def _put_block(item: int, first: int, blocks: _Blocks, source: Bytes, crc: UInt32s, out: Bytes) -> None:
    place, start, size = blocks.place[first + item], blocks.start[first + item], blocks.size[first + item]
    cursor = _put_block_header(out, place, blocks, first + item)
    for byte in strided_range(0, size):
        out[cursor + byte] = source[start + byte]
    subwarp_sync()
    put_bytes(out, cursor + size, subwarp_crc32(crc, out, place, cursor + size), _CRC_BYTES)


def frame(backend: Backend, containers: Containers, parts: Sequence[Blocks]) -> Framed:
    count, crc = len(containers.contig), backend.to_device(CRC_TABLE)
    tables = [np.array(np.broadcast_arrays(*part[1:]), np.int64).reshape(len(part) - 1, -1) for part in parts]
    container, rank, *columns = np.hstack(tables)
    order = np.lexsort((rank, container))
    blocks = _Blocks(*upload_columns(backend, [*columns, order, order]))
    edges = backend.to_device(np.searchsorted(container[order], np.arange(count + 1)))

    measured = backend.full(3 * count, MEASURING, np.int64)
    _put_container_header(backend, count, containers, blocks, edges, crc, measured, parts[0].source)
    sizes, landmark, length = backend.to_host(measured).reshape(count, 3).T
    offset, out = sizes.cumsum() - sizes, backend.empty(sizes.sum(), np.uint8)
    _put_container_header(backend, count, containers, blocks, edges, crc, backend.to_device(offset.repeat(3)), out)
    first = 0
    for part, table in zip(parts, tables, strict=True):
        _put_block(backend, table.shape[1], first, blocks, part.source, crc, out)
        first += table.shape[1]
    return Framed(out, offset, landmark, length - landmark)
