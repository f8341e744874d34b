"""64 neighbouring 32-bit scores of one matrix row, as one value.

A CPU holds a strip in vector registers. On a GPU it is spread over a team of 32, two columns a thread, and every
member must reach each call. Any operand but the first may be a plain integer, which stands for itself in each column.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from pygpu.runtime.device.simd import WARP
from pygpu.runtime.device.spans import CHECKED, WORD, Span, element_address, make_span, on_gpu

ROW_VECTOR = 64
_SCORE = ir.IntType(32)
_GLOBAL_MEMORY = 1  # NVVM's address space
_INDEXED, _UP, _XOR = 0, 1, 3  # kinds of shuffle


class _StripType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, dpx: bool) -> None:
        self.count, self.dpx, self.spread = count, dpx, count < ROW_VECTOR
        self.vector = ir.VectorType(_SCORE, count)
        super().__init__(f"Strip({count}, {dpx})")


@register_model(_StripType)
class _StripModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, strip: _StripType) -> None:
        super().__init__(manager, strip, strip.vector)


def _picked(builder: Any, first: Any, second: Any, places: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_SCORE, len(places))([_SCORE(p) for p in places]))


def _everywhere(builder: Any, kind: Any, value: Any) -> Any:
    if value.type == kind.vector:
        return value
    first = builder.insert_element(kind.vector(None), builder.trunc(value, _SCORE), _SCORE(0))
    return _picked(builder, first, first, [0] * kind.count)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _thread(builder: Any) -> Any:
    return _call(builder, "llvm.nvvm.read.ptx.sreg.tid.x", _SCORE)


def _shuffled(builder: Any, value: Any, mode: int, other: int) -> Any:
    operands = _SCORE(-1), _SCORE(mode), value, _SCORE(other), _SCORE(0 if mode == _UP else WARP - 1)
    result = ir.LiteralStructType([_SCORE, ir.IntType(1)])
    return builder.extract_value(_call(builder, "llvm.nvvm.shfl.sync.i32", result, *operands), 0)


def _pair(builder: Any, strip: Any) -> list[Any]:
    return [builder.extract_element(strip, _SCORE(place)) for place in (0, 1)]


def _joined(builder: Any, kind: Any, pair: list[Any]) -> Any:
    return builder.insert_element(builder.insert_element(kind.vector(None), pair[0], _SCORE(0)), pair[1], _SCORE(1))


def _max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def _sum(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    """Hopper's assembler fuses a sum with the maximum that follows. Without DPX, hide it as a product with 1."""
    if kind.dpx or not kind.spread:
        return builder.add(a, b)
    ptx, signature = (
        "{.reg .b32 t; mov.u32 t, %nctaid.z; mad.lo.s32 $0, $1, t, $2;}",
        ir.FunctionType(_SCORE, [_SCORE] * 2),
    )
    halves = zip(_pair(builder, a), _pair(builder, b), strict=True)
    return _joined(builder, kind, [builder.asm(signature, ptx, "=r,r,r", half, False) for half in halves])


def _numbers(builder: Any, kind: Any) -> Any:
    own = kind.vector([_SCORE(column) for column in range(kind.count)])
    return (
        builder.add(own, _everywhere(builder, kind, builder.shl(_thread(builder), _SCORE(1)))) if kind.spread else own
    )


def _operation(build: Callable[..., Any], scalar: bool = False) -> Any:
    """Make an intrinsic of `build(builder, kind, *strips)`."""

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
    return intrinsic(typers[build.__code__.co_argcount - 3])


def _choice(relation: str) -> Any:
    return _operation(lambda builder, kind, a, b, c, d: builder.select(builder.icmp_signed(relation, a, b), c, d))


def _shifted(builder: Any, kind: Any, strip: Any, entering: Any) -> Any:
    if not kind.spread:
        return _picked(builder, strip, entering, [ROW_VECTOR, *range(ROW_VECTOR - 1)])
    left, right = _pair(builder, strip)
    is_first = builder.icmp_signed("==", _thread(builder), _SCORE(0))
    before = builder.select(is_first, _pair(builder, entering)[0], _shuffled(builder, right, _UP, 1))
    return _joined(builder, kind, [before, left])


def _running_max(builder: Any, kind: Any, strip: Any) -> Any:
    if kind.spread:
        left, right = _pair(builder, strip)
        right = _max(builder, left, right)
        for distance in 1, 2, 4, 8, 16:  # a thread with none so far below it gets its own value back
            right = _max(builder, right, _shuffled(builder, right, _UP, distance))
        is_first = builder.icmp_signed("==", _thread(builder), _SCORE(0))
        before = builder.select(is_first, left, _shuffled(builder, right, _UP, 1))
        return _joined(builder, kind, [_max(builder, left, before), right])
    for half in 1, 2, 4, 8, 16, 32:  # the upper half of each run takes the last of its lower half
        places = [(column & -half) - 1 if column & half else column for column in range(ROW_VECTOR)]
        strip = _max(builder, strip, _picked(builder, strip, strip, places))
    return strip


def _greatest(builder: Any, kind: Any, strip: Any) -> Any:
    if not kind.spread:
        return _call(builder, f"llvm.vector.reduce.smax.v{ROW_VECTOR}i32", _SCORE, strip)
    value = _max(builder, *_pair(builder, strip))
    for distance in 1, 2, 4, 8, 16:
        value = _max(builder, value, _shuffled(builder, value, _XOR, distance))
    return value


def _last(builder: Any, kind: Any, strip: Any) -> Any:
    value = builder.extract_element(strip, _SCORE(kind.count - 1))
    return _shuffled(builder, value, _INDEXED, WARP - 1) if kind.spread else value


filled = _operation(lambda builder, kind, like, value: value)
plus = _operation(lambda builder, kind, a, b: builder.add(a, b))
minus = _operation(lambda builder, kind, a, b: builder.sub(a, b))
times = _operation(lambda builder, kind, a, b: builder.mul(a, b))
masked = _operation(lambda builder, kind, a, bits: builder.and_(a, bits))
shifted_down = _operation(lambda builder, kind, a, bits: builder.ashr(a, bits))
larger = _operation(lambda builder, kind, a, b: _max(builder, a, b))
plus_or_larger = _operation(lambda builder, kind, a, b, c: _max(builder, _sum(builder, kind, a, b), c))  # VIADDMNMX
where_equal, where_greater = _choice("=="), _choice(">")  # (a, b, then, otherwise)
from_left = _operation(_shifted)  # (strip, what enters column 0)
running_max = _operation(_running_max)  # of each column and those to its left
greatest, last_column = _operation(_greatest, scalar=True), _operation(_last, scalar=True)


@intrinsic
def column_numbers(typing_context: Any, scores: Any) -> Any:
    """Return 0 to 63. A kernel's `Scores` parameter tells the back end."""
    kind = _StripType(2 if scores.count == 2 else ROW_VECTOR, scores.dpx)
    return kind(scores), lambda context, builder, signature, args: _numbers(builder, kind)


def _place(context: Any, builder: Any, kind: Any, span: Any, index: Any) -> Any:
    signature = types.void(Span(types.int32), types.int64)
    if kind.spread:
        index = builder.add(index, builder.zext(builder.shl(_thread(builder), _SCORE(1)), WORD))
    element_address(context, builder, signature, [span, builder.add(index, WORD(kind.count - 1))])  # its bounds check
    return builder.bitcast(element_address(context, builder, signature, [span, index]), kind.vector.as_pointer())


# Strips lie at even indices of an aligned int32 array.


@intrinsic
def load_row_vector(typing_context: Any, like: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_place(context, builder, like, *args[1:]), align=8)

    return like(like, Span(types.int32), types.int64), emit


@intrinsic
def store_row_vector(typing_context: Any, span: Any, index: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _place(context, builder, strip, *args[:2]), align=8)

    return types.void(Span(types.int32), types.int64, strip), emit


@intrinsic
def load_overlap(typing_context: Any, outside: Any, span: Any, row: Any, width: Any, first: Any) -> Any:
    """Load a strip from column `first` of the `width` scores at index `row`. Other columns come from `outside`.

    All three numbers are even. A CPU may read a strip's length before and after the row.
    """
    kind = outside

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        otherwise, span, row, width, first = args
        if kind.spread:
            column = builder.add(first, builder.shl(_thread(builder), _SCORE(1)))
            result = cgutils.alloca_once_value(builder, otherwise)
            with builder.if_then(builder.icmp_unsigned("<", column, width)):
                place = builder.gep(builder.extract_value(span, 0), [builder.add(row, builder.zext(column, WORD))])
                builder.store(builder.load(builder.bitcast(place, kind.vector.as_pointer()), align=8), result)
            return builder.load(result)
        near = builder.select(builder.icmp_signed("<", first, width), _max(builder, first, _SCORE(-ROW_VECTOR)), width)
        scores = builder.load(_place(context, builder, kind, span, builder.add(row, builder.sext(near, WORD))), align=8)
        columns = builder.add(_numbers(builder, kind), _everywhere(builder, kind, first))
        return builder.select(builder.icmp_unsigned("<", columns, _everywhere(builder, kind, width)), scores, otherwise)

    return kind(kind, Span(types.int32), types.int64, types.int32, types.int32), emit


@intrinsic
def part_from(typing_context: Any, span: Any, index: Any, like: Any) -> Any:
    """Return the rest of an array from an index on, as elements of the type of `like`."""
    part = Span(types.unliteral(like))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.gep(builder.extract_value(args[0], 0), [args[1]])
        if on_gpu(builder):  # hide the sum, which the compiler would otherwise redo at each use
            hidden = builder.asm(
                ir.FunctionType(WORD, [WORD]), "mov.b64 $0, $1;", "=l,l", [builder.ptrtoint(data, WORD)], False
            )
            data = builder.addrspacecast(
                builder.inttoptr(hidden, data.type.pointee.as_pointer(_GLOBAL_MEMORY)), data.type
            )
        size = None
        if CHECKED:
            bits = builder.mul(builder.sub(builder.extract_value(args[0], 1), args[1]), WORD(span.element.bitwidth))
            size = builder.sdiv(bits, WORD(part.element.bitwidth))
        return make_span(
            context, builder, part, builder.bitcast(data, ir.IntType(part.element.bitwidth).as_pointer()), size
        )

    return part(span, types.int64, like), emit
