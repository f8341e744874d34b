"""Declare kernels: per-item functions that either back end can run.

A kernel's annotations are its binary interface. After the item's number come integers, flat arrays
(`Bytes`, `Int32s`, ...) and named tuples of those. So every kernel can be compiled without being run,
and a launch refuses an array of the wrong type.

The decorators only record. `compiler/` hands what they recorded to Numba, and only for a kernel that is not cached.
"""

from __future__ import annotations

import functools
import os
import typing
from collections.abc import Callable
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.fingerprints import fingerprint

# On the GPU these are CuPy's arrays, which have the same interface.
Bytes = NDArray[np.uint8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
UInt32s = NDArray[np.uint32]
Int64s = NDArray[np.int64]

P = ParamSpec("P")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"  # arrays then carry their length, and the CPU checks each index
KERNELS: list[Kernel[Any]] = []
UNREGISTERED: list[Callable[..., Any]] = []  # portable functions that Numba has not yet been told of


def portable(function: Function) -> Function:
    """Let kernels of both back ends call this function."""
    UNREGISTERED.append(function)
    return function


def inlined(function: Function) -> Function:
    """Like `portable`, for a long function that must see its caller's constants and keep its `stack` in registers."""
    vars(function)["is_inlined"] = True
    return portable(function)


def intrinsic(declaration: Callable[P, Result]) -> Callable[P, Result]:
    """Declare an operation that has no Python body: `compiler/` generates its instructions for each back end."""
    name = f"{declaration.__module__}.{declaration.__name__}"

    @functools.wraps(declaration)
    def on_the_host(*args: P.args, **kwargs: P.kwargs) -> Result:
        raise TypeError(f"only a kernel can call {name}")

    return on_the_host


@functools.cache
def element_type(annotation: Any) -> np.dtype[Any] | None:
    """Return the element type of an array annotation, or None for anything else."""
    arguments = typing.get_args(annotation)
    return np.dtype((typing.get_args(arguments[-1]) or arguments)[0]) if arguments else None


@functools.cache
def fields(annotation: Any) -> dict[str, Any]:
    """Return a named tuple's annotations; anything else has none."""
    return typing.get_type_hints(annotation) if hasattr(annotation, "_fields") else {}


class MachineCode(NamedTuple):
    symbol: str  # of the entry point
    binary: bytes


class Launcher(Protocol):
    """What a kernel needs of a back end."""

    name: str
    xp: Any

    def address(self, array: NDArray[Any]) -> int: ...

    def launch(self, kernel: Kernel[Any], count: int, words: tuple[int, ...]) -> None: ...


@functools.cache
def _layout(annotation: Any) -> Any:
    """Describe an argument: None for an integer, an array's element type, or a tuple of its fields' layouts."""
    members = fields(annotation)
    return tuple(map(_layout, members.values())) if members else element_type(annotation)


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
        self._layouts = tuple(map(_layout, self.parameters))
        self.grain, self.width, self.subwarp, self.only, self.registers = grain, width, subwarp, only, registers
        KERNELS.append(self)

    @functools.cached_property
    def file_name(self) -> str:
        """Name its machine code in the cache. Not before the first launch: it may call functions defined after it."""
        launch = f"{self.width}x{self.subwarp}r{self.registers or 0}"
        return f"{fingerprint(self.function)}-{launch}/{self.name}" + "-checked" * CHECKED

    def __call__(self, backend: Launcher, count: int, /, *args: P.args, **kwargs: P.kwargs) -> None:
        words: list[int] = []
        self._flatten(backend, self._layouts, args, words)
        if count:
            backend.launch(self, count, tuple(words))

    def _flatten(self, backend: Launcher, layouts: tuple[Any, ...], values: Any, words: list[int]) -> None:
        """Append arguments as 64-bit words: an integer, an array's address, or a named tuple's fields in order."""
        array_type, address = backend.xp.ndarray, backend.address
        for layout, value in zip(layouts, values, strict=True):
            if layout is None:
                words.append(int(value))
            elif type(layout) is tuple:
                self._flatten(backend, layout, value, words)
            elif isinstance(value, array_type) and value.dtype == layout and value.flags.c_contiguous:
                words.append(address(value))
                if CHECKED:
                    words.append(value.size)
            else:
                raise TypeError(f"{self.name} takes a contiguous {layout} array on the {backend.name}, not {value!r}")


def kernel(
    grain: int = 8192, width: int = 128, subwarp: int = 1, only: str | None = None, registers: int | None = None
) -> Callable[[Callable[Concatenate[int, P], None]], Kernel[P]]:
    """Declare a kernel. `grain` is the fewest items worth a CPU thread; `only` names the one back end it suits.

    `width` is the threads in a GPU's block. A few long items that diverge are quicker with less than a warp.
    `subwarp` is how many of those threads run each item, a power of two up to 32: see device/subwarps.py.
    `registers` caps those of a thread, so that more threads run at once.
    """
    return lambda function: Kernel(function, grain, width, subwarp, only, registers)
