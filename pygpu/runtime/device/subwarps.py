"""Let several of a GPU's threads share one item: see `team` in `kernel`. On the CPU a team has one member.

A function that is written for any number of members serves both. Every member must reach each call in here.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.simd import WARP, from_thread, from_xor_thread
from pygpu.runtime.device.spans import WORD, Span, element_address, make_span, on_gpu
from pygpu.runtime.kernels import Int32s, portable

_REGISTER = ir.IntType(32)
_SHARED_MEMORY = 3  # NVVM's address space


def _special(builder: Any, name: str) -> Any:
    """A team is a row of its block."""
    kind = ir.FunctionType(_REGISTER, [])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.nvvm.read.ptx.sreg.{name}"), [])


def _first_lane(builder: Any) -> Any:
    return builder.and_(builder.mul(_special(builder, "tid.y"), _special(builder, "ntid.x")), _REGISTER(WARP - 1))


def _together(builder: Any, ptx: str, *args: Any) -> Any:
    """Run an instruction whose last operand is the mask of the team's lanes."""
    ones = builder.lshr(_REGISTER(-1), builder.sub(_REGISTER(WARP), _special(builder, "ntid.x")))
    args = *args, builder.shl(ones, _first_lane(builder))
    kind = ir.FunctionType(_REGISTER, [_REGISTER] * len(args))
    return builder.asm(kind, ptx, "=r" + ",r" * len(args) + ",~{memory}" * ptx.startswith("bar"), args, True)


def special_register(name: str, alone: int) -> Callable[[], int]:
    """Read one of a GPU's. On the CPU its value is `alone`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(_special(builder, name), WORD) if on_gpu(builder) else WORD(alone)

    return intrinsic(lambda typing_context: (types.int64(), emit))


def _poll(ptx: str, alone: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return alone(builder, args[0])
        return builder.zext(builder.lshr(_together(builder, ptx, args[0]), _first_lane(builder)), WORD)

    return intrinsic(lambda typing_context, value: (types.int64(types.int32), emit))


thread_rank = special_register("tid.x", 0)
subwarp_size = special_register("ntid.x", 1)
# Each returns a bit for every member: those whose flag is 1, and those whose 32-bit value is the caller's.
ballot = _poll(
    "{.reg .pred p; .reg .b32 t; setp.ne.b32 p, $1, 0; vote.sync.ballot.b32 t, p, $2; and.b32 $0, t, $2;}",
    lambda builder, flag: builder.zext(flag, WORD),
)
match_any = _poll("match.any.sync.b32 $0, $1, $2;", lambda builder, value: WORD(1))


@intrinsic
def from_rank(typing_context: Any, value: Any, other: Any) -> Any:
    """Return another member's value. An int32 takes half the time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not on_gpu(builder):
            return args[0]
        kind, lane = args[0].type, builder.add(_first_lane(builder), args[1])
        joined = kind(0)
        for shift in range(0, kind.width, _REGISTER.width):
            part = builder.trunc(builder.lshr(args[0], kind(shift)), _REGISTER)
            part = _together(builder, "shfl.sync.idx.b32 $0, $1, $2, 31, $3;", part, lane)
            joined = builder.or_(joined, builder.shl(builder.zext(part, kind), kind(shift)))
        return joined

    kind = types.int32 if value == types.int32 else types.int64
    return kind(kind, types.int32), emit


@intrinsic
def subwarp_sync(typing_context: Any) -> Any:
    """After this, each member sees what the others wrote before it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if on_gpu(builder):
            _together(builder, "bar.warp.sync $1; mov.b32 $0, 0;")

    return types.void(), emit


@intrinsic(prefer_literal=True)
def shared(typing_context: Any, like: Any, size: Any) -> Any:
    """Like `stack`, with one array for the whole block: one team, or several as in blocks.py."""
    span = Span(types.unliteral(like))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_value_type(span.element)
        if on_gpu(builder):
            kind = ir.ArrayType(element, size.literal_value)
            array = cgutils.add_global_variable(builder.module, kind, "shared", _SHARED_MEMORY)
            array.linkage, array.initializer, array.align = "internal", kind(ir.Undefined), 16
            data = builder.addrspacecast(array, element.as_pointer())
        else:
            data = cgutils.alloca_once(builder, element, size=size.literal_value)
        return make_span(context, builder, span, data, WORD(size.literal_value))

    return span(like, size), emit


def _count(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = element_address(context, builder, signature, args)
        if on_gpu(builder):
            builder.atomic_rmw("add", address, _REGISTER(1), "monotonic")
        else:
            builder.store(builder.add(builder.load(address), _REGISTER(1)), address)

    return types.void(Span(types.int32), types.int64), emit


# Add one to a counter that only this team uses. Any members may call it.
count_one: Callable[[Int32s, int], None] = intrinsic(_count)


@portable
def strided_range(first: int, last: int) -> range:
    """Deal a range out among the members."""
    return range(first + thread_rank(), last, subwarp_size())


@portable
def subwarp_max(value: int) -> int:
    distance = 1
    while distance < subwarp_size():
        value, distance = max(value, from_rank(value, thread_rank() ^ distance)), distance << 1
    return value


@portable
def warp_max(value: int) -> int:
    """Of 32-bit values, across all the teams of a warp, which can then take the same steps and shuffle together."""
    value, distance = int32(value), int32(1)
    while distance < WARP:
        value, distance = max(value, from_xor_thread(value, distance)), int32(distance << 1)
    return from_thread(value, 0)  # which shows the assembler that they do, so that they can share registers


@portable
def in_register(value: int) -> int:
    """Keep a 32-bit value in a register, where a GPU's assembler would work it out again in each round of a loop."""
    return from_xor_thread(value, 0)


@portable
def subwarp_sum(value: int) -> int:
    distance = 1
    while distance < subwarp_size():
        value, distance = value + from_rank(value, thread_rank() ^ distance), distance << 1
    return value


@portable
def subwarp_or(bits: int) -> int:
    distance = 1
    while distance < subwarp_size():
        bits, distance = bits | from_rank(bits, thread_rank() ^ distance), distance << 1
    return bits


@portable
def subwarp_argmax(rank: int, row: int) -> int:
    """Return the row of the member with the highest rank, and among equals the lowest row."""
    return -subwarp_max(int32(-row if rank == subwarp_max(rank) else -(1 << 31)))
