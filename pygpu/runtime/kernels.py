"""Declare kernels: per-item functions that either back end can run.

A kernel's annotations are its binary interface. After the item's number come integers, flat arrays
(`Bytes`, `Int32s`, ...) and named tuples of those. So every kernel can be compiled without being run,
and a launch refuses an array of the wrong type.
"""

from __future__ import annotations

import functools
import types as python_types
import typing
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from pygpu.runtime.cache.fingerprints import fingerprint
from pygpu.runtime.device.spans import CHECKED, GLOBAL_MEMORY, Span, make_span, on_gpu

if TYPE_CHECKING:
    from pygpu.runtime.backends.base import Backend

# On the GPU these are CuPy's arrays, which have the same interface.
Bytes = NDArray[np.uint8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
UInt32s = NDArray[np.uint32]
Int64s = NDArray[np.int64]

P = ParamSpec("P")
Function = TypeVar("Function", bound=Callable[..., Any])
KERNELS: list[Kernel[Any]] = []
# Python never calls compiled code through Numba, and nothing in it allocates.
COMPILER_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def portable(function: Function) -> Function:
    """Let kernels of both back ends call this function."""
    return register_jitable(**COMPILER_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Like `portable`, for a long function that must see its caller's constants and keep its `stack` in registers."""
    return register_jitable(**COMPILER_OPTIONS, forceinline=True)(function)


@functools.cache
def element_type(annotation: Any) -> np.dtype[Any] | None:
    """Return the element type of an array annotation, or None for anything else."""
    arguments = typing.get_args(annotation)
    return np.dtype((typing.get_args(arguments[-1]) or arguments)[0]) if arguments else None


@functools.cache
def fields(annotation: Any) -> dict[str, Any]:
    """Return a named tuple's annotations; anything else has none."""
    return typing.get_type_hints(annotation) if hasattr(annotation, "_fields") else {}


def _compiled_type(annotation: Any, lanes: Any) -> Any:
    if members := fields(annotation):
        return types.BaseTuple.from_types([_compiled_type(member, lanes) for member in members.values()], annotation)
    if (element := element_type(annotation)) is not None:
        return Span(numba.from_dtype(element))
    return types.int64 if annotation in (int, bool) else lanes


def _word_count(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_word_count, kind))
    return 1 + (CHECKED and isinstance(kind, Span))


def _rebuild(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_rebuild(context, builder, member, words) for member in kind])
    word = next(words)
    if isinstance(kind, Span):
        element = context.get_value_type(kind.element)
        data = builder.inttoptr(word, element.as_pointer(GLOBAL_MEMORY * on_gpu(builder)))
        data = builder.addrspacecast(data, element.as_pointer()) if on_gpu(builder) else data
        return make_span(context, builder, kind, data, next(words) if CHECKED else None)
    return word if kind == types.int64 else context.get_constant_null(kind)


class Kernel(Generic[P]):
    """Call it as `kernel(backend, count, *arguments)` to run items 0 to count - 1, in any order."""

    def __init__(
        self,
        function: Callable[Concatenate[int, P], None],
        grain: int,
        width: int,
        subwarp: int,
        only: str | None,
        registers: int | None,
    ) -> None:
        self.function = portable(function)
        self.name = f"{function.__module__.removeprefix('pygpu.')}.{function.__name__}"
        self.is_ours = function.__module__.startswith("pygpu.")
        self.is_cached = True
        self.parameters = list(typing.get_type_hints(function).values())[1:-1]
        self.grain, self.width, self.subwarp, self.only, self.registers = grain, width, subwarp, only, registers
        KERNELS.append(self)

    @functools.cached_property
    def file_name(self) -> str:
        """Name its machine code in the cache. Not before the first launch: it may call functions defined after it."""
        launch = f"{self.width}x{self.subwarp}r{self.registers or 0}"
        return f"{fingerprint(self.function)}-{launch}/{self.name}" + "-checked" * CHECKED

    def __call__(self, backend: Backend, count: int, /, *args: P.args, **kwargs: P.kwargs) -> None:
        words: list[int] = []
        for annotation, value in zip(self.parameters, args, strict=True):
            self._flatten(backend, annotation, value, words)
        if count:
            backend.launch(self, count, tuple(words))

    def _flatten(self, backend: Backend, annotation: Any, value: Any, words: list[int]) -> None:
        if members := fields(annotation):
            for member, item in zip(members.values(), value, strict=True):
                self._flatten(backend, member, item, words)
        elif (element := element_type(annotation)) is None:
            words.append(int(value))
        elif isinstance(value, backend.xp.ndarray) and value.dtype == element and value.flags.c_contiguous:
            words += [backend.address(value), value.size][: 1 + CHECKED]
        else:
            raise TypeError(f"{self.name} takes a contiguous {element} array on the {backend.name}, not {value!r}")

    def entry(self, template: Callable[..., None], lanes: Any) -> tuple[Callable[..., None], Any]:
        """Copy a back end's entry point, binding its globals `item_function` and `unpack` to this kernel.

        Return it with the type of the words that `unpack` takes.
        """
        arguments = types.Tuple([_compiled_type(annotation, lanes) for annotation in self.parameters])
        words = types.UniTuple(types.int64, _word_count(arguments))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _rebuild(context, builder, arguments, (builder.extract_value(args[0], i) for i in range(len(words))))

        unpack = intrinsic(lambda typing_context, packed: (arguments(words), emit))
        scope = {**template.__globals__, "item_function": self.function, "unpack": unpack}
        entry = python_types.FunctionType(template.__code__, scope)
        entry.__name__ = entry.__qualname__ = self.name.replace(".", "_")  # as profilers show it
        return entry, words


def kernel(
    grain: int = 8192, width: int = 128, subwarp: int = 1, only: str | None = None, registers: int | None = None
) -> Callable[[Callable[Concatenate[int, P], None]], Kernel[P]]:
    """Declare a kernel. `grain` is the fewest items worth a CPU thread; `only` names the one back end it suits.

    `width` is the threads in a GPU's block. Few long items that go their own ways are quicker with less than a warp.
    `subwarp` is how many of them run each item, a power of two up to 32; teams.py lets them share its work.
    `registers` caps those of a thread, so that more threads run at once.
    """
    return lambda function: Kernel(function, grain, width, subwarp, only, registers)
