"""CRAM's integers and flags, and the external block in which each data series is kept."""

from pygpu.formats.byte_cursor import put_byte
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.kernels import Bytes, portable

RAW, GZIP, RANS = 0, 1, 4  # a block's compression method
FILE_HEADER, COMPRESSION_HEADER, SLICE_HEADER, EXTERNAL_DATA, CORE_DATA = 0, 1, 2, 4, 5  # its content type
SEVERAL_CONTIGS = -2  # a slice's reference sequence ID
HAS_QUALITIES, DETACHED, MATE_DOWNSTREAM, NO_SEQUENCE = 1, 2, 4, 8  # the CRAM flags of a record

# A series' number is its block's content ID less 1. They have the specification's names. Those that rANS suits are:
# qualities; BAM flags, CRAM flags, contig, read length, position, read group, MAPQ and tag line;
QS, BF, CF, RI, RL, AP, RG, MQ, TL = range(9)
# the mate's flags and the distance to its record; the number of read features, their codes and substitutions;
MF, NF, FN, FC, BS = range(9, 14)
# the lengths of deletions, skips, padding and hard clips; and tags of a fixed size.
DL, RS, PD, HC, NUMBER_TAGS = range(14, 19)
TAG_SERIES = 12  # of each kind; further tags share the last
# Those that may repeat themselves, as gzip needs, are: other tags; the mate's contig and position, and TLEN;
# the features' positions; bases that are unaligned, inserted or soft-clipped; and read names.
TEXT_TAGS = NUMBER_TAGS + TAG_SERIES
NS, NP, TS, FP, BA, IN, SC, RN = range(TEXT_TAGS + TAG_SERIES, TEXT_TAGS + TAG_SERIES + 8)
SERIES = RN + 1
SERIES_NAMES = b"QSBFCFRIRLAPRGMQTLMFNFFNFCBSDLRSPDHC" + bytes(2 * 2 * TAG_SERIES) + b"NSNPTSFPBAINSCRN"


@portable
def put_ltf8(data: Bytes, cursor: int, value: int) -> int:
    """Write a number from 0 to below 2**56, big-endian. Its first byte starts with a 1 for each byte that follows."""
    if value < 128:
        return put_byte(data, cursor, value)
    following = (63 - leading_zeros(value)) // 7
    cursor = put_byte(data, cursor, (0xFF00 >> following) | (value >> (8 * following)))
    while following:
        following -= 1
        cursor = put_byte(data, cursor, value >> (8 * following))
    return cursor


@portable
def put_itf8(data: Bytes, cursor: int, value: int) -> int:
    """Write a signed 32-bit number. Up to 28 bits that is LTF-8; beyond, the fifth byte holds the lowest four."""
    if not value >> 28:
        return put_ltf8(data, cursor, value)
    cursor = put_byte(data, put_byte(data, cursor, 0xF0 | (value >> 28)), value >> 20)
    return put_byte(data, put_byte(data, put_byte(data, cursor, value >> 12), value >> 4), value & 15)
