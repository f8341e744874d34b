"""Score and align coded sequences.

A `band` keeps that many diagonals on either side of those between the matrix's two corners.
"""

from typing import Any

import numpy as np

from pygpu.align import tracing, wide
from pygpu.align.coding import encode
from pygpu.align.ends import by_width, find_ends, scores_of
from pygpu.align.packed import safe_score
from pygpu.align.parts import Part, pairs_at_once, parts_of
from pygpu.align.problem import Coded, Pairs, Paths, Scheme
from pygpu.align.rules import Task, rules_of
from pygpu.align.sweeps import sweep_all
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, Kernel, UInt32s

__all__ = ["align_pairs", "encode", "score_all", "score_pairs"]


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
    reach = wide.NO_BAND if band is None else band
    traces = tracing.Traces(task, rules_of(backend, scheme), reach, ends, paths, backend.empty(count, np.int32))
    tracing.plan(backend, count, traces, sizes)

    def trace(part: Part) -> UInt32s:
        first, scratch = part.items.start, backend.empty(part.size, np.int32)

        def launch(chosen: Kernel[Any], some: Int64s) -> None:
            some = some[backend.order(-sizes[first + some])]  # a warp's pairs then take about as long
            chosen(backend, len(some), traces, first + some, part.places[some], scratch)

        columns = backend.xp.where(sizes[part.items] > 0, paths.query_end[part.items], -1)
        by_width(backend, columns, (tracing.trace_alone, tracing.trace_in_team), launch)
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
    for first in range(0, len(left), step := pairs_at_once(backend)):
        some = left[first : first + step]
        scores[some] = score_pairs(backend, queries, targets, Pairs(some // shape[1], some % shape[1]), scheme, None)
    return scores.reshape(shape)
