"""A lane's insert-size distribution: which pairs are proper, and how unlikely each size is.

An insert runs from one mate's 5' end to the other's, and the mates face inwards (FR). The model is Student's t
distribution, with the median as its centre and a scale from the interquartile range.
"""

import logging
from typing import NamedTuple

import numpy as np

from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s

logger = logging.getLogger(__name__)
PAIRS_TO_LEARN_FROM = 1 << 15  # always a lane's first, so that the model does not depend on batches
FEWEST_PAIRS = 25  # to fit a model to
LONGEST_INSERT = 5000
UNINFORMED_LONGEST = 1000  # the longest proper insert when there are fewer
_HIGHEST_PENALTY = 40  # Phred
_IQR_PER_SD = 1.349  # in a normal distribution
_LEAST_SPREAD = 15  # bases: amplicons have one size, and indels still change it
_DEGREES_OF_FREEDOM = 8  # real libraries have heavier tails than a normal distribution


NOT_PROPER = 255
InsertSize = tuple[float, ...]  # as a user states it: the mean, and optionally the deviation, longest and shortest


def check_insert_size(stated: InsertSize | None) -> None:
    """Refuse a wrong value before any work is done."""


class InsertModel(NamedTuple):
    """`penalty[size - shortest]` is in Phred, relative to the likeliest size, for sizes from `shortest` to `longest`.

    A size is the reverse mate's end less the forward mate's start, so it is negative if the mates face outwards.
    Sizes outside that range are not proper, nor are those whose penalty is NOT_PROPER.
    """

    shortest: int
    longest: int
    penalty: Bytes


def uninformed_model(backend: Backend) -> InsertModel:
    return InsertModel(1, UNINFORMED_LONGEST, backend.zeros(UNINFORMED_LONGEST, np.uint8))


def fit_insert_model(backend: Backend, inserts: Int64s, lane: str) -> InsertModel:
    """Fit the inserts, on the host, of pairs whose mates were each placed with confidence.

    0 stands for a pair that does not face inwards.
    """
    sizes = inserts[(inserts > 0) & (inserts <= LONGEST_INSERT)]
    if len(inserts) >= FEWEST_PAIRS and 2 * len(sizes) < len(inserts):
        warn(
            "%s: only %d of %d pairs face inwards within %d bases. Other pairs are mapped, but not as proper pairs",
            *(lane, len(sizes), len(inserts), LONGEST_INSERT),
        )
    if len(sizes) < FEWEST_PAIRS:
        logger.info("%s: too few pairs to learn the insert size; allowing up to %d", lane, UNINFORMED_LONGEST)
        return uninformed_model(backend)
    low, median, high = np.percentile(sizes, [25, 50, 75])
    spread = max((high - low) / _IQR_PER_SD, _LEAST_SPREAD)
    longest = min(int(max(median + 5 * spread, high + 3 * (high - low))), LONGEST_INSERT)
    logger.info("%s: insert size %d (quartiles %d and %d), proper up to %d", lane, median, low, high, longest)
    t = (np.arange(1, longest + 1) - median) / spread
    penalty = 5 * (_DEGREES_OF_FREEDOM + 1) * np.log10(1 + t**2 / _DEGREES_OF_FREEDOM)  # -10 log10 of density / peak
    return InsertModel(1, longest, backend.to_device(np.minimum(penalty.round(), _HIGHEST_PENALTY).astype(np.uint8)))
