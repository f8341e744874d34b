"""Shuffles across a GPU's whole warp. All its threads must reach each call. On the CPU a thread gets its own value.

A value is a 32-bit integer, or the two scores of a SIMD register.
"""

from typing import TypeVar

from pygpu.runtime.device.bits import int32
from pygpu.runtime.kernels import intrinsic, portable

WARP = 32  # threads
Register = TypeVar("Register", bound=int)


@intrinsic
def shuffle(value: Register, thread: int) -> Register:
    """Return the value of the warp's thread with this number."""


@intrinsic
def shuffle_up(value: Register, distance: int) -> Register:
    """Return the value of the thread so far below this one, or its own if there is none."""


@intrinsic
def shuffle_down(value: Register, distance: int) -> Register:
    """Return the value of the thread so far above this one, or its own if there is none."""


@intrinsic
def shuffle_xor(value: Register, mask: int) -> Register:
    """Return the value of the thread whose number differs from this one's in the bits of `mask`."""


@portable
def warp_max(value: int) -> int:
    """Return the maximum over all the sub-warps of a warp, which can then take the same steps and shuffle together."""
    value, distance = int32(value), int32(1)
    while distance < WARP:
        value, distance = max(value, shuffle_xor(value, distance)), int32(distance << 1)
    return shuffle(value, 0)  # this shows the assembler that the value is uniform, so one register serves the warp


@portable
def in_register(value: int) -> int:
    """Keep a 32-bit value in a register, where a GPU's assembler would work it out again in each round of a loop."""
    return shuffle_xor(value, 0)
