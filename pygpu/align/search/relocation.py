"""Move a hit's alignment to where its corrected score comes from.

A pair's best plain alignment may be only a shared repeat, while its E-value is earned by a domain elsewhere. Such a hit
is aligned again within the spans of its best corrected alignment.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Coded, Pairs, Paths, span_of
from pygpu.align.engine.ends import PLACE_BITS
from pygpu.align.engine.params import TABLE_ROW
from pygpu.align.inputs.sources import cuts
from pygpu.align.results.paths import joined_paths
from pygpu.align.scoring.scheme import Scheme
from pygpu.align.search.composition import LETTERS_AT_ONCE, SATURATED, CompositionModel, Profiles, place_in, profiles_of
from pygpu.align.search.database import RankedHits, align_hits
from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.fasta.sequence_batch import cut_out, prefix_sum, select
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import TASKS_PER_THREAD, CpuBackend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.kernels import Int64s, kernel, portable

_POINT = 1 << (2 * PLACE_BITS)  # a cell is one word: its points, then the row and the column where its alignment starts
_PLACE = (1 << PLACE_BITS) - 1


class _Spans(NamedTuple):
    """0-based and half-open. An end of 0 stands for none."""

    query_start: Int64s
    query_end: Int64s
    target_start: Int64s
    target_end: Int64s


class _Suspects(NamedTuple):
    """Hits whose plain alignments may not earn their corrected scores."""

    rows: Int64s  # among the hits
    profile: Int64s
    query_length: Int64s
    target: Int64s
    enough: Int64s  # the points that an alignment must earn to stay
    total: int


@portable
def _corrected_score(
    model: CompositionModel, profiles: Profiles, profile: int, targets: Coded, target: int, paths: Paths, row: int
) -> int:
    """Return the corrected score of the best part of an alignment."""
    position, place = paths.query_start[row], targets.offsets[target] + paths.target_start[row]
    best = points = 0
    for operation in range(paths.cigar_offsets[row], paths.cigar_offsets[row + 1]):
        size, kind = paths.cigar[operation] >> 4, paths.cigar[operation] & 15
        if kind != MATCH:
            points = max(0, points - model.gap_open - size * model.gap_extend)
        for step in range(size if kind == MATCH else 0):
            letter = model.codes[targets.codes[place + step]] * profiles.heights[profile] * CPU_SIMD_WIDTH
            points = max(0, points + profiles.scores[place_in(profiles, profile, position + step) + letter])
            best = max(best, points)
        position, place = position + size * (kind != DELETION), place + size * (kind != INSERTION)
    return best


@portable
def _locate(
    model: CompositionModel, profiles: Profiles, profile: int, rows: int, targets: Coded, target: int, room: Int64s
) -> tuple[int, int, int, int]:
    """Smith-Waterman with corrected scores. Return the best alignment's query span, and then its target span.

    The query runs down the rows here. Each cell carries its alignment's start, so no traceback is needed. Among equal
    scores, the first end wins, with the latest start.
    """
    (start, columns), scores = span_of(targets, target), stack(profile, TABLE_ROW)
    opening, extension = (model.gap_open + model.gap_extend) * _POINT, model.gap_extend * _POINT
    for place in range(2 * columns):  # each cell, then the gap that leaves it for the next row
        room[place] = 0
    best = last_row = last_column = 0
    for row in range(rows):
        place, step = place_in(profiles, profile, row), profiles.heights[profile] * CPU_SIMD_WIDTH
        for letter in range(model.letters):
            scores[letter] = profiles.scores[place + letter * step] * _POINT
        diagonal = across = 0
        for column in range(columns):
            entering = max(diagonal, (row << PLACE_BITS) | column) + scores[model.codes[targets.codes[start + column]]]
            cell, diagonal = max(entering, across, room[2 * column + 1], 0), room[2 * column]
            room[2 * column], room[2 * column + 1] = cell, max(room[2 * column + 1] - extension, cell - opening)
            across = max(across - extension, cell - opening)
            if cell > (best | (_POINT - 1)):
                best, last_row, last_column = cell, row, column
    return (best >> PLACE_BITS) & _PLACE, last_row + 1, best & _PLACE, last_column + 1


@kernel(grain=1, only="cpu")
def _examine(
    worker: int,
    workers: int,
    model: CompositionModel,
    profiles: Profiles,
    targets: Coded,
    paths: Paths,
    suspects: _Suspects,
    longest: int,
    scratch: Int64s,
    spans: _Spans,
) -> None:
    """Write new spans for each suspect whose alignment earns too little.

    Worker w takes suspects w, w + workers and so on. The targets hold ASCII letters, not codes.
    """
    for suspect in range(worker, suspects.total, workers):
        row, profile, target = suspects.rows[suspect], suspects.profile[suspect], suspects.target[suspect]
        if (
            profiles.heights[profile]
            and _corrected_score(model, profiles, profile, targets, target, paths, row) < suspects.enough[suspect]
        ):
            room = after(scratch, 2 * longest * worker)
            found = _locate(model, profiles, profile, suspects.query_length[suspect], targets, target, room)
            spans.query_start[row], spans.query_end[row], spans.target_start[row], spans.target_end[row] = found


def _suspects(
    host: CpuBackend, model: CompositionModel, found: RankedHits, rows: Int64s
) -> Iterator[tuple[Profiles, _Suspects]]:
    """Yield these hits in blocks, with their queries' profiles. An alignment must earn 3/4 of its hit's points."""
    queries, numbers = np.unique(found.pairs.query[rows], return_inverse=True)
    lengths = np.diff(found.queries.offsets)[queries]
    for block in cuts(len(queries), LETTERS_AT_ONCE, prefix_sum(lengths)):
        inside = (block.start <= numbers) & (numbers < block.stop)
        some, own = rows[inside], numbers[inside]
        enough = np.minimum(found.points[some], SATURATED) * 3 // 4
        suspects = _Suspects(some, own - block.start, lengths[own], found.pairs.target[some], enough, len(some))
        yield profiles_of(host, model, select(found.queries, queries[block])), suspects


def _with_rows(paths: Paths, rows: Int64s, others: Paths) -> Paths:
    """Return the paths with these rows replaced by `others`."""
    joined, order = joined_paths([paths, others]), np.arange(len(paths.score))
    order[rows] = len(order) + np.arange(len(rows))
    sizes = np.diff(joined.cigar_offsets)[order]
    offsets = prefix_sum(sizes)
    operations = np.arange(offsets[-1]) + np.repeat(joined.cigar_offsets[order] - offsets[:-1], sizes)
    return Paths._make([*(column[order] for column in joined[:5]), offsets, joined.cigar[operations]])


def relocated(
    backend: Backend,
    model: CompositionModel,
    scheme: Scheme,
    found: RankedHits,
    paths: Paths,
    significant: NDArray[np.bool_],
) -> Paths:
    """Align again, by the plain scores, within the spans of the corrected alignment. The paths are on the host."""
    host, targets = CpuBackend(backend.threads), Coded(found.targets.letters, found.targets.offsets)
    lowered = found.points < paths.score.astype(np.int64) * model.scale
    suspected = np.flatnonzero(significant & (lowered | (found.points >= SATURATED)))
    spans, longest = _Spans(*np.zeros((4, len(significant)), np.int64)), int(np.diff(targets.offsets).max(initial=0))
    for profiles, suspects in _suspects(host, model, found, suspected):
        workers = min(suspects.total, host.threads * TASKS_PER_THREAD)
        scratch = np.empty(2 * longest * workers, np.int64)
        _examine(host, workers, workers, model, profiles, targets, paths, suspects, longest, scratch, spans)
    if not len(rows := np.flatnonzero(spans.query_end)):
        return paths
    query_start, query_end, target_start, target_end = (column[rows] for column in spans)
    pieces = (
        cut_out(found.queries, found.pairs.query[rows], query_start, query_end),
        cut_out(found.targets, found.pairs.target[rows], target_start, target_end),
    )
    again = align_hits(backend, pieces, Pairs(np.arange(len(rows)), np.arange(len(rows))), scheme, lambda count: None)
    for column, start in zip(again[1:5], (query_start, query_start, target_start, target_start), strict=True):
        column += start
    return _with_rows(paths, rows, again)
