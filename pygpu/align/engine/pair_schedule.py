"""Find each pair's score and end: by inter_sequence.py where 16 bits are safe, and otherwise by int32_banded.py."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pygpu.align.engine import int32_banded, inter_sequence
from pygpu.align.engine.arrays import PairBatch, pair_spans
from pygpu.align.engine.ends import NOT_BASES, OVERFLOWED, PLACE_BITS, end_on_edge, scores_of
from pygpu.align.engine.inter_sequence_tile import PER_ROW
from pygpu.align.engine.params import DpParams, compares_bases, dp_params
from pygpu.align.engine.parts import Part, parts_of, simd_width_of
from pygpu.align.scoring.scheme import Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.simd_elements import aligned
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Int64s, Kernel, kernel

_WARP_COLUMNS = 256  # from which a GPU gives a pair a whole warp
_WIDTH_BITS = 5  # the leading bits of a query length that count in sorting
_FIRST_BAND = 128
_LARGE = 1 << 24  # cells
_LENGTH = (1 << PLACE_BITS) - 1


@kernel()
def _measure(item: int, batch: PairBatch, params: DpParams, pairs: Int64s, shapes: Int64s, ends: Int64s) -> None:
    """Give each pair a sort key in `shapes`, and its first end.

    The key is (columns << PLACE_BITS) | rows. The columns are rounded up, so that pairs of about one width are sorted
    by their rows.
    """
    pair = pairs[item]
    _, columns, _, rows = pair_spans(batch, pair)
    step = (1 << max(0, 64 - _WIDTH_BITS - leading_zeros(columns))) - 1
    shapes[pair] = (((columns + step) & ~step) << PLACE_BITS) | rows
    ends[pair] = end_on_edge(params, rows, columns)


def launch_by_width(
    backend: Backend, columns: Any, kernels: tuple[Kernel[Any], Kernel[Any]], launch: Callable[[Kernel[Any], Any], None]
) -> None:
    """Launch the first kernel for narrow pairs and the second for wide ones. A width of -1 leaves a pair out."""
    limit = _WARP_COLUMNS if backend.name == "cuda" else 2 * _LENGTH
    launch(kernels[1], backend.where(columns >= limit))
    launch(kernels[0], backend.where((columns < limit) & (columns >= 0)))


def _per_group(backend: Backend, values: Int64s, join: Callable[[Int64s, Int64s], Int64s]) -> Int64s:
    """Reduce the values of each SIMD group with `join`."""
    elements = simd_width_of(backend)
    padded = backend.zeros(-(-len(values) // elements) * elements, np.int64)
    padded[: len(values)] = values
    return reduce(join, (padded[element::elements] for element in range(elements)))


def _in_16_bits(
    backend: Backend,
    chosen: Kernel[Any],
    batch: PairBatch,
    params: DpParams,
    pairs: Int64s,
    shapes: Int64s,
    ends: Int64s,
) -> None:
    """Sort the pairs by shape into SIMD groups, and launch the chosen kernel on them.

    A group that is mostly padding is marked OVERFLOWED, which leaves it to 32 bits. So is a large pair that is nearly
    alone in its group, since a band may then spare most of its cells.
    """
    xp, elements, order = backend.xp, simd_width_of(backend), pairs[backend.order(-shapes[pairs])]
    warp, per_row = WARP // chosen.subwarp if backend.name == "cuda" else 1, PER_ROW * elements
    columns, rows = shapes[order] >> PLACE_BITS, shapes[order] & _LENGTH
    tallest, cells = _per_group(backend, rows, xp.maximum), _per_group(backend, columns * rows, xp.add)
    padded = columns[::elements] * tallest
    if (wasteful := padded > xp.where(padded > _LARGE, 2 * cells // 3, 4 * cells)).any():
        left_out = wasteful[xp.arange(len(order)) // elements]
        ends[order[left_out]] = OVERFLOWED
        order, tallest = order[~left_out], tallest[~wasteful]

    def align(part: Part) -> None:
        some = order[part.items.start * elements : part.items.stop * elements]
        scratch = aligned(backend, part.size * per_row)
        work = inter_sequence.SimdGroups(some, len(some), part.places, scratch)
        chosen(backend, -(-len(part.places) // warp) * warp, batch, work, params, Scores(0), ends)

    list(backend.map(align, parts_of(backend, tallest + 1, 2 * per_row)))


def _in_32_bits(
    backend: Backend, batch: PairBatch, params: DpParams, pairs: Int64s, bands: Int64s, ends: Int64s
) -> None:
    columns, rows = _lengths(batch, pairs)

    def align(part: Part) -> None:
        scratch = backend.empty(part.size, np.int32)

        def launch(chosen: Kernel[Any], some: Int64s) -> None:
            own = part.items.start + some
            chosen(backend, len(some), batch, params, bands[own], pairs[own], part.places[some], scratch, ends)

        launch_by_width(
            backend, columns[part.items], (int32_banded.locate_by_thread, int32_banded.locate_by_warp), launch
        )

    list(backend.map(align, parts_of(backend, 2 * rows, 4)))


def _lengths(batch: PairBatch, pairs: Int64s) -> tuple[Int64s, Int64s]:
    query, target = batch.pairs.query[pairs], batch.pairs.target[pairs]
    queries, targets = batch.queries.offsets, batch.targets.offsets
    return queries[query + 1] - queries[query], targets[target + 1] - targets[target]


def _in_sufficient_bands(backend: Backend, batch: PairBatch, params: DpParams, pairs: Int64s, ends: Int64s) -> None:
    """Give the same ends as the whole matrix does, in far less time for long and similar sequences.

    A path that leaves a band pairs fewer letters than the shorter sequence has, by more than the band's width. So the
    score in a narrow band shows how wide a band must be to hold every better path. A second pass uses that width.
    """
    columns, rows = _lengths(batch, pairs)
    shorter = backend.xp.minimum(columns, rows)
    first = backend.xp.where(shorter > 4 * (abs(columns - rows) + _FIRST_BAND), _FIRST_BAND, shorter)
    _in_32_bits(backend, batch, params, pairs, first, ends)
    enough = shorter - backend.xp.maximum(0, scores_of(ends[pairs])) // max(1, params.highest)
    again = backend.where(enough > first)
    _in_32_bits(backend, batch, params, pairs[again], enough[again], ends)


def find_ends(backend: Backend, batch: PairBatch, scheme: Scheme, band: int | None, locate: bool) -> Int64s:
    """Return each pair's end, as `pack_end` packs it. Without `locate`, only the scores in them are meaningful."""
    params, remaining = dp_params(backend, scheme), backend.xp.arange(len(batch.pairs.query))
    shapes, ends = backend.empty(len(remaining), np.int64), backend.empty(len(remaining), np.int64)
    if band is not None:
        _in_32_bits(backend, batch, params, remaining, backend.xp.full(len(remaining), band, np.int64), ends)
        return ends
    for_bases = inter_sequence.locate_bases if locate or scheme.mode != "local" else inter_sequence.score_bases
    for chosen in (
        (for_bases, inter_sequence.locate_letters) if compares_bases(scheme) else (inter_sequence.locate_letters,)
    ):
        _measure(backend, len(remaining), batch, params, remaining, shapes, ends)
        _in_16_bits(backend, chosen, batch, params, remaining, shapes, ends)
        if not len(remaining := backend.where(ends == NOT_BASES)):
            break
    if len(remaining := backend.where(ends == OVERFLOWED)):
        _in_sufficient_bands(backend, batch, params, remaining, ends)
    return ends
