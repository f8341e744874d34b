"""A read's bases and base qualities inside kernels, by their index in SEQ, which runs along the reference.

Bases are in BAM's 4-bit codes: 1, 2, 4 and 8 are A, C, G and T, their sums are the ambiguous ones, and 0 is "=".
"""

from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch
from pygpu.runtime.device.bits import shift_right
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.kernels import Bytes, portable

BASES_AT_ONCE = 15  # that eight bytes of SEQ hold, from any index on


class ReadBases(NamedTuple):
    """The offsets of a record's SEQ and QUAL in its batch's data."""

    sequence: int
    qualities: int


@portable
def bases_of(batch: BamBatch, record: int) -> ReadBases:
    at = batch.offsets[record]
    length = bam.get_int32(batch.data, at + bam.SEQ_LENGTH_AT)
    qualities = at + bam.tags_offset(batch.data, at) - length
    return ReadBases(qualities - ((length + 1) >> 1), qualities)


@portable
def read_base(data: Bytes, bases: ReadBases, index: int) -> int:
    return (data[bases.sequence + (index >> 1)] >> (4 - 4 * (index & 1))) & 15


@portable
def base_quality(data: Bytes, bases: ReadBases, index: int) -> int:
    """Return the Phred quality, which is 255 if the record has none."""
    return data[bases.qualities + index]


@portable
def read_word(data: Bytes, bases: ReadBases, index: int) -> int:
    """Return BASES_AT_ONCE bases as a word, the first in the highest bits. Any beyond the read's end are arbitrary."""
    wanted = bases.sequence + (index >> 1)
    at = min(wanted, bases.qualities - 8)  # the data may end soon after the sequence
    word = load_word(data, at)  # little-endian, so the next steps reverse its bytes
    word = ((word & 0x00FF00FF00FF00FF) << 8) | ((word >> 8) & 0x00FF00FF00FF00FF)
    word = ((word & 0x0000FFFF0000FFFF) << 16) | ((word >> 16) & 0x0000FFFF0000FFFF)
    return ((word << 32) | shift_right(word, 32)) << (8 * (wanted - at) + 4 * (index & 1))
