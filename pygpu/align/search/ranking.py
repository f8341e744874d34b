"""Keep each query's best targets. Among equal scores, the earlier target wins."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s

_SCORE_BITS = 27
_HIGHEST = (1 << _SCORE_BITS) - 1


class Ranking(NamedTuple):
    """Hits in the order of the output."""

    keys: Int64s  # (query << _SCORE_BITS) | (_HIGHEST - score), so that they sort by query and falling score
    places: Int64s  # twice the target, plus 1 on the reverse strand

    @property
    def queries(self) -> Int64s:
        return self.keys >> _SCORE_BITS

    @property
    def scores(self) -> Int64s:
        return _HIGHEST - (self.keys & _HIGHEST)

    def rows(self, chosen: NDArray[Any]) -> "Ranking":
        return Ranking(self.keys[chosen], self.places[chosen])

    def counted_from(self, first_query: int, first_target: int) -> "Ranking":
        return Ranking(self.keys + (first_query << _SCORE_BITS), self.places + 2 * first_target)

    def ranks(self) -> Int64s:
        """Return each hit's place among its query's, from 0. The hits must be on the host."""
        return np.arange(len(self.keys)) - np.searchsorted(self.queries, self.queries)


def ranking_of(queries: Int64s, scores: Int64s, places: Int64s) -> Ranking:
    return Ranking((queries << _SCORE_BITS) | (_HIGHEST - scores), places)


def candidate_hits(backend: Backend, strands: dict[bool, Int32s], top: int, least_scores: Int64s) -> Ranking:
    """Return a superset of each query's `top` hits, unsorted, each on its better strand. The forward strand wins ties.

    `strands` has a matrix of scores for each strand, keyed by whether it is the reverse. `least_scores`, on the host,
    has the lowest score that is wanted for each query.
    """
    xp = backend.xp
    scores = xp.maximum(*strands.values()) if len(strands) > 1 else next(iter(strands.values()))
    queries, targets = scores.shape
    least = backend.to_device(least_scores.astype(np.int32))
    if group := targets // top:
        # The best of each of `top` groups reaches this, so no lower score is wanted. It spares most of the sorting.
        least = xp.maximum(least, scores[:, : top * group].reshape(queries, top, group).max(axis=2).min(axis=1))
    cells = backend.where((scores >= least[:, None]).ravel())
    (query, target), score = divmod(cells, targets), scores.ravel()[cells]
    reverse = score > strands[False].ravel()[cells] if False in strands else 1
    return ranking_of(query, score.astype(np.int64), 2 * target + reverse)


def best_of(backend: Backend, rankings: list[Ranking], top: int) -> Ranking:
    """Merge rankings, and keep each query's `top` hits. Each query's targets must come in database order."""
    keys, places = map(backend.xp.concatenate, zip(*rankings, strict=True))
    order = backend.order(keys)
    queries, kept = keys[order] >> _SCORE_BITS, backend.xp.ones(len(keys), np.bool_)
    if len(keys) > top:
        kept[top:] = queries[top:] != queries[:-top]
    order = order[backend.where(kept)]
    return Ranking(keys[order], places[order])
