"""Keep each query's best targets, on the device. Among equal scores, the earlier target wins."""

from typing import NamedTuple

import numpy as np

from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int32s, Int64s

_SCORE_BITS = 27
_HIGHEST = (1 << _SCORE_BITS) - 1


class Ranking(NamedTuple):
    """Hits in the order of the output."""

    keys: Int64s  # the query, and below it how far the score is from the highest
    places: Int64s  # twice the target, plus 1 on the reverse strand

    @property
    def queries(self) -> Int64s:
        return self.keys >> _SCORE_BITS

    @property
    def scores(self) -> Int64s:
        return _HIGHEST - (self.keys & _HIGHEST)


def contenders(backend: Backend, strands: dict[bool, Int32s], top: int, first_query: int, first_target: int) -> Ranking:
    """Take a matrix of scores for each strand, by whether it is the reverse. Return its best hits, and some more."""
    xp = backend.xp
    scores = xp.maximum(*strands.values()) if len(strands) > 1 else next(iter(strands.values()))
    queries, targets = scores.shape
    least = xp.ones(queries, np.int32)
    if group := targets // top:
        # The best of each of `top` groups reaches this, so no lower score is wanted. It spares most of the sorting.
        least = xp.maximum(least, scores[:, : top * group].reshape(queries, top, group).max(axis=2).min(axis=1))
    cells = backend.where((scores >= least[:, None]).ravel())
    (query, target), score = divmod(cells, targets), scores.ravel()[cells]
    reverse = score > strands[False].ravel()[cells] if False in strands else 1
    return Ranking((first_query + query) << _SCORE_BITS | _HIGHEST - score, 2 * (first_target + target) + reverse)


def best_of(backend: Backend, rankings: list[Ranking], top: int) -> Ranking:
    """Each query's targets must come in their order."""
    keys, places = map(backend.xp.concatenate, zip(*rankings, strict=True))
    order = backend.order(keys)
    queries, kept = keys[order] >> _SCORE_BITS, backend.xp.ones(len(keys), np.bool_)
    if len(keys) > top:
        kept[top:] = queries[top:] != queries[:-top]
    order = order[backend.where(kept)]
    return Ranking(keys[order], places[order])
