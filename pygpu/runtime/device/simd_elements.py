"""Fill, read, store and choose between the single lanes of lanes.py's values."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, repeated
from pygpu.runtime.device.spans import CHECKED, WORD, Span, element_address, fixed_address, make_span, on_gpu
from pygpu.runtime.kernels import Int16s

_SCORE, _REGISTER = ir.IntType(16), ir.IntType(32)


def _ptx(builder: Any, text: str, *args: Any) -> Any:
    return builder.asm(ir.FunctionType(_REGISTER, [_REGISTER] * len(args)), text, "=r" + ",r" * len(args), args, False)


def _lane(builder: Any, lanes: Any, lane: Any) -> Any:
    if not on_gpu(builder):
        return builder.extract_element(lanes, lane)
    return builder.trunc(builder.lshr(lanes, builder.trunc(builder.shl(lane, WORD(4)), _REGISTER)), _SCORE)


@intrinsic
def simd_width(typing_context: Any, like: Any) -> Any:
    return types.int64(like), lambda context, builder, signature, args: WORD(like.count)


@intrinsic
def get_element(typing_context: Any, lanes: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(_lane(builder, *args), WORD)

    return types.int64(lanes, types.int64), emit


@intrinsic
def with_element(typing_context: Any, lanes: Any, lane: Any, value: Any) -> Any:
    """Return the lanes with one of them replaced."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.insert_element(args[0], builder.trunc(args[2], _SCORE), args[1])
        selector = builder.select(builder.icmp_signed("==", args[1], WORD(0)), _REGISTER(0x3254), _REGISTER(0x5410))
        return _ptx(builder, "prmt.b32 $0, $1, $2, $3;", args[0], builder.trunc(args[2], _REGISTER), selector)

    return lanes(lanes, types.int64, types.int64), emit


@intrinsic
def store_element(typing_context: Any, span: Any, index: Any, lane: Any, value: Any) -> Any:
    """Store one lane of span[index]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        scores = builder.bitcast(element_address(context, builder, signature, args), _SCORE.as_pointer())
        builder.store(builder.trunc(args[3], _SCORE), builder.gep(scores, [args[2]]))

    return types.void(span, types.int64, types.int64, types.int64), emit


@intrinsic
def vectors_from(typing_context: Any, span: Any, index: Any, like: Any) -> Any:
    """Take an array of `aligned` int16s as one of whole values, from the value at `index` on."""
    values = Span(like)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.gep(builder.bitcast(builder.extract_value(args[0], 0), args[2].type.as_pointer()), [args[1]])
        size = CHECKED and builder.sub(builder.sdiv(builder.extract_value(args[0], 1), WORD(like.count)), args[1])
        return make_span(context, builder, values, fixed_address(builder, data), size)

    return values(span, types.int64, like), emit


def aligned(backend: Backend, size: int) -> Int16s:
    """Allocate int16s, uninitialised, that start on the boundary of a CPU's vector."""
    room = backend.empty(size + CPU_SIMD_WIDTH, np.int16)
    return room[-backend.address(room) // 2 % CPU_SIMD_WIDTH :][:size]


@intrinsic
def look_up(typing_context: Any, table: Any, indices: Any) -> Any:
    """In each lane, the element of an int16 table."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = ir.VectorType(_SCORE, indices.count)(ir.Undefined)
        for lane in map(WORD, range(indices.count)):
            index = builder.zext(_lane(builder, args[1], lane), WORD)
            value = builder.load(builder.gep(builder.extract_value(args[0], 0), [index]))
            found = builder.insert_element(found, value, lane)
        return builder.bitcast(found, args[1].type)

    return indices(table, indices), emit


@intrinsic
def bit_select(typing_context: Any, mask: Any, ones: Any, zeros: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.xor(args[2], builder.and_(args[0], builder.xor(args[1], args[2])))

    return mask(mask, mask, mask), emit


@intrinsic
def bit_or(typing_context: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: builder.or_(*args)


@intrinsic
def if_greater(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """On a GPU, no lane of a or b may be negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.select(builder.icmp_signed(">", args[0], args[1]), args[2], args[3])
        signs = builder.sub(builder.or_(args[1], _REGISTER(0x80008000)), args[0])
        not_greater = _ptx(builder, "prmt.b32 $0, $1, 0, 0xBB99;", signs)
        return _ptx(builder, "lop3.b32 $0, $1, $2, $3, 0xCA;", not_greater, args[3], args[2])

    return a(a, a, a, a), emit


@intrinsic
def if_equal(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """For the CPU only."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed("==", args[0], args[1]), args[2], args[3])

    return a(a, a, a, a), emit


# These three score bases, which have the codes 0 to 3: `match` for a pair of the same, and `mismatch` for any other.
# A GPU keeps a row's four scores for each lane in a word, and one permutation of bytes picks and widens both.


@intrinsic
def as_wanted(typing_context: Any, codes: Any) -> Any:
    """Prepare a column's codes. A GPU takes only bases and the code 31, which pads and scores 0 or -1."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.select(builder.icmp_signed("<", args[0], args[0].type(4)), args[0], args[0].type(-1))
        # A selector's nibble takes a byte or, with its highest bit set, that byte's sign.
        return _ptx(builder, "{.reg .b32 t; prmt.b32 t, $1, 0, 0x4420; and.b32 t, t, 0x0B0B; mul.lo.u32 t, t, 17;"
                    "or.b32 $0, t, 0xC480;}", args[0])  # fmt: skip

    return codes(codes), emit


@intrinsic
def as_offered(typing_context: Any, codes: Any, match: Any, mismatch: Any) -> Any:
    """Prepare a row's codes, as two values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = [args[0]] * 2
        if on_gpu(builder):
            match, mismatch = (builder.and_(score, _REGISTER(255)) for score in args[1:])
            ptx = "{.reg .b32 t; shl.b32 t, $1, 3; shl.b32 t, $2, t; xor.b32 $0, t, $3;}"
            others = builder.xor(match, mismatch), builder.mul(mismatch, _REGISTER(0x01010101))
            pair = [
                _ptx(builder, ptx, builder.zext(_lane(builder, args[0], WORD(i)), _REGISTER), *others) for i in (0, 1)
            ]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(codes, 2)(codes, types.int32, types.int32), emit


@intrinsic
def base_scores(typing_context: Any, wanted: Any, first: Any, second: Any, match: Any, mismatch: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if on_gpu(builder):
            return _ptx(builder, "prmt.b32 $0, $1, $2, $3;", args[1], args[2], args[0])
        scores = (repeated(builder, args[0].type, score) for score in args[3:])
        return builder.select(builder.icmp_signed("==", args[0], args[1]), *scores)

    return wanted(wanted, wanted, wanted, types.int16, types.int16), emit
