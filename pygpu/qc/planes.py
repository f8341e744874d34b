"""A read as four planes of bits, so that 64 bases are compared at once, and the evidence that a comparison gives.

A strand takes STRAND_WORDS words: for each 64 bases a word of each plane, with the first base in the lowest bit.
64 blank bases come before the read, and at least as many after it.
"""

from pygpu.formats.fastq.records import PHRED, ReadColumns
from pygpu.formats.letters import as_bits, at_least, bases_in, eight_letters
from pygpu.reads.batch import LONGEST_SHORT_READ
from pygpu.runtime.device.bits import count_ones, shift_right
from pygpu.runtime.kernels import Bytes, Int64s, portable

LOW, HIGH, KNOWN, SURE = range(4)  # a code's two bits; whether it is A, C, G or T; whether its quality is good
PLANES = 4
STRAND_WORDS = PLANES * (LONGEST_SHORT_READ // 64 + 4)
SURE_QUALITY = 20
# Bits of evidence that two stretches are one sequence and not random: error rates of about 0.5 % and 10 %.
MATCH, SURE_MISMATCH, UNSURE_MISMATCH = 2, 7, 3


@portable
def first_bits(count: int) -> int:
    return -1 if count >= 64 else (1 << count) - 1


@portable
def pack(planes: Int64s, strand: int, text: Bytes, reads: ReadColumns, row: int, length: int, reverse: bool) -> None:
    """Pack the first `length` bases of a read, or their reverse complement."""
    bases, qualities = reads.bases[row], reads.qualities[row]
    for word in range(-1, (length >> 6) + 3):
        low = high = known = sure = 0
        for bit in range(0, min(64, length - 64 * word) if word >= 0 else 0, 8):
            count = min(8, length - 64 * word - bit)
            place, spare = (length - 64 * word - bit - count, 8 - count) if reverse else (64 * word + bit, 0)
            a, c, g, t = bases_in(eight_letters(text, bases + place, count))
            if reverse:
                a, c, g, t = t, g, c, a
            good = at_least(eight_letters(text, qualities + place, count), PHRED + SURE_QUALITY)
            low, high = (
                low | ((as_bits(c | t, reverse) >> spare) << bit),
                high | ((as_bits(g | t, reverse) >> spare) << bit),
            )
            known |= (as_bits(a | c | g | t, reverse) >> spare) << bit
            sure |= (as_bits(good, reverse) >> spare) << bit
        at = strand + PLANES * (word + 1)
        planes[at + LOW], planes[at + HIGH], planes[at + KNOWN], planes[at + SURE] = low, high, known, sure


@portable
def window(planes: Int64s, strand: int, plane: int, start: int) -> int:
    """Return one plane of the 64 bases from `start` on, which may be as low as -64."""
    at, shift = strand + plane + PLANES * ((start >> 6) + 1), start & 63
    return shift_right(planes[at], shift) | (planes[at + PLANES] << 1 << (63 - shift))


@portable
def unlike(planes: Int64s, strand: int, start: int, low: int, high: int) -> int:
    return (window(planes, strand, LOW, start) ^ low) | (window(planes, strand, HIGH, start) ^ high)


@portable
def evidence(compared: int, wrong: int, sure: int) -> int:
    """Weigh the bases whose bits are set in `compared`."""
    wrong &= compared
    return (
        MATCH * count_ones(compared)
        - (MATCH + UNSURE_MISMATCH) * count_ones(wrong)
        - (SURE_MISMATCH - UNSURE_MISMATCH) * count_ones(wrong & sure)
    )
