"""Let a kernel's items update the same counter. Integer sums and maxima are the same in any order."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pygpu.runtime.device.spans import WORD, Span, element_address, on_gpu
from pygpu.runtime.kernels import Int32s, Int64s, portable


def _add(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.int64(Span(types.int64), types.int64, types.int64), emit


def _peek(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, signature, args)
        if not on_gpu(builder):
            return builder.load_atomic(address, "monotonic", 8)
        kind, ptx = ir.FunctionType(WORD, [WORD]), "ld.volatile.b64 $0, [$1];"
        return builder.asm(kind, ptx, "=l,l", [builder.ptrtoint(address, WORD)], True)

    return types.int64(Span(types.int64), types.int64), emit


def _max(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("max", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(span, types.int64, span.element), emit


atomic_add: Callable[[Int64s, int, int], int] = intrinsic(_add)  # returns the old value, which depends on the order
peek: Callable[[Int64s, int], int] = intrinsic(_peek)  # reads what other items have written meanwhile
_atomic_max: Callable[[Int32s | Int64s, int, int], None] = intrinsic(_max)


@portable
def raise_to(values: Int32s | Int64s, index: int, value: int) -> None:
    if value > values[index]:
        _atomic_max(values, index, value)
