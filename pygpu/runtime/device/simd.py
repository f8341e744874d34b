"""Several 16-bit scores in one value, and the operations of dynamic programming on them.

A GPU holds two scores in a register: Hopper works on both with one DPX instruction, and older cards
take the halves in turn (see cuda_compiler.py). A CPU holds 32 in its vector registers.
The arithmetic also takes plain integers, so one recurrence serves them all.
"""

from collections.abc import Callable
from typing import Any, NewType

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from pygpu.runtime.device.spans import on_gpu

Scores = NewType("Scores", int)  # as a kernel's parameter: zeros, of the back end's own kind
CPU_SIMD_WIDTH = 32
WARP = 32
DPX_CAPABILITY = (9, 0)
_SCORE, _REGISTER = ir.IntType(16), ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, dpx: bool = False) -> None:
        self.count, self.dpx = count, dpx
        super().__init__(f"Lanes({count}, {dpx})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _REGISTER if lanes.count == 2 else ir.VectorType(_SCORE, lanes.count))


def _apply(builder: Any, kind: Any, args: Any, build: Callable[..., Any], ptx: str) -> Any:
    if not isinstance(kind, Lanes) or kind.count > 2:
        return build(builder, *args)
    signature = ir.FunctionType(_REGISTER, [_REGISTER] * len(args))
    return builder.asm(signature, ptx, "=r" + ",r" * len(args), args, False)


def repeated(builder: Any, vector: Any, element: Any) -> Any:
    first = builder.insert_element(vector(None), element, _REGISTER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_REGISTER, vector.count)(None))


def _kind(value: Any) -> Any:
    return value if isinstance(value, Lanes) or value == types.int32 else types.int64


def _operation(first: Any, count: int, build: Callable[..., Any], ptx: str) -> Any:
    kind = _kind(first)
    return kind(*[kind] * count), lambda context, builder, signature, args: _apply(builder, kind, args, build, ptx)


def _max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


@intrinsic
def add(typing_context: Any, a: Any, b: Any) -> Any:
    return _operation(a, 2, lambda builder, a, b: builder.add(a, b), "add.s16x2 $0, $1, $2;")


@intrinsic
def add_max(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """max(a + b, c), which ptxas fuses into one VIADDMNMX."""
    ptx = "{.reg .b32 t; add.s16x2 t, $1, $2; max.s16x2 $0, t, $3;}"
    return _operation(a, 3, lambda builder, a, b, c: _max(builder, builder.add(a, b), c), ptx)


@intrinsic
def max3(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """One VIMNMX3."""
    ptx = "{.reg .b32 t; max.s16x2 t, $1, $2; max.s16x2 $0, t, $3;}"
    return _operation(a, 3, lambda builder, a, b, c: _max(builder, _max(builder, a, b), c), ptx)


@intrinsic
def max3_or_zero(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, c: Any) -> Any:  # b comes last, since it is often the last to be ready
        return _max(builder, _max(builder, _max(builder, a, c), a.type(None)), b)

    return _operation(a, 3, build, "{.reg .b32 t; max.s16x2 t, $1, $2; max.s16x2.relu $0, t, $3;}")


@intrinsic
def max_or_zero(typing_context: Any, a: Any, b: Any) -> Any:
    """max(a, b, 0)."""
    ptx = "max.s16x2.relu $0, $1, $2;"
    return _operation(a, 2, lambda builder, a, b: _max(builder, _max(builder, a, b), a.type(None)), ptx)


@intrinsic
def broadcast(typing_context: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(like, Lanes):
            return args[1]
        score = builder.trunc(args[1], _SCORE)
        if like.count == 2:
            return builder.mul(builder.zext(score, _REGISTER), _REGISTER(0x10001))
        return repeated(builder, args[0].type, score)

    return types.unliteral(like)(like, types.int64), emit


@intrinsic
def from_bits(typing_context: Any, like: Any, bits: Any) -> Any:
    """Take a word as two lanes. A CPU's lanes all get its low half."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[1] if like.count == 2 else repeated(builder, args[0].type, builder.trunc(args[1], _SCORE))

    return like(like, types.uint32), emit


# For GPU registers only.


@intrinsic
def to_bits(typing_context: Any, lanes: Any) -> Any:
    return types.int32(lanes), lambda context, builder, signature, args: args[0]


def _shuffle(mode: int, last_thread: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return args[0]
        kind = ir.FunctionType(ir.LiteralStructType([_REGISTER, ir.IntType(1)]), [_REGISTER] * 5)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.nvvm.shfl.sync.i32")
        whole_warp = _REGISTER(-1)
        return builder.extract_value(
            builder.call(function, [whole_warp, _REGISTER(mode), *args, _REGISTER(last_thread)]), 0
        )

    def typer(typing_context: Any, value: Any, distance: Any) -> Any:
        kind = value if isinstance(value, Lanes) else types.int32
        return kind(kind, types.int32), emit

    return intrinsic(typer)


# Each takes a value, and a thread or a distance. All the warp must reach the call. A CPU gets its own value back.
from_thread = _shuffle(0, WARP - 1)
from_lower_thread = _shuffle(1, 0)
from_higher_thread = _shuffle(2, WARP - 1)
from_xor_thread = _shuffle(3, WARP - 1)
