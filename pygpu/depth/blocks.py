"""Walk the blocks of an alignment: the stretches of reference that read bases lie on."""

from pygpu.formats import bam
from pygpu.formats.bam_records import QUERY_KINDS, Alignments, operation_of
from pygpu.runtime.kernels import portable


@portable
def next_block(batch: Alignments, record: int, number: int, place: int) -> tuple[int, int, int]:
    """Go on from a record's CIGAR operation `number`, which is at `place` on the axis.

    Return the operation after the next block, and that block's start and end, which is at most the contig's.
    If no block is left, the start is not below the end. Deletions and skips part blocks; insertions do not.
    """
    start = place
    while number < batch.fields.operations[record]:
        kind, length = operation_of(batch, record, number)
        if bam.REFERENCE_KINDS >> kind & 1:
            if not QUERY_KINDS >> kind & 1:
                if start < place:
                    break
                start += length
            place += length
        number += 1
    return number, start, min(place, batch.fields.limit[record])
