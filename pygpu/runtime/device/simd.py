"""SIMD arithmetic on 16-bit scores, for dynamic programming.

A GPU holds two scores in a register: Hopper works on both with one DPX instruction, and older cards
take the halves in turn (see compiler/cuda.py). A CPU holds 32 in its vector registers.
The arithmetic also takes plain integers, so one recurrence serves them all.
"""

from typing import NewType, TypeVar

from pygpu.runtime.kernels import intrinsic

Scores = NewType("Scores", int)  # a SIMD value. As a kernel's parameter it is zeros, of the back end's own width
Value = TypeVar("Value", bound=int)  # Scores, or one integer
CPU_SIMD_WIDTH = 32
DPX_CAPABILITY = (9, 0)


@intrinsic
def add(a: Value, b: int) -> Value:
    """a + b."""


@intrinsic
def add_max(a: Value, b: int, c: int) -> Value:
    """max(a + b, c), which ptxas fuses into one VIADDMNMX."""


@intrinsic
def max3(a: Value, b: int, c: int) -> Value:
    """max(a, b, c), which is one VIMNMX3."""


@intrinsic
def max3_or_zero(a: Value, b: int, c: int) -> Value:
    """max(a, b, c, 0). Give as `b` the one that is ready last."""


@intrinsic
def broadcast(like: Value, score: int) -> Value:
    """Return a value of the kind of `like`, with this score in every element."""


@intrinsic
def from_bits(like: Scores, bits: int) -> Scores:
    """Take a 32-bit word as two scores. A CPU's elements all get its low half."""
