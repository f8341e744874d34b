"""Read decimal numbers inside kernels. A float is made with integers alone, so every back end gives the same bits."""

from pygpu.formats.ascii import DOT, LOWER_CASE_BIT, MINUS, NINE, PLUS, ZERO
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.kernels import Bytes, portable

NO_NUMBER = -(1 << 62)
_LOWER_E = ord("e")
_FRACTION_BITS, _LOWEST_EXPONENT, _INFINITY = 23, -149, 0x7F800000
_WORKING_BITS = 59  # ten times such a number fits in a word
_LARGE = 10**17
_WIDEST_POWER = 70  # of ten: beyond it, 18 digits make infinity or zero


@portable
def read_integer(text: Bytes, start: int, end: int) -> int:
    """Read digits with an optional sign, or return NO_NUMBER. The size stops growing at about 10**17."""
    first = start + int(start < end and (text[start] == PLUS or text[start] == MINUS))
    value = 0
    for place in range(first, end):
        if not ZERO <= text[place] <= NINE:
            return NO_NUMBER
        value = min(10 * value + text[place] - ZERO, _LARGE)
    if first == end:
        return NO_NUMBER
    return -value if text[start] == MINUS else value


@portable
def _single(digits: int, power: int) -> int:
    """Return the bits of the single nearest to digits x 10**power, with ties to even."""
    exponent = inexact = 0
    for _ in range(abs(power)):
        shift = 64 - leading_zeros(digits) - _WORKING_BITS
        if shift > 0:
            inexact |= digits & ((1 << shift) - 1)
        digits, exponent = digits >> shift if shift > 0 else digits << -shift, exponent + shift
        inexact |= digits % 10 if power < 0 else 0
        digits = digits // 10 if power < 0 else digits * 10
    dropped = max(63 - leading_zeros(digits) - _FRACTION_BITS, _LOWEST_EXPONENT - exponent)
    if dropped > 62:
        return 0
    if dropped > 0:
        rest, half, digits = digits & ((1 << dropped) - 1), 1 << (dropped - 1), digits >> dropped
        digits += int(rest > half or (rest == half and (inexact | (digits & 1)) != 0))
    else:
        digits <<= -dropped
    return ((exponent + dropped - _LOWEST_EXPONENT) << _FRACTION_BITS) + digits  # the leading 1 adds to the exponent


@portable
def read_float(text: Bytes, start: int, end: int) -> int:
    """Return text such as -1.5e3 as an IEEE 754 single, from 17 digits; or NO_NUMBER, also if it is too large."""
    place = start + int(start < end and (text[start] == PLUS or text[start] == MINUS))
    digits = power = count = points = 0
    while place < end and (ZERO <= text[place] <= NINE or (text[place] == DOT and not points)):
        if text[place] == DOT:
            points, count = 1, 0
        elif digits < _LARGE // 10:
            digits, power, count = 10 * digits + text[place] - ZERO, power - points, count + 1
        else:
            power, count = power + 1 - points, count + 1
        place += 1
    scale = 0
    if place < end:
        scale = read_integer(text, place + 1, end) if (text[place] | LOWER_CASE_BIT) == _LOWER_E else NO_NUMBER
    if not count or scale == NO_NUMBER:
        return NO_NUMBER
    bits = _single(digits, max(-_WIDEST_POWER, min(power + scale, _WIDEST_POWER))) if digits else 0
    return NO_NUMBER if bits >= _INFINITY else bits | (int(text[start] == MINUS) << 31)
