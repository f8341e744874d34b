"""Walk the blocks of an alignment: the stretches of reference that read bases lie on."""

from pygpu.formats import bam
from pygpu.formats.bam import get_bytes
from pygpu.formats.bam_records import QUERY_KINDS, Alignments
from pygpu.runtime.kernels import portable


@portable
def next_block(batch: Alignments, record: int, number: int, place: int) -> tuple[int, int, int]:
    """Go on from a record's CIGAR operation `number`, which is at `place` on the axis.

    Return the operation after the next block, and that block's start and end, which is at most the contig's.
    If no block is left, the start is not below the end. Deletions and skips part blocks; insertions do not.
    """
    start = place
    while number < batch.fields.operations[record]:
        operation = get_bytes(batch.data, batch.fields.cigar[record] + 4 * number, 4)
        if bam.REFERENCE_KINDS >> (operation & 15) & 1:
            if not QUERY_KINDS >> (operation & 15) & 1:
                if start < place:
                    break
                start += operation >> 4
            place += operation >> 4
        number += 1
    return number, start, min(place, batch.fields.limit[record])
