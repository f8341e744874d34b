"""Numba's type for a CPU's vector of bytes, and the instructions of device/unsigned_simd.py."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pygpu.runtime.compiler.lowering import WORD, Definition, call, define, defines, inline_ptx, splat
from pygpu.runtime.compiler.simd import SimdType
from pygpu.runtime.compiler.spans import element_address
from pygpu.runtime.device import unsigned_simd
from pygpu.runtime.device.unsigned_simd import VECTOR_BYTES


class _ByteVectorType(SimdType):
    pass


@register_model(_ByteVectorType)
class _ByteVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _ByteVectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.IntType(8), vector.count))


@defines(unsigned_simd.zero_vector, prefer_literal=True)
def _zero_vector(typing_context: Any, bits: Any) -> Any:
    kind = _ByteVectorType(VECTOR_BYTES) if bits.literal_value == 8 else SimdType(VECTOR_BYTES // 2)
    return kind(bits), lambda context, builder, signature, args: context.get_constant_null(kind)


@defines(unsigned_simd.repeated)
def _repeated(typing_context: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = args[0].type.element
        held = call(builder, "llvm.umin.i64", WORD, args[1], WORD((1 << element.width) - 1))
        return splat(builder, args[0].type, builder.trunc(held, element))

    return like(like, types.int64), emit


@defines(unsigned_simd.narrowed)
def _narrowed(typing_context: Any, like: Any, words: Any, shift: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(WORD, like.count)
        words = builder.load(builder.bitcast(builder.extract_value(args[1], 0), wide.as_pointer()), align=8)
        return builder.trunc(builder.lshr(words, splat(builder, wide, args[2])), args[0].type)

    return like(like, words, types.int64), emit


@defines(unsigned_simd.element_of)
def _element_of(typing_context: Any, vectors: Any, index: Any, element: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = element_address(context, builder, signature, args)
        elements = builder.bitcast(vector, context.get_value_type(vectors.element).element.as_pointer())
        return builder.zext(builder.load(builder.gep(elements, [args[2]])), WORD)

    return types.int64(vectors, types.int64, types.int64), emit


@defines(unsigned_simd.bit_and)
def _bit_and(typing_context: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: builder.and_(*args)


def _on_vectors(name: str) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        return call(builder, f"llvm.{name}.v{kind.count}{kind.element}", kind, *args)

    return lambda typing_context, a, b: (a(a, a), emit)


def _on_registers(ptx: str) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return inline_ptx(builder, ptx, *args)

    return lambda typing_context, a, b, c: (types.uint32(*[types.uint32] * 3), emit)


define(unsigned_simd.subtract_or_zero, _on_vectors("usub.sat"))
define(unsigned_simd.unsigned_max, _on_vectors("umax"))
define(unsigned_simd.halves_max3, _on_registers("{.reg .b32 t; max.u16x2 t, $1, $2; max.u16x2 $0, t, $3;}"))
define(unsigned_simd.halves_add_max, _on_registers("{.reg .b32 t; add.u16x2 t, $1, $2; max.u16x2 $0, t, $3;}"))
define(unsigned_simd.permute_bytes, _on_registers("prmt.b32 $0, $1, $2, $3;"))
