"""A simple graph on the device, in compressed sparse rows (CSR), built by sorting its edges.

An entry is one element of a vertex's adjacency list. Its `ways` give the edge's direction, as that vertex sees it.
"""

import logging
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import counted
from pygpu.formats.networks.edges import Network, checked_ends
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

logger = logging.getLogger(__name__)
OUT, IN, BOTH = 1, 2, 3
# An entry's sort key is (vertex << 32) | (neighbour << 1) | (1 if the edge leads in). _LOOP marks one to be dropped.
_VERTEX_SHIFT, _NEIGHBOUR, _LOOP = 32, (1 << 31) - 1, -1


class Graph(NamedTuple):
    """The neighbours of v are neighbours[offsets[v] : offsets[v + 1]], ascending. Each edge is listed at both ends."""

    vertices: int
    offsets: Int64s
    neighbours: Int32s
    ways: Bytes  # OUT, IN or BOTH, for each of `neighbours`
    labels: Int32s


class DroppedEdges(NamedTuple):
    loops: int
    repeats: int


@portable
def degree_of(graph: Graph, vertex: int) -> int:
    return graph.offsets[vertex + 1] - graph.offsets[vertex]


@portable
def edge_index(graph: Graph, vertex: int, neighbour: int) -> int:
    """Return the index of `neighbour` in graph.neighbours, within the vertex's list, or -1. It is a binary search."""
    first = graph.offsets[vertex]
    entry = upper_bound(graph.neighbours, first, graph.offsets[vertex + 1], neighbour) - 1
    return entry if entry >= first and graph.neighbours[entry] == neighbour else -1


@kernel()
def _make_keys(edge: int, sources: Int32s, targets: Int32s, directed: bool, keys: Int64s) -> None:
    source, target = sources[edge], targets[edge]
    keys[2 * edge] = _LOOP if source == target else (source << _VERTEX_SHIFT) | (target << 1)
    keys[2 * edge + 1] = _LOOP if source == target else (target << _VERTEX_SHIFT) | (source << 1) | directed


@kernel()
def _mark_distinct(entry: int, keys: Int64s, is_first: Bytes, dropped: Int64s) -> None:
    """Flag the first sorted key of each vertex and neighbour. Count loops and repeats, once for each end."""
    key, before = keys[entry], keys[entry - 1] if entry else _LOOP
    is_first[entry] = (key >> 1) != (before >> 1)
    if key == _LOOP:
        atomic_add(dropped, 0, 1)
    elif key == before:
        atomic_add(dropped, 1, 1)


@kernel()
def _fill_entries(
    entry: int, keys: Int64s, firsts: Int64s, count: int, total: int, directed: bool, graph: Graph
) -> None:
    """Merge a group of keys into one entry. Its first and last key show which ways the edge leads."""
    first, last = keys[firsts[entry]], keys[(firsts[entry + 1] if entry + 1 < count else total) - 1]
    graph.neighbours[entry] = (first >> 1) & _NEIGHBOUR
    graph.ways[entry] = (OUT << (first & 1)) | (OUT << (last & 1)) if directed else BOTH


@kernel()
def _find_offsets(vertex: int, keys: Int64s, total: int, firsts: Int64s, count: int, offsets: Int64s) -> None:
    """Set a vertex's offset to the number of entries whose keys come before its own."""
    offsets[vertex] = upper_bound(firsts, 0, count, upper_bound(keys, 0, total, (vertex << _VERTEX_SHIFT) - 1) - 1)


def _csr_from_keys(backend: Backend, vertices: int, keys: Int64s, directed: bool) -> tuple[Graph, DroppedEdges]:
    with backend.timed("sorts"):
        keys.sort()
    is_first, dropped = backend.empty(len(keys), np.uint8), backend.zeros(2, np.int64)
    _mark_distinct(backend, len(keys), keys, is_first, dropped)
    count = len(firsts := backend.where(is_first))
    offsets, labels = backend.empty(vertices + 1, np.int64), backend.zeros(vertices, np.int32)
    graph = Graph(vertices, offsets, backend.empty(count, np.int32), backend.empty(count, np.uint8), labels)
    _fill_entries(backend, count, keys, firsts, count, len(keys), directed, graph)
    _find_offsets(backend, vertices + 1, keys, len(keys), firsts, count, offsets)
    loops, repeats = backend.to_host(dropped).tolist()
    return graph, DroppedEdges(loops // 2, repeats // 2)


def simplified(
    backend: Backend, vertices: int, sources: NDArray[Any], targets: NDArray[Any], directed: bool
) -> tuple[Graph, DroppedEdges]:
    """Build a graph from edges on the device. Drop loops and repeated edges, and count them."""
    keys = backend.empty(2 * len(sources), np.int64)
    ends = (backend.xp.ascontiguousarray(side, np.int32) for side in (sources, targets))
    _make_keys(backend, len(sources), next(ends), next(ends), directed, keys)
    return _csr_from_keys(backend, vertices, keys, directed)


def from_edges(backend: Backend, vertices: int, sources: NDArray[Any], targets: NDArray[Any], directed: bool) -> Graph:
    return simplified(backend, vertices, sources, targets, directed)[0]


def _open_edges(network: Network) -> tuple[Int32s, Int32s]:
    """Return the sources and targets, without the closed edges: those of infinite weight."""
    sources, targets = checked_ends(network)
    if closed := np.count_nonzero(is_closed := np.equal(network.weights, np.inf)):
        logger.info("dropped %s of infinite weight", counted(closed, "edge"))
        return sources[~is_closed], targets[~is_closed]
    return sources, targets


def build_graph(backend: Backend, network: Network, directed: bool) -> Graph:
    """Put a network on the device as a simple graph. Each label becomes its rank among the distinct labels."""
    sources, targets = map(backend.to_device, _open_edges(network))
    graph, dropped = simplified(backend, len(network.names), sources, targets, directed)
    logger.info(
        "%s and %s, after dropping %s and %s",
        counted(graph.vertices, "vertex", "vertices"),
        counted(len(sources) - sum(dropped), "directed edge" if directed else "undirected edge"),
        counted(dropped.loops, "loop"),
        counted(dropped.repeats, "repeat"),
    )
    if (labels := network.labels) is None:
        return graph
    numbers = {label: number for number, label in enumerate(sorted(set(labels)))}
    return graph._replace(labels=backend.to_device(np.fromiter(map(numbers.__getitem__, labels), np.int32)))


@kernel(grain=512, subwarp=8)
def _renumber(vertex: int, graph: Graph, ranks: Int32s, keys: Int64s) -> None:
    """Make the keys of a vertex's entries by the new numbers, `ranks`. A vertex of rank -1 is dropped."""
    for entry in strided_range(graph.offsets[vertex], graph.offsets[vertex + 1]):
        source, target = ranks[vertex], ranks[graph.neighbours[entry]]
        keys[entry] = _LOOP if min(source, target) < 0 else (source << _VERTEX_SHIFT) | (target << 1)


@kernel(grain=512, subwarp=8)
def _copy_ways(vertex: int, old: Graph, order: Int32s, new: Graph) -> None:
    for entry in strided_range(new.offsets[vertex], new.offsets[vertex + 1]):
        new.ways[entry] = old.ways[edge_index(old, order[vertex], order[new.neighbours[entry]])]


def renumbered(backend: Backend, graph: Graph, order: NDArray[Any], directed: bool = True) -> Graph:
    """Return the graph in which vertex i is the old order[i]. Vertices that `order` lacks are left out.

    Unless it is `directed`, every edge leads both ways.
    """
    order = backend.xp.ascontiguousarray(backend.xp.asarray(order), np.int32)
    ranks, keys = backend.xp.full(graph.vertices, -1, np.int32), backend.empty(len(graph.neighbours), np.int64)
    ranks[order] = backend.xp.arange(len(order), dtype=np.int32)
    _renumber(backend, graph.vertices, graph, ranks, keys)
    if len(order) < graph.vertices:
        keys = keys[keys != _LOOP]
    new = _csr_from_keys(backend, len(order), keys, False)[0]._replace(labels=graph.labels[order])
    _copy_ways(backend, len(order) * directed, graph, order, new)
    return new
