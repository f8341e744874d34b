"""Bit-parallel ungapped comparison of reads, 64 bases at a time, scored as quality-aware log-odds.

A packed read is four bit vectors: the low and the high bit of each base's code, whether it is called (A, C, G or T),
and whether it is reliable (of RELIABLE_QUALITY or more). It takes READ_WORDS words: for each 64 bases one word of each
vector, with the first base in the lowest bit. 64 blank bases come before the read, and at least as many after it.
Several reads can share one array `bits`, each from its own word `origin`.
"""

from pygpu.formats.fastq.records import PHRED, ReadColumns, has_qualities
from pygpu.formats.letters import as_bits, at_least, bases_in, eight_letters
from pygpu.qc.rules import RELIABLE_QUALITY
from pygpu.reads.batch import LONGEST_SHORT_READ
from pygpu.runtime.device.bits import count_ones, shift_right
from pygpu.runtime.kernels import Bytes, Int64s, portable

LOW, HIGH, CALLED, RELIABLE, VECTORS = range(5)
READ_WORDS = VECTORS * (LONGEST_SHORT_READ // 64 + 4)
# The log-odds, in bits, that two sequences are the same and not random: a match adds, and a mismatch takes away.
# They stand for error rates of about 0.5 % in reliable bases, and 10 % in the others.
MATCH, RELIABLE_MISMATCH, UNRELIABLE_MISMATCH = 2, 7, 3


@portable
def first_bits(count: int) -> int:
    return -1 if count >= 64 else (1 << count) - 1


@portable
def pack_read(bits: Int64s, origin: int, text: Bytes, reads: ReadColumns, row: int, length: int, reverse: bool) -> None:
    """Pack the first `length` bases of a read, or their reverse complement."""
    bases, qualities = reads.bases[row], reads.qualities[row]
    lowest = PHRED + RELIABLE_QUALITY if has_qualities(text, qualities, length) else 1  # reliable letter
    for word in range(-1, (length >> 6) + 3):
        low = high = called = reliable = 0
        for bit in range(0, min(64, length - 64 * word) if word >= 0 else 0, 8):
            count = min(8, length - 64 * word - bit)
            place, spare = (length - 64 * word - bit - count, 8 - count) if reverse else (64 * word + bit, 0)
            a, c, g, t = bases_in(eight_letters(text, bases + place, count))
            if reverse:
                a, c, g, t = t, g, c, a
            good = at_least(eight_letters(text, qualities + place, count), lowest)
            low |= (as_bits(c | t, reverse) >> spare) << bit
            high |= (as_bits(g | t, reverse) >> spare) << bit
            called |= (as_bits(a | c | g | t, reverse) >> spare) << bit
            reliable |= (as_bits(good, reverse) >> spare) << bit
        at = origin + VECTORS * (word + 1)
        bits[at + LOW], bits[at + HIGH], bits[at + CALLED], bits[at + RELIABLE] = low, high, called, reliable


@portable
def window(bits: Int64s, origin: int, vector: int, start: int) -> int:
    """Return one vector's bits for the 64 bases from `start` on, which may be as low as -64."""
    at, shift = origin + vector + VECTORS * ((start >> 6) + 1), start & 63
    return shift_right(bits[at], shift) | ((bits[at + VECTORS] << 1) << (63 - shift))


@portable
def mismatch_bits(bits: Int64s, origin: int, start: int, low: int, high: int) -> int:
    """Flag the 64 bases from `start` on that differ from those with these code bits, called or not."""
    return (window(bits, origin, LOW, start) ^ low) | (window(bits, origin, HIGH, start) ^ high)


@portable
def log_odds(compared: int, wrong: int, reliable: int) -> int:
    """Score the bases that are flagged in `compared`, given which of them mismatch and which are reliable."""
    wrong &= compared
    return (
        MATCH * count_ones(compared)
        - (MATCH + UNRELIABLE_MISMATCH) * count_ones(wrong)
        - (RELIABLE_MISMATCH - UNRELIABLE_MISMATCH) * count_ones(wrong & reliable)
    )
