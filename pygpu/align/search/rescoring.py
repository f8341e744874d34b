"""Striped Smith-Waterman (Farrar 2007) with a query's corrected profile, on the host.

The correction raises no pair's score, so the device's plain scores are upper bounds. Targets are rescored in falling
order of those, until none is left that could enter the ranking. Scores here are in points, unless called plain.
"""

from typing import Any

import numpy as np

from pygpu.align.engine.arrays import Coded, Pairs, span_of
from pygpu.align.search.composition import SATURATED, CompositionModel, Profiles
from pygpu.align.search.low_complexity import ONE, logarithm
from pygpu.align.search.ranking import Ranking, best_of, candidate_hits, ranking_of
from pygpu.formats.fasta.sequence_batch import SequenceBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import TASKS_PER_THREAD, CpuBackend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores, add, add_max, broadcast, max3, max3_or_zero
from pygpu.runtime.device.simd_elements import aligned, get_element, vectors_from, with_element
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, inlined, kernel, portable

_GROWTH = 2  # of the targets that are looked at, from round to round


@inlined
def _shifted_up(vector: Any, zero: Any) -> Any:
    moved = zero
    for element in range(1, CPU_SIMD_WIDTH):
        moved = with_element(moved, element, get_element(vector, element - 1))
    return moved


@inlined
def _highest(vector: Any) -> int:
    highest = get_element(vector, 0)
    for element in range(1, CPU_SIMD_WIDTH):
        highest = max(highest, get_element(vector, element))
    return highest


@inlined
def _any_above(first: Any, second: Any) -> bool:
    found = False
    for element in range(CPU_SIMD_WIDTH):
        found |= get_element(first, element) > get_element(second, element)
    return found


@inlined
def _striped(
    model: CompositionModel, profile: Any, height: int, targets: Coded, target: int, room: Any, zero: Any
) -> int:
    """Return the best local score, or stop once it is SATURATED.

    `height` is the vectors for each letter in the profile, and `room` has twice as many.
    """
    opening, extension = broadcast(zero, -model.gap_open - model.gap_extend), broadcast(zero, -model.gap_extend)
    for place in range(2 * height):  # each cell, then the gap that leaves it for the next target letter
        room[place] = zero
    (start, length), best = span_of(targets, target), zero
    for row in range(length):
        scores = model.codes[targets.codes[start + row]] * height
        diagonal, along = _shifted_up(room[2 * height - 2], zero), zero
        for vector in range(height):
            cell = max3_or_zero(add(diagonal, profile[scores + vector]), room[2 * vector + 1], along)
            diagonal, opened, best = room[2 * vector], add(cell, opening), max3(best, cell, cell)
            room[2 * vector], room[2 * vector + 1] = cell, add_max(room[2 * vector + 1], extension, opened)
            along = add_max(along, extension, opened)
        # Farrar's lazy F loop: follow gaps from one SIMD element into the next, for as long as they may raise a cell.
        along, vector = _shifted_up(along, zero), 0
        while _any_above(along, add_max(room[2 * vector], broadcast(zero, -model.gap_open), zero)):
            cell = room[2 * vector] = max3(room[2 * vector], along, along)
            room[2 * vector + 1] = add_max(cell, opening, room[2 * vector + 1])
            along, vector = add_max(along, extension, zero), vector + 1
            if vector == height:
                along, vector = _shifted_up(along, zero), 0
        if (row & 31) == 31 and _highest(best) >= SATURATED:
            break
    return _highest(best)


@portable
def _least_kept(model: CompositionModel, points: int) -> int:
    """Return the floor of a pair's corrected score: the logarithm of its plain score, taken as nats.

    So copies of a pure repeat still rank by their lengths.
    """
    return 1 + logarithm(model.background, max(1, points // model.scale)) * model.nat // ONE


@kernel(grain=1, only="cpu")
def _rescore(
    worker: int,
    workers: int,
    model: CompositionModel,
    profiles: Profiles,
    targets: Coded,
    pairs: Pairs,
    count: int,
    tallest: int,
    scratch: Int16s,
    zero: Scores,
    points: Int64s,
) -> None:
    """Lower `points` to the corrected scores. Worker w takes pairs w, w + workers and so on.

    The targets hold ASCII letters, not codes.
    """
    room = vectors_from(scratch, 2 * tallest * worker, zero)
    for pair in range(worker, count, workers):
        query = pairs.query[pair]
        if profiles.heights[query] and points[pair]:
            profile = vectors_from(profiles.scores, profiles.firsts[query], zero)
            best = _striped(model, profile, profiles.heights[query], targets, pairs.target[pair], room, zero)
            if best < SATURATED:
                points[pair] = min(points[pair], max(best, _least_kept(model, points[pair])))


def corrected(
    host: CpuBackend, model: CompositionModel, profiles: Profiles, targets: SequenceBatch, pairs: Pairs, plain: Int64s
) -> Int64s:
    """Return the pairs' corrected points, given their plain scores. A pair that stays SATURATED keeps its own."""
    points, workers = plain * model.scale, min(len(plain), host.threads * TASKS_PER_THREAD)
    tallest = int(profiles.heights[pairs.query].max(initial=0))
    scratch, letters = aligned(host, 2 * tallest * workers * CPU_SIMD_WIDTH), Coded(targets.letters, targets.offsets)
    _rescore(host, workers, workers, model, profiles, letters, pairs, len(plain), tallest, scratch, Scores(0), points)
    return points


class Rescorer:
    """Ranks one block of queries against one of targets. `profiles` has all the queries of each strand in turn."""

    def __init__(
        self, backend: Backend, host: CpuBackend, model: CompositionModel, profiles: Profiles, targets: SequenceBatch
    ) -> None:
        self._backend, self._host, self._model, self._profiles, self._targets = backend, host, model, profiles, targets

    def _hits(self, scores: dict[bool, Int32s], pairs: Pairs, least: Int64s) -> Ranking:
        """Correct these pairs on each strand that could reach the `least`, and keep those that do."""
        backend, points = self._backend, {}
        cells = backend.to_device(pairs.query * len(self._targets) + pairs.target)
        for strand, (reverse, matrix) in enumerate(scores.items()):
            plain = backend.to_host(matrix.ravel()[cells]).astype(np.int64)
            plain[plain * self._model.scale < least[pairs.query]] = 0
            on_strand = Pairs(pairs.query + strand * len(least), pairs.target)
            points[reverse] = corrected(self._host, self._model, self._profiles, self._targets, on_strand, plain)
        best = np.max(list(points.values()), axis=0)
        places = 2 * pairs.target + (best > points.get(False, -1))
        return ranking_of(pairs.query, best, places).rows(best >= least[pairs.query])

    def best(self, scores: dict[bool, Int32s], top: int, least: Int64s) -> Ranking:
        """Return each query's `top` hits by corrected score, on the host.

        `scores` has the plain ones, as `candidate_hits` takes them, and `least` the points that each query's hits need.
        """
        backend, scale, least = self._backend, self._model.scale, least.copy()
        biased = self._profiles.heights.reshape(len(scores), -1).max(axis=0) > 0
        best, unsettled, rows = Ranking(*np.empty((2, 0), np.int64)), np.arange(len(least)), scores
        done, wanted = 0, top  # of each unsettled query's targets, in the order of their plain scores
        while len(unsettled):
            found = best_of(backend, [candidate_hits(backend, rows, wanted, -(-least[unsettled] // scale))], wanted)
            plain = Ranking._make(map(backend.to_host, found))
            new, last = plain.rows(plain.ranks() >= done), plain.rows(plain.ranks() == wanted - 1)
            hits = self._hits(scores, Pairs(unsettled[new.queries], new.places >> 1), least)
            joined = Ranking._make(map(np.concatenate, zip(best, hits, strict=True)))
            best = best_of(self._host, [joined.rows(np.argsort(joined.places))], top)
            worst, latest = best.rows(best.ranks() == top - 1), np.full(len(least), 2 * len(self._targets))
            least[worst.queries], latest[worst.queries] = worst.scores, worst.places
            # A target that is still to come has at most the last one's points, and wins a tie only if it is earlier.
            unsettled, points = unsettled[last.queries], last.scores * scale
            may_enter = points + ((last.places | 1) < latest[unsettled]) > least[unsettled]
            unsettled, done, wanted = unsettled[may_enter & biased[unsettled]], wanted, _GROWTH * wanted
            rows = {reverse: matrix[backend.to_device(unsettled)] for reverse, matrix in scores.items()}
        return best
