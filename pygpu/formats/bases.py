"""Bases as 4-bit codes, sixteen to a 64-bit word with the first in the highest bits.

Codes 0 to 3 are A, C, G and T, so a code's complement is 3 - code. 4 to 14 are N and the other IUPAC
letters. NO_BASE is no letter at all.
"""

from collections.abc import Iterable

from pygpu.formats.ascii import CARRIAGE_RETURN, DOT, LOWER_A, LOWER_CASE_BIT, NEWLINE, SPACE, TAB
from pygpu.formats.letters import EACH_BYTE
from pygpu.runtime.device.bits import leading_zeros, shift_right, wrapped_product
from pygpu.runtime.device.byte_words import load_bytes, swap_bytes
from pygpu.runtime.kernels import Bytes, Int64s, inlined, portable

LETTERS = "ACGTNRYKMSWBDHV"
A, C, G, T, N = range(5)
NO_BASE = 15
PER_WORD = 16
BLANKS = b" \t\r\n"
EACH_BASE = 0x1111111111111111  # the lowest bit of every code
_LOW_CODES = 15 * EACH_BYTE  # the second of the two codes in each byte


def _table(values: Iterable[int], bits: int = 4) -> int:
    """Pack a look-up table into one signed word, which a GPU keeps in a register."""
    word = sum(value << (bits * place) for place, value in enumerate(values))
    return word - ((word >> 63) << 64)


_A_TO_P, _Q_TO_Z = (
    _table(LETTERS.find(letter) % 16 for letter in letters)
    for letters in ("ABCDEFGHIJKLMNOP", "QRSTTVWXYZ??????")  # U reads as T
)
_FIRST_LETTERS, _LAST_LETTERS = (_table(letters.encode(), 8) for letters in (LETTERS[:8], LETTERS[8:]))
_COMPLEMENTS = _table(map(LETTERS.index, "TGCANYRMKSWVHDB"))
_CODES_IN_BAM = _table(LETTERS.find(letter) % 16 for letter in "=ACMGRSVTWYHKDBN")
_BAM_CODES = _table(map("=ACMGRSVTWYHKDBN".index, LETTERS))


@portable
def code_of(letter: int) -> int:
    """Return the code of an ASCII letter in either case, or NO_BASE. A full stop is an old spelling of N."""
    place = (letter | LOWER_CASE_BIT) - LOWER_A
    if place >> 5:
        return N if letter == DOT else NO_BASE
    return ((_Q_TO_Z if place & 16 else _A_TO_P) >> (4 * (place & 15))) & 15


@portable
def is_blank(byte: int) -> bool:
    return byte == NEWLINE or byte == CARRIAGE_RETURN or byte == SPACE or byte == TAB  # `in` compiles to a loop


def first_non_base(text: bytes) -> bytes:
    return text.upper().translate(None, f"{LETTERS}U.".encode())[:1]


@portable
def letter_of(code: int) -> int:
    return ((_LAST_LETTERS if code & 8 else _FIRST_LETTERS) >> (8 * (code & 7))) & 255


@portable
def complement(code: int) -> int:
    return (_COMPLEMENTS >> (4 * code)) & 15


@portable
def bam_code(code: int) -> int:
    return (_BAM_CODES >> (4 * code)) & 15


@inlined
def bam_codes(word: int) -> int:
    """Return the `bam_code` of each of a word's bases."""
    if not (shift_right(word, 2) & (3 * EACH_BASE)):
        odd, high = word & EACH_BASE, (word >> 1) & EACH_BASE
        return (EACH_BASE ^ (odd | high)) | ((odd & ~high) << 1) | ((high & ~odd) << 2) | ((odd & high) << 3)
    codes = shift = 0
    while shift < 64:
        codes, shift = codes | (bam_code((word >> shift) & 15) << shift), shift + 4
    return codes


@portable
def _plain_codes(text: Bytes, start: int, count: int) -> tuple[int, int]:
    """Pack 1 to 8 letters as codes, the first lowest. The second result is 0 if all are A, C, G or T, as they must be.

    Bits 1 and 2 of those four letters tell them apart, in either case, and so give the rest of the letter.
    """
    letters = load_bytes(text, start, count)
    is_t = (letters >> 2) & ~(letters >> 1) & EACH_BYTE
    others = (letters ^ (0x41 * EACH_BYTE) ^ (0x11 * is_t)) & ~(0x26 * EACH_BYTE)
    codes = ((letters >> 1) ^ (letters >> 2)) & (3 * EACH_BYTE)
    codes = (codes | (codes >> 4)) & 0x00FF00FF00FF00FF
    codes = (codes | (codes >> 8)) & 0x0000FFFF0000FFFF
    return (codes | (codes >> 16)) & 0xFFFFFFFF, others << (64 - 8 * count)


@inlined
def word_of_letters(text: Bytes, start: int, count: int, reverse: int) -> int:
    """Pack 1 to 16 letters, or their reverse complement, as a word's first bases. The rest of it is 0."""
    word, others = _plain_codes(text, start, min(count, 8))
    if count > 8:
        later, later_others = _plain_codes(text, start + 8, count - 8)
        word, others = word | (later << 32), others | later_others
    if others:
        word = done = 0
        while done < count:
            code = complement(code_of(text[start + count - 1 - done])) if reverse else code_of(text[start + done])
            word, done = word | (code << (60 - 4 * done)), done + 1
        return word
    if reverse:
        return (word ^ (T * EACH_BASE)) << (64 - 4 * count)
    return swap_bytes(((word >> 4) & _LOW_CODES) | ((word & _LOW_CODES) << 4))


@portable
def letter_of_bam_code(stored: int, complemented: bool) -> int:
    code = (_CODES_IN_BAM >> (4 * stored)) & 15
    return letter_of(complement(code) if complemented else code)


@portable
def base_at(words: Int64s, position: int) -> int:
    return (words[position >> 4] >> (60 - 4 * (position & 15))) & 15


@portable
def word_at(words: Int64s, position: int) -> int:
    """Return the sixteen bases from `position` on. This always reads two words."""
    shift = 4 * (position & 15)
    return (words[position >> 4] << shift) | shift_right(shift_right(words[(position >> 4) + 1], 1), 63 - shift)


@portable
def differences(word: int, other: int) -> int:
    """Set the lowest bit of each base in which two words differ."""
    changed = word ^ other
    changed |= changed >> 2
    return (changed | (changed >> 1)) & EACH_BASE


@portable
def where_base(word: int, code: int) -> int:
    """Set the lowest bit of each base that has this code."""
    return differences(word, wrapped_product(code, EACH_BASE)) ^ EACH_BASE


@portable
def plain_bases(word: int) -> int:
    """Count the word's bases before the first that is not A, C, G or T."""
    return leading_zeros(((word >> 2) | (word >> 3)) & EACH_BASE) >> 2


@portable
def two_bit(word: int) -> int:
    """Squeeze a word into 32 bits, two to a base. Only A, C, G and T keep their meaning."""
    word &= 0x3333333333333333
    word = (word | (word >> 2)) & 0x0F0F0F0F0F0F0F0F
    word = (word | (word >> 4)) & 0x00FF00FF00FF00FF
    word = (word | (word >> 8)) & 0x0000FFFF0000FFFF
    return (word | (word >> 16)) & 0xFFFFFFFF
