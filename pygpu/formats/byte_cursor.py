"""Read and write numbers and text in an array of bytes, inside kernels.

Each `put_` function writes at `cursor` and returns the next cursor. A negative cursor writes nothing,
so running an encoder from MEASURING gives the size of what it would write.
"""

from pygpu.formats.ascii import ZERO
from pygpu.runtime.kernels import Bytes, portable

MEASURING = -(1 << 40)


@portable
def get_bytes(data: Bytes, cursor: int, count: int) -> int:
    """Read an unsigned little-endian number."""
    value = 0
    for byte in range(count):
        value |= data[cursor + byte] << (8 * byte)
    return value


@portable
def put_byte(data: Bytes, cursor: int, value: int) -> int:
    if cursor >= 0:
        data[cursor] = value
    return cursor + 1


@portable
def put_bytes(data: Bytes, cursor: int, value: int, count: int) -> int:
    """Write the low `count` bytes of a number, little-endian."""
    if cursor >= 0:
        for byte in range(count):
            data[cursor + byte] = value >> (8 * byte)
    return cursor + count


@portable
def put_text(data: Bytes, cursor: int, text: Bytes, start: int, length: int) -> int:
    if cursor >= 0:
        for byte in range(length):
            data[cursor + byte] = text[start + byte]
    return cursor + length


@portable
def put_decimal(data: Bytes, cursor: int, value: int) -> int:
    """Write a number that is not negative as text."""
    digits, power = 1, 10
    while power <= value:
        digits, power = digits + 1, power * 10
    if cursor >= 0:
        for place in range(digits):
            data[cursor + digits - 1 - place] = ZERO + value % 10
            value //= 10
    return cursor + digits
