"""One group's partial order graph, in a block of working memory, and how an aligned read is merged into it.

A node is a letter. Nodes that are aligned to each other make a column of the multiple alignment, in which no letter
occurs twice. A node keeps its number. Its rank is its place in a topological order in which each column's nodes are
consecutive, so a read's new nodes are inserted into that order, and nothing is ever sorted. Node 0, of rank 0, is the
source and has no letter.

A row is what the dynamic programming needs of a node, stored by rank.
"""

from typing import NamedTuple

from pygpu.consensus.poa.params import GLOBAL
from pygpu.formats.ascii import EXCLAMATION, LOWER_CASE_BIT
from pygpu.runtime.device.bits import count_ones, int32
from pygpu.runtime.device.row_vectors import ROW_VECTOR
from pygpu.runtime.device.spans import part_from
from pygpu.runtime.device.subwarps import (
    ballot,
    from_rank,
    strided_range,
    subwarp_argmax,
    subwarp_size,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.kernels import Bytes, Int32s, portable

# A node's fields. Its incoming edges are a linked list with the heaviest first. END_WEIGHT is that of the reads that
# end here.
TRAITS, RANK, FIRST_EDGE, DEGREE, END_WEIGHT, NODE_SIZE = range(6)
ORIGIN, WEIGHT, NEXT_EDGE, EDGE_SIZE = range(4)
# A row's fields, after TRAITS: its first link, where its others are, and its depth, which is the number of nodes
# on the way back to the source along heaviest edges.
# A link is twice a predecessor's rank, plus 1 if another follows. Rows with no edge are linked to the source.
FIRST_LINK, OTHER_LINKS, DEPTH, ROW_SIZE = range(1, 5)
BAND_SIZE = 4
# TRAITS has the ASCII letter and three flags: the node is in the column of the rank before; it has an outgoing edge;
# an alignment may end here.
LETTER, SAME_COLUMN, HAS_SUCCESSOR, MAY_END = 0xFF, 0x100, 0x200, 0x400
EDGES_PER_NODE = 2
WORDS_PER_NODE = NODE_SIZE + ROW_SIZE + BAND_SIZE + 1 + EDGES_PER_NODE * (EDGE_SIZE + 1)
WORDS_PER_LETTER = 3
NO_EDGE = -1
UPPER_CASE_MASK, PHRED_ZERO = 0xFF ^ LOWER_CASE_BIT, EXCLAMATION


class PoaGraph(NamedTuple):
    nodes: Int32s
    edges: Int32s
    order: Int32s  # the node of each rank
    rows: Int32s  # by rank, what an alignment needs of the nodes
    links: Int32s  # each row's after its first, in the order of its edges
    bands: Int32s  # by rank, where the row's scores lie
    letters: Int32s  # the read, from index 1
    steps: Int32s  # the read's alignment: by letter, 2 x rank + 1 if aligned to that rank, 2 x rank if inserted after
    gaps: Int32s  # for each new node, the old rank before which it goes; before that, the scores that `trace` leaves
    cells: Int32s  # the matrix of scores; between alignments, scratch


class WeightedRead(NamedTuple):
    letters: Bytes
    qualities: Bytes
    first: int
    length: int
    weighted: bool


@portable
def padded(longest: int) -> int:
    """Return the words that an array over a read's letters takes: whole row vectors, with one to spare."""
    return (longest // ROW_VECTOR + 2) * ROW_VECTOR


@portable
def lay_out(memory: Int32s, start: int, capacity: int, longest: int) -> PoaGraph:
    """Take `WORDS_PER_NODE` for each node and `WORDS_PER_LETTER` for each padded letter. The cells have the rest."""
    rows, bands = start, start + capacity * ROW_SIZE
    nodes = bands + capacity * BAND_SIZE
    edges = nodes + capacity * NODE_SIZE
    order = edges + capacity * EDGES_PER_NODE * EDGE_SIZE
    letters, size, word = start + capacity * WORDS_PER_NODE, padded(longest), int32(0)
    return PoaGraph(
        part_from(memory, nodes, word),
        part_from(memory, edges, word),
        part_from(memory, order, word),
        part_from(memory, rows, word),
        part_from(memory, order + capacity, word),
        part_from(memory, bands, word),
        part_from(memory, letters, word),
        part_from(memory, letters + size, word),
        part_from(memory, letters + 2 * size, word),
        part_from(memory, letters + 3 * size, word),
    )


@portable
def start_node(graph: PoaGraph, node: int, traits: int, rank: int) -> None:
    at = node * NODE_SIZE
    graph.nodes[at + TRAITS], graph.nodes[at + RANK], graph.nodes[at + FIRST_EDGE] = traits, rank, NO_EDGE
    graph.nodes[at + DEGREE] = graph.nodes[at + END_WEIGHT] = 0


@portable
def number_flagged(flag: bool, count: int) -> tuple[int, int]:
    """Number the threads that raise the flag, from `count` on. Return this thread's number, and the new count."""
    flags = ballot(flag)
    return count + count_ones(flags & ((1 << thread_rank()) - 1)), count + count_ones(flags)


@portable
def _add_nodes(graph: PoaGraph, count: int, capacity: int, length: int) -> int:
    """Replace each step by a node: the one of its letter in the column that it is aligned to, or a new one.

    Return the new number of nodes. If that exceeds the capacity, the graph is of no use.
    """
    total = count
    for first in range(1, length + 1, subwarp_size()):
        at = first + thread_rank()
        node = rank = traits = 0
        if at <= length:
            rank, aligned, traits = graph.steps[at] >> 1, graph.steps[at] & 1, graph.letters[at]
            if aligned and (graph.rows[rank * ROW_SIZE] & LETTER) == traits:
                node = graph.order[rank]
            else:
                while graph.rows[rank * ROW_SIZE] & SAME_COLUMN:
                    rank -= 1
                while True:
                    if aligned and (graph.rows[rank * ROW_SIZE] & LETTER) == traits:
                        node = graph.order[rank]
                    rank += 1
                    if rank == count or not graph.rows[rank * ROW_SIZE] & SAME_COLUMN:
                        break
                traits |= SAME_COLUMN * aligned
        is_new = at <= length and not node
        number, total = number_flagged(is_new, total)
        if is_new and number < capacity:
            node, graph.gaps[number - count] = number, rank
            start_node(graph, node, traits, rank + number - count)
        if at <= length:
            graph.steps[at] = node
    subwarp_sync()
    return total


@portable
def _weight(read: WeightedRead, at: int) -> int:
    """Return the weight of letter `at`, from 1. Quality 0 still weighs 1: some instruments give no other."""
    return max(read.qualities[read.first + max(at, 1) - 1] - PHRED_ZERO, 1) if read.weighted else 1


@portable
def _add_weight(graph: PoaGraph, origin: int, node: int, weight: int) -> bool:
    """Add to an edge's weight, keeping the heaviest edge first. Return False if there is no such edge."""
    edges, head = graph.edges, graph.nodes[node * NODE_SIZE + FIRST_EDGE]
    edge = head
    while edge != NO_EDGE and edges[edge + ORIGIN] != origin:
        edge = edges[edge + NEXT_EDGE]
    if edge != NO_EDGE:
        weight += edges[edge + WEIGHT]
        if weight > edges[head + WEIGHT]:
            edges[edge + ORIGIN], edges[edge + WEIGHT], edge = edges[head + ORIGIN], edges[head + WEIGHT], head
        edges[edge + ORIGIN], edges[edge + WEIGHT] = origin, weight
    return edge != NO_EDGE


@portable
def _add_edges(graph: PoaGraph, count: int, capacity: int, read: WeightedRead, mode: int) -> int:
    """Add the read's edges, and return the new number of edges.

    Each edge gains the weights of its two letters. Only a global alignment is tied to the source.
    """
    nodes, edges = graph.nodes, graph.edges
    for first in range(1, read.length + 1, subwarp_size()):
        at = first + thread_rank()
        node = origin = weight = 0
        is_new = False
        if at <= read.length:
            node, origin = graph.steps[at], graph.steps[at - 1] if at > 1 else 0
            weight = _weight(read, at - 1) + _weight(read, at)
            is_new = (at > 1 or mode == GLOBAL) and not _add_weight(graph, origin, node, weight)
            if at < read.length:
                nodes[node * NODE_SIZE + TRAITS] |= HAS_SUCCESSOR
            else:
                nodes[node * NODE_SIZE + END_WEIGHT] += _weight(read, at)
        number, count = number_flagged(is_new, count)
        if is_new and number < capacity:
            edge, head = number * EDGE_SIZE, nodes[node * NODE_SIZE + FIRST_EDGE]
            edges[edge + ORIGIN], edges[edge + WEIGHT] = origin, 0
            if head == NO_EDGE:
                edges[edge + NEXT_EDGE], nodes[node * NODE_SIZE + FIRST_EDGE] = NO_EDGE, edge
            else:
                edges[edge + NEXT_EDGE], edges[head + NEXT_EDGE] = edges[head + NEXT_EDGE], edge
            nodes[node * NODE_SIZE + DEGREE] += 1
            _add_weight(graph, origin, node, weight)
    subwarp_sync()
    return count


@portable
def _update_ranks(graph: PoaGraph, count: int, total: int) -> None:
    """Move each of the `count` old nodes up by the number of new ones that go before it, and rebuild `order`."""
    before = 0
    for rank in strided_range(0, count):
        while before < total - count and graph.gaps[before] <= rank:
            before += 1
        graph.nodes[graph.order[rank] * NODE_SIZE + RANK] = rank + before
    subwarp_sync()
    for node in strided_range(0, total):
        graph.order[graph.nodes[node * NODE_SIZE + RANK]] = node
    subwarp_sync()


@portable
def add_read(graph: PoaGraph, nodes: int, edges: int, capacity: int, read: WeightedRead, mode: int) -> tuple[int, int]:
    """Merge the read in along its steps. Return the new numbers of nodes and edges, or zeros if the graph is full."""
    total = _add_nodes(graph, nodes, capacity, read.length)
    if total > capacity:
        return 0, 0
    edges = _add_edges(graph, edges, capacity * EDGES_PER_NODE, read, mode)
    if edges > capacity * EDGES_PER_NODE:
        return 0, 0
    _update_ranks(graph, nodes, total)
    return total, edges


@portable
def _inclusive_scan(value: int) -> int:
    distance = 1
    while distance < subwarp_size():
        lower = from_rank(int32(value), max(thread_rank() - distance, 0))
        value, distance = value + lower * (thread_rank() >= distance), distance << 1
    return value


@portable
def _depth(graph: PoaGraph, first: int, parent: int) -> int:
    """Return the depth of this thread's row, given the rank of its heaviest predecessor.

    The threads have the rows from `first` on. Those whose predecessors are among them use pointer jumping.
    """
    depth, distance = 1, 1
    if 0 < parent < first:
        depth += graph.rows[parent * ROW_SIZE + DEPTH]
    while distance < subwarp_size():
        other = max(parent - first, 0)
        further, ancestor = from_rank(int32(depth), other), from_rank(int32(parent), other)
        if parent >= first:
            depth, parent = depth + further, ancestor
        distance <<= 1
    return depth


@portable
def _link(graph: PoaGraph, edge: int) -> tuple[int, int]:
    """Return an edge's link, and the next edge in its list."""
    following = graph.edges[edge + NEXT_EDGE]
    return 2 * graph.nodes[graph.edges[edge + ORIGIN] * NODE_SIZE + RANK] + (following != NO_EDGE), following


@portable
def list_rows(graph: PoaGraph, count: int, mode: int) -> int:
    """Fill in the rows and links. Return the rank at which the greatest weight of reads ends, the first of equals."""
    nodes, rows = graph.nodes, graph.rows
    used = heaviest = last = 0
    for first in range(1, count, subwarp_size()):
        rank = first + thread_rank()
        at = graph.order[min(rank, count - 1)] * NODE_SIZE
        others = max(nodes[at + DEGREE] - 1, 0)
        place = used + _inclusive_scan(others) - others
        used, first_link = from_rank(int32(place + others), subwarp_size() - 1), 0
        if rank < count and nodes[at + DEGREE]:
            first_link, edge = _link(graph, nodes[at + FIRST_EDGE])
            other = place
            while edge != NO_EDGE:
                graph.links[other], edge = _link(graph, edge)
                other += 1
        depth = _depth(graph, first, first_link >> 1)
        if rank < count:
            traits, ending, row = nodes[at + TRAITS], nodes[at + END_WEIGHT], rank * ROW_SIZE
            rows[row + TRAITS] = traits | (MAY_END * (ending > 0 if mode == GLOBAL else not traits & HAS_SUCCESSOR))
            rows[row + FIRST_LINK], rows[row + OTHER_LINKS], rows[row + DEPTH] = first_link, place, depth
            if ending > heaviest:
                heaviest, last = ending, rank
        subwarp_sync()
    return subwarp_argmax(int32(heaviest), last)
