"""What an array is inside a kernel: a span, a bare pointer whose elements all read as signed 64-bit integers.

Numba's own arrays cost seven words each, count references, wrap negative indices and mix signed with
unsigned arithmetic. A span does none of that, and offers only `span[i]`, `span[i] = value` and the functions here.
With NUMBA_BOUNDSCHECK=1 it also carries its length, and the CPU back end checks every index.
"""

from typing import Any

from pygpu.runtime.kernels import Bytes, intrinsic

Span = Any  # of any element type


@intrinsic
def stack(like: Any, size: int) -> Span:
    """Give a thread `size` (a constant) uninitialised elements of its own, of the type of `like`."""


@intrinsic
def after(span: Span, start: int) -> Span:
    """Return span[start:], of a kernel's parameter."""


@intrinsic
def part_from(span: Span, start: int, like: int) -> Span:
    """Like `after`, with the bytes taken as integers of the type of `like`."""


@intrinsic
def load_word(data: Bytes, index: int) -> int:
    """Read eight bytes, at any alignment, as a little-endian word."""


@intrinsic
def load_four(span: Span, index: int) -> tuple[Any, Any, Any, Any]:
    """Read four elements, of the array's own type, as one vector. The array is aligned, and 4 divides the index."""


@intrinsic
def store_four(span: Span, index: int, values: tuple[Any, Any, Any, Any]) -> None:
    """Write four elements as one vector, on the terms of `load_four`."""


@intrinsic
def prefetch(span: Span, index: int) -> None:
    """Tell a CPU that span[index] will soon be read. A GPU hides the wait with other threads."""
