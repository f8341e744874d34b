"""Find the UMI that ends a read's name, in the forms that programs give it.

    BCL Convert   A00001:5:FLOWCELL:2:2202:1000:5000:UMI, or :UMI+UMI, with r before one that it reversed
    UMI-tools     name_UMI, or name_CELL_UMI
    fastp         name:UMI, or :UMI_UMI, each with an optional prefix, as in name:umi_UMI

A final /1 or /2 is passed over. So is Illumina's comment where it was joined to the name, as in name_1:N:0:INDEX.
"""

from pygpu.formats.ascii import COLON, MINUS, NINE, ONE, PLUS, SLASH, TWO, UNDERSCORE, UPPER_A, UPPER_N, ZERO
from pygpu.formats.bases import code_of, complement, letter_of
from pygpu.formats.byte_cursor import put_byte
from pygpu.reads.tagging.sam_text import is_letter
from pygpu.runtime.kernels import Bytes, portable

_C, _G, _T, _Y, _REVERSED = b"CGTYr"
_SHORTEST_CELL = 4
_ILLUMINA_FIELDS, _TEXT_FIELDS = 7, 3  # the rest are numbers: lane, tile, x and y


@portable
def _is_base(letter: int) -> bool:
    return letter == UPPER_A or letter == _C or letter == _G or letter == _T or letter == UPPER_N  # not `in`: a loop


@portable
def _part_start(text: Bytes, start: int, end: int) -> int:
    """Return where the bases that end here start, with any r before them. With no bases, that is `end`."""
    place = end
    while place > start and _is_base(text[place - 1]):
        place -= 1
    return place - int(start < place < end and text[place - 1] == _REVERSED)


@portable
def barcode_start(text: Bytes, start: int, end: int) -> int:
    """Like `_part_start`, for any number of parts that are joined by + or -."""
    first = _part_start(text, start, end)
    while start < first < end and (text[first - 1] == PLUS or text[first - 1] == MINUS):
        earlier = _part_start(text, start, first - 1)
        if earlier == first - 1:
            break
        first = earlier
    return first


@portable
def illumina_comment_start(text: Bytes, start: int, index: int) -> int:
    """If text such as `1:N:0:` ends at `index`, so that a sample's index follows, return its start. Else -1."""
    place = index - 1
    while place > start and ZERO <= text[place - 1] <= NINE:
        place -= 1
    if place - 4 < start or place == index - 1 or text[index - 1] != COLON or text[place - 1] != COLON:
        return -1
    is_filter_flag = text[place - 2] == UPPER_N or text[place - 2] == _Y
    return place - 4 if is_filter_flag and text[place - 3] == COLON and ZERO <= text[place - 4] <= NINE else -1


@portable
def _starts_fastp_field(text: Bytes, start: int, place: int) -> bool:
    """Say whether a colon comes before this place, or a colon and then a prefix of letters and an underscore."""
    if text[place - 1] == UNDERSCORE:
        place -= 1
        while place - 1 > start and is_letter(text[place - 1]):
            place -= 1
    return text[place - 1] == COLON and illumina_comment_start(text, start, place) < 0


@portable
def _suffix(text: Bytes, start: int, end: int, any_mark: bool) -> tuple[int, int]:
    umi = barcode_start(text, start, end)
    while any_mark and start < umi < end and (is_letter(text[umi - 1]) or ZERO <= text[umi - 1] <= NINE):
        umi += 1  # these bases end a word, as in readA+UMI
    if umi == end or umi - 1 <= start or not (any_mark or text[umi - 1] == COLON or text[umi - 1] == UNDERSCORE):
        return end, end
    other = _part_start(text, start, umi - 1)
    if text[umi - 1] == UNDERSCORE and start + 1 < other < umi - 1:
        if _starts_fastp_field(text, start, other):
            return other, other
        if text[other - 1] == UNDERSCORE and umi - other > _SHORTEST_CELL:
            return other, umi
    return umi, umi


@portable
def _before_mate_number(text: Bytes, start: int, end: int) -> int:
    return end - 2 if end - start > 2 and text[end - 2] == SLASH and ONE <= text[end - 1] <= TWO else end


@portable
def find_umi(text: Bytes, start: int, end: int, any_mark: bool) -> tuple[int, int, int]:
    """Return where a name's cell barcode starts, and where its UMI starts and ends. An absent one is empty.

    One character lies between the two. With `any_mark`, any punctuation may come before the UMI, as in name#UMI.
    """
    end = _before_mate_number(text, start, end)
    cell, umi = _suffix(text, start, end, any_mark)
    comment = illumina_comment_start(text, start, umi) if umi < end else -1
    if comment >= 0:
        end = max(start, comment - 1)
        cell, umi = _suffix(text, start, end, any_mark)
    return cell, umi, end


@portable
def index_field(text: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """Return where the bases of a word such as 1:N:0:ACGT+TTGA start, and where their first and last parts end.

    All three are equal if it has none.
    """
    end = _before_mate_number(text, start, end)
    first = place = barcode_start(text, start, end)
    if first == end or illumina_comment_start(text, start, first) < 0:
        return end, end, end
    while place < end and is_letter(text[place]):
        place += 1
    return first, place, end


@portable
def is_illumina_name(text: Bytes, start: int, end: int) -> bool:
    """Say whether a name starts with Illumina's seven fields, and goes on."""
    field = digits = 0
    for place in range(start, end):
        if ZERO <= text[place] <= NINE:
            digits += 1
        elif field >= _TEXT_FIELDS and (text[place] != COLON or not digits or field == _ILLUMINA_FIELDS - 1):
            return digits > 0 and field == _ILLUMINA_FIELDS - 1
        elif text[place] == COLON:
            field, digits = field + 1, 0
    return False


@portable
def put_barcode(data: Bytes, cursor: int, text: Bytes, start: int, end: int) -> int:
    """Write SAM's form, with - between parts. As in fgbio, a part that has an r is reverse-complemented."""
    while start < end:
        is_reversed = text[start] == _REVERSED
        start += int(is_reversed)
        last = start
        while last < end and _is_base(text[last]):
            last += 1
        for place in range(start, last):
            letter = letter_of(complement(code_of(text[start + last - 1 - place]))) if is_reversed else text[place]
            cursor = put_byte(data, cursor, letter)
        cursor, start = put_byte(data, cursor, MINUS) if last < end else cursor, last + 1
    return cursor
