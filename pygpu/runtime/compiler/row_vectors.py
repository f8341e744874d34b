"""Numba's type for row vectors, and the instructions of device/row_vectors.py."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from pygpu.runtime.compiler.lowering import (
    INT32,
    WORD,
    Definition,
    call,
    define,
    defines,
    inline_ptx,
    signed_max,
    splat,
)
from pygpu.runtime.compiler.spans import SpanType, element_address
from pygpu.runtime.compiler.warps import BUTTERFLY, BY_INDEX, UP, shuffled, special_register
from pygpu.runtime.device import row_vectors
from pygpu.runtime.device.row_vectors import ROW_VECTOR
from pygpu.runtime.device.warps import WARP


class _RowVectorType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, dpx: bool) -> None:
        self.count, self.dpx, self.spread = count, dpx, count < ROW_VECTOR
        self.vector = ir.VectorType(INT32, count)
        super().__init__(f"RowVector({count}, {dpx})")


@register_model(_RowVectorType)
class _RowVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _RowVectorType) -> None:
        super().__init__(manager, vector, vector.vector)


def _picked(builder: Any, first: Any, second: Any, places: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(places))([INT32(p) for p in places]))


def _everywhere(builder: Any, kind: Any, value: Any) -> Any:
    if value.type == kind.vector:
        return value
    return splat(builder, kind.vector, builder.trunc(value, INT32))


def _thread(builder: Any) -> Any:
    return special_register(builder, "tid.x")


def _pair(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, INT32(place)) for place in (0, 1)]


def _joined(builder: Any, kind: Any, pair: list[Any]) -> Any:
    return builder.insert_element(builder.insert_element(kind.vector(None), pair[0], INT32(0)), pair[1], INT32(1))


def _sum(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    """Hopper's assembler fuses a sum with the maximum that follows. Without DPX, hide it as a product with 1."""
    if kind.dpx or not kind.spread:
        return builder.add(a, b)
    ptx = "{.reg .b32 t; mov.u32 t, %nctaid.z; mad.lo.s32 $0, $1, t, $2;}"
    halves = zip(_pair(builder, a), _pair(builder, b), strict=True)
    return _joined(builder, kind, [inline_ptx(builder, ptx, *half) for half in halves])


def _numbers(builder: Any, kind: Any) -> Any:
    own = kind.vector([INT32(column) for column in range(kind.count)])
    return builder.add(own, _everywhere(builder, kind, builder.shl(_thread(builder), INT32(1)))) if kind.spread else own


def _operation(build: Callable[..., Any], scalar: bool = False) -> Definition:
    """Define an intrinsic by `build(builder, kind, *vectors)`."""

    def typed(*operands: Any) -> Any:
        kind = operands[0]

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(builder, kind, *(_everywhere(builder, kind, argument) for argument in args))

        kinds = [operand if operand == kind else types.int64 for operand in operands]
        return (types.int32 if scalar else kind)(*kinds), emit

    typers = (
        lambda typing_context, a: typed(a),
        lambda typing_context, a, b: typed(a, b),
        lambda typing_context, a, b, c: typed(a, b, c),
        lambda typing_context, a, b, c, d: typed(a, b, c, d),
    )
    return typers[build.__code__.co_argcount - 3]


def _choice(relation: str) -> Definition:
    return _operation(lambda builder, kind, a, b, c, d: builder.select(builder.icmp_signed(relation, a, b), c, d))


def _shifted(builder: Any, kind: Any, vector: Any, entering: Any) -> Any:
    if not kind.spread:
        return _picked(builder, vector, entering, [ROW_VECTOR, *range(ROW_VECTOR - 1)])
    left, right = _pair(builder, vector)
    is_first = builder.icmp_signed("==", _thread(builder), INT32(0))
    before = builder.select(is_first, _pair(builder, entering)[0], shuffled(builder, right, UP, INT32(1)))
    return _joined(builder, kind, [before, left])


def _running_max(builder: Any, kind: Any, vector: Any) -> Any:
    if kind.spread:
        left, right = _pair(builder, vector)
        right = signed_max(builder, left, right)
        for distance in 1, 2, 4, 8, 16:  # a thread with none so far below it gets its own value back
            right = signed_max(builder, right, shuffled(builder, right, UP, INT32(distance)))
        is_first = builder.icmp_signed("==", _thread(builder), INT32(0))
        before = builder.select(is_first, left, shuffled(builder, right, UP, INT32(1)))
        return _joined(builder, kind, [signed_max(builder, left, before), right])
    for half in 1, 2, 4, 8, 16, 32:  # the upper half of each run takes the last of its lower half
        places = [(column & -half) - 1 if column & half else column for column in range(ROW_VECTOR)]
        vector = signed_max(builder, vector, _picked(builder, vector, vector, places))
    return vector


def _greatest(builder: Any, kind: Any, vector: Any) -> Any:
    if not kind.spread:
        return call(builder, f"llvm.vector.reduce.smax.v{ROW_VECTOR}i32", INT32, vector)
    value = signed_max(builder, *_pair(builder, vector))
    for distance in 1, 2, 4, 8, 16:
        value = signed_max(builder, value, shuffled(builder, value, BUTTERFLY, INT32(distance)))
    return value


def _last(builder: Any, kind: Any, vector: Any) -> Any:
    value = builder.extract_element(vector, INT32(kind.count - 1))
    return shuffled(builder, value, BY_INDEX, INT32(WARP - 1)) if kind.spread else value


define(row_vectors.filled, _operation(lambda builder, kind, like, value: value))
define(row_vectors.plus, _operation(lambda builder, kind, a, b: builder.add(a, b)))
define(row_vectors.minus, _operation(lambda builder, kind, a, b: builder.sub(a, b)))
define(row_vectors.times, _operation(lambda builder, kind, a, b: builder.mul(a, b)))
define(row_vectors.masked, _operation(lambda builder, kind, a, bits: builder.and_(a, bits)))
define(row_vectors.shifted_down, _operation(lambda builder, kind, a, bits: builder.ashr(a, bits)))
define(row_vectors.larger, _operation(lambda builder, kind, a, b: signed_max(builder, a, b)))
define(
    row_vectors.plus_or_larger,
    _operation(lambda builder, kind, a, b, c: signed_max(builder, _sum(builder, kind, a, b), c)),
)
define(row_vectors.where_equal, _choice("=="))
define(row_vectors.where_greater, _choice(">"))
define(row_vectors.from_left, _operation(_shifted))
define(row_vectors.running_max, _operation(_running_max))
define(row_vectors.greatest, _operation(_greatest, scalar=True))
define(row_vectors.last_column, _operation(_last, scalar=True))


@defines(row_vectors.column_numbers)
def _column_numbers(typing_context: Any, scores: Any) -> Any:
    kind = _RowVectorType(2 if scores.count == 2 else ROW_VECTOR, scores.dpx)
    return kind(scores), lambda context, builder, signature, args: _numbers(builder, kind)


def _place(context: Any, builder: Any, kind: Any, span: Any, index: Any) -> Any:
    signature = types.void(SpanType(types.int32), types.int64)
    if kind.spread:
        index = builder.add(index, builder.zext(builder.shl(_thread(builder), INT32(1)), WORD))
    element_address(context, builder, signature, [span, builder.add(index, WORD(kind.count - 1))])  # its bounds check
    return builder.bitcast(element_address(context, builder, signature, [span, index]), kind.vector.as_pointer())


@defines(row_vectors.load_row_vector)
def _load_row_vector(typing_context: Any, like: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_place(context, builder, like, *args[1:]), align=8)

    return like(like, SpanType(types.int32), types.int64), emit


@defines(row_vectors.store_row_vector)
def _store_row_vector(typing_context: Any, span: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _place(context, builder, vector, *args[:2]), align=8)

    return types.void(SpanType(types.int32), types.int64, vector), emit


@defines(row_vectors.load_overlap)
def _load_overlap(typing_context: Any, outside: Any, span: Any, row: Any, width: Any, first: Any) -> Any:
    kind = outside

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        otherwise, span, row, width, first = args
        if kind.spread:
            column = builder.add(first, builder.shl(_thread(builder), INT32(1)))
            result = cgutils.alloca_once_value(builder, otherwise)
            with builder.if_then(builder.icmp_unsigned("<", column, width)):
                place = builder.gep(builder.extract_value(span, 0), [builder.add(row, builder.zext(column, WORD))])
                builder.store(builder.load(builder.bitcast(place, kind.vector.as_pointer()), align=8), result)
            return builder.load(result)
        near = builder.select(
            builder.icmp_signed("<", first, width), signed_max(builder, first, INT32(-ROW_VECTOR)), width
        )
        scores = builder.load(_place(context, builder, kind, span, builder.add(row, builder.sext(near, WORD))), align=8)
        columns = builder.add(_numbers(builder, kind), _everywhere(builder, kind, first))
        return builder.select(builder.icmp_unsigned("<", columns, _everywhere(builder, kind, width)), scores, otherwise)

    return kind(kind, SpanType(types.int32), types.int64, types.int32, types.int32), emit
