"""The layout of BAM records (SAM specification, section 4.2), and how kernels read and write their fields."""

import struct
from collections.abc import Sequence

from pygpu.formats.byte_cursor import get_bytes, put_byte, put_bytes, put_decimal
from pygpu.runtime.device.bits import int32
from pygpu.runtime.kernels import Bytes, portable

PAIRED, PROPER_PAIR, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND = (1 << bit for bit in range(8))
SECONDARY, QC_FAIL, DUPLICATE, SUPPLEMENTARY = 0x100, 0x200, 0x400, 0x800
FLAGS = 1 << 12  # the number of values that a record's flag can have
# The kinds of CIGAR operation. An operation is (length << 4) | kind.
MATCH, INSERTION, DELETION, SKIP, SOFT_CLIP, HARD_CLIP, PADDING, SEQUENCE_MATCH, SEQUENCE_MISMATCH = range(9)
CIGAR_LETTERS = int.from_bytes(b"MIDNSHP=", "little")
REFERENCE_KINDS = 0b110001101  # a bit for each kind that consumes the reference
QUERY_KINDS = 0b110010011  # the read
ALIGNED_KINDS = REFERENCE_KINDS & QUERY_KINDS
# The offsets of a record's fields from its start, which is its block_size.
CONTIG_AT, POSITION_AT, NAME_LENGTH_AT, MAPQ_AT, CIGAR_COUNT_AT, FLAG_AT = 4, 8, 12, 13, 16, 18
SEQ_LENGTH_AT, MATE_CONTIG_AT, MATE_POSITION_AT, TEMPLATE_LENGTH_AT, NAME_AT = 20, 24, 28, 32, 36
INT8, UINT8, INT16, UINT16, INT32, UINT32 = b"cCsSiI"  # the types of integer tags


def tag(name: str) -> int:
    """Pack a tag's name and type, such as "NM:i", for `put_bytes(..., 3)`."""
    return int.from_bytes(name.replace(":", "").encode(), "little")


def encode_header(text: str, names: Sequence[str], lengths: Sequence[int]) -> bytes:
    encoded = text.encode()
    contigs = (
        struct.pack(f"<I{len(name) + 1}sI", len(name) + 1, name.encode(), length)
        for name, length in zip(names, lengths, strict=True)
    )
    return b"".join([b"BAM\1", struct.pack("<I", len(encoded)), encoded, struct.pack("<I", len(names)), *contigs])


@portable
def get_int32(data: Bytes, at: int) -> int:
    return int32(data[at] | (data[at + 1] << 8) | (data[at + 2] << 16) | (data[at + 3] << 24))


@portable
def record_size(data: Bytes, at: int) -> int:
    """Return the bytes of the record that starts here, with its block_size field."""
    return get_int32(data, at) + 4


@portable
def cigar_offset(data: Bytes, at: int) -> int:
    """Return how far a record's CIGAR field is from its start."""
    return NAME_AT + data[at + NAME_LENGTH_AT]


@portable
def tags_offset(data: Bytes, at: int) -> int:
    """Return how far a record's tags are from its start."""
    length, operations = get_int32(data, at + SEQ_LENGTH_AT), get_bytes(data, at + CIGAR_COUNT_AT, 2)
    return cigar_offset(data, at) + 4 * operations + ((length + 1) >> 1) + length


@portable
def put_operation_text(data: Bytes, cursor: int, operation: int) -> int:
    return put_byte(data, put_decimal(data, cursor, operation >> 4), CIGAR_LETTERS >> (8 * (operation & 15)))


@portable
def put_number_tag(data: Bytes, cursor: int, name: int, value: int) -> int:
    """Write a signed 32-bit value in the smallest integer type that holds it. `name` is a two-letter `tag`.

    As in htslib, the type is unsigned unless the value is negative.
    """
    if value >= 0:
        if value < (1 << 8):
            return put_bytes(data, cursor, name | (UINT8 << 16) | (value << 24), 4)
        kind, size = (UINT16, 2) if value < (1 << 16) else (UINT32, 4)
    else:
        kind, size = (INT8, 1) if value >= -(1 << 7) else (INT16, 2) if value >= -(1 << 15) else (INT32, 4)
    return put_bytes(data, cursor, name | (kind << 16) | ((value & 0xFFFFFFFF) << 24), 3 + size)


@portable
def bin_of(start: int, end: int) -> int:
    """Return the BAI bin (reg2bin) of a 0-based, half-open span. Past 512 Mb it has no meaning: readers ignore it."""
    shift, first = 14, 4681
    while first and (start >> shift) != ((end - 1) >> shift):
        shift, first = shift + 3, first >> 3
    return first + (start >> shift) if first else 0
