"""A blocked Bloom filter (Putze, Sanders and Singler 2007), with one word to a block.

A hash's high bits choose a word, and its low twelve bits choose two bits of that. The filter may claim a hash that was
never added, and never denies one that was.
"""

from typing import NamedTuple

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import set_bit
from pygpu.runtime.device.bits import shift_right
from pygpu.runtime.kernels import Int64s, portable


class Bloom(NamedTuple):
    words: Int64s
    shift: int  # a hash, shifted right by so much, is the number of its word


def empty_bloom(backend: Backend, bits: int) -> Bloom:
    """Round the size up to a power of two."""
    power = max(1, (bits // 64).bit_length())
    return Bloom(backend.zeros(1 << power, np.int64), 64 - power)


@portable
def add(bloom: Bloom, hashed: int) -> None:
    first = 64 * shift_right(hashed, bloom.shift)
    set_bit(bloom.words, first + (hashed & 63))
    set_bit(bloom.words, first + ((hashed >> 6) & 63))


@portable
def may_hold(bloom: Bloom, hashed: int) -> bool:
    word = bloom.words[shift_right(hashed, bloom.shift)]
    return ((word >> (hashed & 63)) & (word >> ((hashed >> 6) & 63)) & 1) != 0
