"""Align a read to the graph: a row for each rank, and a column for each letter after an empty column 0.

A cell is one word: the best score that ends there, times 64. Its low six bits say how much less a deletion that goes
on from the cell starts from: the gap's opening cost, or less if one is already open.
"""

from typing import Any

from pygpu.consensus.poa.band import Guide, whole_strips
from pygpu.consensus.poa.graph import BAND_SIZE, FINAL, LETTER, ROW_SIZE, Graph
from pygpu.consensus.poa.params import GLOBAL, LOCAL, SEMIGLOBAL, Rules
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.row_vectors import (
    ROW_VECTOR,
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

LOW_BITS = 6  # which also count a strip's columns
UNIT = 1 << LOW_BITS
# Within the limits of rules.py a best alignment scores over -19 million, and a read adds under 7 million to this.
UNREACHED = -30_000_000 * UNIT
FULL = -1
Strip = Any  # a value of runtime/strips.py


@portable
def _band(graph: Graph, rank: int) -> tuple[int, int, int, int]:
    return load_four(graph.bands, int32(rank) * BAND_SIZE)


@portable
def cell_at(graph: Graph, rank: int, column: int) -> int:
    strip, start, width, _ = _band(graph, rank)
    place = int32(column - start)
    return int32(graph.cells[strip * ROW_VECTOR + place]) if uint32(place) < uint32(width) else int32(UNREACHED)


@inlined
def _floor(numbers: Strip, column: int, low: int, high: int) -> Strip:
    """Return 0 in a strip's columns from `low` to `high`, where an alignment may start."""
    return where_greater(numbers, high - column, UNREACHED, where_greater(numbers, low - column - 1, 0, UNREACHED))


@inlined
def _score_strip(
    graph: Graph,
    rank: int,
    column: int,
    place: int,
    corner: int,
    inserted: int,
    floor: Strip,
    rules: Rules,
    numbers: Strip,
) -> tuple[Strip, int, int]:
    """Score a row's strip from this column on, and store it as strip number `place` (Gotoh 1982, on a graph).

    Return its scores, and the next strip's `corner` and `inserted`: the best score above and to the left of its first
    cell, and what an insertion that is open there starts from.
    """
    traits, link, other, _ = load_four(graph.rows, rank * ROW_SIZE)
    opening, extension = rules.gap_open * UNIT, rules.gap_extend * UNIT
    unreached, ramp = filled(numbers, UNREACHED), times(numbers, extension)
    above = deleting = unreached
    while True:
        strip, its_start, its_width, _ = _band(graph, link >> 1)
        cells = load_overlap(unreached, graph.cells, strip * ROW_VECTOR, its_width, column - its_start)
        above = larger(above, cells)
        deleting = plus_or_larger(times(masked(cells, UNIT - 1), -UNIT), cells, deleting)
        if not link & 1:
            break
        link, other = int32(graph.links[other]), int32(other + 1)
    above, deleting = masked(above, -UNIT), plus(masked(deleting, -UNIT), -extension)
    letters = load_row_vector(numbers, graph.letters, column)
    pairing = where_equal(letters, traits & LETTER, rules.match * UNIT, -rules.mismatch * UNIT)
    score = plus_or_larger(from_left(above, corner), pairing, larger(deleting, floor))
    reach = running_max(plus_or_larger(score, ramp, inserted))
    score = plus_or_larger(reach, minus(filled(numbers, -opening), ramp), score)
    discount = shifted_down(minus(score, plus_or_larger(score, -opening, deleting)), LOW_BITS)
    store_row_vector(graph.cells, place * ROW_VECTOR, plus(score, discount))
    return score, last_column(above), int32(last_column(reach) - ROW_VECTOR * extension)


@inlined
def _better(score: Strip, numbers: Strip, column: int, length: int, best: int, best_column: int) -> tuple[int, int]:
    """Return a row's best score and its lowest column, given those before this strip."""
    leftmost = minus(filled(numbers, ROW_VECTOR - 1), numbers)
    top = greatest(where_greater(numbers, length - column, UNREACHED, plus(score, leftmost)))
    if int32(top & -UNIT) > best:
        return int32(top & -UNIT), int32(column + (~top & (ROW_VECTOR - 1)))
    return int32(best), int32(best_column)


@inlined
def _later_end(
    graph: Graph, rank: int, traits: int, best: int, length: int, mode: int, end: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Return the best end so far as score, rank and column, now that this row is stored."""
    strip, start, width, best_column = _band(graph, rank)
    if mode != GLOBAL and best > end[0]:
        end = int32(best), int32(rank), best_column
    if (mode == SEMIGLOBAL or (mode == GLOBAL and traits & FINAL)) and start <= length < start + width:
        at_end = int32(graph.cells[strip * ROW_VECTOR + length - start] & -UNIT)
        if at_end > end[0]:
            end = at_end, int32(rank), int32(length)
    return end


@portable
def fill(
    graph: Graph, count: int, length: int, room: int, guide: Guide, rules: Rules, scores: Scores
) -> tuple[int, int]:
    """Score the rows in `room` strips. Return the rank and column at which the best alignment ends, or FULL.

    Among equals that is the lowest rank, then the lowest column. A row's band is (first strip, first column, width,
    best column). In global mode it also takes in its predecessors' best columns, so every row can be reached.
    """
    numbers = column_numbers(scores)
    is_global, banded = rules.mode == GLOBAL, guide.margin < length
    used, rank = int32(1), int32(0)  # the first strip and the last are padding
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
        elif is_global and traits & FINAL:
            high = int32(length)
        start, width = whole_strips(low, high, guide.margin, length)
        if int32(width >> LOW_BITS) >= int32(room - used):
            return FULL, 0
        is_free = rules.mode == LOCAL or not (rank or is_global)
        # Column 0 matches no letter, so this corner gives it a score of 0.
        opens = start == 0 and not (rank and is_global) and first_start <= 0 <= last_start
        corner = int32(rules.mismatch * UNIT if opens else UNREACHED)
        wants_best = banded if is_global else rules.mode == LOCAL or (traits & FINAL) != 0
        inserted, best, best_column = int32(UNREACHED), int32(UNREACHED - UNIT), start
        column, first_strip = start, used
        while True:
            floor = _floor(numbers, column, first_start, last_start) if is_free else filled(numbers, UNREACHED)
            score, corner, inserted = _score_strip(graph, rank, column, used, corner, inserted, floor, rules, numbers)
            if wants_best:
                best, best_column = _better(score, numbers, column, length, best, best_column)
            column, used = int32(column + ROW_VECTOR), int32(used + 1)
            if column == int32(start + width):
                break
        store_four(graph.bands, rank * BAND_SIZE, (first_strip, start, width, best_column))
        subwarp_sync()
        if not is_global or traits & FINAL:
            end = _later_end(graph, rank, traits, best, length, rules.mode, end)
        rank = int32(rank + 1)
    return end[1], end[2]


@portable
def _last_start(graph: Graph, length: int, match: int) -> int:
    """Return the last column at which a local alignment may start within its strip's bound."""
    last = 0
    for strip in strided_range(0, length // ROW_VECTOR + 1):
        if strip * ROW_VECTOR * match <= graph.steps[strip]:
            last = min(strip * ROW_VECTOR + ROW_VECTOR - 1, length)
    return subwarp_max(last)


@portable
def fill_within_bounds(
    graph: Graph, count: int, length: int, room: int, guide: Guide, rules: Rules, scores: Scores
) -> tuple[int, int]:
    """Like `fill`, with no band but the bounds of `bound_losses`. Strips start at multiples of their length.

    A row has the strips that those of its predecessors lead to, less any at its ends with no cell within the bound.
    Where the first alignment's cell is reached with a better score, the bounds from there on fall by that gain.
    """
    numbers = column_numbers(scores)
    is_global, latest = rules.mode == GLOBAL, _last_start(graph, length, rules.match)
    used, rank, strips = int32(1), int32(0), length // ROW_VECTOR + 1
    gain = gained_at = passed = 0
    end = int32(UNREACHED if is_global else 0), int32(count - 1), int32(0)
    store_four(graph.bands, 0, (rank, rank, rank, rank))
    subwarp_sync()
    while rank < int32(count):
        traits, link, other, depth = load_four(graph.rows, rank * ROW_SIZE)
        first_start, last_start = int32(depth + guide.low - guide.reach), int32(depth + guide.high + guide.reach)
        is_free = rules.mode == LOCAL or not (rank or is_global)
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
        corner = int32(rules.mismatch * UNIT if opens else UNREACHED)
        wants_best = rules.mode == LOCAL or (rules.mode == SEMIGLOBAL and (traits & FINAL) != 0)
        inserted, best, best_column = int32(UNREACHED), int32(UNREACHED - UNIT), start
        goes_on = low <= high
        while goes_on:
            place = int32(used + ((column - start) >> LOW_BITS))
            if place + 1 >= room:
                return FULL, 0
            floor = _floor(numbers, column, first_start, last_start) if is_free else filled(numbers, UNREACHED)
            score, corner, inserted = _score_strip(graph, rank, column, place, corner, inserted, floor, rules, numbers)
            if wants_best:
                best, best_column = _better(score, numbers, column, length, best, best_column)
            bound = min(graph.steps[column >> LOW_BITS], graph.steps[max(column >> LOW_BITS, gained_at)] - gain)
            least = column * rules.match - bound  # the score of a first cell at the bound
            if (greatest(minus(score, times(numbers, rules.match * UNIT))) >> LOW_BITS) >= least:
                stop = int32(column + ROW_VECTOR)
            elif stop == start:
                start = stop = int32(column + ROW_VECTOR)
            column = int32(column + ROW_VECTOR)
            least += (ROW_VECTOR - 1) * rules.match
            goes_on = column <= length and (column <= high or (max(corner, last_column(score)) >> LOW_BITS) >= least)
        subwarp_sync()
        store_four(graph.bands, rank * BAND_SIZE, (used, start, int32(stop - start), best_column))
        subwarp_sync()
        if start <= best_column < stop or stop > length:
            best = best if start <= best_column < stop else int32(UNREACHED)
            end = _later_end(graph, rank, traits, best, length, rules.mode, end)
        while passed < strips and (graph.steps[strips + passed] >> 1) <= rank:
            if graph.steps[strips + passed] == 2 * rank + 1:
                better = (cell_at(graph, rank, passed * ROW_VECTOR) >> LOW_BITS) - graph.gaps[passed * ROW_VECTOR]
                gain, gained_at = max(gain, better), passed if better > gain else gained_at
            passed += 1
        used, rank = int32(used + ((stop - start) >> LOW_BITS)), int32(rank + 1)
    return end[1], end[2]
