"""Bit operations for kernels, on signed 64-bit words."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pygpu.runtime.kernels import portable

HASH_MULTIPLIER = 0x3C79AC492BA7B653

# Arithmetic widens to 64 bits, which takes a GPU two instructions: narrow it again in hot loops.
int16: Callable[[int], int] = numba.int16
int32: Callable[[int], int] = numba.int32
uint32: Callable[[int], int] = numba.uint32


def _operation(build: Callable[..., Any]) -> Callable[[int], int]:
    def typer(typing_context: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, signature, args: build(builder, *args)

    return intrinsic(typer)


count_ones = _operation(lambda builder, word: builder.ctpop(word))
reverse_bits = _operation(lambda builder, word: builder.bitreverse(word))
leading_zeros = _operation(lambda builder, word: builder.ctlz(word, ir.IntType(1)(0)))
trailing_zeros = _operation(lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))


def _pair_operation(name: str) -> Callable[[int, int], int]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, name)(*args)

    return intrinsic(lambda typing_context, word, other: (types.int64(types.int64, types.int64), emit))


shift_right = _pair_operation("lshr")  # which shifts zeros in, where `>>` would copy the sign
# The compiler takes it that `+` and `*` never overflow, and may then drop the highest bit. These wrap around.
wrapped_sum, wrapped_product = _pair_operation("add"), _pair_operation("mul")


@portable
def scramble(word: int) -> int:
    """Hash one word, one to one."""
    word = wrapped_product(word ^ shift_right(word, 27), HASH_MULTIPLIER)
    word = wrapped_product(word ^ shift_right(word, 33), 0x1C69B3F74AC4AE35)
    return word ^ shift_right(word, 27)
