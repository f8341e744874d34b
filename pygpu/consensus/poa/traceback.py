"""Traceback: follow a read's best alignment to the graph back through the stored scores."""

from pygpu.consensus.poa.alignment import LOW_BITS, UNIT, cell_at
from pygpu.consensus.poa.graph import LETTER, ROW_SIZE, PoaGraph
from pygpu.consensus.poa.params import LOCAL, PoaParams
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.spans import load_four
from pygpu.runtime.device.subwarps import strided_range, subwarp_sync
from pygpu.runtime.kernels import portable


@portable
def _source_of(graph: PoaGraph, link: int, other: int, column: int, wanted: int, discount_bits: int) -> tuple[int, int]:
    """Find the first predecessor whose cell in this column has the wanted score. Return its rank, or -1, and the cell.

    `discount_bits` masks the cell's low bits that are first taken off its score: all for a deletion, or none.
    """
    while True:
        cell = cell_at(graph, link >> 1, column)
        if int32((cell >> LOW_BITS) - (cell & discount_bits)) == int32(wanted):
            return int32(link >> 1), cell
        if not link & 1:
            return int32(-1), cell
        link, other = int32(graph.links[other]), int32(other + 1)


@portable
def trace(graph: PoaGraph, rank: int, column: int, length: int, params: PoaParams) -> None:
    """Write the read's steps, from the alignment's end backwards. Letters outside it are inserted beside it.

    A pair of letters goes before a deletion, and that before an insertion, so gaps lie to the left. Predecessors are
    tried in the order of their edges, and the shortest gap is taken. Each column's score is left in `gaps`.
    """
    score, deleting = cell_at(graph, rank, column) >> LOW_BITS if column else 0, False
    for at in strided_range(column + 1, length + 1):
        graph.steps[at], graph.gaps[at] = 2 * rank, score
    whole, last = score, column
    while rank and column and (score or params.mode != LOCAL):
        traits, first_link, other_links, _ = load_four(graph.rows, rank * ROW_SIZE)
        if not deleting:
            before = score - (params.match if graph.letters[column] == (traits & LETTER) else -params.mismatch)
            source, cell = _source_of(graph, first_link, other_links, column - 1, before, 0)
            if source >= 0:
                graph.steps[column], graph.gaps[column] = 2 * rank + 1, score
                rank, column, score = source, column - 1, before
                continue
        source, cell = _source_of(graph, first_link, other_links, column, score + params.gap_extend, UNIT - 1)
        if source >= 0:
            rank, deleting = source, (cell & (UNIT - 1)) < params.gap_open
            score = score + params.gap_extend if deleting else cell >> LOW_BITS
            continue
        score += params.gap_open
        while column:
            graph.steps[column], graph.gaps[column] = 2 * rank, score - params.gap_open
            column, score = column - 1, score + params.gap_extend
            if (cell_at(graph, rank, column) >> LOW_BITS) == score:
                break
    for at in strided_range(1, column + 1):
        graph.steps[at], graph.gaps[at] = 2 * rank, min(score, 0)
    subwarp_sync()
    graph.gaps[last] = whole  # with any deletion at the end
    subwarp_sync()
