"""Score and align coded sequences.

A `band` keeps that many diagonals on either side of those between the matrix's two corners.
"""

from typing import Any

import numpy as np

from pygpu.align.engine import int32_banded, traceback
from pygpu.align.engine.arrays import Coded, Pairs, Paths, Task
from pygpu.align.engine.ends import scores_of
from pygpu.align.engine.int16_recurrence import safe_score
from pygpu.align.engine.pair_schedule import by_width, find_ends
from pygpu.align.engine.params import rules_of
from pygpu.align.engine.parts import Part, pairs_at_once, parts_of
from pygpu.align.engine.profile_schedule import sweep_all
from pygpu.align.scoring.scheme import Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, Kernel, UInt32s


def score_pairs(
    backend: Backend, queries: Coded, targets: Coded, pairs: Pairs, scheme: Scheme, band: int | None
) -> Int32s:
    return scores_of(find_ends(backend, Task(queries, targets, pairs), scheme, band, False))


def align_pairs(
    backend: Backend, queries: Coded, targets: Coded, pairs: Pairs, scheme: Scheme, band: int | None
) -> Paths:
    task, count = Task(queries, targets, pairs), len(pairs.query)
    ends, sizes = find_ends(backend, task, scheme, band, True), backend.empty(count, np.int64)
    paths = backend.table(Paths, count)
    reach = int32_banded.NO_BAND if band is None else band
    traces = traceback.Traces(task, rules_of(backend, scheme), reach, ends, paths, backend.empty(count, np.int32))
    traceback.plan(backend, count, traces, sizes)

    def trace(part: Part) -> UInt32s:
        first, scratch = part.items.start, backend.empty(part.size, np.int32)

        def launch(chosen: Kernel[Any], some: Int64s) -> None:
            some = some[backend.order(-sizes[first + some])]  # a warp's pairs then take about as long
            chosen(backend, len(some), traces, first + some, part.places[some], scratch)

        columns = backend.xp.where(sizes[part.items] > 0, paths.query_end[part.items], -1)
        by_width(backend, columns, (traceback.trace_alone, traceback.trace_in_team), launch)
        offsets, total = backend.offsets(traces.operations[part.items])
        cigar = backend.empty(total, np.uint32)
        traceback.gather_cigar(backend, len(part.places), paths, first, sizes, part.places, scratch, offsets, cigar)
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
    for first in range(0, len(left), step := pairs_at_once(backend)):
        some = left[first : first + step]
        scores[some] = score_pairs(backend, queries, targets, Pairs(some // shape[1], some % shape[1]), scheme, None)
    return scores.reshape(shape)
