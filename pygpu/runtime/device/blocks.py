"""A GPU's thread block, whose sub-warps can use shared memory together. On the CPU a block has one thread."""

from typing import Any

from pygpu.runtime.device.spans import Span
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import intrinsic, portable


@intrinsic
def shared(like: Any, size: int) -> Span:
    """Like `stack`, with one array for the whole block."""


@intrinsic
def block_sync() -> None:
    """A barrier: after it, each thread sees what the others wrote before. All must reach it: launch whole blocks."""


@intrinsic
def block_index() -> int:
    """Return the block's number on a GPU, and 0 on the CPU."""


@intrinsic
def block_subwarps() -> int:
    """Return the number of sub-warps, and so of items, in a block."""


@intrinsic
def subwarp_index() -> int:
    """Return this sub-warp's number within its block."""


@portable
def block_of(item: int) -> int:
    return block_index() if subwarp_size() > 1 else item // block_subwarps()


@portable
def block_thread() -> int:
    return subwarp_index() * subwarp_size() + thread_rank()


@portable
def block_threads() -> int:
    return block_subwarps() * subwarp_size()
