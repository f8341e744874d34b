"""Turn a tag in SAM's text, such as `XY:i:5`, into BAM's bytes (SAM specification, sections 1.5 and 4.2.4)."""

from pygpu.formats.ascii import COLON, COMMA, LOWER_A, LOWER_CASE_BIT, NINE, SPACE, TILDE, UPPER_A, ZERO
from pygpu.formats.bam import INT32, put_number_tag
from pygpu.formats.bam.tags import ARRAY, CHARACTER, FLOAT, HEX, TEXT, integer_size
from pygpu.formats.byte_cursor import get_bytes, put_byte, put_bytes, put_text
from pygpu.reads.tagging.numbers import NO_NUMBER, read_float, read_integer
from pygpu.runtime.kernels import Bytes, portable

TYPE_AT, VALUE_AT = 3, 5  # from the start of a tag's text
_UPPER_F, _LOWER_Z = b"Fz"


@portable
def is_letter(byte: int) -> bool:
    return LOWER_A <= (byte | LOWER_CASE_BIT) <= _LOWER_Z


@portable
def looks_like_tag(text: Bytes, start: int, end: int) -> bool:
    """Say whether the text starts with a tag's name and type, whatever its value."""
    if end - start < VALUE_AT or text[start + 2] != COLON or text[start + 4] != COLON:
        return False
    second = text[start + 1]
    return is_letter(text[start]) and (is_letter(second) or ZERO <= second <= NINE) and is_letter(text[start + 3])


@portable
def _letters_fit(text: Bytes, start: int, end: int, kind: int) -> bool:
    """Check a value of the type A, Z or H."""
    fit = (end - start == 1 and text[start] != SPACE) if kind == CHARACTER else (kind == TEXT or (end - start) % 2 == 0)
    for place in range(start, end):
        letter = text[place]
        fit &= (ZERO <= letter <= NINE or UPPER_A <= letter <= _UPPER_F) if kind == HEX else SPACE <= letter <= TILDE
    return fit


@portable
def _element(text: Bytes, start: int, end: int, kind: int) -> int:
    """Read a number of one of BAM's types, or return NO_NUMBER. The unsigned types are in upper case."""
    if kind == FLOAT:
        return read_float(text, start, end)
    value, values = read_integer(text, start, end), 1 << (8 * integer_size(kind))
    lowest = -(values >> 1) if kind & LOWER_CASE_BIT else 0
    return value if lowest <= value < lowest + values else NO_NUMBER


@portable
def _put_array(data: Bytes, first: int, text: Bytes, start: int, end: int) -> int:
    """Write the type, count and elements of a value such as `c,1,-2`. Return the cursor, or -1."""
    kind, cursor, place, count = text[start] if start < end else 0, first + 5, start + 1, 0
    size = 4 if kind == FLOAT else integer_size(kind)
    if not size:
        return -1
    while place < end:
        comma, place = place, place + 1
        while place < end and text[place] != COMMA:
            place += 1
        value = _element(text, comma + 1, place, kind)
        if text[comma] != COMMA or value == NO_NUMBER:
            return -1
        cursor, count = put_bytes(data, cursor, value, size), count + 1
    put_bytes(data, first, kind | (count << 8), 5)
    return cursor


@portable
def put_sam_tag(data: Bytes, cursor: int, text: Bytes, start: int, end: int) -> int:
    """Write text that `looks_like_tag`, in at most twice its bytes. Return the cursor, or -1 if it is malformed."""
    name, kind, value = get_bytes(text, start, 2), text[start + TYPE_AT], start + VALUE_AT
    if kind == INT32:
        number = read_integer(text, value, end)
        return put_number_tag(data, cursor, name, number) if -(1 << 31) <= number < (1 << 32) else -1
    cursor = put_bytes(data, cursor, name | (kind << 16), 3)
    if kind == FLOAT:
        number = read_float(text, value, end)
        return -1 if number == NO_NUMBER else put_bytes(data, cursor, number, 4)
    if kind == ARRAY:
        return _put_array(data, cursor, text, value, end)
    if (kind != CHARACTER and kind != TEXT and kind != HEX) or not _letters_fit(text, value, end, kind):
        return -1
    cursor = put_text(data, cursor, text, value, end - value)
    return cursor if kind == CHARACTER else put_byte(data, cursor, 0)
