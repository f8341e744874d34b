"""Keys that mates share: 63-bit hashes of the read name, less whatever in it tells read 1 from read 2."""

from pygpu.formats import bam
from pygpu.formats.ascii import ASTERISK, COLON, DOT, NINE, ONE, SLASH, SPACE, TWO, UNDERSCORE, UPPER_N, ZERO
from pygpu.formats.bam import get_int32
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bam.tags import integer_tag
from pygpu.runtime.device.bits import scramble, shift_right, wrapped_product, wrapped_sum
from pygpu.runtime.kernels import Bytes, portable

_HI = bam.tag("HI")
_UPPER_R, _UPPER_Y = b"RY"
_FNV_PRIME = 0x100000001B3


@portable
def distance_to_mate(batch: BamBatch, record: int) -> tuple[bool, int]:
    """Say whether a record's mate is on its contig, and how much later that starts."""
    data, at = batch.data, batch.offsets[record]
    together = get_int32(data, at + bam.CONTIG_AT) == get_int32(data, at + bam.MATE_CONTIG_AT)
    return together, get_int32(data, at + bam.MATE_POSITION_AT) - get_int32(data, at + bam.POSITION_AT)


@portable
def _is_mate_number(letter: int) -> bool:
    return ONE <= letter <= TWO


@portable
def _comment_start(data: Bytes, start: int, end: int) -> int:
    """Return where a name's comment starts: at a blank, or at `_1:N:`, as Bismark writes Illumina's. Else its end."""
    for cursor in range(start, end):
        if data[cursor] <= SPACE:
            return cursor
        if data[cursor] == UNDERSCORE and cursor + 4 < end and _is_mate_number(data[cursor + 1]):
            filtered = data[cursor + 3]
            if data[cursor + 2] == data[cursor + 4] == COLON and filtered in (UPPER_N, _UPPER_Y):
                return cursor
    return end


@portable
def _hash_name(data: Bytes, at: int, hashed: int) -> int:
    """Add to an FNV-1a hash what mates' names share: all but a comment, `/1` or `/2`, or the last of `SRR7.5.1`."""
    cursor = at + bam.NAME_AT
    end = _comment_start(data, cursor, cursor + data[at + bam.NAME_LENGTH_AT] - 1)
    from_sra, dots = end - cursor > 3 and data[cursor + 1] == data[cursor + 2] == _UPPER_R, 0
    while cursor < end:
        letter = data[cursor]
        dots += letter == DOT
        before_number = letter == SLASH or (letter == DOT and from_sra and dots == 2)
        one_digit = before_number and cursor + 1 < end and not ZERO <= data[cursor + 2] <= NINE
        if one_digit and _is_mate_number(data[cursor + 1]):
            cursor += 2
        else:
            hashed, cursor = wrapped_product(hashed ^ letter, _FNV_PRIME), cursor + 1
    return hashed


@portable
def pair_key(batch: BamBatch, record: int, distance: int) -> int:
    """Hash the name, the leftmost mate's start and the `distance_to_mate`. The key is not negative."""
    data, at = batch.data, batch.offsets[record]
    hashed = scramble(wrapped_sum(scramble(batch.fields.start[record] + min(distance, 0)), abs(distance)))
    if batch.fields.flag[record] & bam.SECONDARY:  # two placements of a pair may start alike
        hashed = scramble(wrapped_sum(hashed, integer_tag(data, at, _HI, 0)))
    return shift_right(scramble(_hash_name(data, at, hashed)), 1)


@portable
def fragment_key(batch: BamBatch, record: int) -> int:
    """Hash what all the records of a pair's placement share, supplementary ones too. The key is not negative.

    That is the name alone, unless it is missing or the placement is one of several.
    """
    data, at = batch.data, batch.offsets[record]
    unnamed = data[at + bam.NAME_AT] == ASTERISK and data[at + bam.NAME_LENGTH_AT] == 2
    if unnamed or batch.fields.flag[record] & bam.SECONDARY:
        return pair_key(batch, record, distance_to_mate(batch, record)[1])
    return shift_right(scramble(_hash_name(data, at, 1)), 1)
