"""Let a kernel's items update the same counter. Integer sums and maxima are the same in any order."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from pygpu.runtime.kernels import Int32s, Int64s, portable
from pygpu.runtime.spans import Span, element_address


def _add(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("add", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(Span(types.int64), types.int64, types.int64), emit


def _max(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("max", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(span, types.int64, span.element), emit


atomic_add: Callable[[Int64s, int, int], None] = intrinsic(_add)
_atomic_max: Callable[[Int32s | Int64s, int, int], None] = intrinsic(_max)


@portable
def raise_to(values: Int32s | Int64s, index: int, value: int) -> None:
    if value > values[index]:
        _atomic_max(values, index, value)
