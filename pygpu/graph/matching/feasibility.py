"""The tests of one step of subgraph matching: where a pattern vertex's candidates lie, and whether one is feasible.

`images` holds the data graph's vertices that are matched so far. Bit i of a mask stands for images[i].
"""

from pygpu.graph.engine import Graph, degree_of, edge_index
from pygpu.graph.matching.data_graph import DataGraph
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int32s, portable


@portable
def best_source(graph: Graph, images: Int32s, joined: int) -> int:
    """Return the index of the image of least degree in the mask `joined`, and among equals the first.

    A candidate must be adjacent to them all, so that one's neighbours are the shortest list of candidates.
    """
    source, joined = trailing_zeros(joined), joined & (joined - 1)
    while joined:
        other, joined = trailing_zeros(joined), joined & (joined - 1)
        if degree_of(graph, images[other]) < degree_of(graph, images[source]):
            source = other
    return source


@portable
def neighbour_range(graph: Graph, vertex: int, low: int, high: int) -> tuple[int, int]:
    """Return the range of a vertex's entries whose neighbours are at least `low` and below `high`."""
    first, last = graph.offsets[vertex], graph.offsets[vertex + 1]
    if first == last:
        return first, last
    if graph.neighbours[last - 1] >= high:
        last = upper_bound(graph.neighbours, first, last - 1, high - 1)
    if graph.neighbours[first] < low:
        first = upper_bound(graph.neighbours, first + 1, last, low - 1)
    return first, last


@portable
def look_up_ways(data: DataGraph, vertex: int, other: int) -> int:
    """Return OUT, IN or BOTH, as `vertex` sees the edge, or 0. Use the vertex's row of the matrix, if it has one."""
    row = data.rows[vertex]
    if row >= 0:
        return (data.matrix[row + (other >> 5)] >> (2 * (other & 31))) & 3
    entry = edge_index(data.graph, vertex, other)
    return data.graph.ways[entry] if entry >= 0 else 0


@portable
def is_taken(images: Int32s, mask: int, vertex: int) -> bool:
    while mask and images[trailing_zeros(mask)] != vertex:
        mask &= mask - 1
    return mask != 0


@portable
def has_edges(data: DataGraph, images: Int32s, mask: int, outs: int, ins: int, induced: bool, vertex: int) -> bool:
    """Whether a vertex has edges to the images in `outs` and from those in `ins`, of those in `mask`.

    If `induced`, it may have no other edge with the images in `mask`.
    """
    while mask:
        other, mask = trailing_zeros(mask), mask & (mask - 1)
        wanted, ways = ((ins >> other) & 1) | (((outs >> other) & 1) << 1), look_up_ways(data, images[other], vertex)
        if (ways if induced else ways & wanted) != wanted:
            return False
    return True
