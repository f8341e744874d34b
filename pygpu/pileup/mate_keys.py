"""Which records are mates: those that have the same `fragment_key`, and differ in `is_second_mate`.

Mates are known by name. What a record says of its mate (RNEXT, PNEXT, TLEN and the mate's flags) goes out of date when
primers are clipped or records are filtered, so it serves only where the name cannot.
"""

from pygpu.formats import bam
from pygpu.formats.ascii import ASTERISK, COLON, DOT, NINE, ONE, SLASH, SPACE, TWO, UNDERSCORE, UPPER_N, ZERO
from pygpu.formats.bam import get_int32
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bam.tags import find_tag, integer_tag
from pygpu.formats.letters import EACH_BYTE, at_least, eight_letters
from pygpu.runtime.device.bits import scramble, shift_right, trailing_zeros
from pygpu.runtime.kernels import Bytes, portable

NO_FRAGMENT = 0
FRAGMENT_BITS = 62
_HI, _SA = map(bam.tag, ("HI", "SA"))
_UPPER_R, _UPPER_Y = b"RY"
_NO_HIT, _SEED = -1, 0x2545F4914F6CDD1D


@portable
def is_second_mate(flag: int, numbered_second: bool) -> bool:
    """Go by the read's number, as the caller reads it from the flags. Where they give none, its strand decides."""
    numbered = ((flag & bam.FIRST) != 0) != ((flag & bam.SECOND) != 0)
    return numbered_second if numbered else (flag & bam.REVERSE) != 0


@portable
def is_other_placement(batch: BamBatch, record: int) -> bool:
    """Tell a multi-mapper's secondary record from a split read's part that is flagged alike, as by `bwa mem -M`."""
    return (batch.fields.flag[record] & bam.SECONDARY) != 0 and find_tag(batch.data, batch.offsets[record], _SA) == 0


@portable
def _next_separator(data: Bytes, start: int, end: int) -> int:
    """Skip digits and letters, eight at a time, up to an underscore, other punctuation below `0`, a blank, or `end`."""
    while start < end:
        word = eight_letters(data, start, end - start) & (0x7F * EACH_BYTE)
        plain = at_least(word, ZERO) & at_least(word ^ (UNDERSCORE * EACH_BYTE), 1)
        if plain != EACH_BYTE:
            return start + (trailing_zeros(plain ^ EACH_BYTE) >> 3)
        start += 8
    return end


@portable
def _hash_letters(data: Bytes, start: int, end: int, hashed: int) -> int:
    for place in range(start, end, 8):
        hashed = scramble(hashed ^ eight_letters(data, place, end - place))
    return hashed


@portable
def _is_mate_number(letter: int) -> bool:
    return ONE <= letter <= TWO


@portable
def _starts_comment(data: Bytes, at: int, end: int) -> bool:
    """A name's comment starts at a blank, or at `_1:N:`, as Bismark writes Illumina's."""
    if data[at] == UNDERSCORE and at + 4 < end and _is_mate_number(data[at + 1]):
        return data[at + 2] == data[at + 4] == COLON and data[at + 3] in (UPPER_N, _UPPER_Y)
    return data[at] <= SPACE


@portable
def _hash_name(data: Bytes, start: int, end: int, hashed: int) -> int:
    """Add to a hash what mates' names share: all but a comment, `/1` or `/2`, or the last of `SRR7.5.1`."""
    from_sra, dots = end - start > 3 and data[start + 1] == data[start + 2] == _UPPER_R, 0
    cursor = _next_separator(data, start, end)
    while cursor < end and not _starts_comment(data, cursor, end):
        letter = data[cursor]
        dots += letter == DOT
        before_number = letter == SLASH or (letter == DOT and from_sra and dots == 2)
        one_digit = before_number and cursor + 1 < end and not ZERO <= data[cursor + 2] <= NINE
        if one_digit and _is_mate_number(data[cursor + 1]):
            hashed, start = _hash_letters(data, start, cursor, hashed), cursor + 2
        cursor = _next_separator(data, cursor + 1, end)
    return _hash_letters(data, start, cursor, hashed)


@portable
def fragment_key(batch: BamBatch, record: int) -> int:
    """Hash what the records of a pair's placement share, with the parts of its split reads, into FRAGMENT_BITS.

    That is the name. A secondary placement is told from the others by its HI tag. If it has none, or if a record has no
    name, the two mates' starts have to serve. Return NO_FRAGMENT for a record that can have no mate to overlap.
    """
    data, at, flag = batch.data, batch.offsets[record], batch.fields.flag[record]
    if not flag & bam.PAIRED:
        return NO_FRAGMENT
    start, length = at + bam.NAME_AT, data[at + bam.NAME_LENGTH_AT] - 1
    hashed, by_starts = _SEED, length == 1 and data[start] == ASTERISK
    if is_other_placement(batch, record):
        hit = integer_tag(data, at, _HI, _NO_HIT)
        hashed, by_starts = scramble(hashed ^ hit), by_starts or hit == _NO_HIT
    if by_starts:
        if flag & bam.MATE_UNMAPPED or get_int32(data, at + bam.CONTIG_AT) != get_int32(data, at + bam.MATE_CONTIG_AT):
            return NO_FRAGMENT
        distance = get_int32(data, at + bam.MATE_POSITION_AT) - get_int32(data, at + bam.POSITION_AT)
        hashed = scramble(scramble(hashed ^ (batch.fields.start[record] + min(distance, 0))) ^ abs(distance))
    return shift_right(_hash_name(data, start, start + length, hashed), 64 - FRAGMENT_BITS) | 1
