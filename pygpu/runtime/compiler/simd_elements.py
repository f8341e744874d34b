"""The instructions of device/simd_elements.py."""

from typing import Any

from llvmlite import ir
from numba import types

from pygpu.runtime.compiler.lowering import INT16, INT32, WORD, defines, inline_ptx, on_gpu, splat
from pygpu.runtime.compiler.spans import SpanType, fixed_address, make_span
from pygpu.runtime.device import simd_elements
from pygpu.runtime.kernels import CHECKED


def _element(builder: Any, scores: Any, element: Any) -> Any:
    if not on_gpu(builder):
        return builder.extract_element(scores, element)
    return builder.trunc(builder.lshr(scores, builder.trunc(builder.shl(element, WORD(4)), INT32)), INT16)


@defines(simd_elements.simd_width)
def _simd_width(typing_context: Any, like: Any) -> Any:
    return types.int64(like), lambda context, builder, signature, args: WORD(like.count)


@defines(simd_elements.get_element)
def _get_element(typing_context: Any, scores: Any, element: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(_element(builder, *args), WORD)

    return types.int64(scores, types.int64), emit


@defines(simd_elements.with_element)
def _with_element(typing_context: Any, scores: Any, element: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.insert_element(args[0], builder.trunc(args[2], INT16), args[1])
        selector = builder.select(builder.icmp_signed("==", args[1], WORD(0)), INT32(0x3254), INT32(0x5410))
        return inline_ptx(builder, "prmt.b32 $0, $1, $2, $3;", args[0], builder.trunc(args[2], INT32), selector)

    return scores(scores, types.int64, types.int64), emit


@defines(simd_elements.vectors_from)
def _vectors_from(typing_context: Any, span: Any, index: Any, like: Any) -> Any:
    values = SpanType(like)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.gep(builder.bitcast(builder.extract_value(args[0], 0), args[2].type.as_pointer()), [args[1]])
        size = CHECKED and builder.sub(builder.sdiv(builder.extract_value(args[0], 1), WORD(like.count)), args[1])
        return make_span(context, builder, values, fixed_address(builder, data), size)

    return values(span, types.int64, like), emit


@defines(simd_elements.look_up)
def _look_up(typing_context: Any, table: Any, indices: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = ir.VectorType(INT16, indices.count)(ir.Undefined)
        for element in map(WORD, range(indices.count)):
            index = builder.zext(_element(builder, args[1], element), WORD)
            value = builder.load(builder.gep(builder.extract_value(args[0], 0), [index]))
            found = builder.insert_element(found, value, element)
        return builder.bitcast(found, args[1].type)

    return indices(table, indices), emit


@defines(simd_elements.bit_select)
def _bit_select(typing_context: Any, mask: Any, ones: Any, zeros: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.xor(args[2], builder.and_(args[0], builder.xor(args[1], args[2])))

    return mask(mask, mask, mask), emit


@defines(simd_elements.if_greater)
def _if_greater(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.select(builder.icmp_signed(">", args[0], args[1]), args[2], args[3])
        signs = builder.sub(builder.or_(args[1], INT32(0x80008000)), args[0])
        not_greater = inline_ptx(builder, "prmt.b32 $0, $1, 0, 0xBB99;", signs)
        return inline_ptx(builder, "lop3.b32 $0, $1, $2, $3, 0xCA;", not_greater, args[3], args[2])

    return a(a, a, a, a), emit


@defines(simd_elements.if_equal)
def _if_equal(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed("==", args[0], args[1]), args[2], args[3])

    return a(a, a, a, a), emit


@defines(simd_elements.column_selectors)
def _column_selectors(typing_context: Any, codes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.select(builder.icmp_signed("<", args[0], args[0].type(4)), args[0], args[0].type(-1))
        # A selector's nibble takes a byte or, with its highest bit set, that byte's sign.
        ptx = "prmt.b32 t, $1, 0, 0x4420; and.b32 t, t, 0x0B0B; mul.lo.u32 t, t, 17;or.b32 $0, t, 0xC480;"
        return inline_ptx(builder, f"{{.reg .b32 t; {ptx}}}", args[0])

    return codes(codes), emit


@defines(simd_elements.row_profiles)
def _row_profiles(typing_context: Any, codes: Any, match: Any, mismatch: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = [args[0]] * 2
        if on_gpu(builder):
            match, mismatch = (builder.and_(score, INT32(255)) for score in args[1:])
            ptx = "{.reg .b32 t; shl.b32 t, $1, 3; shl.b32 t, $2, t; xor.b32 $0, t, $3;}"
            others = builder.xor(match, mismatch), builder.mul(mismatch, INT32(0x01010101))
            pair = [
                inline_ptx(builder, ptx, builder.zext(_element(builder, args[0], WORD(i)), INT32), *others)
                for i in (0, 1)
            ]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(codes, 2)(codes, types.int32, types.int32), emit


@defines(simd_elements.base_scores)
def _base_scores(typing_context: Any, selectors: Any, first: Any, second: Any, match: Any, mismatch: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if on_gpu(builder):
            return inline_ptx(builder, "prmt.b32 $0, $1, $2, $3;", args[1], args[2], args[0])
        scores = (splat(builder, args[0].type, score) for score in args[3:])
        return builder.select(builder.icmp_signed("==", args[0], args[1]), *scores)

    return selectors(selectors, selectors, selectors, types.int16, types.int16), emit
