"""Smith-Waterman with a query's corrected scores, on the host, for the targets that could still be among its best.

No score is raised by the correction. So the device's plain scores are upper bounds, and the targets are taken in their
order until none is left that could enter the ranking. Unless called plain, scores here are in points.
"""

from typing import Any

import numpy as np

from pygpu.align.engine.arrays import Coded, Pairs, stretch
from pygpu.align.search.composition import BEYOND_DOUBT, Model, Profiles
from pygpu.align.search.low_complexity import ONE, logarithm
from pygpu.align.search.ranking import Ranking, best_of, contenders, ranking_of
from pygpu.formats.fasta.sequence_batch import SequenceBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import TASKS_PER_THREAD, CpuBackend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores, add, add_max, broadcast, max3, max3_or_zero
from pygpu.runtime.device.simd_elements import aligned, get_element, vectors_from, with_element
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, inlined, kernel, portable

_GROWTH = 2  # of the targets that are looked at, from round to round


@inlined
def _one_lane_up(lanes: Any, zero: Any) -> Any:
    moved = zero
    for lane in range(1, CPU_SIMD_WIDTH):
        moved = with_element(moved, lane, get_element(lanes, lane - 1))
    return moved


@inlined
def _highest(lanes: Any) -> int:
    highest = get_element(lanes, 0)
    for lane in range(1, CPU_SIMD_WIDTH):
        highest = max(highest, get_element(lanes, lane))
    return highest


@inlined
def _any_above(first: Any, second: Any) -> bool:
    found = False
    for lane in range(CPU_SIMD_WIDTH):
        found |= get_element(first, lane) > get_element(second, lane)
    return found


@inlined
def _striped(model: Model, profile: Any, height: int, targets: Coded, target: int, room: Any, zero: Any) -> int:
    """Return the best local score by Farrar's method, or stop once it is BEYOND_DOUBT."""
    opening, extension = broadcast(zero, -model.gap_open - model.gap_extend), broadcast(zero, -model.gap_extend)
    for place in range(2 * height):  # each cell, then the gap that leaves it for the next target letter
        room[place] = zero
    (start, length), best = stretch(targets, target), zero
    for row in range(length):
        scores = model.codes[targets.codes[start + row]] * height
        diagonal, along = _one_lane_up(room[2 * height - 2], zero), zero
        for vector in range(height):
            cell = max3_or_zero(add(diagonal, profile[scores + vector]), room[2 * vector + 1], along)
            diagonal, opened, best = room[2 * vector], add(cell, opening), max3(best, cell, cell)
            room[2 * vector], room[2 * vector + 1] = cell, add_max(room[2 * vector + 1], extension, opened)
            along = add_max(along, extension, opened)
        # Gaps that run from one lane into the next are followed for as long as they may raise a cell.
        along, vector = _one_lane_up(along, zero), 0
        while _any_above(along, add_max(room[2 * vector], broadcast(zero, -model.gap_open), zero)):
            cell = room[2 * vector] = max3(room[2 * vector], along, along)
            room[2 * vector + 1] = add_max(cell, opening, room[2 * vector + 1])
            along, vector = add_max(along, extension, zero), vector + 1
            if vector == height:
                along, vector = _one_lane_up(along, zero), 0
        if (row & 31) == 31 and _highest(best) >= BEYOND_DOUBT:
            break
    return _highest(best)


@portable
def _least_kept(model: Model, points: int) -> int:
    """A pair keeps the logarithm of its plain score, in nats. So copies of a pure repeat rank by their lengths."""
    return 1 + logarithm(model.background, max(1, points // model.scale)) * model.nat // ONE


@kernel(grain=1, only="cpu")
def _rescore(
    share: int,
    shares: int,
    model: Model,
    profiles: Profiles,
    targets: Coded,
    pairs: Pairs,
    count: int,
    tallest: int,
    scratch: Int16s,
    zero: Scores,
    points: Int64s,
) -> None:
    """The targets hold letters here, not codes."""
    room = vectors_from(scratch, 2 * tallest * share, zero)
    for pair in range(share, count, shares):
        query = pairs.query[pair]
        if profiles.heights[query] and points[pair]:
            profile = vectors_from(profiles.scores, profiles.firsts[query], zero)
            best = _striped(model, profile, profiles.heights[query], targets, pairs.target[pair], room, zero)
            if best < BEYOND_DOUBT:
                points[pair] = min(points[pair], max(best, _least_kept(model, points[pair])))


def corrected(
    host: CpuBackend, model: Model, profiles: Profiles, targets: SequenceBatch, pairs: Pairs, plain: Int64s
) -> Int64s:
    """Take the pairs' plain scores. None is raised, and one that stays BEYOND_DOUBT is kept whole."""
    points, shares = plain * model.scale, min(len(plain), host.threads * TASKS_PER_THREAD)
    tallest = int(profiles.heights[pairs.query].max(initial=0))
    scratch, letters = aligned(host, 2 * tallest * shares * CPU_SIMD_WIDTH), Coded(targets.letters, targets.offsets)
    _rescore(host, shares, shares, model, profiles, letters, pairs, len(plain), tallest, scratch, Scores(0), points)
    return points


class Rescorer:
    """Ranks one block of queries against one of targets. `profiles` has all the queries of each strand in turn."""

    def __init__(
        self, backend: Backend, host: CpuBackend, model: Model, profiles: Profiles, targets: SequenceBatch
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
        """Take the plain scores as `contenders` does, and each query's least points. The ranking is on the host."""
        backend, scale, least = self._backend, self._model.scale, least.copy()
        biased = self._profiles.heights.reshape(len(scores), -1).max(axis=0) > 0
        best, unsettled, rows = Ranking(*np.empty((2, 0), np.int64)), np.arange(len(least)), scores
        done, wanted = 0, top  # of each unsettled query's targets, in the order of their plain scores
        while len(unsettled):
            found = best_of(backend, [contenders(backend, rows, wanted, -(-least[unsettled] // scale))], wanted)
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
