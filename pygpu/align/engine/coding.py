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

_STRETCH = 1024


@kernel(grain=256, subwarp=WARP)
def _translate(item: int, letters: Bytes, size: int, table: Bytes, codes: Bytes, after_unknown: Int64s) -> None:
    for place in strided_range(item * _STRETCH, min(size, (item + 1) * _STRETCH)):
        codes[place] = code = table[letters[place]]
        if code == UNKNOWN:
            raise_to(after_unknown, 0, size - place)


def encode(backend: Backend, letters: Bytes, offsets: Int64s, scheme: Scheme, describe: Callable[[int], str]) -> Coded:
    """Take host arrays. `describe` names a sequence, by its number, in a refusal."""
    size = len(letters)
    coded = Coded(backend.empty(size, np.uint8), backend.to_device(offsets))
    if len(too_long := backend.where(backend.xp.diff(coded.offsets) > LONGEST_SEQUENCE)):
        number = int(too_long[0])
        length = offsets[number + 1] - offsets[number]
        raise InputError(f"{describe(number)} has {length:,} letters, and the limit is {LONGEST_SEQUENCE:,}")
    table, after_unknown = backend.to_device(scheme.codes), backend.zeros(1, np.int64)
    _translate(backend, -(-size // _STRETCH), backend.to_device(letters), size, table, coded.codes, after_unknown)
    if (place := size - int(after_unknown[0])) < size:
        number = int(np.searchsorted(offsets, place, "right")) - 1
        letter, position = chr(letters[place]), place - offsets[number] + 1
        raise InputError(
            f"{describe(number)} has {letter!a} at position {position:,}: "
            f"expected {scheme.alphabet}{advice_on(letter) or scheme.advice}"
        )
    return coded
