"""Turn letters into a scheme's codes, on the device."""

from collections.abc import Callable

import numpy as np

from pygpu.align.engine.arrays import Coded
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE, UNKNOWN, Scheme
from pygpu.errors import InputError
from pygpu.formats.fasta.sequences import advice_on
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_LETTERS_PER_ITEM = 1024


@kernel(grain=256, subwarp=WARP)
def _encode(item: int, letters: Bytes, size: int, table: Bytes, codes: Bytes, unknown_from_end: Int64s) -> None:
    """Look each letter's code up. `unknown_from_end[0]` gets the first unknown letter's distance from the end."""
    for place in strided_range(item * _LETTERS_PER_ITEM, min(size, (item + 1) * _LETTERS_PER_ITEM)):
        codes[place] = code = table[letters[place]]
        if code == UNKNOWN:
            raise_to(unknown_from_end, 0, size - place)


def encode(backend: Backend, letters: Bytes, offsets: Int64s, scheme: Scheme, describe: Callable[[int], str]) -> Coded:
    """Copy letters from the host to the device as codes, and refuse an unknown letter or a sequence that is too long.

    `describe` takes a sequence's number, and names it for the message.
    """
    size = len(letters)
    coded = Coded(backend.empty(size, np.uint8), backend.to_device(offsets))
    if len(too_long := backend.where(backend.xp.diff(coded.offsets) > LONGEST_SEQUENCE)):
        number = int(too_long[0])
        length = offsets[number + 1] - offsets[number]
        raise InputError(f"{describe(number)} has {length:,} letters, and the limit is {LONGEST_SEQUENCE:,}")
    table, unknown_from_end = backend.to_device(scheme.codes), backend.zeros(1, np.int64)
    _encode(
        backend, -(-size // _LETTERS_PER_ITEM), backend.to_device(letters), size, table, coded.codes, unknown_from_end
    )
    if (place := size - int(unknown_from_end[0])) < size:
        number = int(np.searchsorted(offsets, place, "right")) - 1
        letter, position = chr(letters[place]), place - offsets[number] + 1
        raise InputError(
            f"{describe(number)} has {letter!a} at position {position:,}: "
            f"expected {scheme.alphabet}{advice_on(letter) or scheme.advice}"
        )
    return coded
