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
int32: Callable[[int], int] = numba.int32
uint32: Callable[[int], int] = numba.uint32


def _operation(build: Callable[..., Any]) -> Callable[[int], int]:
    def typer(typing_context: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, signature, args: build(builder, *args)

    return intrinsic(typer)


count_ones = _operation(lambda builder, word: builder.ctpop(word))
reverse_bits = _operation(lambda builder, word: builder.bitreverse(word))
leading_zeros = _operation(lambda builder, word: builder.ctlz(word, ir.IntType(1)(0)))


@intrinsic
def shift_right(typing_context: Any, word: Any, places: Any) -> Any:
    """Shift zeros in, where `>>` would copy the sign."""
    return types.int64(types.int64, types.int64), lambda context, builder, signature, args: builder.lshr(*args)


@portable
def scramble(word: int) -> int:
    """Hash one word, one to one."""
    word = (word ^ shift_right(word, 27)) * HASH_MULTIPLIER
    word = (word ^ shift_right(word, 33)) * 0x1C69B3F74AC4AE35
    return word ^ shift_right(word, 27)
