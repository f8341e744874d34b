"""Turn a FASTQ comment into tags.

Its fields lie between blanks. But in a title that has a tab, as `samtools fastq` writes it, a text tag runs up to the
next tab, and so may hold spaces; and CO, which is free text, always may. Unless there are tabs between the fields,
such a tag ends where another plainly starts.
"""

from pygpu.formats.ascii import LOWER_A, MINUS, PLUS, SPACE, TAB, TILDE, ZERO
from pygpu.formats.bam import tag
from pygpu.formats.bam.tags import TEXT
from pygpu.formats.bases import is_blank
from pygpu.formats.byte_cursor import get_bytes, put_byte, put_bytes, put_text
from pygpu.reads.alignment_tags import BISULFITE_TAGS, WRITTEN_TAGS
from pygpu.reads.tagging.encoded_tags import BC, CO, RX, place_of_tag
from pygpu.reads.tagging.sam_text import TYPE_AT, VALUE_AT, looks_like_tag, put_sam_tag
from pygpu.reads.tagging.umi_names import barcode_start, illumina_comment_start, put_barcode
from pygpu.runtime.kernels import Bytes, portable

# Those that describe an alignment or name its read group, and so are the mapper's to write.
_MAPPERS_TAGS = tuple(map(tag, f"{WRITTEN_TAGS} {BISULFITE_TAGS} pa CG".split()))
HAS_MAPPERS_TAG, HAS_BAD_TAG = 1, 2  # what was left out of a comment, as bits
# Bytes written for each of a comment's: as a tag or two barcodes, and as the text of CO.
TAG_GROWTH, TEXT_GROWTH = 3, 4
_ESCAPE = int.from_bytes(b"\\x", "little")
_TEN_IN_HEX = ord("a") - 10


@portable
def word_end(text: Bytes, place: int) -> int:
    """Return the next blank, which may be the newline that ends the title."""
    while not is_blank(text[place]):
        place += 1
    return place


@portable
def next_word(text: Bytes, place: int, end: int) -> int:
    while place < end and is_blank(text[place]):
        place += 1
    return place


@portable
def put_text_tag_name(data: Bytes, cursor: int, name: int) -> int:
    return put_bytes(data, cursor, name | (TEXT << 16), 3)


@portable
def _put_printable(data: Bytes, cursor: int, text: Bytes, start: int, end: int) -> int:
    """Write a space and then the text. SAM allows only printable ASCII, so other bytes are escaped as in Python."""
    cursor = put_byte(data, cursor, SPACE)
    for place in range(start, end):
        if SPACE <= text[place] <= TILDE:
            cursor = put_byte(data, cursor, text[place])
        else:
            cursor = put_bytes(data, cursor, _ESCAPE, 2)
            for shift in range(4, -1, -4):
                digit = (text[place] >> shift) & 15
                cursor = put_byte(data, cursor, digit + (ZERO if digit < 10 else _TEN_IN_HEX))
    return cursor


@portable
def _field_end(text: Bytes, field: int, end: int, tabs: int) -> int:
    """`tabs` counts the title's."""
    is_text = looks_like_tag(text, field, end) and text[field + TYPE_AT] == TEXT
    if not is_text or not (tabs or get_bytes(text, field, 2) == CO):
        return word_end(text, field)
    while field < end and text[field] != TAB:
        if text[field] == SPACE and tabs < 2 and looks_like_tag(text, field + 1, end):
            kind = text[field + 1 + TYPE_AT]
            if kind == TEXT or kind >= LOWER_A:  # the qualities of a barcode can look like a tag of another type
                break
        field += 1
    return field


@portable
def _put_tag(data: Bytes, first: int, cursor: int, text: Bytes, field: int, end: int) -> tuple[int, int]:
    """Add a tag to those from `first` up to `cursor`. Return the cursor, and why the tag was left out, or 0."""
    name = get_bytes(text, field, 2)
    if name in _MAPPERS_TAGS:
        return cursor, HAS_MAPPERS_TAG
    following = put_sam_tag(data, cursor, text, field, end)
    if following < 0 or place_of_tag(data, first, cursor, name) < cursor:
        return cursor, HAS_BAD_TAG
    if name == RX and text[field + TYPE_AT] == TEXT:
        for place in range(cursor, following):
            data[place] = MINUS if data[place] == PLUS else data[place]
    return following, 0


@portable
def put_comment(data: Bytes, first: int, cursor: int, text: Bytes, start: int, end: int, spare: int) -> tuple[int, int]:
    """Add a comment's tags to those from `first` up to `cursor`. Return the cursor, and what was left out.

    The comment starts with the blank after the name. If `spare` is not negative, nothing is left out: the other fields
    are collected in `data` from there, and then written as CO, and Illumina's index is also written as BC.
    """
    tabs = 0
    for place in range(start, end):
        tabs += int(text[place] == TAB)
    field, rest, left_out, index, index_end = next_word(text, start, end), spare, 0, 0, 0
    while field < end:
        following = _field_end(text, field, end, tabs)
        is_tag, problem = looks_like_tag(text, field, following), 0
        if spare >= 0 and is_tag and get_bytes(text, field, 2) == CO:
            is_tag, field = False, field + VALUE_AT * int(text[field + TYPE_AT] == TEXT)
        if is_tag:
            cursor, problem = _put_tag(data, first, cursor, text, field, following)
        if spare < 0:
            left_out |= problem
        elif problem or not is_tag:
            rest, barcode = _put_printable(data, rest, text, field, following), barcode_start(text, field, following)
            if barcode < following and not index and illumina_comment_start(text, field, barcode) == field:
                index, index_end = barcode, following
        field = next_word(text, following, end)
    if index and place_of_tag(data, first, cursor, BC) == cursor:
        cursor = put_byte(data, put_barcode(data, put_text_tag_name(data, cursor, BC), text, index, index_end), 0)
    if rest > spare and place_of_tag(data, first, cursor, CO) == cursor:
        cursor = put_text(data, put_text_tag_name(data, cursor, CO), data, spare + 1, rest - spare - 1)
        cursor = put_byte(data, cursor, 0)
    return cursor, left_out
