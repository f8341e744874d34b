"""The instructions by which threads cooperate: those of device/warps.py, subwarps.py and blocks.py."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pygpu.runtime.compiler.lowering import INT32, SHARED_MEMORY, WORD, Definition, call, define, defines, on_gpu
from pygpu.runtime.compiler.simd import SimdType
from pygpu.runtime.compiler.spans import SpanType, element_address, make_span
from pygpu.runtime.device import blocks, subwarps, warps
from pygpu.runtime.device.warps import WARP

BY_INDEX, UP, DOWN, BUTTERFLY = range(4)  # the modes of PTX's shfl


def special_register(builder: Any, name: str) -> Any:
    """A sub-warp is a row of its block: x counts its threads, and y the sub-warps."""
    return call(builder, f"llvm.nvvm.read.ptx.sreg.{name}", INT32)


def shuffled(builder: Any, value: Any, mode: int, other: Any) -> Any:
    """Take a 32-bit value from another thread of the warp."""
    whole_warp, limit = INT32(-1), INT32(0 if mode == UP else WARP - 1)
    result = ir.LiteralStructType([INT32, ir.IntType(1)])
    pair = call(builder, "llvm.nvvm.shfl.sync.i32", result, whole_warp, INT32(mode), value, other, limit)
    return builder.extract_value(pair, 0)


def _shuffle(mode: int) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return shuffled(builder, args[0], mode, args[1]) if on_gpu(builder) else args[0]

    def typer(typing_context: Any, value: Any, distance: Any) -> Any:
        kind = value if isinstance(value, SimdType) else types.int32
        return kind(kind, types.int32), emit

    return typer


define(warps.shuffle, _shuffle(BY_INDEX))
define(warps.shuffle_up, _shuffle(UP))
define(warps.shuffle_down, _shuffle(DOWN))
define(warps.shuffle_xor, _shuffle(BUTTERFLY))


def _first_thread(builder: Any) -> Any:
    return builder.and_(
        builder.mul(special_register(builder, "tid.y"), special_register(builder, "ntid.x")), INT32(WARP - 1)
    )


def _together(builder: Any, ptx: str, *args: Any) -> Any:
    """Run an instruction whose last operand is the mask of the sub-warp's threads."""
    ones = builder.lshr(INT32(-1), builder.sub(INT32(WARP), special_register(builder, "ntid.x")))
    args = *args, builder.shl(ones, _first_thread(builder))
    kind = ir.FunctionType(INT32, [INT32] * len(args))
    return builder.asm(kind, ptx, "=r" + ",r" * len(args) + ",~{memory}" * ptx.startswith("bar"), args, True)


def _coordinate(register: str, on_cpu: int) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(special_register(builder, register), WORD) if on_gpu(builder) else WORD(on_cpu)

    return lambda typing_context: (types.int64(), emit)


define(subwarps.thread_rank, _coordinate("tid.x", 0))
define(subwarps.subwarp_size, _coordinate("ntid.x", 1))
define(blocks.subwarp_index, _coordinate("tid.y", 0))
define(blocks.block_subwarps, _coordinate("ntid.y", 1))
define(blocks.block_index, _coordinate("ctaid.x", 0))


def _vote(ptx: str, on_cpu: Callable[[Any, Any], Any]) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return on_cpu(builder, args[0])
        return builder.zext(builder.lshr(_together(builder, ptx, args[0]), _first_thread(builder)), WORD)

    return lambda typing_context, value: (types.int64(types.int32), emit)


_BALLOT = "{.reg .pred p; .reg .b32 t; setp.ne.b32 p, $1, 0; vote.sync.ballot.b32 t, p, $2; and.b32 $0, t, $2;}"
define(subwarps.ballot, _vote(_BALLOT, lambda builder, flag: builder.zext(flag, WORD)))
define(subwarps.match_any, _vote("match.any.sync.b32 $0, $1, $2;", lambda builder, value: WORD(1)))


@defines(subwarps.from_rank)
def _from_rank(typing_context: Any, value: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return args[0]
        kind, thread = args[0].type, builder.add(_first_thread(builder), args[1])
        joined = kind(0)
        for shift in range(0, kind.width, INT32.width):
            part = builder.trunc(builder.lshr(args[0], kind(shift)), INT32)
            part = _together(builder, "shfl.sync.idx.b32 $0, $1, $2, 31, $3;", part, thread)
            joined = builder.or_(joined, builder.shl(builder.zext(part, kind), kind(shift)))
        return joined

    kind = types.int32 if value == types.int32 else types.int64
    return kind(kind, types.int32), emit


@defines(subwarps.subwarp_sync)
def _subwarp_sync(typing_context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if on_gpu(builder):
            _together(builder, "bar.warp.sync $1; mov.b32 $0, 0;")

    return types.void(), emit


@defines(blocks.shared, prefer_literal=True)
def _shared(typing_context: Any, like: Any, size: Any) -> Any:
    span = SpanType(types.unliteral(like))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_value_type(span.element)
        if on_gpu(builder):
            kind = ir.ArrayType(element, size.literal_value)
            array = cgutils.add_global_variable(builder.module, kind, "shared", SHARED_MEMORY)
            array.linkage, array.initializer, array.align = "internal", kind(ir.Undefined), 16
            data = builder.addrspacecast(array, element.as_pointer())
        else:
            data = cgutils.alloca_once(builder, element, size=size.literal_value)
        return make_span(context, builder, span, data, WORD(size.literal_value))

    return span(like, size), emit


@defines(subwarps.count_one)
def _count_one(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = element_address(context, builder, signature, args)
        if on_gpu(builder):
            builder.atomic_rmw("add", address, INT32(1), "monotonic")
        else:
            builder.store(builder.add(builder.load(address), INT32(1)), address)

    return types.void(SpanType(types.int32), types.int64), emit


@defines(blocks.block_sync)
def _block_sync(typing_context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if on_gpu(builder):
            call(builder, "llvm.nvvm.barrier0", ir.VoidType())

    return types.void(), emit
