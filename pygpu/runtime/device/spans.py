"""What an array is inside a kernel: a bare pointer whose elements all read as signed 64-bit integers.

Numba's own arrays cost seven words each, count references, wrap negative indices and mix signed with
unsigned arithmetic. A span does none of that, and offers only `span[i]` and `span[i] = value`.
With NUMBA_BOUNDSCHECK=1 it also carries its length, and the CPU back end checks every index.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

CHECKED = bool(config.BOUNDSCHECK)
WORD = ir.IntType(64)
GLOBAL_MEMORY = 1  # NVVM's address space, which spares a GPU from looking where each pointer leads


class Span(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        self.value = types.int64 if isinstance(element, types.Integer) else element
        super().__init__(f"Span({element})")


@register_model(Span)
class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("data", types.CPointer(span.element)), ("size", types.int64)][: 1 + CHECKED])


def on_gpu(builder: Any) -> bool:
    return builder.module.triple.startswith("nvptx")


def make_span(context: Any, builder: Any, span: Span, data: Any, size: Any) -> Any:
    return context.make_tuple(builder, span, [data, size][: 1 + CHECKED])


def element_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    if CHECKED and context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.extract_value(args[0], 1))
    return builder.gep(builder.extract_value(args[0], 0), [index], inbounds=True)


@type_callable(operator.getitem)
def _type_load(context: Any) -> Any:
    return lambda span, index: span.value if isinstance(span, Span) and isinstance(index, types.Integer) else None


@lower_builtin(operator.getitem, Span, types.Integer)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    span = signature.args[0]
    return context.cast(
        builder, builder.load(element_address(context, builder, signature, args)), span.element, span.value
    )


@type_callable(operator.setitem)
def _type_store(context: Any) -> Any:
    def typer(span: Any, index: Any, value: Any) -> Any:
        fits = isinstance(span, Span) and (value == span.element or isinstance(value, types.Integer | types.Boolean))
        return types.none if fits and isinstance(index, types.Integer) else None

    return typer


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[2], signature.args[2], signature.args[0].element)
    builder.store(value, element_address(context, builder, signature, args))
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)
def stack(typing_context: Any, like: Any, size: Any) -> Any:
    """Give a kernel `size` (a constant) uninitialised elements of its own, of the type of `like`."""
    span = Span(types.unliteral(like))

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


@intrinsic
def after(typing_context: Any, span: Any, start: Any) -> Any:
    """Return span[start:], of a kernel's parameter."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = CHECKED and builder.sub(builder.extract_value(args[0], 1), args[1])
        data = fixed_address(builder, builder.gep(builder.extract_value(args[0], 0), [args[1]]))
        return make_span(context, builder, span, data, size)

    return span(span, types.int64), emit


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


@intrinsic
def load_word(typing_context: Any, span: Any, index: Any) -> Any:
    """Read eight of an array's bytes, at any alignment, as a little-endian word."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element_address(context, builder, signature, [args[0], builder.add(args[1], WORD(7))])  # for its bounds check
        address = element_address(context, builder, signature, args)
        if on_gpu(builder):
            return _load_in_pieces(builder, address)
        return builder.load(builder.bitcast(address, WORD.as_pointer()), align=1)

    return types.int64(span, types.int64), emit


@intrinsic
def prefetch(typing_context: Any, span: Any, index: Any) -> Any:
    """Tell a CPU that span[index] will soon be read. A GPU hides the wait with other threads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if not on_gpu(builder):
            address = builder.bitcast(builder.gep(builder.extract_value(args[0], 0), [args[1]]), cgutils.voidptr_t)
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
            for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(span, types.int64), emit
