"""Where a BAM record's mate lies, a key that the two share, and tables by that key."""

from typing import Any

from pygpu.formats import bam
from pygpu.formats.bam_boundaries import MATE_CONTIG_AT, MATE_POSITION_AT, get_int32
from pygpu.formats.bam_records import Alignments
from pygpu.formats.bam_tags import integer_tag
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import scramble, shift_right, wrapped_product, wrapped_sum
from pygpu.runtime.kernels import portable

_HI = bam.tag("HI")


@portable
def distance_to_mate(batch: Alignments, record: int) -> tuple[bool, int]:
    """Say whether a record's mate is on its contig, and how much later that starts."""
    data, at = batch.data, batch.offsets[record]
    together = get_int32(data, at + bam.CONTIG_AT) == get_int32(data, at + MATE_CONTIG_AT)
    return together, get_int32(data, at + MATE_POSITION_AT) - get_int32(data, at + bam.POSITION_AT)


@portable
def pair_key(batch: Alignments, record: int, distance: int) -> int:
    """Hash the name and the placement. The key is not negative."""
    data, at = batch.data, batch.offsets[record]
    hashed = scramble(wrapped_sum(scramble(batch.fields.start[record] + min(distance, 0)), abs(distance)))
    if batch.fields.flag[record] & bam.SECONDARY:  # two placements of a pair may start alike
        hashed = scramble(wrapped_sum(hashed, integer_tag(data, at, _HI, 0)))
    for place in range(at + bam.NAME_AT, at + bam.NAME_AT + data[at + bam.NAME_LENGTH_AT]):
        hashed = wrapped_product(hashed ^ data[place], 0x100000001B3)
    return shift_right(scramble(hashed), 1)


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
