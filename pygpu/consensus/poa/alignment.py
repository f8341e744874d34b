"""Align a read to the graph with affine gaps: Gotoh's recurrence (1982), where a row may have several predecessors.

The matrix has a row for each rank, and a column for each letter after an empty column 0. A row's band is stored as
whole row vectors of ROW_VECTOR columns, each of which is computed at once.

A cell is one int32: the best score that ends there, times 64. Its low six bits hold what it costs to start a deletion
from that score: gap_open, or less where an open deletion scores nearly as well.
"""

from pygpu.consensus.poa.band import BandGuide, whole_vectors
from pygpu.consensus.poa.graph import BAND_SIZE, LETTER, MAY_END, ROW_SIZE, PoaGraph
from pygpu.consensus.poa.params import GLOBAL, LOCAL, SEMIGLOBAL, PoaParams
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.row_vectors import (
    ROW_VECTOR,
    RowVector,
    column_numbers,
    filled,
    from_left,
    greatest,
    larger,
    last_column,
    load_overlap,
    load_row_vector,
    masked,
    minus,
    plus,
    plus_or_larger,
    running_max,
    shifted_down,
    store_row_vector,
    times,
    where_equal,
    where_greater,
)
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.spans import load_four, store_four
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sync
from pygpu.runtime.kernels import inlined, portable

LOW_BITS = 6  # a row vector also has 2 ** LOW_BITS columns
UNIT = 1 << LOW_BITS
# Within the limits of params.py a best alignment scores over -19 million, and a read adds under 7 million to this.
UNREACHED = -30_000_000 * UNIT
OUT_OF_ROOM = -1


@portable
def _band(graph: PoaGraph, rank: int) -> tuple[int, int, int, int]:
    """Return a row's first vector in `cells`, its first column, its width, and its best column."""
    return load_four(graph.bands, int32(rank) * BAND_SIZE)


@portable
def cell_at(graph: PoaGraph, rank: int, column: int) -> int:
    """Return a stored cell, or UNREACHED outside the band."""
    vector, start, width, _ = _band(graph, rank)
    place = int32(column - start)
    return int32(graph.cells[vector * ROW_VECTOR + place]) if uint32(place) < uint32(width) else int32(UNREACHED)


@inlined
def _floor(numbers: RowVector, column: int, low: int, high: int) -> RowVector:
    """Return 0 in a vector's columns from `low` to `high`, where an alignment may start, and UNREACHED elsewhere."""
    return where_greater(numbers, high - column, UNREACHED, where_greater(numbers, low - column - 1, 0, UNREACHED))


@inlined
def _score_vector(
    graph: PoaGraph,
    rank: int,
    column: int,
    place: int,
    corner: int,
    inserted: int,
    floor: RowVector,
    params: PoaParams,
    numbers: RowVector,
) -> tuple[RowVector, int, int]:
    """Score one vector of a row, from this column on, and store it as vector number `place`.

    Insertions are resolved by a prefix maximum along the row. Return the scores, and the next vector's `corner` and
    `inserted`: the best score above and to the left of its first cell, and what an insertion that is open there starts
    from.
    """
    traits, link, other, _ = load_four(graph.rows, rank * ROW_SIZE)
    opening, extension = params.gap_open * UNIT, params.gap_extend * UNIT
    unreached, ramp = filled(numbers, UNREACHED), times(numbers, extension)
    above = deleting = unreached
    while True:
        vector, its_start, its_width, _ = _band(graph, link >> 1)
        cells = load_overlap(unreached, graph.cells, vector * ROW_VECTOR, its_width, column - its_start)
        above = larger(above, cells)
        deleting = plus_or_larger(times(masked(cells, UNIT - 1), -UNIT), cells, deleting)
        if not link & 1:
            break
        link, other = int32(graph.links[other]), int32(other + 1)
    above, deleting = masked(above, -UNIT), plus(masked(deleting, -UNIT), -extension)
    letters = load_row_vector(numbers, graph.letters, column)
    pairing = where_equal(letters, traits & LETTER, params.match * UNIT, -params.mismatch * UNIT)
    score = plus_or_larger(from_left(above, corner), pairing, larger(deleting, floor))
    reach = running_max(plus_or_larger(score, ramp, inserted))
    score = plus_or_larger(reach, minus(filled(numbers, -opening), ramp), score)
    discount = shifted_down(minus(score, plus_or_larger(score, -opening, deleting)), LOW_BITS)
    store_row_vector(graph.cells, place * ROW_VECTOR, plus(score, discount))
    return score, last_column(above), int32(last_column(reach) - ROW_VECTOR * extension)


@inlined
def _better(
    score: RowVector, numbers: RowVector, column: int, length: int, best: int, best_column: int
) -> tuple[int, int]:
    """Return a row's best score and its lowest column, given those before this vector."""
    leftmost = minus(filled(numbers, ROW_VECTOR - 1), numbers)
    top = greatest(where_greater(numbers, length - column, UNREACHED, plus(score, leftmost)))
    if int32(top & -UNIT) > best:
        return int32(top & -UNIT), int32(column + (~top & (ROW_VECTOR - 1)))
    return int32(best), int32(best_column)


@inlined
def _later_end(
    graph: PoaGraph, rank: int, traits: int, best: int, length: int, mode: int, end: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Return the best end so far as score, rank and column, now that this row is stored."""
    vector, start, width, best_column = _band(graph, rank)
    if mode != GLOBAL and best > end[0]:
        end = int32(best), int32(rank), best_column
    if (mode == SEMIGLOBAL or (mode == GLOBAL and traits & MAY_END)) and start <= length < start + width:
        at_end = int32(graph.cells[vector * ROW_VECTOR + length - start] & -UNIT)
        if at_end > end[0]:
            end = at_end, int32(rank), int32(length)
    return end


@portable
def fill(
    graph: PoaGraph, count: int, length: int, room: int, guide: BandGuide, params: PoaParams, scores: Scores
) -> tuple[int, int]:
    """Score each row within its band. Return the rank and column at which the best alignment ends.

    Among equal scores that is the lowest rank, then the lowest column. The rank is OUT_OF_ROOM if the cells need more
    than `room` vectors. In global mode the band is adaptive: it also takes in the best columns of the row's
    predecessors, so every row can be reached.
    """
    numbers = column_numbers(scores)
    is_global, banded = params.mode == GLOBAL, guide.margin < length
    used, rank = int32(1), int32(0)  # the first vector and the last are padding
    end = int32(UNREACHED if is_global else 0), int32(count - 1), int32(0)
    store_four(graph.bands, 0, (rank, rank, rank, rank))  # the source is its own predecessor, with no cells
    while rank < int32(count):
        traits, link, other, depth = load_four(graph.rows, rank * ROW_SIZE)
        low, high = int32(depth + guide.low), int32(depth + guide.high)
        first_start, last_start = int32(low - guide.reach), int32(high + guide.reach)
        if is_global:
            while True:
                followed = _band(graph, link >> 1)[3]
                low, high = min(low, followed), max(high, int32(followed + 1))
                if not link & 1:
                    break
                link, other = int32(graph.links[other]), int32(other + 1)
        if not rank:
            low, high = int32(0), int32(length)
        elif is_global and traits & MAY_END:
            high = int32(length)
        start, width = whole_vectors(low, high, guide.margin, length)
        if int32(width >> LOW_BITS) >= int32(room - used):
            return OUT_OF_ROOM, 0
        is_free = params.mode == LOCAL or not (rank or is_global)
        # Column 0 matches no letter, so this corner gives it a score of 0.
        opens = start == 0 and not (rank and is_global) and first_start <= 0 <= last_start
        corner = int32(params.mismatch * UNIT if opens else UNREACHED)
        wants_best = banded if is_global else params.mode == LOCAL or (traits & MAY_END) != 0
        inserted, best, best_column = int32(UNREACHED), int32(UNREACHED - UNIT), start
        column, first_vector = start, used
        while True:
            floor = _floor(numbers, column, first_start, last_start) if is_free else filled(numbers, UNREACHED)
            score, corner, inserted = _score_vector(graph, rank, column, used, corner, inserted, floor, params, numbers)
            if wants_best:
                best, best_column = _better(score, numbers, column, length, best, best_column)
            column, used = int32(column + ROW_VECTOR), int32(used + 1)
            if column == int32(start + width):
                break
        store_four(graph.bands, rank * BAND_SIZE, (first_vector, start, width, best_column))
        subwarp_sync()
        if not is_global or traits & MAY_END:
            end = _later_end(graph, rank, traits, best, length, params.mode, end)
        rank = int32(rank + 1)
    return end[1], end[2]


@portable
def _last_start(graph: PoaGraph, length: int, match: int) -> int:
    """Return the last column at which a local alignment may start within its vector's bound."""
    last = 0
    for vector in strided_range(0, length // ROW_VECTOR + 1):
        if vector * ROW_VECTOR * match <= graph.steps[vector]:
            last = min(vector * ROW_VECTOR + ROW_VECTOR - 1, length)
    return subwarp_max(last)


@portable
def fill_within_bounds(
    graph: PoaGraph, count: int, length: int, room: int, guide: BandGuide, params: PoaParams, scores: Scores
) -> tuple[int, int]:
    """Like `fill`, with no band but the bounds that `bound_losses` left in `steps`.

    Vectors start at multiples of ROW_VECTOR. A row has the vectors that those of its predecessors lead to, less any at
    its ends with no cell within the bound. Where a cell of the first alignment is reached with a better score, the
    bounds from there on fall by that gain.
    """
    numbers = column_numbers(scores)
    is_global, latest = params.mode == GLOBAL, _last_start(graph, length, params.match)
    used, rank, vectors = int32(1), int32(0), length // ROW_VECTOR + 1
    gain = gained_at = passed = 0
    end = int32(UNREACHED if is_global else 0), int32(count - 1), int32(0)
    store_four(graph.bands, 0, (rank, rank, rank, rank))
    subwarp_sync()
    while rank < int32(count):
        traits, link, other, depth = load_four(graph.rows, rank * ROW_SIZE)
        first_start, last_start = int32(depth + guide.low - guide.reach), int32(depth + guide.high + guide.reach)
        is_free = params.mode == LOCAL or not (rank or is_global)
        opens = not (rank and is_global) and first_start <= 0 <= last_start
        low, high = int32(length + 1), int32(-1)
        if (is_free or opens) and first_start <= latest and last_start >= 0:
            low, high = int32(max(first_start, 0)), int32(min(last_start, latest) if is_free else 0)
        while True:
            _, start, width, _ = _band(graph, link >> 1)
            if width:
                low, high = min(low, start), max(high, int32(start + width - 1))
            if not link & 1:
                break
            link, other = int32(graph.links[other]), int32(other + 1)
        column = start = stop = int32(low & -ROW_VECTOR)
        corner = int32(params.mismatch * UNIT if opens else UNREACHED)
        wants_best = params.mode == LOCAL or (params.mode == SEMIGLOBAL and (traits & MAY_END) != 0)
        inserted, best, best_column = int32(UNREACHED), int32(UNREACHED - UNIT), start
        continues = low <= high
        while continues:
            place = int32(used + ((column - start) >> LOW_BITS))
            if place + 1 >= room:
                return OUT_OF_ROOM, 0
            floor = _floor(numbers, column, first_start, last_start) if is_free else filled(numbers, UNREACHED)
            score, corner, inserted = _score_vector(
                graph, rank, column, place, corner, inserted, floor, params, numbers
            )
            if wants_best:
                best, best_column = _better(score, numbers, column, length, best, best_column)
            bound = min(graph.steps[column >> LOW_BITS], graph.steps[max(column >> LOW_BITS, gained_at)] - gain)
            least = column * params.match - bound  # the score of a first cell at the bound
            if (greatest(minus(score, times(numbers, params.match * UNIT))) >> LOW_BITS) >= least:
                stop = int32(column + ROW_VECTOR)
            elif stop == start:
                start = stop = int32(column + ROW_VECTOR)
            column = int32(column + ROW_VECTOR)
            least += (ROW_VECTOR - 1) * params.match
            continues = column <= length and (column <= high or (max(corner, last_column(score)) >> LOW_BITS) >= least)
        subwarp_sync()
        store_four(graph.bands, rank * BAND_SIZE, (used, start, int32(stop - start), best_column))
        subwarp_sync()
        if start <= best_column < stop or stop > length:
            best = best if start <= best_column < stop else int32(UNREACHED)
            end = _later_end(graph, rank, traits, best, length, params.mode, end)
        while passed < vectors and (graph.steps[vectors + passed] >> 1) <= rank:
            if graph.steps[vectors + passed] == 2 * rank + 1:
                better = (cell_at(graph, rank, passed * ROW_VECTOR) >> LOW_BITS) - graph.gaps[passed * ROW_VECTOR]
                gain, gained_at = max(gain, better), passed if better > gain else gained_at
            passed += 1
        used, rank = int32(used + ((stop - start) >> LOW_BITS)), int32(rank + 1)
    return end[1], end[2]
