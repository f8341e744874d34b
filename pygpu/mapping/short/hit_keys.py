"""A seed hit as a 64-bit sort key. From the highest bit down:

  | 0 | strand: 24 bits | diagonal: 35 bits | log2 of the number of hits that its seed has: 4 bits |

Sorting so brings a strand's hits together by diagonal, and on each diagonal the hit of the rarest seed comes first.
"""

from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.kernels import portable

FREQUENCY_BITS, _DIAGONAL_BITS = 4, 35


@portable
def hit_key(strand: int, diagonal: int, seed_hits: int) -> int:
    log_frequency = min(63 - leading_zeros(seed_hits), (1 << FREQUENCY_BITS) - 1)
    return (((strand << _DIAGONAL_BITS) | diagonal) << FREQUENCY_BITS) | log_frequency


@portable
def strand_of(hit: int) -> int:
    return hit >> (_DIAGONAL_BITS + FREQUENCY_BITS)


@portable
def diagonal_of(hit: int) -> int:
    return (hit >> FREQUENCY_BITS) & ((1 << _DIAGONAL_BITS) - 1)


@portable
def log_frequency_of(hit: int) -> int:
    """Return log2 of the number of hits that the hit's seed has, rounded down and at most 15."""
    return hit & ((1 << FREQUENCY_BITS) - 1)
