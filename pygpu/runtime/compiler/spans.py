"""Numba's type for an array inside a kernel, and the instructions of device/spans.py."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from pygpu.runtime.compiler.lowering import (
    GLOBAL_MEMORY,
    INT32,
    WORD,
    call,
    defines,
    on_gpu,
)
from pygpu.runtime.device import spans
from pygpu.runtime.kernels import CHECKED


class SpanType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        self.value = types.int64 if isinstance(element, types.Integer) else element
        super().__init__(f"SpanType({element})")


@register_model(SpanType)
class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, [("data", types.CPointer(span.element)), ("size", types.int64)][: 1 + CHECKED])


def make_span(context: Any, builder: Any, span: SpanType, data: Any, size: Any) -> Any:
    return context.make_tuple(builder, span, [data, size][: 1 + CHECKED])


def element_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    if CHECKED and context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(args[0], 1))
    return builder.gep(builder.extract_value(args[0], 0), [index], inbounds=True)


@type_callable(operator.getitem)
def _type_load(context: Any) -> Any:
    return lambda span, index: span.value if isinstance(span, SpanType) and isinstance(index, types.Integer) else None


@lower_builtin(operator.getitem, SpanType, types.Integer)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    span = signature.args[0]
    return context.cast(
        builder, builder.load(element_address(context, builder, signature, args)), span.element, span.value
    )


@type_callable(operator.setitem)
def _type_store(context: Any) -> Any:
    def typer(span: Any, index: Any, value: Any) -> Any:
        fits = isinstance(span, SpanType) and (
            value == span.element or isinstance(value, types.Integer | types.Boolean)
        )
        return types.none if fits and isinstance(index, types.Integer) else None

    return typer


@lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[2], signature.args[2], signature.args[0].element)
    builder.store(value, element_address(context, builder, signature, args))
    return context.get_dummy_value()


@defines(spans.stack, prefer_literal=True)
def _stack(typing_context: Any, like: Any, size: Any) -> Any:
    span = SpanType(types.unliteral(like))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_value_type(span.element), size=size.literal_value)
        return make_span(context, builder, span, data, WORD(size.literal_value))

    return span(like, size), emit


def fixed_address(builder: Any, data: Any) -> Any:
    """Hide how a GPU's global address was made, or its compiler works the sum out again at each use."""
    if not on_gpu(builder):
        return data
    word = builder.asm(ir.FunctionType(WORD, [WORD]), "mov.b64 $0, $1;", "=l,l", [builder.ptrtoint(data, WORD)], False)
    return builder.addrspacecast(builder.inttoptr(word, data.type.pointee.as_pointer(GLOBAL_MEMORY)), data.type)


@defines(spans.after)
def _after(typing_context: Any, span: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = CHECKED and builder.sub(builder.extract_value(args[0], 1), args[1])
        data = fixed_address(builder, builder.gep(builder.extract_value(args[0], 0), [args[1]]))
        return make_span(context, builder, span, data, size)

    return span(span, types.int64), emit


@defines(spans.part_from)
def _part_from(typing_context: Any, span: Any, start: Any, like: Any) -> Any:
    part = SpanType(types.unliteral(like))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = fixed_address(builder, builder.gep(builder.extract_value(args[0], 0), [args[1]]))
        size = None
        if CHECKED:
            bits = builder.mul(builder.sub(builder.extract_value(args[0], 1), args[1]), WORD(span.element.bitwidth))
            size = builder.sdiv(bits, WORD(part.element.bitwidth))
        return make_span(
            context, builder, part, builder.bitcast(data, ir.IntType(part.element.bitwidth).as_pointer()), size
        )

    return part(span, types.int64, like), emit


def _load_in_pieces(builder: Any, address: Any) -> Any:
    """A GPU loads only what is aligned, and a second whole word could end past the array's allocation."""
    skew = builder.and_(builder.ptrtoint(address, WORD), WORD(7))

    def load(offset: Any, kind: Any) -> Any:
        place = builder.bitcast(builder.gep(address, [offset]), kind.as_pointer())
        return builder.load(place, align=kind.width // 8)

    first, pieces = load(builder.neg(skew), WORD), []
    for size in 4, 2, 1:
        kind, offset = ir.IntType(8 * size), builder.sub(WORD(8 - size), builder.and_(skew, WORD(size - 1)))
        piece = cgutils.alloca_once(builder, kind, zfill=True)
        with builder.if_then(cgutils.is_true(builder, builder.and_(skew, WORD(size)))):
            builder.store(load(offset, kind), piece)
        pieces.append((piece, offset))
    word = builder.lshr(first, builder.shl(skew, WORD(3)))
    for piece, offset in pieces:
        word = builder.or_(word, builder.shl(builder.zext(builder.load(piece), WORD), builder.shl(offset, WORD(3))))
    return word


@defines(spans.load_word)
def _load_word(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element_address(context, builder, signature, [args[0], builder.add(args[1], WORD(7))])  # for its bounds check
        address = element_address(context, builder, signature, args)
        if on_gpu(builder):
            return _load_in_pieces(builder, address)
        return builder.load(builder.bitcast(address, WORD.as_pointer()), align=1)

    return types.int64(span, types.int64), emit


def _four(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Return the addresses of four elements: on a GPU as one aligned vector, and on the CPU one by one."""
    places = [element_address(context, builder, signature, [args[0], builder.add(args[1], WORD(i))]) for i in range(4)]
    return (
        [builder.bitcast(places[0], ir.VectorType(places[0].type.pointee, 4).as_pointer())]
        if on_gpu(builder)
        else places
    )


@defines(spans.load_four)
def _load_four(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [builder.load(place) for place in _four(context, builder, signature, args)]
        if on_gpu(builder):
            values = [builder.extract_element(values[0], WORD(i)) for i in range(4)]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(span.element, 4)(span, types.int64), emit


@defines(spans.store_four)
def _store_four(typing_context: Any, span: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places, values = _four(context, builder, signature, args), cgutils.unpack_tuple(builder, args[2])
        if on_gpu(builder):
            vector = places[0].type.pointee(ir.Undefined)
            for i, value in enumerate(values):
                vector = builder.insert_element(vector, value, WORD(i))
            values = [vector]
        for place, value in zip(places, values, strict=True):
            builder.store(value, place)

    return types.void(span, types.int64, types.UniTuple(span.element, 4)), emit


@defines(spans.prefetch)
def _prefetch(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if not on_gpu(builder):
            address = builder.bitcast(builder.gep(builder.extract_value(args[0], 0), [args[1]]), cgutils.voidptr_t)
            for_reading, keep_close, is_data = map(INT32, (0, 3, 1))
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, is_data)

    return types.void(span, types.int64), emit
