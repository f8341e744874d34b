"""Judge whether a banded alignment may have missed a better one, and bound what a second alignment must score.

An alignment's loss at a column is what its letters so far would score if all matched, less what they do score. It
never falls. So no cell whose loss exceeds the whole loss of a known alignment lies on a best one (Ukkonen 1985; Fickett
1984). That bound is exact, but keeps much of a long, noisy read's matrix. It is tightened where seeds show that a
stretch of the read has one place in the graph: anywhere else it is taken to lose more than the read's stretches do.
A stretch is a strip's length of letters.
"""

from pygpu.consensus.poa.band import Guide
from pygpu.consensus.poa.graph import BAND_SIZE, DEPTH, ROW_SIZE, Graph
from pygpu.consensus.poa.kmers import index_seeds, shared_column
from pygpu.consensus.poa.params import Rules
from pygpu.runtime.device.row_vectors import ROW_VECTOR
from pygpu.runtime.device.spans import load_four
from pygpu.runtime.device.subwarps import count_one, strided_range, subwarp_max, subwarp_sum, subwarp_sync
from pygpu.runtime.kernels import Int32s, portable

NEAR = 8  # diagonals within which a seed lies on the alignment
SHORTEST_EXTENDED = 4096  # letters: seeds grow by one for each fourfold of it, so that chance ones stay rare
DOUBTFUL_GAP, SPARE_GAP = 12, 48  # letters


@portable
def _touches_edge(graph: Graph, length: int, margin: int) -> bool:
    touches = 0
    for column in strided_range(1, length + 1):
        if graph.steps[column] & 1:
            _, start, width, _ = load_four(graph.bands, (graph.steps[column] >> 1) * BAND_SIZE)
            touches |= (start > 0) & (2 * (column - start) < margin)
            touches |= (start + width <= length) & (2 * (start + width - column) < margin)
    return subwarp_max(touches) > 0


@portable
def _has_shortcut(graph: Graph, count: int, margin: int) -> bool:
    """Tell of an edge between distant depths, by which an alignment could leave the band at no cost."""
    longest = 0
    for rank in strided_range(1, count):
        _, link, other, depth = load_four(graph.rows, rank * ROW_SIZE)
        while link & 1:
            link, other = graph.links[other], other + 1
            longest = max(longest, abs(depth - 1 - graph.rows[(link >> 1) * ROW_SIZE + DEPTH]))
    return 2 * subwarp_max(longest) > margin


@portable
def _count_seeds(graph: Graph, count: int, length: int) -> tuple[Int32s, int]:
    """Return each stretch's numbers of seeds on the alignment and off it, and the graph's greatest depth."""
    seeds, further, deepest = index_seeds(graph, count, length), 0, 0
    while length >= (SHORTEST_EXTENDED << (2 * further)):
        further += 1
    for place in strided_range(0, 2 * (length // ROW_VECTOR + 1)):
        seeds.counters[place] = 0
    subwarp_sync()
    for rank in strided_range(1, count):
        depth, column = graph.rows[rank * ROW_SIZE + DEPTH], shared_column(graph, seeds, rank, length, further)
        deepest = max(deepest, depth)
        if column:
            is_off = abs(depth - graph.rows[(graph.steps[column] >> 1) * ROW_SIZE + DEPTH]) > NEAR
            count_one(seeds.counters, 2 * (column // ROW_VECTOR) + is_off)
    subwarp_sync()
    return seeds.counters, subwarp_max(deepest)


@portable
def _has_rival(counts: Int32s, stretch: int) -> bool:
    return counts[2 * stretch + 1] >= max(2, counts[2 * stretch] // 4)


@portable
def _is_placed(counts: Int32s, stretch: int) -> bool:
    return counts[2 * stretch] > 0 and not _has_rival(counts, stretch)


@portable
def _loss_before(graph: Graph, stretch: int, length: int, match: int) -> int:
    column = min(stretch * ROW_VECTOR, length)
    return match * column - graph.gaps[column] if column else 0


@portable
def _loss_elsewhere(graph: Graph, counts: Int32s, count: int, deepest: int, length: int, match: int) -> int:
    """Return what a stretch with one place is taken to lose in any other. It is 0 if few stretches have one.

    Unrelated letters lose nearly all of their score in a plain sequence, and less the more nodes a graph has at a
    depth; but clearly more than the read's own do.
    """
    placed = lost = seeded = 0
    for stretch in strided_range(0, length // ROW_VECTOR + 1):
        seeded += counts[2 * stretch] > 0 or _has_rival(counts, stretch)
        if _is_placed(counts, stretch):
            loss = _loss_before(graph, stretch + 1, length, match) - _loss_before(graph, stretch, length, match)
            placed, lost = placed + 1, lost + min(loss, match * ROW_VECTOR // 2)
    placed, lost, seeded = subwarp_sum(placed), subwarp_sum(lost), subwarp_sum(seeded)
    if 2 * placed <= seeded:
        return 0
    in_this_graph = 2 * match * ROW_VECTOR // 5 * deepest // count * deepest // count * deepest // count
    return max(3 * lost // (2 * placed) + match * ROW_VECTOR // 8, in_this_graph)


@portable
def bound_losses(graph: Graph, count: int, length: int, rank: int, column: int, guide: Guide, rules: Rules) -> bool:
    """Say whether the traced alignment, which ends at this rank and column, is in doubt.

    It is if it nears the band's edge, if the graph has a shortcut or is longer than the read, if a stretch has seeds
    elsewhere too or loses half of its score, or if a run of stretches loses more than they would elsewhere. Its steps
    are then replaced by the greatest loss that a cell of each strip may have, and then by its steps at the strips'
    first columns.
    """
    doubtful = _touches_edge(graph, length, guide.margin) or _has_shortcut(graph, count, guide.margin)
    counts, deepest = _count_seeds(graph, count, length)
    elsewhere, last = _loss_elsewhere(graph, counts, count, deepest, length, rules.match), length // ROW_VECTOR
    # Letters beyond this hang over the graph's end, wherever an alignment starts. A global one has none.
    overhang = column + 2 * (deepest - graph.rows[rank * ROW_SIZE + DEPTH] + guide.reach)
    whole = after = _loss_before(graph, last + 1, length, rules.match)
    spare, excess = rules.gap_open + SPARE_GAP * (rules.gap_extend + rules.match) // 2, 0
    for stretch in range(last, -1, -1):
        graph.cells[stretch] = min(after + excess + spare, whole) if elsewhere else whole
        before = _loss_before(graph, stretch, length, rules.match)
        if stretch * ROW_VECTOR < overhang or _has_rival(counts, stretch):
            excess = max(excess + after - before - elsewhere * _is_placed(counts, stretch), 0)
        doubtful |= _has_rival(counts, stretch) or excess > rules.gap_open + DOUBTFUL_GAP * rules.gap_extend
        doubtful |= 2 * (after - before) > rules.match * ROW_VECTOR
        after = before
    subwarp_sync()
    if not doubtful and elsewhere and deepest - length <= guide.margin:
        return False
    for stretch in strided_range(0, last + 1):
        graph.cells[last + 1 + stretch] = graph.steps[stretch * ROW_VECTOR] if 0 < stretch * ROW_VECTOR < column else 0
    subwarp_sync()
    for place in strided_range(0, 2 * last + 2):
        graph.steps[place] = graph.cells[place]
    subwarp_sync()
    return True
