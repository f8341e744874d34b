"""Sets of bits that a kernel's items share."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from pygpu.runtime.device.spans import Span, element_address
from pygpu.runtime.kernels import Int64s, portable


def _or(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("or", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(Span(types.int64), types.int64, types.int64), emit


_atomic_or: Callable[[Int64s, int, int], None] = intrinsic(_or)


@portable
def has_bit(words: Int64s, bit: int) -> bool:
    return ((words[bit >> 6] >> (bit & 63)) & 1) != 0


@portable
def set_bit(words: Int64s, bit: int) -> None:
    if not has_bit(words, bit):
        _atomic_or(words, bit >> 6, 1 << (bit & 63))
