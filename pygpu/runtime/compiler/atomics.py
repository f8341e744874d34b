"""The instructions of device/atomics.py."""

from typing import Any

from llvmlite import ir
from numba import types

from pygpu.runtime.compiler.lowering import WORD, defines, on_gpu
from pygpu.runtime.compiler.spans import SpanType, element_address
from pygpu.runtime.device import atomics


@defines(atomics.atomic_add)
def _atomic_add(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.int64(SpanType(types.int64), types.int64, types.int64), emit


@defines(atomics.peek)
def _peek(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, signature, args)
        if not on_gpu(builder):
            return builder.load_atomic(address, "monotonic", 8)
        kind, ptx = ir.FunctionType(WORD, [WORD]), "ld.volatile.b64 $0, [$1];"
        return builder.asm(kind, ptx, "=l,l", [builder.ptrtoint(address, WORD)], True)

    return types.int64(SpanType(types.int64), types.int64), emit


@defines(atomics.atomic_max)
def _atomic_max(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("max", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(span, types.int64, span.element), emit


@defines(atomics.atomic_or)
def _atomic_or(typing_context: Any, span: Any, index: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("or", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(SpanType(types.int64), types.int64, types.int64), emit
