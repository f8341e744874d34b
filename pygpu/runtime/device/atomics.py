"""Let a kernel's items update the same counter or bit set. Sums, maxima and unions are the same in any order."""

from pygpu.runtime.kernels import Int32s, Int64s, intrinsic, portable


@intrinsic
def atomic_add(values: Int64s, index: int, value: int) -> int:
    """Return the old value, which depends on the order."""


@intrinsic
def atomic_max(values: Int32s | Int64s, index: int, value: int) -> None:
    """Call it through `raise_to`, which spares the write when nothing would change."""


@intrinsic
def atomic_or(words: Int64s, index: int, bits: int) -> None:
    """Call it through `set_bit`, which spares the write when nothing would change."""


@intrinsic
def peek(values: Int64s, index: int) -> int:
    """A volatile load, which sees what other items have written meanwhile."""


@portable
def raise_to(values: Int32s | Int64s, index: int, value: int) -> None:
    if value > values[index]:
        atomic_max(values, index, value)


@portable
def has_bit(words: Int64s, bit: int) -> bool:
    return ((words[bit >> 6] >> (bit & 63)) & 1) != 0


@portable
def set_bit(words: Int64s, bit: int) -> None:
    if not has_bit(words, bit):
        atomic_or(words, bit >> 6, 1 << (bit & 63))
