"""The insert-size model that pairing and mate rescue use: which pairs are proper, and how unlikely each size is.

An insert runs from one mate's 5' end to the other's. The model is learnt from the reads (see `insert_learning.py`),
unless the user states it as for `bwa mem -I`.
"""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.errors import UsageError
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes

UNINFORMED_LONGEST = 1000  # the longest proper insert when nothing is known
HIGHEST_PENALTY = 40  # Phred, of a proper pair
NOT_PROPER = 255
InsertSize = tuple[float, ...]  # as a user states it: the mean, and optionally the deviation, longest and shortest
_DEVIATION_PER_MEAN, _PROPER_DEVIATIONS = 0.1, 4  # BWA-MEM's defaults
_PHRED_PER_NAT = 10 / math.log(10)


class InsertModel(NamedTuple):
    """`penalty[size - shortest]` is in Phred, relative to the likeliest size, for sizes from `shortest` to `longest`.

    A size is the reverse mate's end less the forward mate's start, so it is negative if the mates face outwards.
    Sizes outside that range are not proper, nor are those whose penalty is NOT_PROPER.
    """

    shortest: int
    longest: int
    penalty: Bytes


def on_device(backend: Backend, model: InsertModel) -> InsertModel:
    """Models are made on the host, and kernels need them on the device."""
    return model._replace(penalty=backend.to_device(model.penalty))


def uninformed_model() -> InsertModel:
    return InsertModel(1, UNINFORMED_LONGEST, np.zeros(UNINFORMED_LONGEST, np.uint8))


def _with_defaults(stated: InsertSize) -> tuple[float, float, float, float]:
    """Return the mean, deviation, longest and shortest, all as for mates that face inwards."""
    mean = abs(stated[0])
    deviation = stated[1] if len(stated) > 1 else _DEVIATION_PER_MEAN * mean
    longest = stated[2] if len(stated) > 2 else min(mean + _PROPER_DEVIATIONS * deviation, LONGEST_INSERT)
    shortest = stated[3] if len(stated) > 3 else max(mean - _PROPER_DEVIATIONS * deviation, 0)
    return mean, deviation, longest, shortest


def as_insert_size(stated: InsertSize | float | None) -> InsertSize | None:
    """Refuse a wrong value before any work is done. A lone number is the mean."""
    if stated is None:
        return None
    numbers: Sequence[Any] = stated if isinstance(stated, tuple | list) else [stated]
    if not 1 <= len(numbers) <= 4 or any(isinstance(each, bool) or not isinstance(each, Real) for each in numbers):
        raise UsageError(f"--insert-size must be one to four numbers, MEAN[,SD[,MAX[,MIN]]], not {stated!r:.60}")
    if not 1 <= abs(numbers[0]) <= LONGEST_INSERT:
        raise UsageError(
            f"--insert-size: MEAN must be from 1 to {LONGEST_INSERT:,}, or the negative of that for mates that face "
            f"outwards, not {numbers[0]}"
        )
    mean, deviation, longest, shortest = _with_defaults(tuple(numbers))
    if not 0 < deviation <= LONGEST_INSERT:
        raise UsageError(f"--insert-size: SD must be above 0 and at most {LONGEST_INSERT:,}, not {deviation}")
    if not mean <= longest <= LONGEST_INSERT:
        raise UsageError(f"--insert-size: MAX must be from {mean:g} to {LONGEST_INSERT:,}, not {longest}")
    if not 0 <= shortest <= mean:
        raise UsageError(f"--insert-size: MIN must be from 0 to {mean:g}, not {shortest}")
    return tuple(map(float, numbers))


def stated_model(stated: InsertSize) -> InsertModel:
    """Return a normal distribution, cut off at the stated sizes."""
    mean, deviation, longest, shortest = _with_defaults(stated)
    sizes = np.arange(max(1, round(shortest)), round(longest) + 1)
    deviations = (sizes - round(mean)) / max(deviation, 1)
    penalty = np.minimum((_PHRED_PER_NAT * deviations**2 / 2).round(), HIGHEST_PENALTY).astype(np.uint8)
    if stated[0] < 0:
        return InsertModel(-int(sizes[-1]), -int(sizes[0]), penalty[::-1].copy())
    return InsertModel(int(sizes[0]), int(sizes[-1]), penalty)
