"""The CIGAR walk: each operation of an alignment, with its coordinates on the reference and in the read.

    operation = before_cigar(batch, record)
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        for position in range(operation.start, operation.aligned_end):
            index = index_at(operation, position)

The cursor is a tuple of integers, which the compiler keeps in registers. A CIGAR may have any number of operations:
the reader has already looked for one of over 65,535 in the CG tag.
"""

from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bam.cigar import consumes_query, consumes_reference, operation_at, sum_lengths
from pygpu.formats.bam.records import BamBatch
from pygpu.runtime.kernels import inlined, portable


class CigarOperation(NamedTuple):
    """Ends are exclusive, and cut to the contig's. So in an alignment that overhangs, they may precede `start`."""

    number: int  # in the CIGAR, from 0
    kind: int
    length: int
    start: int  # on the axis. An insertion or clip lies just before this position
    end: int  # of the reference that it consumes
    aligned_end: int  # of the reference that it puts read bases on: as `end` for M, = and X, and otherwise as `start`
    query_start: int  # the index of its first base in SEQ. A deletion lies just before this base


@inlined
def before_cigar(batch: BamBatch, record: int) -> CigarOperation:
    """Return the empty operation from which `next_operation` steps to the first."""
    start = batch.fields.start[record]
    return CigarOperation(-1, bam.MATCH, 0, start, start, start, 0)


@inlined
def next_operation(batch: BamBatch, record: int, previous: CigarOperation) -> CigarOperation:
    number, limit = previous.number + 1, batch.fields.limit[record]
    kind, length = operation_at(batch.data, batch.fields.cigar[record], number)
    start = previous.start + previous.length * consumes_reference(previous.kind)
    query_start = previous.query_start + previous.length * consumes_query(previous.kind)
    span = length * consumes_reference(kind)
    end, aligned_end = min(start + span, limit), min(start + span * consumes_query(kind), limit)
    return CigarOperation(number, kind, length, start, end, aligned_end, query_start)


@portable
def index_at(operation: CigarOperation, position: int) -> int:
    """Return the index in SEQ of the base that an M, = or X operation puts at a position."""
    return operation.query_start + position - operation.start


@portable
def cigar_length(batch: BamBatch, record: int, kinds: int) -> int:
    """Sum the lengths of a mapped record's operations of some kinds, which have a bit each."""
    return sum_lengths(batch.data, batch.fields.cigar[record], batch.fields.operations[record], kinds)


@inlined
def next_block(batch: BamBatch, record: int, operation: CigarOperation) -> tuple[CigarOperation, int, int]:
    """Return the operation to go on from, and the start and end of the next block of aligned bases after this one.

    Deletions and skips part blocks; insertions do not. If no block is left, the start is not below the end.
    """
    start = end = 0
    while operation.number + 1 < batch.fields.operations[record]:
        operation = next_operation(batch, record, operation)
        if operation.start < operation.aligned_end:
            start, end = (start if end else operation.start), operation.aligned_end
        elif end and consumes_reference(operation.kind) and not consumes_query(operation.kind):
            break
    return operation, start, end


@portable
def position_along(
    batch: BamBatch, record: int, operation: CigarOperation, position: int, distance: int
) -> tuple[int, bool]:
    """From the aligned base at `position`, go `distance` read bases to the right, or if it is negative to the left.

    Return that base's position, and whether it is aligned there rather than inserted. Clipped bases do not count:
    beyond its ends, the alignment is taken to go on without gaps. A position past the contig's end is not exact.
    """
    step, wanted, number, kind = (1 if distance > 0 else -1), abs(distance), operation.number, bam.MATCH
    length = operation.aligned_end - 1 - position if distance > 0 else position - operation.start
    bases = length
    while wanted > bases:
        wanted, position, number = wanted - bases, position + step * length * consumes_reference(kind), number + step
        kind, length = bam.MATCH, wanted
        if 0 <= number < batch.fields.operations[record]:
            kind, length = operation_at(batch.data, batch.fields.cigar[record], number)
        bases = length if consumes_query(kind) and kind != bam.SOFT_CLIP else 0
    return position + step * wanted * consumes_reference(kind), consumes_reference(kind) != 0
