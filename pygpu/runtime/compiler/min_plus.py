"""Numba's type for vectors of distances, and the instructions of device/min_plus.py."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pygpu.runtime.compiler.lowering import INT32, WORD, Definition, define, defines, in_both_halves, inline_ptx, splat
from pygpu.runtime.compiler.spans import element_address
from pygpu.runtime.device import min_plus
from pygpu.runtime.device.min_plus import GPU_WORDS
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH


class _DistancesType(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int, simd_type: Any) -> None:
        self.bits, self.dpx, self.on_gpu = bits, simd_type.dpx, simd_type.count != CPU_SIMD_WIDTH
        self.word = ir.IntType(max(bits, 32) if self.on_gpu else bits)
        self.vector = ir.VectorType(self.word, GPU_WORDS if self.on_gpu else 16 * CPU_SIMD_WIDTH // bits)
        self.length = self.vector.count * self.word.width // bits
        super().__init__(f"Distances({bits}, {simd_type})")


@register_model(_DistancesType)
class _DistancesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, distances: _DistancesType) -> None:
        super().__init__(manager, distances, distances.vector)


def _address(context: Any, builder: Any, signature: Any, args: Any, distances: _DistancesType) -> tuple[Any, int]:
    last = builder.add(args[1], WORD(distances.length - 1))
    element_address(context, builder, signature, [args[0], last])  # for its bounds check
    address = builder.bitcast(element_address(context, builder, signature, args), distances.vector.as_pointer())
    return address, 16 if distances.on_gpu else distances.bits // 8


@defines(min_plus.load_distances)
def _load_distances(typing_context: Any, span: Any, index: Any, zero: Any) -> Any:
    distances = _DistancesType(span.element.bitwidth, zero)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, alignment = _address(context, builder, signature, args, distances)
        return builder.load(address, align=alignment)

    return distances(span, types.int64, zero), emit


@defines(min_plus.store_distances)
def _store_distances(typing_context: Any, span: Any, index: Any, distances: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], *_address(context, builder, signature, args, distances))

    return types.void(span, types.int64, distances), emit


@defines(min_plus.vector_length)
def _vector_length(typing_context: Any, distances: Any) -> Any:
    return types.int64(distances), lambda context, builder, signature, args: WORD(distances.length)


@defines(min_plus.repeated)
def _repeated(typing_context: Any, like: Any, distance: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = like.word.width > like.bits
        return splat(
            builder, like.vector, in_both_halves(builder, args[1]) if packed else builder.trunc(args[1], like.word)
        )

    return like(like, types.int64), emit


@defines(min_plus.repeated_word)
def _repeated_word(typing_context: Any, distances: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return splat(builder, distances.vector, builder.extract_element(*args))

    return distances(distances, types.int64), emit


@defines(min_plus.spread)
def _spread(typing_context: Any, distances: Any, part: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if distances.word.width == distances.bits:
            return args[0]
        result = distances.vector(None)
        for place in range(GPU_WORDS):
            word = builder.extract_element(args[0], builder.add(builder.shl(args[1], WORD(1)), WORD(place // 2)))
            half = builder.lshr(word, INT32(place % 2 * 16))
            result = builder.insert_element(result, in_both_halves(builder, half), INT32(place))
        return result

    return distances(distances, types.int64), emit


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), a, b)


def _step_ptx(distances: _DistancesType, fused: bool) -> str:
    """The operands are those of `relax`, and a 1 that the assembler cannot see: that keeps sums on the multiplier."""
    kind = "u16x2" if distances.bits == 16 else "u32"
    sums = f"add.{kind} s, $2, $3; add.{kind} t, $4, $5;"
    if not (fused and distances.dpx):
        sums = "mad.lo.s32 s, $2, $6, $3; mad.lo.s32 t, $4, $6, $5;"
    if distances.dpx:
        minima = f"min.{kind} s, s, $1; min.{kind} $0, t, s;"
    elif distances.bits == 32:  # two of one sign would become DPX after all, if the card is a Hopper
        minima = "min.u32 s, s, $1; min.s32 $0, t, s;"
    else:
        by_halves = (
            "shl.b32 u, {1}, 16; shl.b32 v, {2}, 16; min.u32 u, u, v; min.u32 v, {1}, {2}; prmt.b32 {0}, u, v, 0x7632;"
        )
        minima = by_halves.format("s", "s", "$1") + by_halves.format("$0", "t", "s")
    return f"{{.reg .b32 s, t, u, v; {sums} {minima}}}"


def _step(fused: bool) -> Definition:
    def typer(typing_context: Any, distances: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if not distances.on_gpu or distances.bits == 64:
                return _lesser(builder, _lesser(builder, args[0], builder.add(*args[1:3])), builder.add(*args[3:]))
            one = inline_ptx(builder, "mov.u32 $0, %nctaid.z;")
            ptx, result = _step_ptx(distances, fused), distances.vector(None)
            for place in map(INT32, range(GPU_WORDS)):
                words = [*(builder.extract_element(vector, place) for vector in args), one]
                result = builder.insert_element(result, inline_ptx(builder, ptx, *words), place)
            return result

        return distances(distances, distances, distances, distances, distances), emit

    return typer


define(min_plus.relax, _step(fused=True))
define(min_plus.relax_on_two_pipes, _step(fused=False))
