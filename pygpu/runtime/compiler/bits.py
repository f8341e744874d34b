"""The instructions of device/bits.py."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from pygpu.runtime.compiler.lowering import Definition, define
from pygpu.runtime.device import bits

_DEFINED_FOR_ZERO = ir.IntType(1)(0)


def _unary(build: Callable[..., Any]) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return build(builder, *args)

    return lambda typing_context, word: (types.int64(types.int64), emit)


def _binary(instruction: str) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)

    return lambda typing_context, word, other: (types.int64(types.int64, types.int64), emit)


define(bits.count_ones, _unary(lambda builder, word: builder.ctpop(word)))
define(bits.reverse_bits, _unary(lambda builder, word: builder.bitreverse(word)))
define(bits.leading_zeros, _unary(lambda builder, word: builder.ctlz(word, _DEFINED_FOR_ZERO)))
define(bits.trailing_zeros, _unary(lambda builder, word: builder.cttz(word, _DEFINED_FOR_ZERO)))
define(bits.shift_right, _binary("lshr"))
define(bits.wrapped_sum, _binary("add"))
define(bits.wrapped_product, _binary("mul"))
