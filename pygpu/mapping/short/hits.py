"""A hit is one word, which sorts by strand, then diagonal, then how common its seed is.

The diagonal is the genome position that the strand's first base would have.
"""

from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.kernels import portable

COMMONNESS_BITS, _DIAGONAL_BITS = 4, 35


@portable
def hit_key(strand: int, diagonal: int, seed_hits: int) -> int:
    commonness = min(63 - leading_zeros(seed_hits), (1 << COMMONNESS_BITS) - 1)
    return (((strand << _DIAGONAL_BITS) | diagonal) << COMMONNESS_BITS) | commonness


@portable
def strand_of(hit: int) -> int:
    return hit >> (_DIAGONAL_BITS + COMMONNESS_BITS)


@portable
def diagonal_of(hit: int) -> int:
    return (hit >> COMMONNESS_BITS) & ((1 << _DIAGONAL_BITS) - 1)


@portable
def commonness_of(hit: int) -> int:
    """Return log2 of the number of hits that its seed has."""
    return hit & ((1 << COMMONNESS_BITS) - 1)
