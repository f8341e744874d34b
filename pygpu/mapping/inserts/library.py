"""`Library`: what was learnt from a sample of pairs, and how to tell that other pairs are unlike them.

Sizes are put in classes: the octiles of the likely sizes, the unlikely ones, and the improper ones. A stretch of
another library shows in the cumulative sum of the classes' log-likelihood ratios (Page's CUSUM), and a lasting shift in
the Kullback-Leibler divergence of their shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.mapping.inserts.density import either, fit_model, penalties
from pygpu.mapping.inserts.loci import is_widespread, typical_insert
from pygpu.mapping.inserts.modes import Floats, Mode, find_modes
from pygpu.mapping.inserts.rounding import rounded
from pygpu.mapping.inserts.sample import InsertSample, Mask
from pygpu.mapping.short.insert_size import HIGHEST_PENALTY, NOT_PROPER, InsertModel, uninformed_model
from pygpu.runtime.kernels import Bytes, Int64s

_QUANTILES = 8
UNLIKELY, IMPROPER, _NO_SIZE = range(_QUANTILES, _QUANTILES + 3)  # the classes after the octiles
_LIKELY_SHARE, _ODD_SHARE = 0.98, 0.2
_LEAST_SHIFT = 0.04  # nats a pair; a mean that moves by 0.3 standard deviations makes about as much
_LEAST_SHARES = np.array([0.02] * _QUANTILES + [0.03, 0.005])  # by class: probes are noisier than mapped pairs


@dataclass(frozen=True, eq=False)
class Library:
    """All on the host."""

    modes: list[Mode]  # none if too few pairs showed any
    model: InsertModel
    insert: int  # the typical length
    is_widespread: bool  # its sample was of many places, as the start of a deep, sorted file is not
    classes: Bytes  # by size + LONGEST_INSERT
    shares: Floats  # of the sample's sizes, by class

    @cached_property
    def is_amplicon(self) -> bool:
        return any(mode.is_amplicon for mode in self.modes)

    def are_proper(self, sizes: Int64s) -> Mask:
        return penalties(self.model, sizes) != NOT_PROPER

    def classify(self, sizes: Int64s) -> Bytes:
        return self.classes[sizes + LONGEST_INSERT]

    @cached_property
    def surprise(self) -> Floats:
        """By class, the log-likelihood ratio for a library with _ODD_SHARE more unlikely and improper pairs."""
        ratios = np.full(_NO_SIZE + 1, 1 - _ODD_SHARE)
        ratios[UNLIKELY:_NO_SIZE] += _ODD_SHARE / 2 / self.shares[UNLIKELY:]
        ratios[_NO_SIZE] = 1
        return np.log(ratios)

    def shift_evidence(self, classes: Bytes, bounds: Sequence[int]) -> Floats:
        """Return for each span between two bounds, in nats, how much its shares diverge beyond _LEAST_SHIFT."""
        spans, kinds = len(bounds) - 1, _NO_SIZE + 1
        if self.is_amplicon:  # a sorted panel's shares change all the time
            return np.zeros(spans)
        cells = (kinds * np.arange(spans)).repeat(np.diff(bounds)) + classes[bounds[0] : bounds[-1]]
        counts = np.bincount(cells, minlength=spans * kinds).reshape(spans, kinds)[:, :_NO_SIZE]
        expected = np.maximum(counts.sum(axis=1, keepdims=True), 1) * self.shares
        terms = counts * (np.log(np.maximum(counts, 1) / expected) - 1 - _LEAST_SHIFT) + expected
        return terms.sum(axis=1)


def learn_library(sample: InsertSample, earlier: Library | None = None) -> Library:
    """Amplicons that follow `earlier` ones are taken for more of one panel, and both kinds stay proper."""
    modes, pairs = rounded(find_modes(sample)), sample.rows(sample.size != 0)
    classes = np.full(2 * LONGEST_INSERT + 1, IMPROPER, np.uint8)
    classes[LONGEST_INSERT] = _NO_SIZE
    if not modes:
        return Library(modes, uninformed_model(), LONGEST_INSERT, False, classes, _LEAST_SHARES)
    model, is_amplicon = fit_model(modes), any(mode.is_amplicon for mode in modes)
    if is_amplicon and earlier and earlier.is_amplicon:
        model = either(model, earlier.model)
    own = np.concatenate([mode.sizes for mode in modes])
    highest_likely = HIGHEST_PENALTY - 1 if is_amplicon else np.quantile(penalties(model, own), _LIKELY_SHARE)
    sizes = np.arange(model.shortest, model.longest + 1)
    octiles = np.quantile(own, np.arange(1, _QUANTILES) / _QUANTILES).searchsorted(sizes)
    kinds = np.where(model.penalty > highest_likely, UNLIKELY, octiles)
    is_proper = model.penalty != NOT_PROPER
    classes[sizes[is_proper] + LONGEST_INSERT] = kinds[is_proper]
    counts = np.bincount(classes[pairs.size + LONGEST_INSERT], minlength=_NO_SIZE)
    insert, shares = typical_insert(own), np.maximum(counts / len(pairs.size), _LEAST_SHARES)
    return Library(modes, model, insert, is_widespread(pairs, insert), classes, shares)
