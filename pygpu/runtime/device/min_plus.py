"""Runs of neighbouring distances in registers, and the step of a min-plus product on them.

A CPU holds 64 bytes of them in a vector. A GPU holds four words, each of two 16-bit distances or a wider one.
No distance is negative, and the sum of two fits their width: unsigned in 16 bits, and signed in more.
"""

from collections.abc import Callable
from typing import Any, NewType

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores
from pygpu.runtime.device.simd import repeated as splat
from pygpu.runtime.device.spans import WORD, element_address

Run = NewType("Run", int)
GPU_WORDS = 4
_HALF, _REGISTER = ir.IntType(16), ir.IntType(32)


class _Run(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int, lanes: Any) -> None:
        self.bits, self.dpx, self.on_gpu = bits, lanes.dpx, lanes.count != CPU_SIMD_WIDTH
        self.word = ir.IntType(max(bits, 32) if self.on_gpu else bits)
        self.vector = ir.VectorType(self.word, GPU_WORDS if self.on_gpu else 16 * CPU_SIMD_WIDTH // bits)
        self.length = self.vector.count * self.word.width // bits
        super().__init__(f"Run({bits}, {lanes})")


@register_model(_Run)
class _RunModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, run: _Run) -> None:
        super().__init__(manager, run, run.vector)


def _address(context: Any, builder: Any, signature: Any, args: Any, run: _Run) -> tuple[Any, int]:
    element_address(context, builder, signature, [args[0], builder.add(args[1], WORD(run.length - 1))])  # checks bounds
    address = builder.bitcast(element_address(context, builder, signature, args), run.vector.as_pointer())
    return address, 16 if run.on_gpu else run.bits // 8


def _load(typing_context: Any, span: Any, index: Any, zero: Any) -> Any:
    run = _Run(span.element.bitwidth, zero)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, alignment = _address(context, builder, signature, args, run)
        return builder.load(address, align=alignment)

    return run(span, types.int64, zero), emit


def _store(typing_context: Any, span: Any, index: Any, run: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], *_address(context, builder, signature, args, run))

    return types.void(span, types.int64, run), emit


def _length(typing_context: Any, run: Any) -> Any:
    return types.int64(run), lambda context, builder, signature, args: WORD(run.length)


def _twice(builder: Any, half: Any) -> Any:
    return builder.mul(builder.zext(builder.trunc(half, _HALF), _REGISTER), _REGISTER(0x10001))


def _repeated(typing_context: Any, like: Any, distance: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = like.word.width > like.bits
        return splat(builder, like.vector, _twice(builder, args[1]) if packed else builder.trunc(args[1], like.word))

    return like(like, types.int64), emit


def _word(typing_context: Any, run: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return splat(builder, run.vector, builder.extract_element(*args))

    return run(run, types.int64), emit


def _spread(typing_context: Any, run: Any, part: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if run.word.width == run.bits:
            return args[0]
        result = run.vector(None)
        for place in range(GPU_WORDS):
            word = builder.extract_element(args[0], builder.add(builder.shl(args[1], WORD(1)), WORD(place // 2)))
            half = builder.lshr(word, _REGISTER(place % 2 * 16))
            result = builder.insert_element(result, _twice(builder, half), _REGISTER(place))
        return result

    return run(run, types.int64), emit


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), a, b)


def _step_ptx(run: _Run, fused: bool) -> str:
    """The operands are those of `relax`, and a 1 that the assembler cannot see: that keeps sums on the multiplier."""
    kind = "u16x2" if run.bits == 16 else "u32"
    sums = f"add.{kind} s, $2, $3; add.{kind} t, $4, $5;"
    if not (fused and run.dpx):
        sums = "mad.lo.s32 s, $2, $6, $3; mad.lo.s32 t, $4, $6, $5;"
    if run.dpx:
        minima = f"min.{kind} s, s, $1; min.{kind} $0, t, s;"
    elif run.bits == 32:  # two of one sign would become DPX after all, if the card is a Hopper
        minima = "min.u32 s, s, $1; min.s32 $0, t, s;"
    else:
        by_halves = (
            "shl.b32 u, {1}, 16; shl.b32 v, {2}, 16; min.u32 u, u, v; min.u32 v, {1}, {2}; prmt.b32 {0}, u, v, 0x7632;"
        )
        minima = by_halves.format("s", "s", "$1") + by_halves.format("$0", "t", "s")
    return f"{{.reg .b32 s, t, u, v; {sums} {minima}}}"


def _step(fused: bool) -> Any:
    def typer(typing_context: Any, run: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if not run.on_gpu or run.bits == 64:
                return _lesser(builder, _lesser(builder, args[0], builder.add(*args[1:3])), builder.add(*args[3:]))
            one = builder.asm(ir.FunctionType(_REGISTER, []), "mov.u32 $0, %nctaid.z;", "=r", [], False)
            kind, ptx, result = ir.FunctionType(_REGISTER, [_REGISTER] * 6), _step_ptx(run, fused), run.vector(None)
            for place in map(_REGISTER, range(GPU_WORDS)):
                words = [*(builder.extract_element(vector, place) for vector in args), one]
                result = builder.insert_element(result, builder.asm(kind, ptx, "=r" + ",r" * 6, words, False), place)
            return result

        return run(run, run, run, run, run), emit

    return intrinsic(typer)


# On a GPU the index is a multiple of the run's length, in an aligned array.
load_run: Callable[[Any, int, Scores], Run] = intrinsic(_load)
store_run: Callable[[Any, int, Run], None] = intrinsic(_store)
run_length: Callable[[Run], int] = intrinsic(_length)
# A run like the first argument, with one distance throughout.
repeated: Callable[[Run, int], Run] = intrinsic(_repeated)
# min(best, a + b, c + d). Hopper takes two VIADDMNMX for the first, and two IMAD and a VIMNMX3 for the second.
relax: Callable[[Run, Run, Run, Run, Run], Run] = _step(fused=True)
relax_on_two_pipes: Callable[[Run, Run, Run, Run, Run], Run] = _step(fused=False)
# For GPUs. Give each of the first or the second four distances a word to itself; and repeat one such word.
spread: Callable[[Run, int], Run] = intrinsic(_spread)
repeated_word: Callable[[Run, int], Run] = intrinsic(_word)
