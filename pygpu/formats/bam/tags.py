"""Find a BAM record's tags inside kernels (SAM specification, section 4.2.4)."""

from pygpu.formats.ascii import LOWER_CASE_BIT
from pygpu.formats.bam import INT8, INT16, INT32, record_size, tags_offset
from pygpu.formats.byte_cursor import get_bytes
from pygpu.runtime.kernels import Bytes, portable

CHARACTER, FLOAT, TEXT, HEX, ARRAY = b"AfZHB"


@portable
def integer_size(kind: int) -> int:
    """Return the bytes of an integer type, or 0 for another type. The unsigned ones are in upper case."""
    kind |= LOWER_CASE_BIT
    return 1 if kind == INT8 else 2 if kind == INT16 else 4 if kind == INT32 else 0


@portable
def _fixed_size(kind: int) -> int:
    return 1 if kind == CHARACTER else 4 if kind == FLOAT else integer_size(kind)


@portable
def tag_end(data: Bytes, at: int, end: int) -> int:
    """Return where the tag that starts at data[at] ends, or 0 unless it is sound and lies whole before `end`."""
    if at + 3 >= end:
        return 0
    kind, following = data[at + 2], at + 3
    if kind == TEXT or kind == HEX:  # noqa: SIM109 (`in` costs a tuple)
        while following < end and data[following]:
            following += 1
        following += 1
    elif kind == ARRAY and at + 8 <= end and _fixed_size(data[at + 3]):
        following += 5 + _fixed_size(data[at + 3]) * get_bytes(data, at + 4, 4)
    else:
        following += _fixed_size(kind)
    return following if at + 3 < following <= end else 0


@portable
def find_tag(data: Bytes, record: int, name: int) -> int:
    """Return the offset of a tag's type, which its value follows, or 0 unless it lies whole within the record.

    `record` is the record's offset, and `name` a two-letter `bam.tag`.
    """
    at, end = record + tags_offset(data, record), record + record_size(data, record)
    while 0 < at < end:
        following = tag_end(data, at, end)
        if following and get_bytes(data, at, 2) == name:
            return at + 2
        at = following
    return 0


@portable
def integer_tag(data: Bytes, record: int, name: int, missing: int) -> int:
    """Return the value of an integer tag of any width, or `missing`."""
    at = find_tag(data, record, name)
    size = integer_size(data[at]) if at else 0
    if not size:
        return missing
    value = get_bytes(data, at + 1, size)
    return value - ((value >> (8 * size - 1)) << (8 * size)) if data[at] & LOWER_CASE_BIT else value


@portable
def letter_tag(data: Bytes, record: int, name: int) -> int:
    """Return the first letter of a text or character tag, or 0."""
    at = find_tag(data, record, name)
    return data[at + 1] if at and (data[at] == TEXT or data[at] == CHARACTER) else 0
