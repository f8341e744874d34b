"""The step of matching: where a pattern vertex's candidates lie, and whether one of them fits.

`images` holds the vertices chosen so far, and a mask has a bit for some of its elements.
"""

from pygpu.graph.engine import Graph, degree_of, edge_index
from pygpu.graph.matching.targets import Target
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int32s, portable


@portable
def narrowest(graph: Graph, images: Int32s, joined: int) -> int:
    """Of the images that a candidate must be joined to, return the one with the fewest neighbours."""
    source, joined = trailing_zeros(joined), joined & (joined - 1)
    while joined:
        other, joined = trailing_zeros(joined), joined & (joined - 1)
        if degree_of(graph, images[other]) < degree_of(graph, images[source]):
            source = other
    return source


@portable
def between(graph: Graph, vertex: int, low: int, high: int) -> tuple[int, int]:
    """Return the places of a vertex's neighbours from `low` up to `high`."""
    first, last = graph.offsets[vertex], graph.offsets[vertex + 1]
    if first == last:
        return first, last
    if graph.neighbours[last - 1] >= high:
        last = upper_bound(graph.neighbours, first, last - 1, high - 1)
    if graph.neighbours[first] < low:
        first = upper_bound(graph.neighbours, first + 1, last, low - 1)
    return first, last


@portable
def ways_between(target: Target, vertex: int, other: int) -> int:
    row = target.rows[vertex]
    if row >= 0:
        return (target.matrix[row + (other >> 5)] >> (2 * (other & 31))) & 3
    place = edge_index(target.graph, vertex, other)
    return target.graph.ways[place] if place >= 0 else 0


@portable
def is_taken(images: Int32s, mask: int, vertex: int) -> bool:
    while mask and images[trailing_zeros(mask)] != vertex:
        mask &= mask - 1
    return mask != 0


@portable
def is_linked(target: Target, images: Int32s, mask: int, outs: int, ins: int, induced: bool, vertex: int) -> bool:
    """Whether, of the images in `mask`, the vertex leads to `outs` and `ins` lead to it; if induced, only those."""
    while mask:
        other, mask = trailing_zeros(mask), mask & (mask - 1)
        wanted, ways = ((ins >> other) & 1) | (((outs >> other) & 1) << 1), ways_between(target, images[other], vertex)
        if (ways if induced else ways & wanted) != wanted:
            return False
    return True
