"""Each container's compression header and slice header (CRAM specification, sections 8.4 and 8.5)."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bam import tag
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_text
from pygpu.formats.cram.checksums import DIGEST_BYTES
from pygpu.formats.cram.containers import Containers, put_extent
from pygpu.formats.cram.features import SUBSTITUTION_MATRIX
from pygpu.formats.cram.layout import IN, QS, SERIES, SERIES_NAMES, SEVERAL_CONTIGS, put_itf8
from pygpu.formats.cram.tags import KEY_BITS, KEY_MASK, TagDictionaries, fixed_size
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_EXTERNAL, _HUFFMAN, _BYTE_ARRAY_LEN, _BYTE_ARRAY_STOP = 1, 3, 4, 5  # codecs
_RN, _AP, _RR, _SM, _TD = map(tag, ("RN", "AP", "RR", "SM", "TD"))


class _Contents(NamedTuple):
    series: Bytes  # [slice, series]: whether it has a block
    names: Bytes  # of the series, or zeros for those of tags
    digests: Bytes


@portable
def _put_external(out: Bytes, cursor: int, series: int) -> int:
    return put_bytes(out, cursor, _EXTERNAL | (1 << 8) | ((series + 1) << 16), 3)


@portable
def _put_preservation_map(out: Bytes, cursor: int, item: int, containers: Containers, tags: TagDictionaries) -> int:
    cursor = put_bytes(out, put_bytes(out, put_byte(out, cursor, 5), _RN | (1 << 16), 3), _RR | (1 << 16), 3)
    cursor = put_bytes(out, cursor, _AP | ((containers.contig[item] != SEVERAL_CONTIGS) << 16), 3)
    cursor = put_bytes(out, put_bytes(out, cursor, _SM | (SUBSTITUTION_MATRIX << 16), 7), _TD, 2)
    size = tags.starts[item + 1] - tags.starts[item]
    return put_text(out, put_itf8(out, cursor, size), tags.text, tags.starts[item], size)


@portable
def _put_series_map(out: Bytes, first: int, item: int, contents: _Contents) -> int:
    """QS is listed even if it is empty, since htsjdk demands it."""
    cursor, count = first + 1, 0
    for series in range(SERIES):
        if contents.names[2 * series] and (contents.series[item * SERIES + series] or series == QS):
            cursor, count = put_text(out, cursor, contents.names, 2 * series, 2), count + 1
            if series >= IN:  # strings that end with a NUL
                cursor = put_bytes(out, cursor, _BYTE_ARRAY_STOP | (2 << 8) | ((series + 1) << 24), 4)
            else:
                cursor = _put_external(out, cursor, series)
    put_byte(out, first, count)
    return cursor


@portable
def _put_tag_map(out: Bytes, cursor: int, item: int, tags: TagDictionaries) -> int:
    cursor = put_itf8(out, cursor, tags.key_counts[item])
    for row in range(tags.starts[item], tags.starts[item] + tags.key_counts[item]):
        key, series = tags.keys[row] & KEY_MASK, tags.keys[row] >> KEY_BITS
        cursor = put_itf8(out, cursor, ((key & 255) << 16) | (key & 0xFF00) | (key >> 16))
        if fixed_size(key):  # the length has a Huffman code of one symbol, which takes no bits
            cursor = put_bytes(out, cursor, _BYTE_ARRAY_LEN | (9 << 8) | (_HUFFMAN << 16) | (4 << 24), 4)
            cursor = put_bytes(out, cursor, 1 | (fixed_size(key) << 8) | (1 << 16), 4)
        else:
            cursor = _put_external(out, put_bytes(out, cursor, _BYTE_ARRAY_LEN | (6 << 8), 2), series)
        cursor = _put_external(out, cursor, series)
    return cursor


@portable
def _put_map(
    out: Bytes, cursor: int, which: int, item: int, containers: Containers, tags: TagDictionaries, contents: _Contents
) -> int:
    if which == 0:
        return _put_preservation_map(out, cursor, item, containers, tags)
    return _put_series_map(out, cursor, item, contents) if which == 1 else _put_tag_map(out, cursor, item, tags)


@portable
def _put_slice_header(out: Bytes, cursor: int, item: int, containers: Containers, contents: _Contents) -> int:
    blocks = 0
    for series in range(SERIES):
        blocks += contents.series[item * SERIES + series]
    cursor = put_byte(out, put_byte(out, put_extent(out, cursor, containers, item), blocks + 1), blocks)  # 1 is core
    for series in range(SERIES):
        if contents.series[item * SERIES + series]:
            cursor = put_byte(out, cursor, series + 1)
    cursor = put_itf8(out, cursor, -1)  # no reference is embedded
    return put_text(out, cursor, contents.digests, item * DIGEST_BYTES, DIGEST_BYTES)


@kernel(grain=64, width=8)
def _put_header(
    header: int, containers: Containers, tags: TagDictionaries, contents: _Contents, places: Int64s, out: Bytes
) -> None:
    """Write a slice's compression header, or if `header` is odd its slice header. Replace its place with its size."""
    item, cursor = header >> 1, places[header]
    if header & 1:
        cursor = _put_slice_header(out, cursor, item, containers, contents)
    else:
        for which in range(3):
            size = _put_map(out, MEASURING, which, item, containers, tags, contents) - MEASURING
            cursor = _put_map(out, put_itf8(out, cursor, size), which, item, containers, tags, contents)
    places[header] = cursor - places[header]


def encode_headers(
    backend: Backend, containers: Containers, tags: TagDictionaries, has_block: Bytes, digests: Bytes
) -> tuple[Bytes, Int64s]:
    """Return each slice's two headers, end to end, and on the host their edges.

    `has_block`, by slice and series, and `digests` are on the host.
    """
    tables = has_block.ravel(), np.frombuffer(SERIES_NAMES, np.uint8), digests.ravel()
    contents, count = _Contents(*map(backend.to_device, tables)), 2 * len(digests)
    sizes = backend.full(count, MEASURING, np.int64)
    _put_header(backend, count, containers, tags, contents, sizes, tags.text)
    edges = np.append(0, backend.to_host(sizes).cumsum())
    out = backend.empty(edges[-1], np.uint8)
    _put_header(backend, count, containers, tags, contents, backend.to_device(edges.copy()), out)
    return out, edges
