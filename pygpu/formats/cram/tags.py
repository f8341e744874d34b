"""Each slice's tag dictionary, and the series that holds each tag's values (CRAM specification, section 8.4).

A key is a tag's name and type, and a line is the keys of one record in their order. Both are numbered as they are met.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.tags import CHARACTER, FLOAT, integer_size, tag_end
from pygpu.formats.byte_cursor import MEASURING, get_bytes, put_byte, put_bytes, put_text
from pygpu.formats.cram.layout import NUMBER_TAGS, TAG_SERIES, TEXT_TAGS, put_itf8
from pygpu.formats.cram.slices import Batch
from pygpu.formats.cram.survey import Survey, is_stored
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.subwarps import (
    ballot,
    from_rank,
    strided_range,
    subwarp_size,
    subwarp_sum,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

KEY_BITS = 24
KEY_MASK = (1 << KEY_BITS) - 1
_PRIVATE_TO_HTSLIB, _WIDENED = bam.tag("cF:C"), bam.tag("cF:S")  # htslib hides the first, and acts on its value


class TagDictionaries(NamedTuple):
    line: Int32s  # by record
    starts: Int64s  # of each slice's part of `text` and of `keys`
    text: Bytes  # the lines, each ending with a NUL
    keys: Int32s  # series << KEY_BITS | key
    key_counts: Int64s  # by slice


class _Lines(NamedTuple):
    hashes: Int64s  # a slice's lines take the rows of its first records
    example: Int64s  # a record that has the line
    counts: Int64s  # by slice
    text_bytes: Int64s


@portable
def fixed_size(key: int) -> int:
    """Return the bytes of a tag's value, or 0 if they vary."""
    kind = key >> 16
    return 1 if kind == CHARACTER else 4 if kind == FLOAT else integer_size(kind)


@portable
def _key(data: Bytes, tag: int) -> int:
    key = get_bytes(data, tag, 3)
    return _WIDENED if key == _PRIVATE_TO_HTSLIB else key


@portable
def _put_line(text: Bytes, cursor: int, data: Bytes, offsets: Int64s, survey: Survey, record: int) -> int:
    tag, end = offsets[record] + bam.tags_offset(data, offsets[record]), offsets[record + 1]
    while 0 < tag < end:
        if is_stored(data, tag, survey, record):
            cursor = put_bytes(text, cursor, _key(data, tag), 3)
        tag = tag_end(data, tag, end)
    return put_byte(text, cursor, 0)


@kernel(grain=1, width=32, subwarp=32)
def _number_lines(
    item: int, data: Bytes, offsets: Int64s, edges: Int64s, survey: Survey, lines: _Lines, numbers: Int32s
) -> None:
    """Number the lines of a slice. Each thread looks up one record's, and the lowest with a new line lists it."""
    first, last, count, size = edges[item], edges[item + 1], 0, 0
    for lowest in range(first, last, subwarp_size()):
        record = min(lowest + thread_rank(), last - 1)
        hashed, line = survey.line_hash[record], 0
        while line < count and lines.hashes[first + line] != hashed:
            line += 1
        new = ballot(line == count)
        while new:
            lister = trailing_zeros(new)
            if thread_rank() == lister:
                lines.hashes[first + count], lines.example[first + count] = hashed, record
            listed = from_rank(hashed, lister)
            line, count = line + (line == count and hashed != listed), count + 1
            new = ballot(line == count)
        numbers[record] = line
        subwarp_sync()
    for row in strided_range(first, first + count):
        size += _put_line(data, MEASURING, data, offsets, survey, lines.example[row]) - MEASURING
    lines.counts[item], lines.text_bytes[item] = count, subwarp_sum(size)


@portable
def _find_key(tags: TagDictionaries, first: int, count: int, key: int, likely: int) -> int:
    """Return a key's number among the `count` from keys[first], or else `count`. Seek it from `likely`, and around."""
    for step in range(count):
        number = likely + step - count * (likely + step >= count)
        if tags.keys[first + number] & KEY_MASK == key:
            return number
    return count


@kernel(grain=1, width=8)
def _list_keys(
    item: int, data: Bytes, offsets: Int64s, edges: Int64s, survey: Survey, lines: _Lines, tags: TagDictionaries
) -> None:
    """Write a slice's lines, and give each of their keys a series."""
    first = cursor = tags.starts[item]
    count = numbers = likely = 0
    for row in range(edges[item], edges[item] + lines.counts[item]):
        start, cursor = cursor, _put_line(tags.text, cursor, data, offsets, survey, lines.example[row])
        for at in range(start, cursor - 1, 3):
            key = get_bytes(tags.text, at, 3)
            likely = _find_key(tags, first, count, key, likely)
            if likely == count:
                kind, earlier = (NUMBER_TAGS, numbers) if fixed_size(key) else (TEXT_TAGS, count - numbers)
                tags.keys[first + count] = ((kind + min(earlier, TAG_SERIES - 1)) << KEY_BITS) | key
                count, numbers = count + 1, numbers + (kind == NUMBER_TAGS)
    tags.key_counts[item] = count


def list_tags(backend: Backend, batch: Batch, edges: Int64s, survey: Survey) -> TagDictionaries:
    """`edges` are the batch's `slice_edges`, on the device."""
    records, slices = len(survey.end), len(edges) - 1
    lines = _Lines(*(backend.empty(rows, np.int64) for rows in (records, records, slices, slices)))
    numbers = backend.empty(records, np.int32)
    _number_lines(backend, slices, batch.data, batch.offsets, edges, survey, lines, numbers)
    starts, size = backend.offsets(lines.text_bytes)
    text, keys = backend.empty(size, np.uint8), backend.empty(size, np.int32)
    tags = TagDictionaries(numbers, starts, text, keys, backend.empty(slices, np.int64))
    _list_keys(backend, slices, batch.data, batch.offsets, edges, survey, lines, tags)
    return tags


@portable
def put_tag_value(
    out: Bytes, cursors: Int64s, data: Bytes, tag: int, end: int, tags: TagDictionaries, item: int, likely: int
) -> int:
    """Write the value of the tag from data[tag] to data[end], after its length if that varies; return its key's number.

    `item` is the slice, and `likely` the number of the key before.
    """
    key, size = _key(data, tag), end - tag - 3
    number = _find_key(tags, tags.starts[item], tags.key_counts[item], key, likely)
    series = tags.keys[tags.starts[item] + number] >> KEY_BITS
    cursor = cursors[series] if series < TEXT_TAGS else put_itf8(out, cursors[series], size)
    cursor = put_text(out, cursor, data, tag + 3, size)
    cursors[series] = put_byte(out, cursor, 0) if key == _WIDENED and size == 1 else cursor
    return number
