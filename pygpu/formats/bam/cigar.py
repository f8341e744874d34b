"""Decode a CIGAR inside kernels (SAM specification, section 1.4.6). `pileup/cigar.py` walks one along the reference."""

from pygpu.formats import bam
from pygpu.formats.byte_cursor import get_bytes
from pygpu.runtime.kernels import Bytes, portable


@portable
def consumes_reference(kind: int) -> int:
    return (bam.REFERENCE_KINDS >> kind) & 1


@portable
def consumes_query(kind: int) -> int:
    return (bam.QUERY_KINDS >> kind) & 1


@portable
def operation_at(data: Bytes, cigar: int, number: int) -> tuple[int, int]:
    """Return the kind and length of an operation of the CIGAR whose offset in the data is `cigar`."""
    operation = get_bytes(data, cigar + 4 * number, 4)
    return operation & 15, operation >> 4


@portable
def sum_lengths(data: Bytes, cigar: int, operations: int, kinds: int) -> int:
    """Sum the lengths of the operations of some kinds, which have a bit each. -1 if any is of no known kind."""
    total = 0
    for number in range(operations):
        kind, length = operation_at(data, cigar, number)
        if kind > bam.SEQUENCE_MISMATCH:
            return -1
        total += length * ((kinds >> kind) & 1)
    return total
