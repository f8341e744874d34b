"""SIMD arithmetic on unsigned scores.

A CPU's vector has VECTOR_BYTES elements of 8 bits, or half as many of 16. `add` and `if_equal` of simd.py and
simd_elements.py take either kind. A GPU has two 16-bit halves in a plain uint32, which `+` and `*` can work on too.
"""

from typing import Any

from pygpu.runtime.device.spans import Span
from pygpu.runtime.kernels import intrinsic

VECTOR_BYTES = 64
Vector = Any  # only the compiler has a type for it


@intrinsic
def zero_vector(bits: int) -> Vector:
    """Return a CPU's vector whose elements have this constant size, 8 or 16."""


@intrinsic
def repeated(like: Vector, value: int) -> Vector:
    """Return the value in every element, or the highest that they hold if that is less."""


@intrinsic
def narrowed(like: Vector, words: Span, shift: int) -> Vector:
    """Give element i the low bits of words[i] >> shift."""


@intrinsic
def element_of(vectors: Span, index: int, element: int) -> int:
    """Read one element of vectors[index]."""


@intrinsic
def bit_and(a: Vector, b: Vector) -> Vector:
    """a & b."""


@intrinsic
def subtract_or_zero(a: Vector, b: Vector) -> Vector:
    """max(a - b, 0)."""


@intrinsic
def unsigned_max(a: Vector, b: Vector) -> Vector:
    """max(a, b)."""


@intrinsic
def halves_max3(a: int, b: int, c: int) -> int:
    """max(a, b, c) in each half of a GPU's uint32, which is one VIMNMX3."""


@intrinsic
def halves_add_max(a: int, b: int, c: int) -> int:
    """max(a + b, c) in each half, where the sum wraps around. It is one VIADDMNMX."""


@intrinsic
def permute_bytes(low: int, high: int, selector: int) -> int:
    """A GPU's PRMT: each of the selector's four nibbles picks one of the eight bytes of two uint32s."""
