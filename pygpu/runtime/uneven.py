"""Kernels whose items are mostly small, with a few that are hundreds of times as large, as reads in repeats are.

No one size of sub-warp suits both. So on a GPU the function runs in two launches: a warp for each large item, and
a thread for each small one. It must be written for a sub-warp of any size (see device/subwarps.py).
"""

import sys
import typing
from collections.abc import Callable
from typing import Any, Concatenate, Generic

from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.subwarps import ballot, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Kernel, Launcher, P, inlined, kernel

LARGEST_FOR_A_THREAD = 32
_ITEMS_PER_WARP = 8  # which it looks through for large ones


class UnevenKernel(Generic[P]):
    """Call it like a `Kernel`. `size_of` takes an item and the kernel's first argument."""

    def __init__(self, function: Callable[Concatenate[int, P], None], size_of: Callable[[int, Any], int]) -> None:
        inlined(function)

        def by_thread(item: int, _count: int, largest: int, *arguments: Any) -> None:
            if size_of(item, arguments[0]) <= largest:
                function(item, *arguments)  # type: ignore[call-arg]

        def by_warp(warp: int, count: int, largest: int, *arguments: Any) -> None:
            first, is_large = warp * _ITEMS_PER_WARP, False
            if thread_rank() < min(_ITEMS_PER_WARP, count - first):
                is_large = size_of(first + thread_rank(), arguments[0]) > largest
            large = ballot(is_large)
            while large:
                function(first + trailing_zeros(large), *arguments)  # type: ignore[call-arg]
                large &= large - 1

        def declared(launched: Any, suffix: str, **options: Any) -> Kernel[...]:
            hints = list(typing.get_type_hints(function).items())[1:]
            launched.__annotations__ = dict([("_item", int), ("_count", int), ("_largest", int), *hints])
            launched.__module__, launched.__name__ = function.__module__, function.__name__ + suffix
            return kernel(**options)(launched)

        self._by_thread = declared(by_thread, "")
        self._by_warp = declared(by_warp, "_by_warp", subwarp=WARP, only="cuda")

    def __call__(self, backend: Launcher, count: int, /, *args: P.args, **kwargs: P.kwargs) -> None:
        if backend.name == "cuda":
            self._by_warp(backend, -(-count // _ITEMS_PER_WARP), count, LARGEST_FOR_A_THREAD, *args)
        self._by_thread(backend, count, count, LARGEST_FOR_A_THREAD if backend.name == "cuda" else sys.maxsize, *args)


def uneven_kernel(
    size_of: Callable[[int, Any], int],
) -> Callable[[Callable[Concatenate[int, P], None]], UnevenKernel[P]]:
    return lambda function: UnevenKernel(function, size_of)
