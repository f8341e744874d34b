"""Bit operations for kernels, on signed 64-bit words."""

from collections.abc import Callable
from typing import cast

import numpy as np

from pygpu.runtime.kernels import intrinsic, portable

HASH_MULTIPLIER = 0x3C79AC492BA7B653

# Arithmetic widens to 64 bits, which takes a GPU two instructions: narrow it again in hot loops.
int16, int32, uint32 = cast(list[Callable[[int], int]], [np.int16, np.int32, np.uint32])


@intrinsic
def count_ones(word: int) -> int:
    """The population count."""


@intrinsic
def reverse_bits(word: int) -> int:
    """Swap bit i with bit 63 - i."""


@intrinsic
def leading_zeros(word: int) -> int:
    """Count the zeros above the highest set bit: 64 if none is set."""


@intrinsic
def trailing_zeros(word: int) -> int:
    """Count the zeros below the lowest set bit: 64 if none is set."""


@intrinsic
def shift_right(word: int, places: int) -> int:
    """A logical shift, which brings zeros in where `>>` would copy the sign."""


@intrinsic
def wrapped_sum(word: int, other: int) -> int:
    """Add modulo 2**64. The compiler assumes that `+` never overflows, and may then drop the highest bit."""


@intrinsic
def wrapped_product(word: int, other: int) -> int:
    """Multiply modulo 2**64, which `*` does not promise either."""


@portable
def scramble(word: int) -> int:
    """Hash one word, one to one, with two rounds of xor-shift and multiply."""
    word = wrapped_product(word ^ shift_right(word, 27), HASH_MULTIPLIER)
    word = wrapped_product(word ^ shift_right(word, 33), 0x1C69B3F74AC4AE35)
    return word ^ shift_right(word, 27)
