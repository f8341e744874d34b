"""Decide whether a banded alignment may have missed a better one, and bound what a second alignment must score.

An alignment's loss at a column is what its letters so far would score if all matched, less what they do score. It never
falls. So no cell whose loss exceeds the whole loss of a known alignment lies on a best one (Ukkonen 1985; Fickett
1984). That bound is exact, but keeps much of a long, noisy read's matrix.

A heuristic tightens it. The read is cut into windows of ROW_VECTOR letters. A window is unique if its k-mers match the
graph only where it is aligned. Anywhere else, a unique window is taken to lose more than the read's windows do here.
"""

from pygpu.consensus.poa.band import BandGuide
from pygpu.consensus.poa.graph import BAND_SIZE, DEPTH, ROW_SIZE, PoaGraph
from pygpu.consensus.poa.kmers import index_kmers, shared_column
from pygpu.consensus.poa.params import PoaParams
from pygpu.runtime.device.row_vectors import ROW_VECTOR
from pygpu.runtime.device.spans import load_four
from pygpu.runtime.device.subwarps import count_one, strided_range, subwarp_max, subwarp_sum, subwarp_sync
from pygpu.runtime.kernels import Int32s, portable

NEAR = 8  # diagonals within which a k-mer lies on the alignment
SHORTEST_EXTENDED = 4096  # letters: k grows by one here and at each fourfold, so that chance matches stay rare
SUSPECT_GAP, SPARE_GAP = 12, 48  # letters


@portable
def _touches_edge(graph: PoaGraph, length: int, margin: int) -> bool:
    """Say whether the alignment comes within half a margin of the band's edge."""
    touches = 0
    for column in strided_range(1, length + 1):
        if graph.steps[column] & 1:
            _, start, width, _ = load_four(graph.bands, (graph.steps[column] >> 1) * BAND_SIZE)
            touches |= (start > 0) & (2 * (column - start) < margin)
            touches |= (start + width <= length) & (2 * (start + width - column) < margin)
    return subwarp_max(touches) > 0


@portable
def _has_shortcut(graph: PoaGraph, count: int, margin: int) -> bool:
    """Say whether an edge joins distant depths, by which an alignment could leave the band at no cost."""
    longest = 0
    for rank in strided_range(1, count):
        _, link, other, depth = load_four(graph.rows, rank * ROW_SIZE)
        while link & 1:
            link, other = graph.links[other], other + 1
            longest = max(longest, abs(depth - 1 - graph.rows[(link >> 1) * ROW_SIZE + DEPTH]))
    return 2 * subwarp_max(longest) > margin


@portable
def _count_kmers(graph: PoaGraph, count: int, length: int) -> tuple[Int32s, int]:
    """Return each window's counts of shared k-mers on the alignment and off it, and the graph's greatest depth."""
    kmers, further, deepest = index_kmers(graph, count, length), 0, 0
    while length >= (SHORTEST_EXTENDED << (2 * further)):
        further += 1
    for place in strided_range(0, 2 * (length // ROW_VECTOR + 1)):
        kmers.counters[place] = 0
    subwarp_sync()
    for rank in strided_range(1, count):
        depth, column = graph.rows[rank * ROW_SIZE + DEPTH], shared_column(graph, kmers, rank, length, further)
        deepest = max(deepest, depth)
        if column:
            is_off = abs(depth - graph.rows[(graph.steps[column] >> 1) * ROW_SIZE + DEPTH]) > NEAR
            count_one(kmers.counters, 2 * (column // ROW_VECTOR) + is_off)
    subwarp_sync()
    return kmers.counters, subwarp_max(deepest)


@portable
def _matches_elsewhere(counts: Int32s, window: int) -> bool:
    return counts[2 * window + 1] >= max(2, counts[2 * window] // 4)


@portable
def _is_unique(counts: Int32s, window: int) -> bool:
    return counts[2 * window] > 0 and not _matches_elsewhere(counts, window)


@portable
def _loss_before(graph: PoaGraph, window: int, length: int, match: int) -> int:
    column = min(window * ROW_VECTOR, length)
    return match * column - graph.gaps[column] if column else 0


@portable
def _loss_elsewhere(graph: PoaGraph, counts: Int32s, count: int, deepest: int, length: int, match: int) -> int:
    """Return what a unique window is taken to lose at any other place. It is 0 if few windows are unique.

    Unrelated letters lose nearly all of their score against a linear sequence, and less the more nodes a graph has at
    each depth; but clearly more than the read's own letters do.
    """
    unique = lost = seeded = 0
    for window in strided_range(0, length // ROW_VECTOR + 1):
        seeded += counts[2 * window] > 0 or _matches_elsewhere(counts, window)
        if _is_unique(counts, window):
            loss = _loss_before(graph, window + 1, length, match) - _loss_before(graph, window, length, match)
            unique, lost = unique + 1, lost + min(loss, match * ROW_VECTOR // 2)
    unique, lost, seeded = subwarp_sum(unique), subwarp_sum(lost), subwarp_sum(seeded)
    if 2 * unique <= seeded:
        return 0
    in_this_graph = 2 * match * ROW_VECTOR // 5 * deepest // count * deepest // count * deepest // count
    return max(3 * lost // (2 * unique) + match * ROW_VECTOR // 8, in_this_graph)


@portable
def bound_losses(
    graph: PoaGraph, count: int, length: int, rank: int, column: int, guide: BandGuide, params: PoaParams
) -> bool:
    """Say whether the traced alignment, which ends at this rank and column, is suspect and must be done again.

    It is if it nears the band's edge, if the graph has a shortcut or is longer than the read, if a window matches
    elsewhere too or loses half of its score, or if a run of windows loses more than they would elsewhere. `steps` then
    gets, for `fill_within_bounds`, the greatest loss that a cell in each window may have, followed by the alignment's
    step at each window's first column.
    """
    suspect = _touches_edge(graph, length, guide.margin) or _has_shortcut(graph, count, guide.margin)
    counts, deepest = _count_kmers(graph, count, length)
    elsewhere, last = _loss_elsewhere(graph, counts, count, deepest, length, params.match), length // ROW_VECTOR
    # Letters beyond this hang over the graph's end, wherever an alignment starts. A global one has none.
    overhang = column + 2 * (deepest - graph.rows[rank * ROW_SIZE + DEPTH] + guide.reach)
    whole = after = _loss_before(graph, last + 1, length, params.match)
    spare, excess = params.gap_open + SPARE_GAP * (params.gap_extend + params.match) // 2, 0
    for window in range(last, -1, -1):
        graph.cells[window] = min(after + excess + spare, whole) if elsewhere else whole
        before = _loss_before(graph, window, length, params.match)
        if window * ROW_VECTOR < overhang or _matches_elsewhere(counts, window):
            excess = max(excess + after - before - elsewhere * _is_unique(counts, window), 0)
        suspect |= _matches_elsewhere(counts, window) or excess > params.gap_open + SUSPECT_GAP * params.gap_extend
        suspect |= 2 * (after - before) > params.match * ROW_VECTOR
        after = before
    subwarp_sync()
    if not suspect and elsewhere and deepest - length <= guide.margin:
        return False
    for window in strided_range(0, last + 1):
        graph.cells[last + 1 + window] = graph.steps[window * ROW_VECTOR] if 0 < window * ROW_VECTOR < column else 0
    subwarp_sync()
    for place in strided_range(0, 2 * last + 2):
        graph.steps[place] = graph.cells[place]
    subwarp_sync()
    return True
