"""Fill, read, store and choose between the single lanes of lanes.py's values."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pygpu.runtime.spans import WORD, element_address, on_gpu

_SCORE, _REGISTER = ir.IntType(16), ir.IntType(32)


def _ptx(builder: Any, text: str, *args: Any) -> Any:
    return builder.asm(ir.FunctionType(_REGISTER, [_REGISTER] * len(args)), text, "=r" + ",r" * len(args), args, False)


def _lane(builder: Any, lanes: Any, lane: Any) -> Any:
    if not on_gpu(builder):
        return builder.extract_element(lanes, lane)
    return builder.trunc(builder.lshr(lanes, builder.trunc(builder.shl(lane, WORD(4)), _REGISTER)), _SCORE)


@intrinsic
def lane_count(typing_context: Any, like: Any) -> Any:
    return types.int64(like), lambda context, builder, signature, args: WORD(like.count)


@intrinsic
def get_lane(typing_context: Any, lanes: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(_lane(builder, *args), WORD)

    return types.int64(lanes, types.int64), emit


@intrinsic
def with_lane(typing_context: Any, lanes: Any, lane: Any, value: Any) -> Any:
    """Return the lanes with one of them replaced."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.bitcast(args[0], ir.VectorType(_SCORE, lanes.count))
        return builder.bitcast(builder.insert_element(vector, builder.trunc(args[2], _SCORE), args[1]), args[0].type)

    return lanes(lanes, types.int64, types.int64), emit


@intrinsic
def set_lane(typing_context: Any, span: Any, index: Any, lane: Any, value: Any) -> Any:
    """Store one lane of span[index]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        scores = builder.bitcast(element_address(context, builder, signature, args), _SCORE.as_pointer())
        builder.store(builder.trunc(args[3], _SCORE), builder.gep(scores, [args[2]]))

    return types.void(span, types.int64, types.int64, types.int64), emit


def _place(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, int]:
    """Return the address and its alignment."""
    count = signature.args[2].count
    first = builder.mul(args[1], WORD(count))
    element_address(context, builder, signature, [args[0], builder.add(first, WORD(count - 1))])  # for its bounds check
    address = element_address(context, builder, signature, [args[0], first])
    return builder.bitcast(address, args[2].type.as_pointer()), 4 if on_gpu(builder) else 2


@intrinsic
def load_lanes(typing_context: Any, span: Any, index: Any, like: Any) -> Any:
    """Take an array of int16 as one of whole values, and read one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, alignment = _place(context, builder, signature, args)
        return builder.load(address, align=alignment)

    return like(span, types.int64, like), emit


@intrinsic
def store_lanes(typing_context: Any, span: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, alignment = _place(context, builder, signature, args)
        builder.store(args[2], address, align=alignment)

    return types.void(span, types.int64, lanes), emit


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


@intrinsic
def as_wanted(typing_context: Any, codes: Any) -> Any:
    """Prepare codes for `add_if_same`. On a GPU they become the selector of a byte permutation.

    A nibble with its highest bit set selects a byte's sign, which here is 0.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return builder.select(builder.icmp_signed("<", args[0], args[0].type(4)), args[0], args[0].type(-1))
        parts = [builder.zext(_lane(builder, args[0], WORD(i)), _REGISTER) for i in (0, 1)]
        low, high = (builder.select(builder.icmp_signed("<", p, _REGISTER(4)), p, _REGISTER(8)) for p in parts)
        return _ptx(builder, "lop3.b32 $0, $1, $2, 0x8480, 0xFE;", low, builder.shl(high, _REGISTER(8)))

    return codes(codes), emit


@intrinsic
def add_if_same(typing_context: Any, base: Any, wanted: Any, codes: Any, gain: Any) -> Any:
    """Add a gain, an int32, to the lanes whose code is the wanted one and under 4. No lane may be negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        base, wanted, codes, gain = args
        if not on_gpu(builder):
            gains = builder.insert_element(base, builder.trunc(gain, _SCORE), WORD(0))
            gains = builder.shuffle_vector(gains, gains, ir.VectorType(_REGISTER, base.type.count)(None))
            return builder.select(builder.icmp_signed("==", wanted, codes), builder.add(base, gains), base)
        # A 1 in the byte of each half's code, or in none. A row's calls share these.
        low = _ptx(builder, "{.reg .b32 t; shl.b32 t, $1, 3; and.b32 t, t, 255; shl.b32 $0, 1, t;}", codes)
        high = _ptx(builder, "{.reg .b32 t; shr.u32 t, $1, 13; shl.b32 $0, 1, t;}", codes)
        return builder.add(builder.mul(_ptx(builder, "prmt.b32 $0, $1, $2, $3;", low, high, wanted), gain), base)

    return base(base, base, base, types.int32), emit
