"""Where a BAM record's mate lies, a key that the two share, and tables by that key."""

from typing import Any

from pygpu.formats import bam
from pygpu.formats.bam.boundaries import MATE_CONTIG_AT, MATE_POSITION_AT, get_int32
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bam.tags import integer_tag
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right, wrapped_product, wrapped_sum
from pygpu.runtime.kernels import Bytes, portable

_HI = bam.tag("HI")
_SPACE, _SLASH, _DOT, _COLON, _UNDERSCORE, _ZERO, _ONE, _TWO, _NINE, _N, _R, _Y, _STAR = b" /.:_0129NRY*"


@portable
def distance_to_mate(batch: BamBatch, record: int) -> tuple[bool, int]:
    """Say whether a record's mate is on its contig, and how much later that starts."""
    data, at = batch.data, batch.offsets[record]
    together = get_int32(data, at + bam.CONTIG_AT) == get_int32(data, at + MATE_CONTIG_AT)
    return together, get_int32(data, at + MATE_POSITION_AT) - get_int32(data, at + bam.POSITION_AT)


@portable
def _is_mate_number(letter: int) -> bool:
    return _ONE <= letter <= _TWO


@portable
def _comment_start(data: Bytes, start: int, end: int) -> int:
    """Return where a name's comment starts: at a blank, or at `_1:N:`, as Bismark writes Illumina's. Else its end."""
    for place in range(start, end):
        if data[place] <= _SPACE:
            return place
        if data[place] == _UNDERSCORE and place + 4 < end and _is_mate_number(data[place + 1]):
            filtered = data[place + 3]
            if data[place + 2] == data[place + 4] == _COLON and filtered in (_N, _Y):
                return place
    return end


@portable
def _hash_name(data: Bytes, at: int, hashed: int) -> int:
    """Add to an FNV-1a hash what mates' names share: all but a comment, `/1` or `/2`, or the last of `SRR7.5.1`."""
    place = at + bam.NAME_AT
    end = _comment_start(data, place, place + data[at + bam.NAME_LENGTH_AT] - 1)
    from_sra, dots = end - place > 3 and data[place + 1] == data[place + 2] == _R, 0
    while place < end:
        letter = data[place]
        dots += letter == _DOT
        before_number = letter == _SLASH or (letter == _DOT and from_sra and dots == 2)
        one_digit = before_number and place + 1 < end and not _ZERO <= data[place + 2] <= _NINE
        if one_digit and _is_mate_number(data[place + 1]):
            place += 2
        else:
            hashed, place = wrapped_product(hashed ^ letter, 0x100000001B3), place + 1
    return hashed


@portable
def pair_key(batch: BamBatch, record: int, distance: int) -> int:
    """Hash the name and the placement. The key is not negative."""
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
    unnamed = data[at + bam.NAME_AT] == _STAR and data[at + bam.NAME_LENGTH_AT] == 2
    if unnamed or batch.fields.flag[record] & bam.SECONDARY:
        return pair_key(batch, record, distance_to_mate(batch, record)[1])
    return shift_right(scramble(_hash_name(data, at, 1)), 1)


def join_claims(backend: Backend, earlier: Any, settled: int, claims: Any) -> Any:
    """Take two tables with the columns `pair` and `end`, and drop the earlier rows that end by `settled`.

    Return one that is sorted by pair, then in the order of the file.
    """
    if len(earlier.end) and len(kept := backend.where(earlier.end > settled)):
        claims = claims._make(
            backend.xp.concatenate([old[kept], new]) for old, new in zip(earlier, claims, strict=True)
        )
    if len(claims.pair) < 2:
        return claims
    order = backend.order(claims.pair)
    return claims._make(column[order] for column in claims)
