"""Score and align encoded sequences: the engine's entry points. Arguments and results are on the device.

A `band` keeps that many diagonals on either side of those between the matrix's two corners. With None, the result is
that of the whole matrix.
"""

from typing import Any

import numpy as np

from pygpu.align.engine import int32_banded, traceback
from pygpu.align.engine.arrays import Coded, PairBatch, Pairs, Paths
from pygpu.align.engine.ends import scores_of
from pygpu.align.engine.int16_recurrence import safe_score
from pygpu.align.engine.pair_schedule import find_ends, launch_by_width
from pygpu.align.engine.params import dp_params
from pygpu.align.engine.parts import Part, pairs_at_once, parts_of
from pygpu.align.engine.profile_schedule import score_all_int16
from pygpu.align.scoring.scheme import Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, Kernel, UInt32s


def score_pairs(
    backend: Backend, queries: Coded, targets: Coded, pairs: Pairs, scheme: Scheme, band: int | None
) -> Int32s:
    return scores_of(find_ends(backend, PairBatch(queries, targets, pairs), scheme, band, False))


def align_pairs(
    backend: Backend, queries: Coded, targets: Coded, pairs: Pairs, scheme: Scheme, band: int | None
) -> Paths:
    """Find each pair's score and end, and then trace its alignment back from there."""
    batch, count = PairBatch(queries, targets, pairs), len(pairs.query)
    ends, sizes = find_ends(backend, batch, scheme, band, True), backend.empty(count, np.int64)
    paths = backend.table(Paths, count)
    margin = int32_banded.NO_BAND if band is None else band
    traces = traceback.Traces(batch, dp_params(backend, scheme), margin, ends, paths, backend.empty(count, np.int32))
    traceback.plan_traces(backend, count, traces, sizes)

    def trace(part: Part) -> UInt32s:
        first, scratch = part.items.start, backend.empty(part.size, np.int32)

        def launch(kernel: Kernel[Any], some: Int64s) -> None:
            some = some[backend.order(-sizes[first + some])]  # a warp's pairs then take about as long
            kernel(backend, len(some), traces, first + some, part.places[some], scratch)

        columns = backend.xp.where(sizes[part.items] > 0, paths.query_end[part.items], -1)
        launch_by_width(backend, columns, (traceback.trace_by_thread, traceback.trace_by_warp), launch)
        offsets, total = backend.offsets(traces.operations[part.items])
        cigar = backend.empty(total, np.uint32)
        traceback.gather_cigar(backend, len(part.places), paths, first, sizes, part.places, scratch, offsets, cigar)
        return cigar

    cigar = backend.xp.concatenate([paths.cigar[:0], *backend.map(trace, parts_of(backend, sizes, 4))])
    return paths._replace(cigar_offsets=backend.offsets(traces.operations)[0], cigar=cigar)


def score_all(backend: Backend, queries: Coded, targets: Coded, scheme: Scheme) -> Int32s:
    """Return the score of every query against every target, as a matrix with a row for each query.

    Local scores come from the query profile kernel. Those that may have overflowed its 16 bits, and those of the other
    modes, are found pair by pair.
    """
    shape = len(queries.offsets) - 1, len(targets.offsets) - 1
    if scheme.mode == "local":
        scores = score_all_int16(backend, queries, targets, scheme)
        remaining = backend.where(scores > safe_score(dp_params(backend, scheme)))
    else:
        scores = backend.empty(shape[0] * shape[1], np.int32)
        remaining = backend.xp.arange(len(scores))
    for first in range(0, len(remaining), step := pairs_at_once(backend)):
        some = remaining[first : first + step]
        scores[some] = score_pairs(backend, queries, targets, Pairs(some // shape[1], some % shape[1]), scheme, None)
    return scores.reshape(shape)
