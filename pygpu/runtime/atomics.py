"""Let a kernel's items add to the same counter. Integer sums are the same in any order."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from pygpu.runtime.kernels import Int64s
from pygpu.runtime.spans import Span, element_address


def _add(typing_context: Any, span: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("add", element_address(context, builder, signature, args), args[2], "monotonic")

    return types.void(Span(types.int64), types.int64, types.int64), emit


atomic_add: Callable[[Int64s, int, int], None] = intrinsic(_add)
