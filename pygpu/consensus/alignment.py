"""Align a read to the graph: a row for each rank, and a column for each letter after an empty column 0.

A cell is one word: the best score that ends there, times 64. Its low six bits say how much less a deletion that goes
on from the cell starts from: the gap's opening cost, or less if one is already open.
"""

from pygpu.consensus.band import Guide, whole_strips
from pygpu.consensus.graph import BAND_SIZE, FINAL, LETTER, ROW_SIZE, Graph
from pygpu.consensus.rules import GLOBAL, LOCAL, SEMIGLOBAL, Rules
from pygpu.runtime.bits import int32, uint32
from pygpu.runtime.blocks import load_four, store_four
from pygpu.runtime.kernels import portable
from pygpu.runtime.lanes import Scores
from pygpu.runtime.strips import (
    STRIP,
    column_numbers,
    filled,
    from_left,
    greatest,
    larger,
    last_column,
    load_overlap,
    load_strip,
    masked,
    minus,
    plus,
    plus_or_larger,
    running_max,
    shifted_down,
    store_strip,
    times,
    where_equal,
    where_greater,
)
from pygpu.runtime.teams import meet, own_share

LOW_BITS = 6  # which also count a strip's columns
UNIT = 1 << LOW_BITS
# Within the limits of rules.py a best alignment scores over -19 million, and a read adds under 7 million to this.
UNREACHED = -30_000_000 * UNIT
FULL = -1


@portable
def _band(graph: Graph, rank: int) -> tuple[int, int, int, int]:
    return load_four(graph.bands, int32(rank) * BAND_SIZE)


@portable
def fill(
    graph: Graph, count: int, length: int, room: int, guide: Guide, rules: Rules, scores: Scores
) -> tuple[int, int]:
    """Score the rows in `room` strips. Return the rank and column at which the best alignment ends, or FULL.

    Among equals that is the lowest rank, then the lowest column. A row's band is (first strip, first column, width,
    best column). In global mode it also takes in its predecessors' best columns, so every row can be reached.
    """
    match, mismatch = rules.match * UNIT, -rules.mismatch * UNIT
    opening, extension = rules.gap_open * UNIT, rules.gap_extend * UNIT
    numbers = column_numbers(scores)
    unreached, ramp = filled(numbers, UNREACHED), times(numbers, extension)
    inserting, leftmost = minus(filled(numbers, -opening), ramp), minus(filled(numbers, STRIP - 1), numbers)
    is_global, banded = rules.mode == GLOBAL, guide.margin < length
    used, rank = int32(1), int32(0)  # the first strip and the last are padding
    end_score, end_rank, end_column = int32(UNREACHED if is_global else 0), int32(count - 1), int32(0)
    store_four(graph.bands, 0, (rank, rank, rank, rank))  # the source is its own predecessor, with no cells
    while rank < int32(count):
        traits, first_link, other_links, depth = load_four(graph.rows, rank * ROW_SIZE)
        low, high = int32(depth + guide.low), int32(depth + guide.high)
        if is_global:
            link, other = first_link, other_links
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
        floor = 0 if rules.mode == LOCAL or not (rank or is_global) else UNREACHED
        # Column 0 matches no letter, so this corner gives it a score of 0.
        corner = int32(-mismatch if start == 0 and not (rank and is_global) else UNREACHED)
        wants_best = banded if is_global else rules.mode == LOCAL or traits & FINAL != 0
        inserted, best, best_column = int32(UNREACHED), int32(UNREACHED - UNIT), start
        column, first_strip = start, used
        while True:
            above = deleting = unreached
            link, other = first_link, other_links
            while True:
                strip, its_start, its_width, _ = _band(graph, link >> 1)
                cells = load_overlap(unreached, graph.cells, strip * STRIP, its_width, column - its_start)
                above = larger(above, cells)
                deleting = plus_or_larger(times(masked(cells, UNIT - 1), -UNIT), cells, deleting)
                if not link & 1:
                    break
                link, other = int32(graph.links[other]), int32(other + 1)
            above, deleting = masked(above, -UNIT), plus(masked(deleting, -UNIT), -extension)
            pairing = where_equal(load_strip(numbers, graph.letters, column), traits & LETTER, match, mismatch)
            score = plus_or_larger(from_left(above, corner), pairing, larger(deleting, floor))
            reach = running_max(plus_or_larger(score, ramp, inserted))
            score = plus_or_larger(reach, inserting, score)
            discount = shifted_down(minus(score, plus_or_larger(score, -opening, deleting)), LOW_BITS)
            store_strip(graph.cells, used * STRIP, plus(score, discount))
            if wants_best:
                top = greatest(where_greater(numbers, length - column, UNREACHED, plus(score, leftmost)))
                if int32(top & -UNIT) > best:
                    best, best_column = int32(top & -UNIT), int32(column + (~top & STRIP - 1))
            column, used = int32(column + STRIP), int32(used + 1)
            if column == int32(start + width):
                break
            corner, inserted = last_column(above), int32(last_column(reach) - STRIP * extension)
        store_four(graph.bands, rank * BAND_SIZE, (first_strip, start, width, best_column))
        meet()
        if not is_global and best > end_score:
            end_score, end_rank, end_column = best, rank, best_column
        if (rules.mode == SEMIGLOBAL or (is_global and traits & FINAL)) and column > length:
            at_end = int32(graph.cells[first_strip * STRIP + length - start] & -UNIT)
            if at_end > end_score:
                end_score, end_rank, end_column = at_end, rank, int32(length)
        rank = int32(rank + 1)
    return end_rank, end_column


@portable
def _cell(graph: Graph, rank: int, column: int) -> int:
    strip, start, width, _ = _band(graph, rank)
    place = int32(column - start)
    return int32(graph.cells[strip * STRIP + place]) if uint32(place) < uint32(width) else int32(UNREACHED)


@portable
def _source_of(graph: Graph, link: int, other: int, column: int, wanted: int, discount_bits: int) -> tuple[int, int]:
    """Find the first predecessor with this score in the column, less any discount. Return its rank, or -1, and cell."""
    while True:
        cell = _cell(graph, link >> 1, column)
        if int32((cell >> LOW_BITS) - (cell & discount_bits)) == int32(wanted):
            return int32(link >> 1), cell
        if not link & 1:
            return int32(-1), cell
        link, other = int32(graph.links[other]), int32(other + 1)


@portable
def trace(graph: Graph, rank: int, column: int, length: int, rules: Rules) -> None:
    """Write the read's steps, from the alignment's end backwards. Letters outside it are inserted beside it.

    A pair of letters goes before a deletion, and that before an insertion, so gaps lie to the left. Predecessors are
    tried in the order of their edges, and the shortest gap is taken.
    """
    for at in own_share(column + 1, length + 1):
        graph.steps[at] = 2 * rank
    score, deleting = _cell(graph, rank, column) >> LOW_BITS if column else 0, False
    while rank and column and (score or rules.mode != LOCAL):
        traits, first_link, other_links, _ = load_four(graph.rows, rank * ROW_SIZE)
        if not deleting:
            before = score - (rules.match if graph.letters[column] == traits & LETTER else -rules.mismatch)
            source, cell = _source_of(graph, first_link, other_links, column - 1, before, 0)
            if source >= 0:
                graph.steps[column] = 2 * rank + 1
                rank, column, score = source, column - 1, before
                continue
        source, cell = _source_of(graph, first_link, other_links, column, score + rules.gap_extend, UNIT - 1)
        if source >= 0:
            rank, deleting = source, cell & UNIT - 1 < rules.gap_open
            score = score + rules.gap_extend if deleting else cell >> LOW_BITS
            continue
        score += rules.gap_open
        while column:
            graph.steps[column] = 2 * rank
            column, score = column - 1, score + rules.gap_extend
            if _cell(graph, rank, column) >> LOW_BITS == score:
                break
    for at in own_share(1, column + 1):
        graph.steps[at] = 2 * rank
    meet()
