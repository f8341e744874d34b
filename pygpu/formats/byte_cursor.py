"""Read and write numbers and text in an array of bytes, inside kernels.

Each `put_` function writes at `cursor` and returns the next cursor. A negative cursor writes nothing,
so running an encoder from MEASURING gives the size of what it would write.
"""

from pygpu.formats.ascii import ZERO
from pygpu.runtime.device.byte_words import load_bytes, store_bytes
from pygpu.runtime.kernels import Bytes, inlined, portable

MEASURING = -(1 << 40)
_NOT_SIGN = (1 << 63) - 1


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
    """Write the low `count` bytes of a number, little-endian: at most eight."""
    if cursor >= 0:
        store_bytes(data, cursor, value, count)
    return cursor + count


@inlined
def put_text(data: Bytes, cursor: int, text: Bytes, start: int, length: int) -> int:
    """Within one array, text may move only towards the start."""
    done = 0
    while cursor >= 0 and done < length:
        count = min(8 - ((cursor + done) & 7), length - done)  # a GPU needs one store for an aligned word, not four
        store_bytes(data, cursor + done, load_bytes(text, start + done, count), count)
        done += count
    return cursor + length


@portable
def put_decimal(data: Bytes, cursor: int, value: int) -> int:
    """Write a number that is not negative as text."""
    end, power = cursor + 1, 10
    while power <= value:
        end, power = end + 1, power * 10
    place = end
    while cursor >= 0:
        rest = (value & _NOT_SIGN) // 10  # the mask spares the steps that would round a negative number down
        data[place - 1] = ZERO + value - 10 * rest
        place, value = place - 1, rest
        if not value:
            break
    return end
