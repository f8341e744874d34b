"""Sub-warp groups: several of a GPU's threads share one item, as `@kernel(subwarp=8)` asks.

On the CPU a sub-warp has one thread, so a function that is written for any size serves both back ends.
All the sub-warp's threads must reach each call that exchanges values.
"""

from pygpu.runtime.device.bits import int32
from pygpu.runtime.kernels import Int32s, intrinsic, portable


@intrinsic
def thread_rank() -> int:
    """Return this thread's number within its sub-warp, from 0."""


@intrinsic
def subwarp_size() -> int:
    """Return the number of threads that run this item."""


@intrinsic
def subwarp_sync() -> None:
    """A barrier: after it, each thread sees what the others wrote before it."""


@intrinsic
def ballot(flag: int) -> int:
    """Return a bit for each thread, by rank, that is set if its flag is 1."""


@intrinsic
def match_any(value: int) -> int:
    """Return a bit for each thread, by rank, that is set if its 32-bit value is the caller's."""


@intrinsic
def from_rank(value: int, rank: int) -> int:
    """Return another thread's value. An int32 takes half the time."""


@intrinsic
def count_one(counts: Int32s, index: int) -> None:
    """Add one to a counter that only this sub-warp uses. Any of its threads may call it."""


@portable
def strided_range(first: int, last: int) -> range:
    """Return this thread's part of range(first, last), in which neighbouring threads take neighbouring numbers."""
    return range(first + thread_rank(), last, subwarp_size())


@portable
def subwarp_max(value: int) -> int:
    distance = 1
    while distance < subwarp_size():
        value, distance = max(value, from_rank(value, thread_rank() ^ distance)), distance << 1
    return value


@portable
def subwarp_sum(value: int) -> int:
    distance = 1
    while distance < subwarp_size():
        value, distance = value + from_rank(value, thread_rank() ^ distance), distance << 1
    return value


@portable
def subwarp_or(bits: int) -> int:
    distance = 1
    while distance < subwarp_size():
        bits, distance = bits | from_rank(bits, thread_rank() ^ distance), distance << 1
    return bits


@portable
def subwarp_argmax(score: int, row: int) -> int:
    """Return the row of the thread with the highest score, and among equals the lowest row."""
    return -subwarp_max(int32(-row if score == subwarp_max(score) else -(1 << 31)))
