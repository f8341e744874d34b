"""SIMD within a register (SWAR) for text: eight ASCII letters in one word, the first in the lowest byte.

A test on such a word returns flags: 1 in each byte that passes, and 0 in the others.
"""

from pygpu.formats.ascii import LOWER_CASE_BIT
from pygpu.runtime.device.bits import shift_right, wrapped_product, wrapped_sum
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.kernels import Bytes, portable

EACH_BYTE, EVEN_BYTES = 0x0101010101010101, 0x00FF00FF00FF00FF
LOWER_CASE = LOWER_CASE_BIT * EACH_BYTE
_A, _C, _G, _U = b"acgu"
_IN_ORDER, _REVERSED = 0x0102040810204080, 0x8040201008040201 - (1 << 64)


@portable
def eight_letters(text: Bytes, at: int, count: int) -> int:
    """Read up to eight of `count` letters. The other bytes are 0, and fail every test."""
    if count >= 8:
        return load_word(text, at)
    word = 0
    while count > 0:
        count -= 1
        word = (word << 8) | text[at + count]
    return word


@portable
def at_least(word: int, letter: int) -> int:
    """Flag the bytes that are `letter` or above. All must be below 128."""
    return (wrapped_sum(word, (128 - letter) * EACH_BYTE) >> 7) & EACH_BYTE


@portable
def _equal(word: int, letter: int) -> int:
    return at_least(word ^ (letter * EACH_BYTE), 1) ^ EACH_BYTE


@portable
def bases_in(word: int) -> tuple[int, int, int, int]:
    """Flag A, C, G, and T or U, in either case."""
    word |= LOWER_CASE
    return _equal(word, _A), _equal(word, _C), _equal(word, _G), _equal(word | EACH_BYTE, _U)


@portable
def sum_of(word: int) -> int:
    """Add the eight bytes up."""
    return shift_right(wrapped_product((word & EVEN_BYTES) + ((word >> 8) & EVEN_BYTES), 0x0001000100010001), 48)


@portable
def as_bits(flags: int, reverse: bool) -> int:
    """Gather the flags into one byte, the first in the lowest bit or else in the highest."""
    return shift_right(wrapped_product(flags, _REVERSED if reverse else _IN_ORDER), 56)
