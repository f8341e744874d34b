"""The consensus is the heaviest bundle (Lee 2003): each node is entered by its heaviest edge."""

from pygpu.consensus.poa.graph import (
    FIRST_EDGE,
    HAS_SUCCESSOR,
    NEXT_EDGE,
    NO_EDGE,
    NODE_SIZE,
    ORIGIN,
    TRAITS,
    WEIGHT,
    PoaGraph,
)
from pygpu.consensus.poa.params import GLOBAL
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.spans import part_from
from pygpu.runtime.kernels import Int32s, Int64s, portable

EXCLUDED = -1


@portable
def _choose_edges(graph: PoaGraph, first: int, count: int, totals: Int64s, parents: Int32s) -> int:
    """Choose the heaviest edge into each rank from `first` on; of equal ones, that whose path weighs more.

    Return the node whose path weighs most. Unless `first` is 1, no path starts among these ranks.
    """
    best, best_total = 0, EXCLUDED
    for rank in range(first, count):
        node = graph.order[rank]
        edge, parent, weight, behind = graph.nodes[node * NODE_SIZE + FIRST_EDGE], 0, 0, 0 if first == 1 else EXCLUDED
        while edge != NO_EDGE:
            origin = graph.edges[edge + ORIGIN]
            if totals[origin] != EXCLUDED and (graph.edges[edge + WEIGHT], totals[origin]) > (weight, behind):
                parent, weight, behind = origin, graph.edges[edge + WEIGHT], totals[origin]
            edge = graph.edges[edge + NEXT_EDGE]
        totals[node], parents[node] = behind + weight, parent
        if behind + weight > best_total:
            best, best_total = node, behind + weight
    return best


@portable
def heaviest_bundle(graph: PoaGraph, count: int, last: int, mode: int) -> int:
    """Write the consensus's nodes to the start of `cells`, last first, and return their number. One thread runs this.

    In global mode the path ends at the rank `last`. Otherwise it goes on from its heaviest end until no edge leads
    further, which is Lee's branch completion.
    """
    parents, totals = part_from(graph.cells, 2 * count, int32(0)), part_from(graph.cells, 0, 0)
    totals[0], first, excluded = 0, 1, 0
    while True:
        node = _choose_edges(graph, first, count, totals, parents)
        if mode == GLOBAL or not graph.nodes[node * NODE_SIZE + TRAITS] & HAS_SUCCESSOR:
            break
        while graph.order[excluded] != node:
            totals[graph.order[excluded]], excluded = EXCLUDED, excluded + 1
        first = excluded + 1
    node, length = graph.order[last] if mode == GLOBAL else node, 0
    while node:
        graph.cells[length], node, length = node, parents[node], length + 1
    return length
