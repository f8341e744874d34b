"""Find each pair's score and end: in 16 bits where that is safe, and otherwise in 32."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pygpu.align.engine import int32_banded, inter_sequence
from pygpu.align.engine.arrays import Task, pair_stretches
from pygpu.align.engine.ends import NOT_BASES, OVERFLOWED, PLACE_BITS, end_on_edge, scores_of
from pygpu.align.engine.inter_sequence_tile import PER_ROW
from pygpu.align.engine.params import Rules, compares_bases, rules_of
from pygpu.align.engine.parts import Part, lanes_of, parts_of
from pygpu.align.scoring.scheme import Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.simd_elements import aligned
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int64s, Kernel, kernel

_TEAM_COLUMNS = 256  # from which a GPU gives a pair a whole warp
_WIDTH_BITS = 5  # that are significant
_FIRST_BAND = 128
_LARGE = 1 << 24  # cells
_LENGTH = (1 << PLACE_BITS) - 1


@kernel()
def _measure(item: int, task: Task, rules: Rules, pairs: Int64s, shapes: Int64s, ends: Int64s) -> None:
    """A shape has the columns, rounded up so that pairs of about one width are sorted by their rows, and the rows."""
    pair = pairs[item]
    _, columns, _, rows = pair_stretches(task, pair)
    step = (1 << max(0, 64 - _WIDTH_BITS - leading_zeros(columns))) - 1
    shapes[pair] = (((columns + step) & ~step) << PLACE_BITS) | rows
    ends[pair] = end_on_edge(rules, rows, columns)


def by_width(
    backend: Backend, columns: Any, kernels: tuple[Kernel[Any], Kernel[Any]], launch: Callable[[Kernel[Any], Any], None]
) -> None:
    """Launch the first kernel for narrow pairs and the second for wide ones. A width of -1 leaves a pair out."""
    limit = _TEAM_COLUMNS if backend.name == "cuda" else 2 * _LENGTH
    launch(kernels[1], backend.where(columns >= limit))
    launch(kernels[0], backend.where((columns < limit) & (columns >= 0)))


def _by_bundle(backend: Backend, values: Int64s, join: Callable[[Int64s, Int64s], Int64s]) -> Int64s:
    lanes = lanes_of(backend)
    padded = backend.zeros(-(-len(values) // lanes) * lanes, np.int64)
    padded[: len(values)] = values
    return reduce(join, (padded[lane::lanes] for lane in range(lanes)))


def _in_lanes(
    backend: Backend, chosen: Kernel[Any], task: Task, rules: Rules, pairs: Int64s, shapes: Int64s, ends: Int64s
) -> None:
    """Bundle the pairs by their width, then by their rows. A bundle that is mostly padding is left to 32 bits.

    So is a large pair that is about alone, since a band may then spare most of its cells.
    """
    xp, lanes, order = backend.xp, lanes_of(backend), pairs[backend.order(-shapes[pairs])]
    warp, per_row = WARP // chosen.subwarp if backend.name == "cuda" else 1, PER_ROW * lanes
    columns, rows = shapes[order] >> PLACE_BITS, shapes[order] & _LENGTH
    tallest, cells = _by_bundle(backend, rows, xp.maximum), _by_bundle(backend, columns * rows, xp.add)
    padded = columns[::lanes] * tallest
    if (wasteful := padded > xp.where(padded > _LARGE, 2 * cells // 3, 4 * cells)).any():
        left_out = wasteful[xp.arange(len(order)) // lanes]
        ends[order[left_out]] = OVERFLOWED
        order, tallest = order[~left_out], tallest[~wasteful]

    def align(part: Part) -> None:
        some, scratch = order[part.items.start * lanes : part.items.stop * lanes], aligned(backend, part.size * per_row)
        work = inter_sequence.Bundles(some, len(some), part.places, scratch)
        chosen(backend, -(-len(part.places) // warp) * warp, task, work, rules, Scores(0), ends)

    list(backend.map(align, parts_of(backend, tallest + 1, 2 * per_row)))


def _in_32_bits(backend: Backend, task: Task, rules: Rules, pairs: Int64s, bands: Int64s, ends: Int64s) -> None:
    columns, rows = _lengths(task, pairs)

    def align(part: Part) -> None:
        scratch = backend.empty(part.size, np.int32)

        def launch(chosen: Kernel[Any], some: Int64s) -> None:
            own = part.items.start + some
            chosen(backend, len(some), task, rules, bands[own], pairs[own], part.places[some], scratch, ends)

        by_width(backend, columns[part.items], (int32_banded.locate_alone, int32_banded.locate_in_team), launch)

    list(backend.map(align, parts_of(backend, 2 * rows, 4)))


def _lengths(task: Task, pairs: Int64s) -> tuple[Int64s, Int64s]:
    query, target = task.pairs.query[pairs], task.pairs.target[pairs]
    queries, targets = task.queries.offsets, task.targets.offsets
    return queries[query + 1] - queries[query], targets[target + 1] - targets[target]


def _in_least_bands(backend: Backend, task: Task, rules: Rules, pairs: Int64s, ends: Int64s) -> None:
    """Give the same ends as the whole matrix does, in far less time for long and similar sequences.

    A path that leaves a band pairs fewer letters than the shorter sequence has, by more than the band's width.
    So the score in a narrow band shows how wide a one holds every better path.
    """
    columns, rows = _lengths(task, pairs)
    shorter = backend.xp.minimum(columns, rows)
    first = backend.xp.where(shorter > 4 * (abs(columns - rows) + _FIRST_BAND), _FIRST_BAND, shorter)
    _in_32_bits(backend, task, rules, pairs, first, ends)
    enough = shorter - backend.xp.maximum(0, scores_of(ends[pairs])) // max(1, rules.highest)
    again = backend.where(enough > first)
    _in_32_bits(backend, task, rules, pairs[again], enough[again], ends)


def find_ends(backend: Backend, task: Task, scheme: Scheme, band: int | None, locate: bool) -> Int64s:
    """Return them as `as_end` packs them. Unless they are to `locate` the alignments, only their scores count."""
    rules, left = rules_of(backend, scheme), backend.xp.arange(len(task.pairs.query))
    shapes, ends = backend.empty(len(left), np.int64), backend.empty(len(left), np.int64)
    if band is not None:
        _in_32_bits(backend, task, rules, left, backend.xp.full(len(left), band, np.int64), ends)
        return ends
    for_bases = inter_sequence.locate_bases if locate or scheme.mode != "local" else inter_sequence.score_bases
    for chosen in (
        (for_bases, inter_sequence.locate_letters) if compares_bases(scheme) else (inter_sequence.locate_letters,)
    ):
        _measure(backend, len(left), task, rules, left, shapes, ends)
        _in_lanes(backend, chosen, task, rules, left, shapes, ends)
        if not len(left := backend.where(ends == NOT_BASES)):
            break
    if len(left := backend.where(ends == OVERFLOWED)):
        _in_least_bands(backend, task, rules, left, ends)
    return ends
