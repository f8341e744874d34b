"""The data graph, in which patterns are sought. It is numbered so that each label's vertices are one range.

Two indexes speed up the search. Each vertex has a signature, which is a Bloom filter of its neighbours' labels.
Vertices of high degree also have a row of the adjacency matrix, in which an edge is found without a search.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygpu.formats.networks.edges import Network
from pygpu.graph.engine import Engine, Graph, build_graph, renumbered
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

MATRIX_WORDS = 8 << 20
ROW_DEGREE = 4  # the least that gets a row of the matrix; a shorter list is as quick to search
SIGNATURE_REPEATS = 4  # how many neighbours of one label a signature tells apart


class DataGraph(NamedTuple):
    graph: Graph
    directed: bool
    signatures: Int64s
    rows: Int32s  # where each vertex's row starts in the matrix; -1 for those of low degree, which have none
    matrix: Int64s  # in a row, two bits for each vertex, as in graph.ways


@dataclass(frozen=True)
class PreparedGraph:
    """The data graph, with what the host needs to plan a search in it."""

    data: DataGraph
    originals: Int32s  # on the device: each vertex's number in the network
    degrees: Int64s  # on the host
    labels: dict[str, int]  # each label's number
    label_starts: Int64s  # on the host: each label's first vertex, and then the number of vertices


@portable
def signature_bit(label: int, repeat: int) -> int:
    """Return the bit of a signature that stands for having more than `repeat` neighbours with this label."""
    return 1 << ((label * 5 + repeat * 32) % 63) if repeat < SIGNATURE_REPEATS else 0


@kernel(grain=1024)
def _index_vertex(vertex: int, data: DataGraph) -> None:
    """Compute a vertex's signature, and fill its row of the matrix. Its neighbours are sorted by label."""
    graph, row, signature, label, repeat = data.graph, data.rows[vertex], 0, -1, 0
    for entry in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
        other = graph.neighbours[entry]
        label, repeat = graph.labels[other], repeat + 1 if graph.labels[other] == label else 0
        signature |= signature_bit(label, repeat)
        if row >= 0:
            data.matrix[row + (other >> 5)] |= graph.ways[entry] << (2 * (other & 31))
    data.signatures[vertex] = signature


def prepare_graph(engine: Engine, network: Network, labelled: bool, by_degree: bool) -> PreparedGraph:
    """Build the data graph. Within a label, vertices keep their order, or with `by_degree` ascend by degree."""
    backend = engine.backend
    graph = build_graph(backend, network, network.directed)
    names = sorted(set(network.labels)) if labelled and network.labels is not None else []
    degrees, labels = np.diff(backend.to_host(graph.offsets)), backend.to_host(graph.labels) * bool(names)
    order = np.argsort((labels.astype(np.int64) << 32) | (degrees * by_degree), kind="stable").astype(np.int32)
    if names or by_degree:
        graph, degrees = renumbered(backend, graph, order, network.directed), degrees[order]
    width = graph.vertices // 32 + 1
    hubs = np.flatnonzero(degrees >= ROW_DEGREE)
    hubs = hubs[np.argsort(-degrees[hubs])[: MATRIX_WORDS // width]]
    rows = np.full(graph.vertices, -1, np.int32)
    rows[hubs] = np.arange(len(hubs)) * width
    signatures, matrix = backend.empty(graph.vertices, np.int64), backend.zeros(len(hubs) * width, np.int64)
    data = DataGraph(graph, network.directed, signatures, backend.to_device(rows), matrix)
    _index_vertex(backend, graph.vertices, data)
    starts = np.searchsorted(labels[order], np.arange(max(len(names), 1) + 1))
    return PreparedGraph(data, backend.to_device(order), degrees, {name: i for i, name in enumerate(names)}, starts)
