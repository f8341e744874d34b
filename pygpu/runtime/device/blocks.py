"""Let all the threads of a GPU's block share a `shared` array. On the CPU a block has one thread."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pygpu.runtime.device.spans import WORD, element_address, on_gpu
from pygpu.runtime.device.subwarps import special_register, subwarp_size, thread_rank
from pygpu.runtime.kernels import portable

_team, block_subwarps = special_register("tid.y", 0), special_register("ntid.y", 1)
_block = special_register("ctaid.x", 0)


@portable
def block_of(item: int) -> int:
    return _block() if subwarp_size() > 1 else item // block_subwarps()


@portable
def block_thread() -> int:
    return _team() * subwarp_size() + thread_rank()


@portable
def block_threads() -> int:
    return block_subwarps() * subwarp_size()


def _meet(typing_context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if on_gpu(builder):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.nvvm.barrier0"), [])

    return types.void(), emit


# After this, each thread sees what the others wrote before it. All must reach it, so launch whole blocks.
block_sync: Callable[[], None] = intrinsic(_meet)


def _four(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """A GPU takes them as one aligned vector."""
    places = [element_address(context, builder, signature, [args[0], builder.add(args[1], WORD(i))]) for i in range(4)]
    return (
        [builder.bitcast(places[0], ir.VectorType(places[0].type.pointee, 4).as_pointer())]
        if on_gpu(builder)
        else places
    )


def _load_four(typing_context: Any, span: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [builder.load(place) for place in _four(context, builder, signature, args)]
        if on_gpu(builder):
            values = [builder.extract_element(values[0], WORD(i)) for i in range(4)]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(span.element, 4)(span, types.int64), emit


def _store_four(typing_context: Any, span: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places, values = _four(context, builder, signature, args), cgutils.unpack_tuple(builder, args[2])
        if on_gpu(builder):
            vector = places[0].type.pointee(ir.Undefined)
            for i, value in enumerate(values):
                vector = builder.insert_element(vector, value, WORD(i))
            values = [vector]
        for place, value in zip(places, values, strict=True):
            builder.store(value, place)

    return types.void(span, types.int64, types.UniTuple(span.element, 4)), emit


# Four elements, of the array's own type, from an index that is a multiple of four in an aligned array.
load_four: Callable[[Any, int], tuple[Any, Any, Any, Any]] = intrinsic(_load_four)
store_four: Callable[[Any, int, tuple[Any, Any, Any, Any]], None] = intrinsic(_store_four)
