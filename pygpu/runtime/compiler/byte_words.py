"""The instructions of device/byte_words.py."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pygpu.runtime.compiler.lowering import INT32, WORD, call, defines, inline_ptx, on_gpu
from pygpu.runtime.compiler.spans import SpanType, element_address
from pygpu.runtime.device import byte_words
from pygpu.runtime.kernels import CHECKED

_BYTES = SpanType(types.uint8)


def _address(context: Any, builder: Any, span: Any, index: Any, count: Any) -> Any:
    if CHECKED:
        with builder.if_then(cgutils.is_true(builder, count)):
            for place in index, builder.add(index, builder.sub(count, WORD(1))):
                element_address(context, builder, types.void(_BYTES, types.int64), [span, place])
    return builder.gep(builder.extract_value(span, 0), [index])


def _load_aligned(builder: Any, address: Any, count: Any) -> Any:
    """Read the aligned words that hold the first byte and the last. Neither can cross into another page."""
    words, skews = [], []
    for byte in address, builder.gep(address, [builder.sub(count, WORD(1))]):
        skews.append(builder.and_(builder.ptrtoint(byte, WORD), WORD(7)))
        words.append(
            builder.load(builder.bitcast(builder.gep(byte, [builder.neg(skews[-1])]), WORD.as_pointer()), align=8)
        )
    shift = builder.shl(skews[0], WORD(3))
    high = builder.shl(builder.shl(words[1], WORD(1)), builder.xor(shift, WORD(63)))
    kept = builder.lshr(WORD(-1), builder.sub(WORD(64), builder.shl(count, WORD(3))))
    return builder.and_(builder.or_(builder.lshr(words[0], shift), high), kept)


@defines(byte_words.load_bytes)
def _load_bytes(typing_context: Any, span: Any, index: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, count = _address(context, builder, *args), args[2]
        if on_gpu(builder):
            return _load_aligned(builder, address, count)
        word = cgutils.alloca_once(builder, WORD)
        with builder.if_else(builder.icmp_signed("==", count, WORD(8))) as (whole, part):
            with whole:
                builder.store(builder.load(builder.bitcast(address, WORD.as_pointer()), align=1), word)
            with part:
                builder.store(_load_aligned(builder, address, count), word)
        return builder.load(word)

    return types.int64(_BYTES, types.int64, types.int64), emit


def _store_piece(builder: Any, wanted: Any, address: Any, word: Any, size: int) -> tuple[Any, Any, Any]:
    """Store a word's low `size` bytes if that is wanted. Return the next address, the rest, and the bytes stored."""
    kind = ir.IntType(8 * size)
    with builder.if_then(wanted):
        place = builder.bitcast(address, kind.as_pointer())
        builder.store(builder.trunc(word, kind), place, align=size if on_gpu(builder) else 1)
    stored = builder.select(wanted, WORD(size), WORD(0))
    return (
        builder.gep(address, [stored]),
        builder.lshr(word, builder.shl(builder.and_(stored, WORD(7)), WORD(3))),
        stored,
    )


@defines(byte_words.store_bytes)
def _store_bytes(typing_context: Any, span: Any, index: Any, word: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        span, index, word, count = args
        address = _address(context, builder, span, index, count)
        for size in (1, 2, 4) if on_gpu(builder) else ():  # a GPU stores only what is aligned
            is_skewed = cgutils.is_true(builder, builder.and_(builder.ptrtoint(address, WORD), WORD(size)))
            wanted = builder.and_(is_skewed, builder.icmp_unsigned(">=", count, WORD(size)))
            address, word, stored = _store_piece(builder, wanted, address, word, size)
            count = builder.sub(count, stored)
        for size in 8, 4, 2, 1:
            wanted = cgutils.is_true(builder, builder.and_(count, WORD(size)))
            address, word, _ = _store_piece(builder, wanted, address, word, size)

    return types.void(_BYTES, types.int64, types.int64, types.int64), emit


@defines(byte_words.byte_sum)
def _byte_sum(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if on_gpu(builder):
            total = INT32(0)
            for half in args[0], builder.lshr(args[0], WORD(32)):
                total = inline_ptx(builder, "dp4a.u32.u32 $0, $1, 0x01010101, $2;", builder.trunc(half, INT32), total)
        else:
            each = builder.zext(builder.bitcast(args[0], ir.VectorType(ir.IntType(8), 8)), ir.VectorType(INT32, 8))
            total = call(builder, "llvm.vector.reduce.add.v8i32", INT32, each)
        return builder.zext(total, WORD)

    return types.int64(types.int64), emit


@defines(byte_words.swap_bytes)
def _swap_bytes(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.bswap(args[0])
