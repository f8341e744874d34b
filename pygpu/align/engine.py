"""Score and align coded sequences: in 16 bits where that is safe, and otherwise in 32.

A `band` keeps that many diagonals on either side of those between the matrix's two corners.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu.align import bundles, tracing, wide
from pygpu.align.coding import encode
from pygpu.align.packed import safe_score
from pygpu.align.parts import Part, lanes_of, parts_of
from pygpu.align.problem import Coded, Pairs, Paths, Scheme
from pygpu.align.rules import NOT_BASES, OVERFLOWED, PLACE_BITS, Rules, Task, compares_bases, end_on_edge, rules_of
from pygpu.align.sweeps import sweep_all
from pygpu.align.tiles import PER_ROW
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import leading_zeros
from pygpu.runtime.kernels import Int32s, Int64s, Kernel, UInt32s, kernel
from pygpu.runtime.lane_access import aligned
from pygpu.runtime.lanes import WARP, Scores

__all__ = ["align_pairs", "encode", "score_all", "score_pairs"]

_PAIRS_AT_ONCE = 1 << 22
_TEAM_COLUMNS = 256  # from which a GPU gives a pair a whole warp
_WIDTH_BITS = 5  # that are significant
_LENGTH = (1 << PLACE_BITS) - 1


@kernel()
def _measure(
    item: int, task: Task, rules: Rules, band: int, pairs: Int64s, shapes: Int64s, borders: Int64s, ends: Int64s
) -> None:
    """A shape has the columns, rounded up so that pairs of about one width are sorted by their rows, and the rows."""
    pair = pairs[item]
    window = wide.window_of(task, pair, band)
    step = (1 << max(0, 64 - _WIDTH_BITS - leading_zeros(window.columns))) - 1
    shapes[pair] = (window.columns + step & ~step) << PLACE_BITS | window.rows
    borders[pair], ends[pair] = wide.segment_size(window), end_on_edge(rules, window.rows, window.columns)


def _by_width(
    backend: Backend, columns: Any, kernels: tuple[Kernel[Any], Kernel[Any]], launch: Callable[[Kernel[Any], Any], None]
) -> None:
    """Launch the first kernel for narrow pairs and the second for wide ones. A width of -1 leaves a pair out."""
    limit = _TEAM_COLUMNS if backend.name == "cuda" else 2 * _LENGTH
    launch(kernels[1], backend.where(columns >= limit))
    launch(kernels[0], backend.where((columns < limit) & (columns >= 0)))


def _in_lanes(
    backend: Backend, chosen: Kernel[Any], task: Task, rules: Rules, pairs: Int64s, shapes: Int64s, ends: Int64s
) -> None:
    """Bundle the pairs by their width, then by their rows."""
    lanes, order = lanes_of(backend), pairs[backend.order(-shapes[pairs])]
    warp = WARP // chosen.team if backend.name == "cuda" else 1
    heights = backend.zeros(-(-len(order) // lanes) * lanes, np.int64)
    heights[: len(order)] = (shapes[order] & _LENGTH) + 1

    def align(part: Part) -> None:
        some, scratch = order[part.items.start * lanes : part.items.stop * lanes], aligned(backend, part.size * per_row)
        work = bundles.Bundles(some, len(some), part.places, scratch)
        chosen(backend, -(-len(part.places) // warp) * warp, task, work, rules, Scores(0), ends)

    tallest = heights.reshape(-1, lanes).max(axis=1) if lanes > 2 else backend.xp.maximum(heights[::2], heights[1::2])
    per_row = PER_ROW * lanes
    list(backend.map(align, parts_of(backend, tallest, 2 * per_row)))


def _ends(backend: Backend, task: Task, scheme: Scheme, band: int | None, locate: bool) -> Int64s:
    rules, count = rules_of(backend, scheme), len(task.pairs.query)
    reach = wide.NO_BAND if band is None else min(band, wide.NO_BAND)
    shapes, borders, ends = (backend.empty(count, np.int64) for _ in range(3))
    left = backend.xp.arange(count)
    _measure(backend, count, task, rules, reach, left, shapes, borders, ends)
    if band is None:
        if compares_bases(scheme):
            chosen = bundles.locate_bases if locate or scheme.mode != "local" else bundles.score_bases
            _in_lanes(backend, chosen, task, rules, left, shapes, ends)
            left = backend.where(ends == NOT_BASES)
            _measure(backend, len(left), task, rules, reach, left, shapes, borders, ends)
        _in_lanes(backend, bundles.locate_letters, task, rules, left, shapes, ends)
        left = backend.where(ends == OVERFLOWED)

    def align(part: Part) -> None:
        pairs, scratch = left[part.items], backend.empty(part.size, np.int32)

        def launch(chosen: Kernel[Any], some: Int64s) -> None:
            chosen(backend, len(some), task, rules, reach, pairs[some], part.places[some], scratch, ends)

        _by_width(backend, shapes[pairs] >> PLACE_BITS, (wide.locate_alone, wide.locate_in_team), launch)

    list(backend.map(align, parts_of(backend, borders[left], 4)))
    return ends


def score_pairs(
    backend: Backend, queries: Coded, targets: Coded, pairs: Pairs, scheme: Scheme, band: int | None
) -> Int32s:
    return (_ends(backend, Task(queries, targets, pairs), scheme, band, False) >> 2 * PLACE_BITS).astype(np.int32)


def align_pairs(
    backend: Backend, queries: Coded, targets: Coded, pairs: Pairs, scheme: Scheme, band: int | None
) -> Paths:
    task, count = Task(queries, targets, pairs), len(pairs.query)
    ends, sizes = _ends(backend, task, scheme, band, True), backend.empty(count, np.int64)
    paths = backend.table(Paths, count)
    reach = wide.NO_BAND if band is None else min(band, wide.NO_BAND)
    traces = tracing.Traces(task, rules_of(backend, scheme), reach, ends, paths, backend.empty(count, np.int32))
    tracing.plan(backend, count, traces, sizes)

    def trace(part: Part) -> UInt32s:
        first, scratch = part.items.start, backend.empty(part.size, np.int32)

        def launch(chosen: Kernel[Any], some: Int64s) -> None:
            some = some[backend.order(-sizes[first + some])]  # a warp's pairs then take about as long
            chosen(backend, len(some), traces, first + some, part.places[some], scratch)

        columns = backend.xp.where(sizes[part.items] > 0, paths.query_end[part.items], -1)
        _by_width(backend, columns, (tracing.trace_alone, tracing.trace_in_team), launch)
        offsets, total = backend.offsets(traces.operations[part.items])
        cigar = backend.empty(total, np.uint32)
        tracing.gather_cigar(backend, len(part.places), paths, first, sizes, part.places, scratch, offsets, cigar)
        return cigar

    cigar = backend.xp.concatenate([paths.cigar[:0], *backend.map(trace, parts_of(backend, sizes, 4))])
    return paths._replace(cigar_offsets=backend.offsets(traces.operations)[0], cigar=cigar)


def score_all(backend: Backend, queries: Coded, targets: Coded, scheme: Scheme) -> Int32s:
    """Return the scores by query, then by target."""
    shape = len(queries.offsets) - 1, len(targets.offsets) - 1
    if scheme.mode == "local":
        scores = sweep_all(backend, queries, targets, scheme)
        left = backend.where(scores > safe_score(rules_of(backend, scheme)))
    else:
        scores = backend.empty(shape[0] * shape[1], np.int32)
        left = backend.xp.arange(len(scores))
    for first in range(0, len(left), _PAIRS_AT_ONCE):
        some = left[first : first + _PAIRS_AT_ONCE]
        scores[some] = score_pairs(backend, queries, targets, Pairs(some // shape[1], some % shape[1]), scheme, None)
    return scores.reshape(shape)
