"""Make a kernel's entry point, which rebuilds its arguments from the words that a launch passes."""

from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic, register_jitable

# Importing these defines the intrinsics.
from pygpu.runtime.compiler import atomics, bits, byte_words, min_plus, row_vectors, simd_elements, unsigned_simd, warps  # noqa: F401
from pygpu.runtime.compiler.lowering import GLOBAL_MEMORY, on_gpu
from pygpu.runtime.compiler.simd import SimdType
from pygpu.runtime.compiler.spans import SpanType, make_span
from pygpu.runtime.kernels import CHECKED, KERNELS, UNREGISTERED, Kernel, element_type, fields

# Python never calls compiled code through Numba, and nothing in it allocates.
COMPILER_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def _register_portable_functions() -> None:
    """A kernel's own function is inlined too, or a CPU would copy all its arguments for each item."""
    items = {kernel.function for kernel in KERNELS}
    while UNREGISTERED:
        function = UNREGISTERED.pop()
        inlining = {"forceinline": True} if function in items or hasattr(function, "is_inlined") else {}
        register_jitable(**COMPILER_OPTIONS, **inlining)(function)


def _compiled_type(annotation: Any, simd: SimdType) -> Any:
    if members := fields(annotation):
        return types.BaseTuple.from_types([_compiled_type(member, simd) for member in members.values()], annotation)
    if (element := element_type(annotation)) is not None:
        return SpanType(numba.from_dtype(element))
    return types.int64 if annotation in (int, bool) else simd


def _word_count(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_word_count, kind))
    return 1 + (CHECKED and isinstance(kind, SpanType))


def _rebuild(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_rebuild(context, builder, member, words) for member in kind])
    word = next(words)
    if isinstance(kind, SpanType):
        element = context.get_value_type(kind.element)
        # Naming the address space spares a GPU from looking where each pointer leads.
        data = builder.inttoptr(word, element.as_pointer(GLOBAL_MEMORY * on_gpu(builder)))
        data = builder.addrspacecast(data, element.as_pointer()) if on_gpu(builder) else data
        return make_span(context, builder, kind, data, next(words) if CHECKED else None)
    return word if kind == types.int64 else context.get_constant_null(kind)


def entry_point(kernel: Kernel[Any], template: Callable[..., None], simd: SimdType) -> tuple[Callable[..., None], Any]:
    """Copy a back end's template, binding its globals `item_function` and `unpack` to this kernel.

    Return it with the type of the words that `unpack` takes.
    """
    _register_portable_functions()
    arguments = types.Tuple([_compiled_type(annotation, simd) for annotation in kernel.parameters])
    words = types.UniTuple(types.int64, _word_count(arguments))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _rebuild(context, builder, arguments, (builder.extract_value(args[0], i) for i in range(len(words))))

    unpack = intrinsic(lambda typing_context, packed: (arguments(words), emit))
    scope = {**template.__globals__, "item_function": kernel.function, "unpack": unpack}
    entry = FunctionType(template.__code__, scope)
    entry.__name__ = entry.__qualname__ = kernel.name.replace(".", "_")  # as profilers show it
    return entry, words
