"""Move up to eight bytes at once, at any alignment, as a little-endian word."""

from pygpu.runtime.kernels import Bytes, intrinsic


@intrinsic
def load_bytes(data: Bytes, index: int, count: int) -> int:
    """Read 1 to 8 bytes. The word's other bytes are 0."""


@intrinsic
def store_bytes(data: Bytes, index: int, word: int, count: int) -> None:
    """Write the low 0 to 8 bytes of a word, and touch no others."""


@intrinsic
def byte_sum(word: int) -> int:
    """Add up a word's eight bytes."""


@intrinsic
def swap_bytes(word: int) -> int:
    """Reverse the order of a word's bytes."""
