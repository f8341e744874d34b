"""Numba's type for SIMD values, and the instructions of device/simd.py."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pygpu.runtime.compiler.lowering import INT16, INT32, defines, in_both_halves, inline_ptx, signed_max, splat
from pygpu.runtime.device import simd


class SimdType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, dpx: bool = False) -> None:
        self.count, self.dpx = count, dpx
        super().__init__(f"SimdType({count}, {dpx})")


@register_model(SimdType)
class _SimdModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, scores: SimdType) -> None:
        super().__init__(manager, scores, INT32 if scores.count == 2 else ir.VectorType(INT16, scores.count))


def _apply(builder: Any, kind: Any, args: Any, build: Callable[..., Any], ptx: str) -> Any:
    if not isinstance(kind, SimdType) or kind.count > 2:
        return build(builder, *args)
    return inline_ptx(builder, ptx, *args)


def _kind(value: Any) -> Any:
    return value if isinstance(value, SimdType) or value == types.int32 else types.int64


def _operation(first: Any, count: int, build: Callable[..., Any], ptx: str) -> Any:
    kind = _kind(first)
    return kind(*[kind] * count), lambda context, builder, signature, args: _apply(builder, kind, args, build, ptx)


@defines(simd.add)
def _add(typing_context: Any, a: Any, b: Any) -> Any:
    return _operation(a, 2, lambda builder, a, b: builder.add(a, b), "add.s16x2 $0, $1, $2;")


@defines(simd.add_max)
def _add_max(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    ptx = "{.reg .b32 t; add.s16x2 t, $1, $2; max.s16x2 $0, t, $3;}"
    return _operation(a, 3, lambda builder, a, b, c: signed_max(builder, builder.add(a, b), c), ptx)


@defines(simd.max3)
def _max3(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    ptx = "{.reg .b32 t; max.s16x2 t, $1, $2; max.s16x2 $0, t, $3;}"
    return _operation(a, 3, lambda builder, a, b, c: signed_max(builder, signed_max(builder, a, b), c), ptx)


@defines(simd.max3_or_zero)
def _max3_or_zero(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, c: Any) -> Any:  # b comes last, since it is often the last to be ready
        return signed_max(builder, signed_max(builder, signed_max(builder, a, c), a.type(None)), b)

    return _operation(a, 3, build, "{.reg .b32 t; max.s16x2 t, $1, $2; max.s16x2.relu $0, t, $3;}")


@defines(simd.broadcast)
def _broadcast(typing_context: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(like, SimdType):
            return args[1]
        if like.count == 2:
            return in_both_halves(builder, args[1])
        return splat(builder, args[0].type, builder.trunc(args[1], INT16))

    return types.unliteral(like)(like, types.int64), emit


@defines(simd.from_bits)
def _from_bits(typing_context: Any, like: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[1] if like.count == 2 else splat(builder, args[0].type, builder.trunc(args[1], INT16))

    return like(like, types.uint32), emit
