"""The layout of BAM records (SAM specification, section 4.2), and how kernels write their fields."""

import struct
from collections.abc import Sequence

from pygpu.formats.byte_cursor import put_byte, put_bytes, put_decimal
from pygpu.runtime.kernels import Bytes, portable

PAIRED, PROPER_PAIR, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND = (1 << bit for bit in range(8))
SECONDARY, QC_FAIL, DUPLICATE, SUPPLEMENTARY = 0x100, 0x200, 0x400, 0x800
FLAGS = 1 << 12  # the number of values that a record's flag can have
MATCH, INSERTION, DELETION, SOFT_CLIP, HARD_CLIP = 0, 1, 2, 4, 5  # a CIGAR operation is length << 4 | kind
CIGAR_LETTERS = int.from_bytes(b"MIDNSHP=", "little")
REFERENCE_KINDS = 0b110001101  # a bit for each kind that consumes the reference
CONTIG_AT, POSITION_AT, NAME_LENGTH_AT, CIGAR_COUNT_AT, FLAG_AT, NAME_AT = 4, 8, 12, 16, 18, 36
TEMPLATE_LENGTH_AT = 32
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
    """Return the BAI bin of a 0-based, half-open span. Past 512 Mb it has no meaning, and readers ignore it."""
    shift, first = 14, 4681
    while first and (start >> shift) != ((end - 1) >> shift):
        shift, first = shift + 3, first >> 3
    return first + (start >> shift) if first else 0
